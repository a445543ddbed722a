//! Builds the library that is preloaded into a compiler to learn where it crashes.

use std::env;
use std::path::Path;

const SOURCE: &str = "src/backtrace/preload.c";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("preload.so");
    let is = |variable, value| env::var(variable).is_ok_and(|own| own == value);
    // Only glibc has `dladdr1`. Elsewhere the library is empty, and is never used.
    if !is("CARGO_CFG_TARGET_OS", "linux") || !is("CARGO_CFG_TARGET_ENV", "gnu") {
        return std::fs::write(library, []).expect("OUT_DIR is writable");
    }
    let mut command = cc::Build::new().debug(false).get_compiler().to_command();
    let status = command.args(["-shared", SOURCE, "-ldl", "-o"]).arg(library).status();
    assert!(status.is_ok_and(|status| status.success()), "cannot compile {SOURCE}");
}
