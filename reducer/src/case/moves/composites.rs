//! Keeps the instructions on arrays and structs in step with a change of type.

use shadersmith::ir::{Composite, InstKind, Src, Type, Types};

use super::Site;
use super::types::Change;
use crate::case::draft::Draft;

impl Change {
    fn collapses(self, ty: Type) -> bool {
        matches!(self, Self::Collapse(of, _) if of == ty)
    }

    /// What becomes of a path into a `ty`; `None` if the part that it leads to is dropped.
    fn path(self, types: &Types, mut ty: Type, old: &[u32]) -> Option<Box<[u32]>> {
        let mut new = Vec::new();
        for &index in old {
            self.keeps(ty, index).then_some(())?;
            if !self.collapses(ty) {
                new.push((0..index).filter(|&earlier| self.keeps(ty, earlier)).count() as u32);
            }
            ty = types.part_at(ty, &[index])?.ty;
        }
        Some(new.into())
    }

    pub(super) fn fix_composite(
        self,
        draft: &mut Draft<'_>,
        Site { function, id, inst, .. }: Site<'_>,
    ) {
        let (InstKind::Composite(composite), Some(dest)) = (&inst.kind, inst.dest) else { return };
        let base = draft.base;
        let (defs, types) = (base.defs(function), &base.case.module.types);
        let type_of = |src: Src| defs.src_type(src).data().expect("an operand is data");
        let fixed = match *composite {
            Composite::Construct(ref parts) => {
                let ty = type_of(dest.src());
                let kept = (0..).zip(parts).filter(|&(index, _)| self.keeps(ty, index));
                let kept: Vec<Src> = kept.map(|(_, &part)| part).collect();
                if self.collapses(ty) {
                    return draft.replace(function, dest.id, kept[0]);
                }
                Composite::Construct(kept)
            }
            Composite::Extract { whole, ref path } => {
                match self.path(types, type_of(whole), path) {
                    None => return draft.remove(function, id),
                    Some(path) if path.is_empty() => {
                        return draft.replace(function, dest.id, whole);
                    }
                    Some(path) => Composite::Extract { whole, path },
                }
            }
            Composite::Insert { whole, part, ref path } => {
                match self.path(types, type_of(whole), path) {
                    None => return draft.replace(function, dest.id, whole),
                    Some(path) if path.is_empty() => return draft.replace(function, dest.id, part),
                    Some(path) => Composite::Insert { whole, part, path },
                }
            }
            Composite::Index { array, .. } if self.collapses(type_of(array)) => {
                return draft.replace(function, dest.id, array);
            }
            Composite::Index { .. } | Composite::Select { .. } => return,
        };
        *draft.kind(function, id) = InstKind::Composite(fixed);
    }
}
