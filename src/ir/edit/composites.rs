//! Building matrices, arrays and structs from scalars and vectors, and taking them apart again.

use super::Builder;
use crate::ir::{Composite, InstKind, Op, Src, Type, Types};

impl Builder<'_> {
    /// A `ty` made of the next of `leaves`, which are its scalars, vectors or address in order.
    pub fn assemble(
        &mut self,
        types: &Types,
        ty: Type,
        leaves: &mut impl Iterator<Item = Src>,
    ) -> Src {
        if ty.shape().is_some() || ty.is_address() {
            return leaves.next().expect("there is a leaf for each part");
        }
        let parts: Vec<Src> =
            types.parts(ty).map(|part| self.assemble(types, part.ty, leaves)).collect();
        let kind = match ty {
            Type::Matrix(_) => InstKind::alu(Op::matrix(parts.len()), &parts),
            _ => InstKind::Composite(Composite::Construct(parts)),
        };
        self.value(ty, kind).src()
    }

    /// Visits the leaves that [`Self::assemble`] would make `whole`, a `ty`, from.
    pub fn disassemble(
        &mut self,
        types: &Types,
        ty: Type,
        whole: Src,
        visit: &mut impl FnMut(Src),
    ) {
        if ty.shape().is_some() || ty.is_address() {
            return visit(whole);
        }
        for part in types.parts(ty) {
            let kind = match ty {
                Type::Matrix(_) => {
                    InstKind::alu(Op::Column, &[whole, self.index(part.index).src()])
                }
                _ => InstKind::Composite(Composite::Extract { whole, path: [part.index].into() }),
            };
            let value = self.value(part.ty, kind).src();
            self.disassemble(types, part.ty, value, visit);
        }
    }
}
