//! Mutations that add calls: to a function that is there, or to code that is new.

use arbitrary::Unstructured;
use smallvec::SmallVec;
use strum::VariantArray;

use super::import::import_function;
use super::mutant::Mutant;
use crate::choose::Choose;
use crate::generate::{self, Config};
use crate::ir::analysis::CallGraph;
use crate::ir::edit::{Point, inline_call};
use crate::ir::{Direction, Function, FunctionId, InstKind, Param};
use crate::validate;

/// About how many instructions are generated at a time.
const NEW_CODE: usize = 12;

/// Changes which way a parameter is copied.
pub fn change_parameter(mutant: &mut Mutant) -> Option<()> {
    let functions = &mutant.case.module.functions;
    let with_params =
        Vec::from_iter(functions.keys().filter(|&id| !functions[id].params.is_empty()));
    let (function, direction) = (mutant.pick(with_params)?, *mutant.pick(Direction::VARIANTS)?);
    let index = mutant.below(mutant.case.module.functions[function].params.len());
    let param = &mut mutant.case.module.functions[function].params[index];
    (std::mem::replace(&mut param.direction, direction) != direction).then_some(())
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
            let parameter = &self.case.module.variables[var];
            let is_pointer = direction.takes_pointer(parameter.ty);
            let ty = if is_pointer { parameter.pointer().into() } else { parameter.ty.into() };
            args.push(self.value(&mut at, ty)?);
        }
        let dest = result.map(|ty| self.function(at).new_value(ty));
        let call =
            self.build(&mut at, |builder| builder.insert(dest, InstKind::Call { callee, args }));
        if let Some(dest) = dest {
            self.observe(&mut at, dest)?;
            self.repair(at);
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
