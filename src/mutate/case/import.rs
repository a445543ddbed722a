//! Copying a function from one case to another, with all that it needs.

use crate::ir::{
    Case, Deref, FunctionId, InstKind, List, Pointer, SecondaryMap, Type, ValueType, VarId,
    Variable,
};

/// Copies a function of `donor` into `case`, with the functions that it calls, the variables that
/// they name and the data of those variables.
pub fn import_function(case: &mut Case, donor: &Case, function: FunctionId) -> FunctionId {
    let (variables, functions) = Default::default();
    Importer { case, donor, variables, functions }.function(function)
}

struct Importer<'a> {
    case: &'a mut Case,
    donor: &'a Case,
    variables: SecondaryMap<VarId, Option<VarId>>,
    functions: SecondaryMap<FunctionId, Option<FunctionId>>,
}

impl Importer<'_> {
    fn function(&mut self, id: FunctionId) -> FunctionId {
        if let Some(copy) = self.functions[id] {
            return copy;
        }
        let mut function = self.donor.module.functions[id].clone();
        function.compact();
        function.name = "".into();
        function.result = function.result.map(|ty| self.ty(ty));
        for var in
            function.params.iter_mut().map(|param| &mut param.var).chain(&mut function.locals)
        {
            *var = self.variable(*var);
        }
        function.for_each_inst_mut(|inst| {
            match &mut inst.kind {
                InstKind::Deref(Deref::Var(var)) => *var = self.variable(*var),
                InstKind::Call { callee, .. } => *callee = self.function(*callee),
                _ => {}
            }
            if let Some(ValueType::Data(ty) | ValueType::Pointer(Pointer { pointee: ty, .. })) =
                inst.dest.as_mut().map(|dest| &mut dest.ty)
            {
                *ty = self.ty(*ty);
            }
        });
        *self.functions[id].insert(self.case.module.functions.push(function))
    }

    fn variable(&mut self, id: VarId) -> VarId {
        if let Some(copy) = self.variables[id] {
            return copy;
        }
        let variable = &self.donor.module.variables[id];
        let (ty, module) = (self.ty(variable.ty), &mut self.case.module);
        // A module declares each system value once.
        let is_same = |&var: &VarId| module.variables[var].builtin == variable.builtin;
        let copy = match module.list(List::SystemValues).iter().copied().find(is_same) {
            Some(existing) => existing,
            None => module.declare(Variable { ty, binding: None, ..variable.clone() }),
        };
        self.case.data.extend(self.donor.data.get(&id).map(|input| (copy, input.clone())));
        *self.variables[id].insert(copy)
    }

    fn ty(&mut self, ty: Type) -> Type {
        self.case.module.types.import(&self.donor.module.types, ty)
    }
}
