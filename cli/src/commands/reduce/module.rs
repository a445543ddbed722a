//! Reducing a SPIR-V module under the user's test.

use anyhow::{Result, ensure};
use shadersmith_harness::{Error, Validator, message, process};
use shadersmith_reducer::spirv::{self, Candidate, Module, Options};

use super::Args;
use super::session::{Session, Snapshot};
use crate::console::remark;
use crate::files::Format;

/// The environment that takes every version of SPIR-V.
const VULKAN: &str = "vulkan1.3";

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
    fn validator(&self, environment: Option<&str>) -> Result<Validator> {
        let switches = [
            (self.before_hlsl_legalization, "--before-hlsl-legalization"),
            (self.relax_block_layout, "--relax-block-layout"),
            (self.relax_logical_pointer, "--relax-logical-pointer"),
            (self.relax_struct_store, "--relax-struct-store"),
            (self.scalar_block_layout, "--scalar-block-layout"),
            (self.skip_block_layout, "--skip-block-layout"),
        ];
        let switches = switches.into_iter().filter(|&(is_on, _)| is_on).map(|(_, flag)| flag);
        let environment = environment.into_iter().flat_map(|name| ["--target-env", name]);
        Ok(Validator::find(switches.chain(environment).map(String::from).collect())
            .ok_or(Error::NoValidator)?)
    }

    fn objection(&self, module: &Module, environment: Option<&str>) -> Result<Option<String>> {
        Ok(self.validator(environment)?.objection(&module.to_bytes())?)
    }

    /// The validator, unless it would refuse every candidate because it refuses the input.
    fn filter_for(&self, input: &Module, environment: Option<&str>) -> Result<Option<Validator>> {
        let validator = self.validator(environment)?;
        let Some(objection) = validator.objection(&input.to_bytes())? else {
            return Ok(Some(validator));
        };
        let objection = message::excerpt(&objection);
        ensure!(!self.fail_on_validation_error, "the input is not valid: {objection}");
        remark!(
            "warning: the input is not valid, so candidates will not be validated: {objection}"
        );
        Ok(None)
    }

    fn admits(&self, validator: &Validator, candidate: &Candidate) -> Result<bool> {
        let Some(objection) = validator.objection(&candidate.module.to_bytes())? else {
            return Ok(true);
        };
        // Moves promise valid SPIR-V, and not that an environment will take it.
        let is_error = self.fail_on_validation_error
            && !candidate.is_guess
            && self.objection(&candidate.module, None)?.is_some();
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
    Format::for_output(args.output.as_deref(), Some(Format::Spv))?;
    let target_function = flags.target_function.filter(|&id| id != 0);
    if let Some(id) = target_function {
        ensure!(input.has_function(id), "the module has no function with id {id}");
    }
    // A compiler or driver may fail for a new reason on a module that its API forbids.
    let is_vulkan = flags.target_env.is_none() && flags.objection(&input, Some(VULKAN))?.is_none();
    let keeps_vulkan = is_vulkan && (args.testing.crash || flags.keep_interface);
    let filter =
        flags.filter_for(&input, flags.target_env.as_deref().or(keeps_vulkan.then_some(VULKAN)))?;
    // An earlier result is no rival if it may lack what this one has to keep.
    let is_free = !flags.no_undef && !flags.keep_interface && target_function.is_none();
    let as_tested = |old: &[u8]| {
        let is_valid = |validator: &Validator| matches!(validator.objection(old), Ok(None));
        (is_free && Module::parse(old).is_ok() && filter.as_ref().is_none_or(is_valid))
            .then(|| old.to_vec())
    };
    let session = Session::start(args, Format::Spv, &snapshot(&input), as_tested)?;
    let is_interesting = |candidate: &Candidate| {
        let admits = |validator| session.or_stop(flags.admits(validator, candidate)) == Some(true);
        filter.as_ref().is_none_or(admits) && session.is_interesting(&candidate.module.to_bytes())
    };
    let options =
        Options { no_undef: flags.no_undef, keep_interface: flags.keep_interface, target_function };
    let view = |best: &Candidate| snapshot(&best.module);
    let best = session.reduce(view, |limits, watch| {
        spirv::reduce(input.clone(), &options, limits, is_interesting, watch)
    })?;
    let may_have_left = is_vulkan && !keeps_vulkan && !best.is_blank && !process::is_stopped();
    if may_have_left && flags.objection(&Module::parse(&best.tested)?, Some(VULKAN))?.is_some() {
        drop(session);
        remark!(
            "note: the result is valid SPIR-V, but unlike the input not valid for Vulkan; \
             `--target-env {VULKAN}` keeps it so"
        );
    }
    Ok(())
}

fn snapshot(module: &Module) -> Snapshot {
    let (instructions, is_blank) = (module.instruction_count(), module.is_blank());
    Snapshot { instructions, is_blank, tested: module.to_bytes(), source: None }
}
