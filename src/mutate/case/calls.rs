//! Mutations that add calls: to code that was inline, that is already a function, or that is new.

use arbitrary::Unstructured;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::code::is_movable;
use super::import::import_function;
use super::mutant::Mutant;
use crate::choose::Choose;
use crate::generate::{self, Config};
use crate::ir::analysis::CallGraph;
use crate::ir::edit::{Point, inline_call};
use crate::ir::{
    Builder, Defs, Direction, Function, FunctionId, Inst, InstKind, Jump, Mode, Param, Src, Value,
    ValueId, Variable, Variables,
};
use crate::validate;

/// About how many instructions are generated at a time.
const NEW_CODE: usize = 12;

/// Moves an instruction, and some of the operations that feed it, into a function of their own.
pub fn outline(mutant: &mut Mutant) -> Option<()> {
    let (at, id) = mutant.instruction(is_movable)?;
    let depth = mutant.below(3);
    let module = &mut mutant.case.module;
    let caller = &module.functions[at.function];
    let mut outliner = Outliner {
        caller,
        defs: Defs::new(caller),
        variables: &mut module.variables,
        callee: Function::new(""),
        copies: FxHashMap::default(),
        args: SmallVec::new(),
    };
    let result = outliner.copy(&caller.insts[id], depth)?;
    let Outliner { mut callee, args, .. } = outliner;
    if let Some(result) = result {
        callee.result = Some(result.ty.data()?);
        let block = callee.body.entry;
        Builder::at_end(&mut callee, block).jump(Jump::Return(Some(result.src())));
    }
    let callee = module.functions.push(callee);
    mutant.function(at).insts[id].kind = InstKind::Call { callee, args };
    Some(())
}

/// Copies an expression into a new function, whose parameters are the expression's leaves.
struct Outliner<'a> {
    caller: &'a Function,
    defs: Defs,
    variables: &'a mut Variables,
    callee: Function,
    copies: FxHashMap<ValueId, Value>,
    args: SmallVec<[Src; 4]>,
}

impl Outliner<'_> {
    /// Gives the copy's result, if it has one.
    fn copy(&mut self, inst: &Inst, depth: usize) -> Option<Option<Value>> {
        let mut copy = inst.clone();
        for (index, src) in inst.kind.srcs().into_iter().enumerate() {
            copy.kind.set_src(index, src.through(self.register(src, depth)?.src()));
        }
        copy.dest = inst.dest.map(|dest| self.callee.new_value(dest.ty));
        let (dest, block) = (copy.dest, self.callee.body.entry);
        Builder::at_end(&mut self.callee, block).add(copy);
        Some(dest)
    }

    /// The callee's register for one of the caller's.
    fn register(&mut self, src: Src, depth: usize) -> Option<Value> {
        if let Some(&copy) = self.copies.get(&src.value) {
            return Some(copy);
        }
        let (value, inst) = (self.defs.value(src), &self.caller.insts[self.defs.inst(src.value)]);
        // Pointers and handles cannot be passed, so the callee makes them again.
        let passed = value.ty.data().filter(|ty| !ty.is_handle());
        let copy = match (&inst.kind, passed) {
            (InstKind::Phi(_), None) => return None,
            (InstKind::Const(_), _) | (_, None) => self.copy(inst, depth)??,
            (InstKind::Alu(_) | InstKind::Load { .. }, _) if depth > 0 => {
                self.copy(inst, depth - 1)??
            }
            (_, Some(ty)) => {
                let var = self.variables.push(Variable::new("", Mode::FunctionTemp, ty));
                self.callee.params.push(Param { var, direction: Direction::In });
                self.args.push(value.src());
                let block = self.callee.body.entry;
                let mut builder = Builder::at_end(&mut self.callee, block);
                let pointer = builder.var(var, &self.variables[var]);
                builder.load(pointer)
            }
        };
        self.copies.insert(src.value, copy);
        Some(copy)
    }
}

/// Calls one of the case's functions from a new place.
pub fn add_call(mutant: &mut Mutant) -> Option<()> {
    let (functions, entry) = (mutant.case.module.functions.keys(), mutant.case.module.entry);
    let callee = mutant.pick(functions.filter(|&id| id != entry))?;
    let at = mutant.point()?;
    mutant.call(at, callee)
}

/// Runs a few newly generated statements at some point.
pub fn generate(mutant: &mut Mutant) -> Option<()> {
    let config = Config { size: NEW_CODE, passes: Vec::new(), ..*mutant.config };
    let bytes = generate::bytes(mutant.u.arbitrary().ok()?, config.size);
    let new = generate::launched_like(&mut Unstructured::new(&bytes), &config, Some(&mutant.case));
    let at = mutant.point()?;
    let callee = import_function(&mut mutant.case, &new, new.module.entry);
    mutant.call(at, callee)
}

/// Runs one of the donor's functions at some point.
pub fn splice(mutant: &mut Mutant) -> Option<()> {
    let donor = mutant.donor?;
    let (function, at) = (mutant.pick(donor.module.functions.keys())?, mutant.point()?);
    let callee = import_function(&mut mutant.case, donor, function);
    mutant.call(at, callee)
}

impl Mutant<'_, '_> {
    /// Inserts a call with any arguments, and inlines it half of the time.
    fn call(&mut self, mut at: Point, callee: FunctionId) -> Option<()> {
        let Function { params, result, .. } = &self.case.module.functions[callee];
        let (params, result, mut args) = (params.clone(), *result, SmallVec::new());
        for Param { var, direction } in params {
            let parameter = self.case.module.variables[var].clone();
            args.push(if direction.takes_pointer(parameter.ty) {
                match self.existing(at, parameter.pointer().into()) {
                    Some(pointer) => pointer,
                    None => {
                        let initializer = Some(self.lanes(parameter.ty)?[..].into());
                        self.declare(&mut at, Variable { initializer, ..parameter }).src()
                    }
                }
            } else {
                self.value(&mut at, parameter.ty.into())?
            });
        }
        let dest = result.map(|ty| self.function(at).new_value(ty));
        let call =
            self.build(&mut at, |builder| builder.insert(dest, InstKind::Call { callee, args }));
        if let Some(dest) = dest {
            self.observe(&mut at, dest)?;
        }
        // The inliner takes only a valid module.
        if self.one_in(2) && validate::module(&self.case.module).is_ok() {
            inline_call(&mut self.case.module, at.function, call);
            let calls = CallGraph::new(&self.case.module);
            self.case.module.retain_functions(|id| id != callee || calls.call_count(id) > 0);
        }
        Some(())
    }
}
