//! Arrays and structs as values.
//!
//! SPIR-V has another type for each layout of an array or struct. One that is loaded from a buffer
//! keeps the buffer's type for as long as it is only taken apart or stored, and is rebuilt where
//! anything else uses it.

use rspirv::dr::Operand;
use rspirv::spirv::{Op, StorageClass};

use super::function::FunctionWriter;
use super::memory::AccessChain;
use super::version::Version;
use super::writer::{Id, ids, operands};
use crate::ir::{Composite, Scalar, Spelling, Src, Type, Value, ValueId};

impl FunctionWriter<'_, '_> {
    /// The type of an operand that is no pointer.
    pub fn data_type(&self, src: Src) -> Type {
        self.defs.src_type(src).data().expect("the operand is no pointer")
    }

    /// Loads the array or struct `dest`, in the layout that it has in memory.
    pub fn load_aggregate(&mut self, dest: ValueId, chain: &AccessChain) -> Id {
        self.layouts[dest] = chain.layout;
        self.load(chain)
    }

    /// Stores all of a value, in the layout of the memory that it goes to.
    pub fn store_whole(&mut self, chain: &AccessChain, value: Src) {
        let layouts = [self.layouts[value.value], chain.layout];
        let value = self.relayout(self.values[value.value], chain.ty, layouts);
        self.store(chain, value);
    }

    /// Emits a composite instruction that defines `dest`, a `ty`.
    pub fn composite(&mut self, composite: &Composite, dest: ValueId, ty: Type) -> Id {
        let literals =
            |path: &[u32]| path.iter().map(|&index| Operand::from(index)).collect::<Vec<_>>();
        match *composite {
            Composite::Construct(ref parts) => {
                let parts = ids(parts.iter().map(|&part| self.src(part)));
                self.op(Op::CompositeConstruct, ty, parts)
            }
            Composite::Extract { whole, ref path } => {
                self.layouts[dest] = self.layouts[whole.value].filter(|_| ty.is_aggregate());
                let ty = self.writer.laid_out(ty, self.layouts[dest]);
                let operands = [operands![self.values[whole.value]], literals(path)];
                self.typed(Op::CompositeExtract, ty, operands.concat())
            }
            Composite::Insert { whole, part, ref path } => {
                let operands = [operands![self.src(part), self.src(whole)], literals(path)];
                self.op(Op::CompositeInsert, ty, operands.concat())
            }
            Composite::Index { array, index } => self.index_array(array, index),
            Composite::Select { condition, then, otherwise } => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|src| self.src(src));
                self.select_composite(ty, condition, [then, otherwise])
            }
        }
    }

    /// Replaces a result by a copy of it, if its instruction is spelled that way.
    pub fn copy_object(&mut self, dest: Value) {
        if let Some(ty) = dest.ty.data().filter(|ty| !ty.is_handle() && !ty.is_address())
            && self.is_spelled(Spelling::CopyObject)
        {
            let ty = self.writer.laid_out(ty, self.layouts[dest.id]);
            self.values[dest.id] = self.typed(Op::CopyObject, ty, operands![self.values[dest.id]]);
        }
    }

    /// Only memory can be indexed at run time, so the array goes through a variable.
    fn index_array(&mut self, array: Src, index: Src) -> Id {
        let (ty, value) = (self.data_type(array), self.src(array));
        let (element, length) = self.writer.types.elements(ty).expect("an array has elements");
        let variable = self.writer.ty(ty);
        let chain = AccessChain::new(self.local(variable, None), StorageClass::Function, ty);
        self.store(&chain, value);
        let index = match self.literal(index) {
            Some(index) => self.writer.index(index.min(length - 1)),
            None => self.src(index),
        };
        self.load(&chain.part(index, element))
    }

    /// Before SPIR-V 1.4, only scalars and vectors can be selected, with a condition for each lane.
    fn select_composite(&mut self, ty: Type, mut condition: Id, choices: [Id; 2]) -> Id {
        match ty.shape() {
            _ if self.writer.version >= Version::V1_4 => {}
            Some(shape) if shape.lanes == 1 => {}
            Some(shape) => {
                let lanes = ids(vec![condition; shape.lanes.into()]);
                condition = self.op(Op::CompositeConstruct, Scalar::Bool.by(shape.lanes), lanes);
            }
            None => {
                let parts = ids(self.writer.types.parts(ty).map(|part| {
                    let choices = choices.map(|whole| self.extract(part.ty, whole, part.index));
                    self.select_composite(part.ty, condition, choices)
                }));
                return self.op(Op::CompositeConstruct, ty, parts);
            }
        }
        self.op(Op::Select, ty, operands![condition, choices[0], choices[1]])
    }
}
