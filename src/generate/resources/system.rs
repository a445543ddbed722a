//! System values, and the numbers that tell invocations apart.

use std::mem;

use crate::generate::Generator;
use crate::generate::values::Range;
use crate::ir::{List, Mode, Op, Scalar, Src, Stage, SystemValue, VarId, Variable};

impl Generator<'_> {
    /// The variable of a system value, which is declared on first use.
    pub fn system_value(&mut self, builtin: SystemValue) -> VarId {
        let module = &mut self.case.module;
        let declared = module.list(List::SystemValues).iter();
        let found = declared.copied().find(|&var| module.variables[var].builtin == Some(builtin));
        found.unwrap_or_else(|| {
            let variable = Variable::new(builtin.to_string(), Mode::SystemValue, builtin.shape());
            module.declare(Variable { builtin: Some(builtin), ..variable })
        })
    }

    /// Loads a system value that the launch keeps below `count`.
    pub fn load_system_value(&mut self, builtin: SystemValue, count: u32) -> Src {
        let var = self.system_value(builtin);
        let pointer = self.pointer_to(var);
        let value = self.load(pointer);
        let range = match builtin {
            SystemValue::FragCoord => Range { lo: 0.5, hi: f64::from(count) - 0.5, fraction: 1 },
            _ => Range::whole(0.0, (count - 1).into()),
        };
        self.assume(value, range)
    }

    /// A `u32` that tells this invocation from all others. A workgroup's numbers are consecutive.
    pub fn invocation(&mut self) -> Src {
        self.number(0, |this| {
            let ([width, height, _], count) = (this.case.launch, this.case.invocations());
            let flatten = |this: &mut Self, position: Src| {
                let rows = this.with_int(Op::Imul, position.lane(1), width);
                this.simple_op(Op::Iadd, &[rows, position.lane(0)])
            };
            let number = match this.case.module.stage {
                Stage::Vertex => this.load_system_value(SystemValue::VertexIndex, count),
                Stage::Fragment => {
                    let pixel = this.load_system_value(SystemValue::FragCoord, width.max(height));
                    let pixel = this.op(Op::Convert, Scalar::U32.by(2), &[pixel]);
                    flatten(this, pixel)
                }
                Stage::Compute { workgroup_size: [size, ..] } if size * width == count => {
                    this.load_system_value(SystemValue::GlobalInvocationId, count).lane(0)
                }
                Stage::Compute { .. } => {
                    let group = this.load_system_value(SystemValue::WorkgroupId, count);
                    let group = flatten(this, group);
                    let first = this.with_int(Op::Imul, group, this.group_size());
                    let local = this.local_invocation();
                    this.simple_op(Op::Iadd, &[first, local])
                }
            };
            this.assume(number, Range::whole(0.0, (count - 1).into()))
        })
    }

    /// This invocation's number within its workgroup.
    pub fn local_invocation(&mut self) -> Src {
        self.number(1, |this| {
            this.load_system_value(SystemValue::LocalInvocationIndex, this.group_size())
        })
    }

    /// Computes an invocation number once for each function, in its first block so that it
    /// dominates every use.
    fn number(&mut self, which: usize, compute: impl FnOnce(&mut Self) -> Src) -> Src {
        if let Some(number) = self.values.invocation_numbers[which] {
            return number;
        }
        let block = mem::replace(&mut self.draft.block, self.draft.function.body.entry);
        let number = compute(self);
        self.draft.block = block;
        *self.values.invocation_numbers[which].insert(number)
    }
}
