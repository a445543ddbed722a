//! Addresses: where they may be kept, and the instructions on them.

use super::body::Body;
use super::{Context, Rule};
use crate::ir::{Address, Function, Mode, Pointer, Scalar, Src, Type, Value, ValueType};

const RULE: Rule = Rule::AddressOperands;

impl Context<'_> {
    /// Checks that storage of `mode` may hold `ty`, which is a well-formed address type.
    pub fn check_address_storage(&self, mode: Mode, ty: Type) -> Option<()> {
        let fits = mode == Mode::FunctionTemp || mode == Mode::ShaderTemp && !self.is_of_local(ty);
        require!(self, fits, AddressStorage, "`{mode}` storage cannot hold {}", self.show(ty))
    }

    /// Checks that a function hands its caller no address of a local, which may be its own.
    pub fn check_returned_addresses(&self, function: &Function) {
        let params = function.params.iter().filter(|param| param.direction.copies_out());
        for ty in params.map(|param| self.module.variables[param.var].ty).chain(function.result) {
            let fits = !self.is_of_local(ty);
            require!(self, fits, AddressStorage, "{} cannot leave a function", self.show(ty));
        }
    }

    fn is_of_local(&self, ty: Type) -> bool {
        self.module.types.target(ty).is_some_and(|pointer| pointer.mode == Mode::FunctionTemp)
    }
}

impl Body<'_> {
    pub fn check_address(&self, address: Address, dest: Option<&Value>) -> Option<()> {
        match address {
            Address::Of { pointer } => {
                let ty = *self.result_type(dest)?;
                let target = self.target(ty).or_else(|| {
                    self.forget_type(dest);
                    None
                })?;
                self.expect(RULE, "pointer", pointer, target)?;
                if target.mode == Mode::FunctionTemp {
                    // Whoever gets the address may write through it, which a `const_in` forbids.
                    self.check_write(pointer, target.mode);
                }
                Some(())
            }
            Address::Target { address } => {
                let target = self.target(*self.type_of(address)?)?;
                self.cx.check_storage(target.mode, target.pointee)?;
                self.expect_result(RULE, dest, target)
            }
            Address::Add { address, count } => {
                self.expect(RULE, "count", count, Scalar::I32);
                self.expect_result(RULE, dest, self.arithmetic_type(address)?)
            }
            Address::Distance { from, to } => {
                self.expect(RULE, "second address", to, self.arithmetic_type(from)?);
                self.expect_result(RULE, dest, Scalar::I32)
            }
            Address::Equal { left, right } => {
                self.expect(RULE, "second address", right, self.arithmetic_type(left)?);
                self.expect_result(RULE, dest, Scalar::Bool)
            }
        }
    }

    fn target(&self, ty: ValueType) -> Option<Pointer> {
        let missing = || fail!(self.cx, AddressOperands, "{} is no address", self.cx.show(ty));
        ty.data().and_then(|ty| self.cx.module.types.target(ty)).or_else(missing)
    }

    /// The type of an operand that must be an address which has arithmetic.
    fn arithmetic_type(&self, address: Src) -> Option<ValueType> {
        let ty = *self.type_of(address)?;
        let mode = self.target(ty)?.mode;
        let fits = matches!(mode.storage(), Mode::Ssbo | Mode::Shared);
        require!(self.cx, fits, AddressOperands, "a `{mode}` address has no arithmetic")?;
        Some(ty)
    }
}
