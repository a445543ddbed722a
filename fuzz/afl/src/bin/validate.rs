//! Checks that the validator reports the rule that the bytes choose to break.

fn main() {
    afl::fuzz!(|bytes: &[u8]| shadersmith::check::fuzz::validate(bytes));
}
