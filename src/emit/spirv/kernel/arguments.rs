//! Where a kernel keeps the module's variables.
//!
//! Only `shared` variables can be declared outside a function. Each buffer is an argument of the
//! kernel, and each global and system value is one of its locals. A function that uses any of them,
//! itself or through a callee, takes a pointer to it after its own parameters.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use rspirv::dr::Instruction;
use rspirv::spirv::{Op, StorageClass};

use crate::emit::spirv::function::FunctionWriter;
use crate::emit::spirv::globals::{Globals, Home, builtin_of};
use crate::emit::spirv::memory::AccessChain;
use crate::emit::spirv::writer::{Id, Writer, instruction, operands};
use crate::ir::{Deref, FunctionId, InstKind, List, Mode, Module, Type, VarId};

impl Globals<'_> {
    /// Gives each of a kernel's variables its home, and each function the list that it is passed.
    pub fn kernel_variables(&mut self, writer: &mut Writer) {
        let module = self.module;
        for var in module.listed() {
            let declared = &module.variables[var];
            if let Some(value) = declared.builtin {
                self.declare_builtin(writer, builtin_of(value), StorageClass::Input, value.shape());
            }
            self.homes[var] = Some(match declared.mode {
                Mode::Shared => self.plain_variable(writer, var),
                Mode::Uniform | Mode::Ubo => Home::Passed(StorageClass::UniformConstant),
                Mode::Ssbo | Mode::ShaderOut => Home::Passed(StorageClass::CrossWorkgroup),
                _ => Home::Passed(StorageClass::Function),
            });
        }
        let is_passed = |&var: &VarId| matches!(self.homes[var], Some(Home::Passed(_)));
        for (function, used) in variables_reached(module).iter() {
            self.passed[function] = used.iter().copied().filter(is_passed).collect();
        }
        self.passed[module.entry] = self.interface.resources.iter().map(|r| r.var).collect();
    }
}

/// The module-level variables that each function or its callees name.
fn variables_reached(module: &Module) -> SecondaryMap<FunctionId, BTreeSet<VarId>> {
    let mut reached = SecondaryMap::<_, BTreeSet<_>>::new();
    let mut calls = Vec::new();
    for (id, function) in &module.functions {
        function.for_each_inst(|_, _, inst| match inst.kind {
            InstKind::Deref(Deref::Var(var)) if module.variables[var].mode.list().is_some() => {
                reached[id].insert(var);
            }
            InstKind::Call { callee, .. } => calls.push((id, callee)),
            _ => {}
        });
    }
    // Functions that nothing calls are emitted too, so `CallGraph` does not give an order for all.
    while let Some(&(caller, callee)) =
        calls.iter().find(|&&(caller, callee)| !reached[callee].is_subset(&reached[caller]))
    {
        reached[caller] = &reached[caller] | &reached[callee];
    }
    reached
}

impl FunctionWriter<'_, '_> {
    /// Declares the parameter that points at a module-level variable.
    pub fn passed_parameter(&mut self, var: VarId) -> Instruction {
        let Some(Home::Passed(class)) = self.globals.homes[var] else {
            unreachable!("only such a variable is passed");
        };
        let declared = &self.globals.module.variables[var];
        let pointee = match declared.mode {
            Mode::ShaderOut => self.writer.slots(declared.ty, self.globals.interface.invocations),
            _ => self.writer.ty(declared.ty),
        };
        let (id, ty) = (self.writer.id(), self.writer.pointer(class, pointee));
        self.writer.name(id, &declared.name);
        self.locals.insert(var, id);
        instruction(Op::FunctionParameter, Some(ty), Some(id), operands![])
    }

    /// A pointer to a variable that this function was passed, or that the kernel declares.
    pub fn passed_variable(&self, var: VarId, class: StorageClass) -> AccessChain {
        let declared = &self.globals.module.variables[var];
        let chain = AccessChain::new(self.locals[&var], class, declared.ty);
        match declared.mode {
            Mode::ShaderOut => chain.part(self.invocation, declared.ty),
            _ => chain,
        }
    }

    /// Declares the globals and system values as locals of the kernel, and fills the latter.
    pub fn enter_kernel(&mut self) {
        let module = self.globals.module;
        for &var in module.list(List::Globals).iter().chain(module.list(List::SystemValues)) {
            self.declare_local(var);
            if let Some(value) = module.variables[var].builtin {
                let builtin = self.globals.builtin(builtin_of(value)).expect("it was declared");
                let loaded = self.load_builtin(builtin, value.shape());
                self.effect(Op::Store, operands![self.locals[&var], loaded]);
            }
        }
    }
}

impl Writer<'_> {
    /// An array with an output's value for each invocation. Every function must see the same type.
    fn slots(&mut self, output: Type, invocations: u32) -> Id {
        let operands = operands![self.ty(output), self.index(invocations)];
        self.intern(Op::TypeArray, None, operands)
    }
}
