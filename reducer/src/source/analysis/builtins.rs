//! The types that operators and built-in functions give.

use super::{Numeric, Scalar, Type};
use crate::source::Language;

/// The type of `left operator right`.
pub(super) fn operator(
    operator: &str,
    left: Numeric,
    right: Numeric,
    language: Language,
) -> Numeric {
    let common = common(left, right, language);
    match operator {
        "," => right,
        "==" | "!=" if language == Language::Glsl => Numeric::vector(Scalar::Bool, 1),
        "==" | "!=" | "<" | ">" | "<=" | ">=" | "&&" | "||" | "^^" => {
            Numeric { scalar: Scalar::Bool, ..common }
        }
        "<<" | ">>" => left,
        "*" if !language.is_like_hlsl() => product(left, right).unwrap_or(common),
        _ => common,
    }
}

/// The type that two operands are brought to.
fn common(left: Numeric, right: Numeric, language: Language) -> Numeric {
    let truncates = language.is_like_hlsl() && !left.is_scalar() && !right.is_scalar();
    let shape = if truncates { left.min(right) } else { left.max(right) };
    Numeric { scalar: left.scalar.max(right.scalar), ..shape }
}

/// The type of a matrix times a matrix or a vector, in either order, where matrices are made of
/// columns. `None` for other operands.
fn product(left: Numeric, right: Numeric) -> Option<Numeric> {
    match (left.is_matrix(), right.is_matrix()) {
        _ if left.is_scalar() || right.is_scalar() => None,
        (true, true) => Some(Numeric { vectors: right.vectors, ..left }),
        (true, false) => Some(left.with_lanes(left.lanes)),
        (false, true) => Some(right.with_lanes(right.vectors)),
        (false, false) => None,
    }
}

/// The type of a call of a function that the program does not declare.
///
/// Most built-in functions work lane by lane and give the type of their arguments, so only the
/// common exceptions are listed.
pub(super) fn function(name: &str, arguments: &[&Type], language: Language) -> Option<Numeric> {
    let scalar = |scalar| Some(Numeric::vector(scalar, 1));
    let numeric = |index: usize| arguments.get(index)?.numeric();
    let with_scalar = |scalar| Some(Numeric { scalar, ..numeric(0)? });
    let is_query = ["Size", "Query", "Dimensions", "Num", "Store", "Atomic"]
        .iter()
        .any(|part| name.contains(part));
    match name {
        "length" | "distance" | "determinant" => scalar(numeric(0)?.scalar.max(Scalar::Float)),
        "dot" => scalar(numeric(0)?.scalar),
        "any" | "all" => scalar(Scalar::Bool),
        "arrayLength" => scalar(Scalar::Unsigned),
        "lessThan" | "lessThanEqual" | "greaterThan" | "greaterThanEqual" | "equal"
        | "notEqual" | "isnan" | "isinf" => with_scalar(Scalar::Bool),
        "floatBitsToInt" | "asint" | "bitCount" | "findLSB" | "findMSB" => with_scalar(Scalar::Int),
        "floatBitsToUint" | "asuint" | "countbits" => with_scalar(Scalar::Unsigned),
        "intBitsToFloat" | "uintBitsToFloat" | "asfloat" => with_scalar(Scalar::Float),
        "transpose" => numeric(0).map(|matrix| Numeric {
            vectors: matrix.lanes,
            lanes: matrix.vectors,
            ..matrix
        }),
        // HLSL's matrices are made of rows, which swaps the operands.
        "mul" => {
            product(numeric(1)?, numeric(0)?).or(Some(common(numeric(0)?, numeric(1)?, language)))
        }
        _ if name.starts_with("pack") => scalar(Scalar::Unsigned),
        _ if name.starts_with("unpack") => {
            Some(Numeric::vector(Scalar::Float, if name.contains('4') { 4 } else { 2 }))
        }
        _ if name.starts_with("textureSampleCompare") => scalar(Scalar::Float),
        _ if !is_query
            && (name.starts_with("tex") || name == "imageLoad" || name == "subpassLoad") =>
        {
            Some(Numeric::vector(Scalar::Float, 4))
        }
        _ => {
            let all: Option<Vec<_>> = arguments.iter().map(|argument| argument.numeric()).collect();
            all?.into_iter().reduce(|left, right| common(left, right, language))
        }
    }
}

/// The type of a call of a method of a built-in type.
pub(super) fn method(name: &str, object: &Type) -> Type {
    match name {
        "length" => Numeric::vector(Scalar::Int, 1).into(),
        _ if name.starts_with("SampleCmp") => Numeric::vector(Scalar::Float, 1).into(),
        _ if name.starts_with("Sample") || name == "Load" => object.element(),
        _ => Type::Unknown,
    }
}

/// The type of one of GLSL's commonest built-in variables.
pub(super) fn variable(name: &str) -> Option<Numeric> {
    let (scalar, lanes) = match name.strip_prefix("gl_")? {
        "Position" | "FragCoord" | "FragColor" => (Scalar::Float, 4),
        "FragDepth" | "PointSize" => (Scalar::Float, 1),
        "GlobalInvocationID" | "LocalInvocationID" | "WorkGroupID" | "NumWorkGroups" => {
            (Scalar::Unsigned, 3)
        }
        "LocalInvocationIndex" => (Scalar::Unsigned, 1),
        "VertexIndex" | "InstanceIndex" | "VertexID" | "InstanceID" | "InvocationID" => {
            (Scalar::Int, 1)
        }
        _ => return None,
    };
    Some(Numeric::vector(scalar, lanes))
}
