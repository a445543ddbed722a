//! Numbers as both Amber and `shader_runner` read them.

use shadersmith::ir::Scalar;

/// The bits of each lane of packed little-endian data.
pub fn lanes(scalar: Scalar, bytes: &[u8]) -> impl Iterator<Item = u64> {
    let read = |lane: &[u8]| lane.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    bytes.chunks(scalar.bytes() as usize).map(read)
}

/// Whether a lane's [`literal`] is read back as the same bits. Amber flushes 16-bit denormals.
pub fn has_literal(scalar: Scalar, bits: u64) -> bool {
    let is_flushed = scalar == Scalar::F16 && bits & 0x7c00 == 0 && bits & 0x3ff != 0;
    !scalar.is_float() || scalar.decode_float(bits).is_finite() && !is_flushed
}

/// A lane as a number of its type. A float must be finite.
pub fn literal(scalar: Scalar, bits: u64) -> String {
    match scalar {
        Scalar::F16 | Scalar::F32 => single(scalar.decode_float(bits) as f32),
        Scalar::F64 => with_point(format!("{:?}", f64::from_bits(bits))),
        Scalar::U32 if bits > 0xffff => format!("{bits:#x}"),
        _ if scalar.is_signed() => scalar.sign_extend(bits).to_string(),
        _ => bits.to_string(),
    }
}

/// Both programs read a float as a double first, and for a few floats that second rounding makes
/// another float of the shortest spelling.
pub fn single(value: f32) -> String {
    let short = format!("{value:?}");
    let survives = short.parse().is_ok_and(|double: f64| double as f32 == value);
    with_point(if survives { short } else { format!("{:?}", f64::from(value)) })
}

/// Amber takes a number with no decimal point for an integer, even if it has an exponent.
fn with_point(text: String) -> String {
    if text.contains('.') { text } else { text.replace('e', ".0e") }
}

#[test]
fn a_float_has_a_point_and_keeps_its_bits() {
    assert_eq!(single(1e-7), "1.0e-7");
    let rounded_twice = f32::from_bits(0x15ae_43fd);
    assert_eq!(single(rounded_twice).parse::<f64>().unwrap() as f32, rounded_twice);
}
