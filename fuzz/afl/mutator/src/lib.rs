//! AFL++'s custom mutator for the targets whose inputs are cases.

#[path = "../../../../examples/naga/target.rs"]
mod target;

use shadersmith::check::fuzz::Target;

shadersmith::afl_mutator!(match std::env::var("SHADERSMITH_TARGET").as_deref() {
    Ok("optimize") => Target::optimizer(),
    Ok("emit") => Target::emitter(),
    Ok("naga") => target::naga(),
    _ => panic!("set SHADERSMITH_TARGET to optimize, emit or naga"),
});
