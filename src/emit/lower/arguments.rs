//! Passing arguments through fresh locals, which makes a call's copies explicit.

use smallvec::SmallVec;

use crate::ir::analysis::escaped_variables;
use crate::ir::{
    Defs, Deref, Direction, Function, FunctionId, InstKind, Mode, Module, Param, PrimaryMap, Src,
    VarId, Variable,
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
    /// Whether another argument of the call may overlap it, or the callee may reach it by address.
    pub aliased: bool,
}

/// Replaces each pointer argument that `keep` refuses with a fresh local, which is copied in before
/// the call and out after it.
///
/// Once a replaced argument is copied out, each later argument that is copied out and may overlap
/// another is replaced too, so that the writes stay in order.
pub fn arguments(module: &mut Module, keep: impl Fn(&Argument) -> bool) {
    let escaped = escaped_variables(module);
    let Module { variables, functions, .. } = module;
    let signatures: PrimaryMap<FunctionId, Vec<Param>> =
        functions.values().map(|function| function.params.clone()).collect();
    for function in functions.values_mut() {
        let defs = Defs::new(function);
        function.rewrite(|cursor, id| {
            let InstKind::Call { callee, args } = &cursor.function.insts[id].kind else {
                return;
            };
            let (callee, mut args) = (*callee, args.clone());
            let pointers = args.iter().enumerate();
            let roots: SmallVec<[_; 4]> = pointers
                .filter(|(_, arg)| defs.value_type(arg.value).pointer().is_some())
                .map(|(index, &arg)| (index, plain_root(cursor.function, &defs, arg)))
                .collect();
            let mut copies_out = Vec::new();
            for &(index, root) in &roots {
                let Param { var, direction } = signatures[callee][index];
                let overlaps = |other: Option<_>| other.zip(root).is_none_or(|(a, b)| a == b);
                let aliased = roots.iter().any(|&(i, other)| i != index && overlaps(other))
                    || root.is_some_and(|root| escaped.contains(&root));
                let whole = defs.whole_variable(cursor.function, args[index].value).is_some();
                let root = root.map(|root| &variables[root]);
                // Passed in place, this argument would be written before an earlier one is copied out.
                let overtakes = aliased && direction.copies_out() && !copies_out.is_empty();
                if !overtakes && keep(&Argument { direction, root, whole, aliased }) {
                    continue;
                }
                let local = Variable::new("argument", Mode::FunctionTemp, variables[var].ty);
                let local = cursor.local(variables, local).src();
                let original = std::mem::replace(&mut args[index], local);
                if direction.copies_in() {
                    cursor.effect(InstKind::Copy { to: local, from: original });
                }
                if direction.copies_out() {
                    copies_out.push(InstKind::Copy { to: original, from: local });
                }
            }
            cursor.function.insts[id].kind = InstKind::Call { callee, args };
            cursor.advance();
            for copy in copies_out {
                cursor.effect(copy);
            }
        });
    }
}

/// The variable that `pointer` leads into, if no cast, phi or select is on the way.
fn plain_root(function: &Function, defs: &Defs, pointer: Src) -> Option<VarId> {
    let chain = defs.chain(function, pointer.value);
    chain.take_while(|deref| !matches!(deref, Deref::Cast { .. })).find_map(Deref::variable)
}
