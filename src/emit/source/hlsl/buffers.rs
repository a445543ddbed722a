//! The three kinds of storage buffer in HLSL.

use super::Hlsl;
use crate::emit::source::print::{Level, Writer};
use crate::emit::source::tree::{Expr, ExprId, Kind, Name};
use crate::ir::{Scalar, Spelling, VarId};

/// Declares a struct whose one member is a variable, and writes the type of a buffer of those.
pub fn structured(w: &mut Writer<Hlsl>, var: VarId, binding: usize) {
    let ty = w.variable(var).ty;
    w.show(format_args!("struct Block{binding} {{ ")).declarator(Name::Member(0), ty);
    w.put("; };").line().show(format_args!("RWStructuredBuffer<Block{binding}>"));
}

/// Writes the type of a buffer that holds a variable's bytes as words.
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

/// How many words a buffer has. It calls a helper function, because `GetDimensions` gives its
/// results through `out` parameters.
pub fn length(w: &mut Writer<Hlsl>, var: VarId) {
    let spelling = w.variable(var).spelling;
    let (results, words) = if spelling.contains(Spelling::ByteAddressBuffer) {
        ("bytes", "bytes / 4u")
    } else if spelling.contains(Spelling::StructuredBuffer) {
        ("count, stride", "count")
    } else {
        ("count", "count")
    };
    let name = w.capture(|w| _ = w.put("length_").var(var));
    w.helper(name, |w, name| {
        w.put("uint ").put(name).put("()").open().line().put("uint ").put(results).put(";");
        w.line().var(var).put(".GetDimensions(").put(results).put(");");
        w.line().put("return ").put(words).put(";").close();
    });
    w.put("()");
}
