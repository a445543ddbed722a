//! Checks the built-in optimizer on the case that the bytes describe.

fn main() {
    afl::fuzz!(|bytes: &[u8]| shadersmith::check::fuzz::optimize(bytes));
}
