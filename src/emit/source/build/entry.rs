//! `main`, which calls the IR's entry point and moves data across the interface.

use std::sync::Arc;

use super::Tree;
use super::analysis::ModuleInfo;
use super::places::Lvalue;
use crate::emit::source::tree::{Buffers, ExprId, Kind, Stmt, Storage};
use crate::ir::{List, Mode, Op, Scalar, Spelling, Stage, SystemValue, Type, VarId, Variable};

impl Tree<'_> {
    pub fn main(&mut self) {
        self.program.resources = self.program.module.bindings();
        let [inputs, outputs] = [List::Inputs, List::Outputs]
            .map(|list| std::mem::take(self.program.module.list_mut(list)));
        self.program.main = self.scoped(|tree| {
            for &var in &inputs {
                tree.attribute(var);
            }
            let call = tree.expr(Scalar::Bool, Kind::Call(tree.program.module.entry), &[]);
            tree.push(Stmt::Call(call));
            for &var in &outputs {
                tree.start_at_zero(var);
            }
            match tree.program.module.stage {
                Stage::Compute { workgroup_size } => tree.write_slots(&outputs, workgroup_size),
                Stage::Vertex | Stage::Fragment => {
                    for &var in &outputs {
                        tree.attribute(var);
                    }
                }
            }
        });
    }

    /// In a language where execution goes on after `discard`, the global by which a function tells
    /// its callers to return too. There is none if only the entry point discards.
    pub fn discard_flag(&mut self, info: &ModuleInfo) -> Option<VarId> {
        let called = |&id| id != self.program.module.entry && info.effects[id].discards;
        (self.language.demotes && info.order.iter().any(called)).then(|| {
            let flag = Variable::new("discarded", Mode::ShaderTemp, Scalar::Bool);
            let flag = self.program.module.declare(flag);
            self.start_at_zero(flag);
            flag
        })
    }

    fn start_at_zero(&mut self, var: VarId) {
        let module = &mut self.program.module;
        let lanes = module.types.lane_count(module.variables[var].ty);
        module.variables[var].initializer = Some(Arc::from(vec![0; lanes as usize]));
    }

    /// Turns an input or output into a plain global, and declares a new variable of `mode` and `ty`
    /// for the pipeline to see. The caller copies between the two.
    fn stand_in(&mut self, var: VarId, mode: Mode, ty: Type) -> VarId {
        let module = &mut self.program.module;
        if std::mem::replace(&mut module.variables[var].mode, Mode::ShaderTemp) != Mode::ShaderTemp
        {
            module.list_mut(List::Globals).push(var);
        }
        module.declare(Variable::new(module.variables[var].name.clone(), mode, ty))
    }

    /// Puts an input or output back in its list. A compact array that is not built in is replaced
    /// there by one vector for each location, and copied from or to those.
    fn attribute(&mut self, var: VarId) {
        let module = &mut self.program.module;
        let Variable { mode, ty, io, spelling, .. } = module.variables[var];
        let (Type::Array(array), None) = (ty, io.builtin) else {
            return module.list_mut(mode.list().expect("it was listed")).push(var);
        };
        let (element, length) = module.types.array_parts(array);
        let shape = element.scalar().expect("a compact array holds scalars").by(4);
        for first in (0..length).step_by(4) {
            let vector = self.stand_in(var, mode, shape.into());
            let declared = &mut self.program.module.variables[vector];
            (declared.io, declared.spelling) = (io, spelling);
            if mode == Mode::ShaderOut {
                self.start_at_zero(vector);
            }
            for index in first..length.min(first + 4) {
                let (array, vector, at) = (self.var(var), self.var(vector), self.uint(index));
                let (element, lane) = (self.index(array, at), self.lane(vector, index as u8 % 4));
                self.push(match mode {
                    Mode::ShaderIn => Stmt::Assign(element, lane),
                    _ => Stmt::Assign(lane, element),
                });
            }
        }
    }

    /// Copies each output of a compute shader to this invocation's slot in a buffer.
    fn write_slots(&mut self, outputs: &[VarId], workgroup_size: [u32; 3]) {
        if outputs.is_empty() {
            return;
        }
        let invocation = self.invocation(workgroup_size.into_iter().product());
        let first = self.program.resources.len() - outputs.len();
        for (index, &var) in (first..).zip(outputs) {
            let module = &mut self.program.module;
            let slots = module.types.array(module.variables[var].ty, self.case.invocations());
            let buffer = self.stand_in(var, Mode::Ssbo, slots);
            self.program.resources[index].0 = buffer;
            let variables = &mut self.program.module.variables;
            let of_buffer =
                Spelling::RuntimeArray | Spelling::StructuredBuffer | Spelling::ByteAddressBuffer;
            variables[buffer].spelling = variables[var].spelling & of_buffer;
            variables[var].spelling -= of_buffer;
            if self.language.buffers == Buffers::Neither {
                self.program.storage[buffer] = Storage::Words(Scalar::U32);
            }
            let (slots, value) = (self.place(buffer), Lvalue::Typed(self.var(var)));
            let slot = self.element(slots, invocation);
            self.copy(slot, value);
        }
    }

    /// This invocation's number.
    fn invocation(&mut self, mut stride: u32) -> ExprId {
        let mut number = self.system_value(SystemValue::LocalInvocationIndex);
        for (axis, groups) in (0..).zip(self.program.launch) {
            if groups > 1 {
                let group = self.system_value(SystemValue::WorkgroupId);
                let group = self.lane(group, axis);
                let before = self.apply_number(Op::Imul, group, stride);
                number = self.apply(Op::Iadd, &[number, before]);
            }
            stride *= groups;
        }
        self.share(number)
    }

    fn system_value(&mut self, builtin: SystemValue) -> ExprId {
        let var = self.program.system_value(builtin).unwrap_or_else(|| {
            let variable = Variable::new(builtin.to_string(), Mode::SystemValue, builtin.shape());
            self.program.module.declare(Variable { builtin: Some(builtin), ..variable })
        });
        self.var(var)
    }
}
