//! Addresses as `GL_EXT_buffer_reference` has them.

use std::collections::BTreeSet;

use super::{Glsl, memory_qualifier};
use crate::emit::source::print::Writer;
use crate::emit::source::tree::{AddressKind, Expr, Name};
use crate::ir::{Layout, Scalar, Type, VarId};

/// The address types that the program names.
pub fn types(w: &Writer<Glsl>) -> BTreeSet<Type> {
    let module = &w.program.module;
    let variables = module.declared().map(|var| module.variables[var].ty);
    let values = w.program.exprs.values().map(|expr| expr.ty);
    values.chain(variables).filter(|ty| ty.is_address()).collect()
}

/// Declares a block whose one member is a `pointee`. `name` writes the block's name.
fn block(w: &mut Writer<Glsl>, pointee: Type, name: impl FnOnce(&mut Writer<Glsl>)) {
    // A buffer's address is only guaranteed to be aligned to 16 bytes.
    let alignment = Layout::Std430.alignment(&w.program.module.types, pointee).min(16);
    let memory = memory_qualifier(w);
    w.line().put("layout(buffer_reference, std430, buffer_reference_align = ").show(alignment);
    name(w.put(") ").put(memory).put("buffer "));
    w.put(" { ").declarator(Name::Member(0), pointee).put("; };");
}

/// Declares the reference types, and the push constants that hold the addresses of buffers. Those
/// buffers are never reached through their bindings, because Vulkan orders an invocation's own
/// accesses only when they go through the same reference.
pub fn declare(w: &mut Writer<Glsl>) {
    for ty in types(w) {
        let target = w.program.module.types.target(ty).expect("the type is an address");
        block(w, target.pointee, |w| _ = w.ty(ty));
    }
    let mut buffers = Vec::new();
    for (index, &binding) in w.program.interface.addressed.iter().enumerate() {
        let is_it =
            |&&(var, own): &&(VarId, u32)| own == binding && w.program.referenced.contains(&var);
        buffers.extend(w.program.resources.iter().find(is_it).map(|&(var, _)| (var, 8 * index)));
    }
    if buffers.is_empty() {
        return;
    }
    for &(var, _) in &buffers {
        block(w, w.variable(var).ty, |w| _ = w.put("Block_").var(var));
        w.line().put("#define ").var(var).put(" address_").var(var).put(".m0");
    }
    w.line().put("layout(push_constant) uniform Addresses").open();
    for (var, offset) in buffers {
        w.line().put("layout(offset = ").number(offset).put(") Block_").var(var);
        w.put(" address_").var(var).put(";");
    }
    w.close().put(";");
}

pub fn expr(w: &mut Writer<Glsl>, kind: AddressKind, expr: &Expr) {
    w.scalars.insert(Scalar::U64);
    match kind {
        AddressKind::Null => w.form("$R(0ul)", expr),
        AddressKind::Buffer(var) => w.put("address_").var(var),
        AddressKind::Offset => w.form("$R(uint64_t($0) + uint64_t($1))", expr),
        AddressKind::Target => w.form("#0.m0", expr),
        AddressKind::Add => w.form("(#0 + #1)", expr),
        AddressKind::Distance => w.form("int(#0 - #1)", expr),
        AddressKind::Equal => w.form("(uint64_t($0) == uint64_t($1))", expr),
        AddressKind::Of => unreachable!("GLSL has no `&`"),
    };
}
