//! Checks that no module crashes the SPIR-V reader or the interpreter.

fn main() {
    afl::fuzz!(|bytes: &[u8]| shadersmith::check::fuzz::spirv(bytes));
}
