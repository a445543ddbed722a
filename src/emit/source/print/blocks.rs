//! Buffers of [`Storage::Members`], whose members are declared one by one and not as a struct.

use super::{Dialect, Writer};
use crate::emit::source::tree::{Buffers, Expr, Kind, Name, Storage};
use crate::ir::{Mode, Type, VarId};

impl<D: Dialect> Writer<'_, D> {
    /// The index, type and offset of each member of a buffer.
    pub fn block_members(&self, var: VarId) -> Vec<(usize, Type, u32)> {
        let (variable, types) = (self.variable(var), &self.program.module.types);
        let Type::Struct(id) = variable.ty else { unreachable!("only a struct has members") };
        let members = types.members(id).iter().zip(variable.buffer_layout().offsets(types, id));
        members.enumerate().map(|(index, (&ty, offset))| (index, ty, offset)).collect()
    }

    /// Whether a variable is the one member of the one element of HLSL's structured buffer.
    pub fn is_structured(&self, var: VarId) -> bool {
        D::LANGUAGE.buffers == Buffers::Neither
            && self.variable(var).mode == Mode::Ssbo
            && self.program.storage[var] == Storage::Typed
    }

    /// The buffer of members that an expression names as a whole.
    pub(super) fn as_block(&self, expr: &Expr) -> Option<VarId> {
        let Kind::Var(var) = expr.kind else { return None };
        (self.program.storage[var] == Storage::Members).then_some(var)
    }

    /// One member of a buffer. The members of HLSL's `cbuffer` are globals.
    pub(super) fn block_member(&mut self, var: VarId, index: usize) -> &mut Self {
        match D::LANGUAGE.buffers {
            Buffers::Neither => self.name(Name::MemberOf(var, index)),
            Buffers::Both | Buffers::Std430 => self.var(var).put(".").name(Name::Member(index)),
        }
    }

    /// The value of a whole buffer, as a struct that is made from its members.
    pub(super) fn whole_block(&mut self, var: VarId) -> &mut Self {
        let ty = self.variable(var).ty;
        let gather = |w: &mut Self| {
            let close = D::open_aggregate(w, ty);
            w.list(w.block_members(var), |w, (index, ..)| _ = w.block_member(var, index));
            w.put(close);
        };
        if D::LANGUAGE.buffers != Buffers::Neither {
            gather(self);
            return self;
        }
        // HLSL takes a list of members only as an initializer.
        let name = self.capture(|w| _ = w.put("whole_").var(var));
        self.helper(name, |w, name| {
            gather(w.ty(ty).put(" ").put(name).put("()").open().line().ty(ty).put(" whole = "));
            w.put(";").line().put("return whole;").close();
        })
        .put("()")
    }
}
