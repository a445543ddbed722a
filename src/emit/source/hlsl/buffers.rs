//! The three kinds of storage buffer in HLSL. Each holds a variable's bytes as words.

use super::Hlsl;
use crate::emit::source::print::{Level, Writer};
use crate::emit::source::tree::{Expr, ExprId, Kind};
use crate::ir::{Scalar, Spelling, VarId};

pub fn type_name(w: &mut Writer<Hlsl>, var: VarId, word: Scalar) {
    let spelling = w.variable(var).spelling;
    if spelling.contains(Spelling::ByteAddressBuffer) {
        w.put("RWByteAddressBuffer");
    } else if spelling.contains(Spelling::StructuredBuffer) {
        w.put("RWStructuredBuffer<").ty(word).put(">");
    } else {
        w.put("RWBuffer<").ty(word).put(">");
    }
}

/// Calls a method of a byte-address buffer, with the offset of the word `place` and then the
/// `arguments` that are not `None`.
pub fn call(w: &mut Writer<Hlsl>, place: &Expr, method: &str, arguments: &[Option<ExprId>]) {
    let Kind::AtomicWord(var) = place.kind else { unreachable!("only a word has an offset") };
    w.var(var).put(".").put(method).put("(");
    match w.at(place.operands[0]).literal() {
        Some(&[index]) => w.show(index * 4).put("u"),
        _ => w.operand(place.operands[0], Level::Product).put(" * 4u"),
    };
    w.more_arguments(arguments.iter().copied()).put(")");
}
