//! Reducing a SPIR-V module under the user's test.

use anyhow::{Context, Result, ensure};
use shadersmith_reducer::spirv::{self, Candidate, Module, Options, Validator};
use shadersmith_reducer::tool::message;

use super::Args;
use super::session::{Session, Snapshot};
use crate::interrupt;
use crate::output::{Format, printable};

#[derive(clap::Args, Default, PartialEq)]
#[group(requires = "test", multiple = true)]
pub struct ModuleOptions {
    /// Use zeros in place of undefined values
    #[arg(long)]
    no_undef: bool,
    /// Keep the entry points and all that a pipeline binds or sets
    #[arg(long)]
    keep_interface: bool,
    /// Change only the function with this id; 0 for all
    #[arg(long, value_name = "ID")]
    target_function: Option<u32>,
    /// Stop with an error if a move that should keep the module valid does not
    #[arg(long)]
    fail_on_validation_error: bool,
    /// Passed to spirv-val, to hold candidates to the rules of, say, vulkan1.3
    #[arg(long, value_name = "ENV")]
    target_env: Option<String>,
    /// Passed to spirv-val
    #[arg(long)]
    before_hlsl_legalization: bool,
    /// Passed to spirv-val
    #[arg(long)]
    relax_block_layout: bool,
    /// Passed to spirv-val
    #[arg(long)]
    relax_logical_pointer: bool,
    /// Passed to spirv-val
    #[arg(long)]
    relax_struct_store: bool,
    /// Passed to spirv-val
    #[arg(long)]
    scalar_block_layout: bool,
    /// Passed to spirv-val
    #[arg(long)]
    skip_block_layout: bool,
}

impl ModuleOptions {
    fn validator(&self) -> Validator {
        let switches = [
            (self.before_hlsl_legalization, "--before-hlsl-legalization"),
            (self.relax_block_layout, "--relax-block-layout"),
            (self.relax_logical_pointer, "--relax-logical-pointer"),
            (self.relax_struct_store, "--relax-struct-store"),
            (self.scalar_block_layout, "--scalar-block-layout"),
            (self.skip_block_layout, "--skip-block-layout"),
        ];
        let switches = switches.into_iter().filter(|&(is_on, _)| is_on).map(|(_, flag)| flag);
        let environment = self.target_env.iter().flat_map(|name| ["--target-env", name]);
        Validator { flags: switches.chain(environment).map(String::from).collect() }
    }

    /// The validator, unless it would refuse every candidate because it refuses the input.
    fn filter_for(&self, input: &Module) -> Result<Option<Validator>> {
        which::which("spirv-val").ok().context(
            "spirv-val is not on PATH, and candidates must be validated. It comes with the Vulkan \
             SDK, and with the `spirv-tools` package of apt, dnf, Homebrew and conda-forge",
        )?;
        let validator = self.validator();
        let Some(objection) = validator.objection(input, &interrupt::REQUESTED)? else {
            return Ok(Some(validator));
        };
        let objection = printable(&message::excerpt(&objection));
        ensure!(!interrupt::requested(), "interrupted before the input was validated");
        ensure!(!objection.contains("Unrecognized target env"), "spirv-val says: {objection}");
        ensure!(!self.fail_on_validation_error, "the input is not valid: {objection}");
        eprintln!(
            "warning: the input is not valid, so candidates will not be validated: {objection}"
        );
        Ok(None)
    }

    fn admits(&self, validator: &Validator, candidate: &Candidate) -> Result<bool> {
        let Some(objection) = validator.objection(&candidate.module, &interrupt::REQUESTED)? else {
            return Ok(true);
        };
        let is_error =
            self.fail_on_validation_error && !candidate.is_guess && !interrupt::requested();
        ensure!(!is_error, "a candidate is not valid: {}", message::excerpt(&objection));
        Ok(false)
    }
}

pub(super) fn run(args: &Args, input: Module) -> Result<()> {
    let flags = &args.module;
    ensure!(args.output.is_some(), "name the output file with -o");
    ensure!(
        args.testing.format.is_none_or(|format| format == Format::Spv),
        "--format is for .shir input"
    );
    let target_function = flags.target_function.filter(|&id| id != 0);
    if let Some(id) = target_function {
        ensure!(input.has_function(id), "the module has no function with id {id}");
    }
    interrupt::listen()?;
    let filter = flags.filter_for(&input)?;
    let session = Session::start(args, Format::Spv, &snapshot(&input))?;
    let is_interesting = |candidate: &Candidate| {
        let admits = |validator| session.or_stop(flags.admits(validator, candidate)) == Some(true);
        filter.as_ref().is_none_or(admits) && session.is_interesting(&candidate.module.to_bytes())
    };
    let options =
        Options { no_undef: flags.no_undef, keep_interface: flags.keep_interface, target_function };
    let view = |best: &Candidate| snapshot(&best.module);
    let reduced = spirv::reduce(
        input,
        &options,
        &session.limits(),
        is_interesting,
        &mut session.watcher(view),
    );
    session.finish(&view(&reduced.best), reduced.ending)
}

fn snapshot(module: &Module) -> Snapshot {
    let (instructions, is_blank) = (module.instruction_count(), module.is_blank());
    Snapshot { instructions, is_blank, tested: module.to_bytes(), source: None }
}
