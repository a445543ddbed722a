//! The addresses that a language keeps.

use super::function::Translator;
use super::places::Lvalue;
use crate::emit::source::tree::{AddressKind, ExprId, Kind};
use crate::ir::{Address, Deref, Layout, Op, Scalar, Src, Type};

impl Translator<'_, '_> {
    /// An instruction on addresses that yields a `ty`.
    pub fn address(&mut self, address: Address, ty: Type) -> ExprId {
        let (kind, operands) = match address {
            Address::Of { pointer } if self.tree.language.by_reference => {
                let place = self.place(pointer);
                let place = self.tree.load(place);
                return self.tree.expr(ty, Kind::Address(AddressKind::Of), &[place]);
            }
            Address::Of { pointer } => (AddressKind::Offset, self.base_and_offset(pointer)),
            Address::Add { address, count } => {
                (AddressKind::Add, [address, count].map(|src| self.src(src)))
            }
            Address::Distance { from, to } => {
                (AddressKind::Distance, [to, from].map(|src| self.src(src)))
            }
            Address::Equal { left, right } => {
                (AddressKind::Equal, [left, right].map(|src| self.src(src)))
            }
            Address::Target { .. } => unreachable!("yields a pointer"),
        };
        self.tree.expr(ty, Kind::Address(kind), &operands)
    }

    /// What `pointer`, the target of an address, points at. Its register holds that address.
    pub fn target(&mut self, pointer: Src) -> Lvalue {
        let address = self.src(pointer);
        let kind = Kind::Address(AddressKind::Target);
        Lvalue::Typed(self.tree.expr(self.defs.pointee(pointer), kind, &[address]))
    }

    /// GLSL cannot take the address of a place, so a pointer is given as the reference that its
    /// chain starts from, and the `u32` bytes from there.
    fn base_and_offset(&mut self, pointer: Src) -> [ExprId; 2] {
        let (types, layout) = (&self.tree.program.module.types, Layout::Std430);
        let (parent, bytes) = match self.defs.deref(self.function, pointer.value) {
            None => return [self.src(pointer), self.tree.uint(0)],
            Some(Deref::Var(var)) => {
                let buffer =
                    self.tree.expr(Scalar::U64, Kind::Address(AddressKind::Buffer(var)), &[]);
                return [buffer, self.tree.uint(0)];
            }
            Some(Deref::Cast { parent }) => return self.base_and_offset(parent),
            Some(Deref::Field { parent, member }) => {
                let Type::Struct(id) = self.defs.pointee(parent) else { unreachable!("a struct") };
                let offset = layout.offsets(types, id)[member as usize];
                (parent, self.tree.uint(offset))
            }
            Some(Deref::Element { parent, index }) => {
                let stride = match self.defs.pointee(parent) {
                    Type::Shape(shape) => shape.scalar.bytes(),
                    Type::Matrix(matrix) => layout.matrix_stride(matrix),
                    _ => layout.stride(types, self.defs.pointee(pointer)),
                };
                let index = self.src(index);
                let index = self.tree.cast(Op::Bitcast, index, Scalar::U32);
                (parent, self.tree.apply_number(Op::Imul, index, stride))
            }
        };
        let [base, outer] = self.base_and_offset(parent);
        let is_zero = self.tree.at(outer).literal() == Some(&[0]);
        [base, if is_zero { bytes } else { self.tree.apply(Op::Iadd, &[outer, bytes]) }]
    }
}
