//! Checks that our SPIR-V emitter keeps the meaning of a case.

fn main() {
    let target = shadersmith::check::fuzz::Target::emitter();
    afl::fuzz!(|input: &[u8]| target.test_under_afl(input));
}
