//! Checks the built-in optimizer.

fn main() {
    let target = shadersmith::check::fuzz::Target::optimizer();
    afl::fuzz!(|input: &[u8]| target.test_under_afl(input));
}
