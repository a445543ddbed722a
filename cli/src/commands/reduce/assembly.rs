//! SPIR-V as text. It is reduced as a module, and disassembled for the test and for the output.

use std::path::Path;

use anyhow::{Result, anyhow};
use shadersmith_harness::assembly;
use shadersmith_reducer::spirv::Module;

use super::module::{self, ModuleOptions};
use super::{Args, source};
use crate::console::remark;

pub(super) const EXTENSION: &str = "spvasm";

/// The versions that a text is assembled for if it does not name one, in order.
const VERSIONS: [&str; 7] = ["spv1.0", "spv1.1", "spv1.2", "spv1.3", "spv1.4", "spv1.5", "spv1.6"];

pub(super) fn is_named_so(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(EXTENSION))
}

pub(super) fn run(args: &Args) -> Result<()> {
    let text = source::read_text(&args.input)?;
    match assemble(&text, &args.module)? {
        Ok(input) => module::run(args, input, Some(text)),
        // Text that does not assemble is still reduced, as the bug may be in the assembler.
        Err(objection) => {
            remark!(
                "warning: spirv-as refuses the input, so it is reduced as plain text: {objection}"
            );
            source::run_on_text(args, text)
        }
    }
}

/// The module in the version that the text's header or `--target-env` names, or else in the lowest
/// in which it is valid; or what the assembler has against it.
pub(super) fn assemble(text: &str, flags: &ModuleOptions) -> Result<Result<Module, String>> {
    let header = text
        .lines()
        .find_map(|line| Some(format!("spv{}", line.strip_prefix("; Version:")?.trim())));
    let named = header
        .as_deref()
        .filter(|version| VERSIONS.contains(version))
        .or(flags.target_env.as_deref());
    let mut flawed = Err(String::new());
    for version in named.map_or(VERSIONS.to_vec(), |version| vec![version]) {
        match assembly::assemble(text, version)? {
            Ok(bytes) => {
                let module = Module::parse(&bytes).map_err(|error| error.to_string());
                if flags.validator(None)?.objection(&bytes)?.is_none() {
                    return Ok(module);
                }
                flawed = flawed.or(module);
            }
            Err(objection) => flawed = flawed.or(Err(objection)),
        }
    }
    Ok(flawed)
}

pub(super) fn disassemble(module: &Module) -> Result<Vec<u8>> {
    assembly::disassemble(&module.to_bytes())?
        .map_err(|objection| anyhow!("spirv-dis fails: {objection}"))
}
