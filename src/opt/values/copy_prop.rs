//! Copy propagation: operands look through moves, and through what was built from other registers.

use smallvec::SmallVec;

use crate::Fault;
use crate::ir::{Composite, Defs, Function, FunctionId, InstKind, Module, Op, Src, Swizzle};
use crate::opt::{Builtin, Context, Run};

/// The `copy-prop` pass.
pub const PASS: Builtin = Builtin {
    name: "copy-prop",
    summary: "Reads the source of a move, or of a vector's lane, in place of the copy.",
    faults: &[PHI_WIDTH, SWIZZLE_ORDER, ENCLOSING_INSERT, EXTRACT_SWIZZLE],
    run: Run::EachFunction(run),
};

const PHI_WIDTH: Fault = Fault::new(
    "copy-prop-phi-width",
    "A move of a vector's first lanes is taken for the whole vector where it feeds a phi.",
);
const SWIZZLE_ORDER: Fault = Fault::new(
    "copy-prop-swizzle-order",
    "Two swizzles of four lanes each are composed in the wrong order.",
);
const ENCLOSING_INSERT: Fault = Fault::new(
    "copy-prop-enclosing-insert",
    "An extract looks past the insert of a larger part that holds what it takes.",
);
const EXTRACT_SWIZZLE: Fault = Fault::new(
    "copy-prop-extract-swizzle",
    "An `extract` at a constant index ignores its vector's swizzle.",
);

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    let copies = Copies { defs: Defs::new(function), context };
    let mut changed = false;
    // In program order a copy's own operands are already rewritten, so chains stay short.
    function.rewrite(|cursor, id| {
        let function = &mut *cursor.function;
        if let Some(kind) = copies.rewritten(function, &function.insts[id].kind) {
            function.insts[id].kind = kind;
            changed = true;
        }
    });
    function.edit(|cursor| {
        cursor.rewrite_constructs(|cursor, construct| {
            let condition = construct.kind.condition_mut()?;
            let origin = copies.origin(cursor.function, *condition);
            changed |= origin != *condition;
            *condition = origin;
            None
        })
    });
    changed
}

struct Copies<'a> {
    defs: Defs,
    context: &'a Context,
}

impl Copies<'_> {
    /// `kind` with its operands propagated, if any reads a copy.
    fn rewritten(&self, function: &Function, kind: &InstKind) -> Option<InstKind> {
        if !kind.any_src(|src| self.source(function, src).is_some()) {
            return None;
        }
        let widens = kind.is_phi() && self.context.planted(PHI_WIDTH);
        let mut kind = kind.clone();
        kind.for_each_src_mut(|src| {
            *src = self.origin(function, *src);
            if widens && src.swizzle() == Some(Swizzle::identity(2)) {
                *src = self.defs.value(*src).src();
            }
        });
        Some(kind)
    }

    /// The end of the chain of copies that starts at `src`.
    fn origin(&self, function: &Function, mut src: Src) -> Src {
        while let Some(source) = self.source(function, src) {
            src = source;
        }
        src
    }

    /// The operand that was put where `path` leads in `whole`, if one was.
    fn part(&self, function: &Function, mut whole: Src, mut path: &[u32]) -> Option<Src> {
        while let Some((&first, rest)) = path.split_first() {
            let InstKind::Composite(composite) = self.defs.kind(function, whole.value) else {
                return None;
            };
            (whole, path) = match *composite {
                Composite::Construct(ref parts) => (parts[first as usize], rest),
                Composite::Insert { whole, path: ref written, .. }
                    if written.len() < path.len() && self.context.planted(ENCLOSING_INSERT) =>
                {
                    (whole, path)
                }
                Composite::Insert { part, path: ref written, .. } if path.starts_with(written) => {
                    (part, &path[written.len()..])
                }
                Composite::Insert { whole, path: ref written, .. }
                    if !written.starts_with(path) =>
                {
                    (whole, path)
                }
                _ => return None,
            };
        }
        Some(whole)
    }

    /// The operand that `src` is a copy of.
    fn source(&self, function: &Function, src: Src) -> Option<Src> {
        let alu = match *self.defs.kind(function, src.value) {
            InstKind::Alu(ref alu) => alu,
            InstKind::Composite(Composite::Extract { whole, ref path }) => {
                return self.part(function, whole, path).map(|part| src.through(part));
            }
            _ => return None,
        };
        match (alu.op, &alu.operands[..]) {
            (Op::Mov, &[from]) => Some(match (from.swizzle(), src.swizzle()) {
                (Some(inner), Some(outer))
                    if self.context.planted(SWIZZLE_ORDER)
                        && inner.count() + outer.count() == 8 =>
                {
                    Src::vector(from.value, outer.then(inner))
                }
                _ => src.through(from),
            }),
            (Op::Vec2 | Op::Vec3 | Op::Vec4, lanes) => {
                let read = src.swizzle()?.lanes().map(|lane| lanes[usize::from(lane)]);
                Src::gather(&read.collect::<SmallVec<[Src; 4]>>())
            }
            (Op::Extract, &[mut vector, index]) => {
                let lane = self.defs.scalar_constant(function, index)?;
                if self.context.planted(EXTRACT_SWIZZLE) {
                    vector = self.defs.value(vector).src();
                }
                (lane < vector.swizzle()?.count().into()).then(|| vector.lane(lane as u8))
            }
            _ => None,
        }
    }
}
