//! Switches off libFuzzer's tracing of comparisons in the targets whose inputs are cases.
//!
//! cargo-fuzz makes every comparison in every crate call libFuzzer, which notes the operands so that
//! it can put them in an input. A mutator of cases has no use for them, and the calls take over
//! half of the time. So the linker sends them to a function that does nothing.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() != Ok("linux") {
        return;
    }
    let comparisons = [1, 2, 4, 8].map(|size| [format!("cmp{size}"), format!("const_cmp{size}")]);
    for hook in comparisons.as_flattened().iter().map(String::as_str).chain(["switch", "pc_indir"])
    {
        for target in ["optimize", "emit", "naga"] {
            let alias = format!("__sanitizer_cov_trace_{hook}=__sanitizer_shadersmith_ignore");
            println!("cargo::rustc-link-arg-bin={target}=-Wl,--defsym={alias}");
        }
    }
}
