//! Passing arguments through fresh locals, which makes a call's copies explicit.

use cranelift_entity::PrimaryMap;
use smallvec::SmallVec;

use super::rewrite::rewrite;
use crate::ir::{
    Defs, Deref, Direction, Function, FunctionId, InstKind, Mode, Module, Param, Src, VarId,
    Variable,
};

/// An argument that is a pointer.
#[derive(Clone, Copy, Debug)]
pub struct Argument<'m> {
    /// Which way it is copied.
    pub direction: Direction,
    /// The variable that it points into, if it is a chain of elements and members alone.
    pub root: Option<&'m Variable>,
    /// Whether it points at the whole of that variable.
    pub whole: bool,
    /// Whether another argument of the call may overlap it.
    pub aliased: bool,
}

/// Replaces each pointer argument that `keep` refuses with a fresh local, which is copied in before
/// the call and out after it.
///
/// If such an argument is copied out, so are the later ones that may overlap another, to keep the order.
pub fn arguments(module: &mut Module, keep: impl Fn(&Argument) -> bool) {
    let Module { variables, functions, .. } = module;
    let signatures: PrimaryMap<FunctionId, Vec<Param>> =
        functions.values().map(|function| function.params.clone()).collect();
    for function in functions.values_mut() {
        let defs = Defs::new(function);
        rewrite(function, |cursor, id| {
            let builder = &mut cursor.builder;
            let InstKind::Call { callee, args } = &builder.function.insts[id].kind else {
                return builder.place(id);
            };
            let (callee, mut args) = (*callee, args.clone());
            let pointers = args.iter().enumerate();
            let roots: SmallVec<[_; 4]> = pointers
                .filter(|(_, arg)| defs.value_type(arg.value).pointer().is_some())
                .map(|(index, &arg)| (index, plain_root(builder.function, &defs, arg)))
                .collect();
            let mut copies_out = Vec::new();
            for &(index, root) in &roots {
                let Param { var, direction } = signatures[callee][index];
                let overlaps = |other: Option<_>| other.zip(root).is_none_or(|(a, b)| a == b);
                let aliased = roots.iter().any(|&(i, other)| i != index && overlaps(other));
                let kind = defs.kind(builder.function, args[index].value);
                let whole = matches!(kind, InstKind::Deref(Deref::Var(_)));
                let root = root.map(|root| &variables[root]);
                let overtakes = aliased && direction.copies_out() && !copies_out.is_empty();
                if !overtakes && keep(&Argument { direction, root, whole, aliased }) {
                    continue;
                }
                let local = Variable::new("argument", Mode::FunctionTemp, variables[var].ty);
                let local = variables.push(local);
                builder.function.locals.push(local);
                let local = builder.var(local, &variables[local]).src();
                let original = std::mem::replace(&mut args[index], local);
                if direction.copies_in() {
                    builder.effect(InstKind::Copy { to: local, from: original });
                }
                if direction.copies_out() {
                    copies_out.push(InstKind::Copy { to: original, from: local });
                }
            }
            builder.function.insts[id].kind = InstKind::Call { callee, args };
            builder.place(id);
            for copy in copies_out {
                builder.effect(copy);
            }
        });
    }
}

fn plain_root(function: &Function, defs: &Defs, mut pointer: Src) -> Option<VarId> {
    loop {
        match *defs.kind(function, pointer.value) {
            InstKind::Deref(Deref::Var(var)) => return Some(var),
            InstKind::Deref(Deref::Element { parent, .. } | Deref::Field { parent, .. }) => {
                pointer = parent;
            }
            _ => return None,
        }
    }
}
