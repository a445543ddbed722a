//! Checks that our SPIR-V emitter keeps the meaning of the case that the bytes describe.

fn main() {
    afl::fuzz!(|bytes: &[u8]| shadersmith::check::fuzz::emit(bytes));
}
