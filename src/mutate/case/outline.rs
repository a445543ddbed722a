//! Moving a stretch of code into a function of its own.
//!
//! The callee starts as a copy of the caller, with only the stretch for its body. So all registers
//! keep their names, and SSA repair does most of the work: it repeats the literals and derefs that
//! the stretch needs from outside. Each other register from outside becomes a parameter.

use indexmap::IndexSet;
use smallvec::SmallVec;

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::ir::analysis::for_each_named_variable;
use crate::ir::edit::{Point, is_repeatable, repair};
use crate::ir::{
    Builder, Defs, Deref, Direction, Function, InstKind, Jump, Mode, Param, Src, Value, VarId,
    Variable,
};

/// Replaces a stretch of code by a call.
pub fn outline(mutant: &mut Mutant) -> Option<()> {
    let (mut at, end) = mutant.stretch()?;
    let (defs, mut callee) = (mutant.defs(at), Function::new(""));
    callee.body = at.cut(end, &mut mutant.case.module)?;
    let caller = mutant.function(at);
    (callee.blocks, callee.insts) = (caller.blocks.clone(), caller.insts.clone());
    (callee.value_count, callee.temps) = (caller.value_count, caller.temps.clone());

    let result = give_result(&mut callee)?;
    let mut outliner = Outliner { mutant, at, callee, args: SmallVec::new() };
    outliner.pass_registers(&defs)?;
    outliner.pass_locals();
    let Outliner { callee, args, mut at, .. } = outliner;
    let callee = mutant.case.module.functions.push(callee);
    mutant.build(&mut at, |builder| builder.insert(result, InstKind::Call { callee, args }));
    mutant.repair(at);
    mutant.update_pointers();
    Some(())
}

/// Makes a function return the last value that it computes, if there is one, and gives that value.
fn give_result(callee: &mut Function) -> Option<Option<Value>> {
    let exit = callee.body.exit();
    let insts = callee.blocks[exit].insts.iter().rev().map(|&id| &callee.insts[id]);
    let last = insts.filter(|inst| !is_repeatable(inst)).find_map(|inst| inst.dest);
    let returns = callee.any_inst(|inst| matches!(inst.kind, InstKind::Jump(Jump::Return(_))));
    let Some(last) = last.filter(|_| !returns) else { return Some(None) };
    callee.result = Some(last.ty.data()?);
    Builder::at_end(callee, exit).jump(Jump::Return(Some(last.src())));
    Some(Some(last))
}

struct Outliner<'a, 'm, 'data> {
    mutant: &'a mut Mutant<'m, 'data>,
    /// Where the call will be.
    at: Point,
    callee: Function,
    args: SmallVec<[Src; 4]>,
}

impl Outliner<'_, '_, '_> {
    /// Adds a parameter for each register that the callee reads and can neither define nor repeat.
    fn pass_registers(&mut self, defs: &Defs) -> Option<()> {
        let (own, mut needed, mut next) = (Defs::new(&self.callee), IndexSet::new(), 0);
        self.callee.for_each_src(|src| {
            needed.extend(Some(src.value).filter(|&value| !own.contains(value)));
        });
        while let Some(&value) = needed.get_index(next) {
            next += 1;
            let inst = self.callee.insts[defs.inst(value)].clone();
            if is_repeatable(&inst) {
                inst.kind.for_each_src(|src| _ = needed.insert(src.value));
                continue;
            }
            let (dest, entry) = (inst.dest?, self.callee.body.entry);
            let variable = Variable::new("", Mode::FunctionTemp, dest.ty.data()?);
            let direction =
                if variable.ty.is_aggregate() { Direction::ValueIn } else { Direction::In };
            let var = self.add_parameter(variable.clone(), direction, dest.src());
            let mut builder = Builder::at(&mut self.callee, entry, 0);
            let pointer = builder.var(var, &variable).src();
            builder.insert(Some(dest), InstKind::Load { pointer });
        }
        repair(&mut self.callee);
        Some(())
    }

    /// Each of the caller's variables that the callee names becomes an `inout` parameter, a global,
    /// or the callee's own.
    fn pass_locals(&mut self) {
        let (mut named, caller) = (IndexSet::new(), self.mutant.function(self.at));
        for_each_named_variable(&self.callee, |var| {
            named.extend(caller.variables().find(|&own| own == var));
        });
        for var in named {
            let variable = self.mutant.case.module.variables[var].clone();
            let own = match self.mutant.below(4) {
                0 if self.mutant.function(self.at).locals.contains(&var) => {
                    self.mutant.set_mode(self.at, var, Mode::ShaderTemp);
                    continue;
                }
                0 | 1 => {
                    let own = self.mutant.case.module.variables.push(variable);
                    self.callee.locals.push(own);
                    own
                }
                _ => {
                    let argument = self.mutant.pointer_to(&mut self.at, var).src();
                    let parameter = Variable { initializer: None, ..variable };
                    self.add_parameter(parameter, Direction::InOut, argument)
                }
            };
            self.callee.for_each_inst_mut(|inst| {
                if inst.kind == InstKind::Deref(Deref::Var(var)) {
                    inst.kind = InstKind::Deref(Deref::Var(own));
                }
            });
        }
    }

    fn add_parameter(&mut self, variable: Variable, direction: Direction, argument: Src) -> VarId {
        let var = self.mutant.case.module.variables.push(variable);
        self.callee.params.push(Param { var, direction });
        self.args.push(argument);
        var
    }
}
