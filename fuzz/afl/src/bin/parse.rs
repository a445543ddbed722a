//! Checks that no text upsets the parser, or what comes after it.

fn main() {
    afl::fuzz!(|bytes: &[u8]| shadersmith::check::fuzz::parse(bytes));
}
