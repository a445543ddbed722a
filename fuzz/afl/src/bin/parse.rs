//! Checks that no text crashes the parser, or the code that takes a parsed case.

fn main() {
    afl::fuzz!(|bytes: &[u8]| shadersmith::check::fuzz::parse(bytes));
}
