//! Descriptions of types. They are made from the SPIR-V types, so each layout has its own.

use rspirv::dr::Operand;
use rspirv::spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op};

use super::IS_PUBLIC;
use crate::emit::spirv::writer::{Id, Writer, instruction, operands};
use crate::ir::Scalar;

/// Values of `DebugBaseTypeAttributeEncoding`.
const BOOLEAN: u32 = 2;
const FLOAT: u32 = 3;
const SIGNED: u32 = 4;
const UNSIGNED: u32 = 6;
/// A value of `DebugCompositeType`.
const STRUCTURE: u32 = 1;

impl Writer<'_> {
    pub(super) fn debug_type(&mut self, ty: Id) -> Id {
        if let Some(&described) = self.debug.types.get(&ty) {
            return described;
        }
        let inst = self.declaration(ty).expect("a type is declared before it is used").clone();
        let id = |index: usize| Id(inst.operands[index].unwrap_id_ref());
        let literal = |index: usize| inst.operands[index].unwrap_literal_bit32();
        let described = match inst.class.opcode {
            Op::TypeVoid => ty,
            Op::TypeBool => self.basic_type("bool", 32, BOOLEAN),
            Op::TypeInt if literal(1) == 0 => self.basic_type("uint", literal(0), UNSIGNED),
            Op::TypeInt => self.basic_type("int", literal(0), SIGNED),
            Op::TypeFloat => self.basic_type("float", literal(0), FLOAT),
            Op::TypeVector => {
                let args = [self.debug_type(id(0)), self.index(literal(1))];
                self.describe(DebugOp::DebugTypeVector, &args)
            }
            Op::TypeMatrix => {
                let is_column_major = self.constant(Scalar::Bool, &[1]);
                let args = [self.debug_type(id(0)), self.index(literal(1)), is_column_major];
                self.describe(DebugOp::DebugTypeMatrix, &args)
            }
            op @ (Op::TypeArray | Op::TypeRuntimeArray) => {
                // A length of 0 stands for one that is not known yet.
                let length = (op == Op::TypeArray).then(|| self.constant_word(id(1))).flatten();
                let args = [self.debug_type(id(0)), self.index(length.unwrap_or(0))];
                self.describe(DebugOp::DebugTypeArray, &args)
            }
            Op::TypePointer => {
                let class = inst.operands[0].unwrap_storage_class() as u32;
                let args = [self.debug_type(id(1)), self.index(class), self.index(0)];
                self.describe(DebugOp::DebugTypePointer, &args)
            }
            Op::TypeFunction => {
                let mut args = vec![self.index(IS_PUBLIC)];
                args.extend((0..inst.operands.len()).map(|index| self.debug_type(id(index))));
                self.describe(DebugOp::DebugTypeFunction, &args)
            }
            Op::TypeStruct => {
                let members = self.members(ty, &inst.operands);
                let size = self.index(0);
                self.composite_type(&format!("S{}", ty.0), size, &members)
            }
            // An opaque type, such as an image, is a composite with no size and an `@` in its name.
            _ => {
                let size = self.describe(DebugOp::DebugInfoNone, &[]);
                self.composite_type(&format!("@{}", inst.class.opname), size, &[])
            }
        };
        self.debug.types.insert(ty, described);
        described
    }

    fn basic_type(&mut self, kind: &str, bits: u32, encoding: u32) -> Id {
        let name = self.string(&format!("{kind}{bits}_t"));
        let [bits, encoding, flags] = [bits, encoding, 0].map(|word| self.index(word));
        self.describe(DebugOp::DebugTypeBasic, &[name, bits, encoding, flags])
    }

    /// Names and describes the members of a struct. As in glslang's output, their offsets and sizes
    /// are 0, since the struct's decorations hold its layout.
    fn members(&mut self, structure: Id, types: &[Operand]) -> Vec<Id> {
        let mut members = Vec::new();
        for (index, ty) in (0u32..).zip(types) {
            let text = format!("m{index}");
            let (name, ty) = (self.string(&text), self.debug_type(Id(ty.unwrap_id_ref())));
            let operands = operands![structure, index, text];
            self.module.debug_names.push(instruction(Op::MemberName, None, None, operands));
            let [source, line, column] = self.position();
            let [zero, flags] = [0, IS_PUBLIC].map(|word| self.index(word));
            let args = [name, ty, source, line, column, zero, zero, flags];
            members.push(self.describe(DebugOp::DebugTypeMember, &args));
        }
        members
    }

    fn composite_type(&mut self, name: &str, size: Id, members: &[Id]) -> Id {
        let (name, [source, line, column]) = (self.string(name), self.position());
        let [tag, flags] = [STRUCTURE, IS_PUBLIC].map(|word| self.index(word));
        let own = [name, tag, source, line, column, self.debug.unit, name, size, flags];
        self.describe(DebugOp::DebugTypeComposite, &[&own, members].concat())
    }
}
