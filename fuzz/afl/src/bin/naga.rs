//! Checks that naga turns WGSL into SPIR-V that computes the right results.

#[path = "../../../../examples/naga/target.rs"]
mod target;

fn main() {
    let target = target::naga();
    afl::fuzz!(|input: &[u8]| target.test_under_afl(input));
}
