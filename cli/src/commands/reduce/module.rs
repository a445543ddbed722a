//! Reducing a SPIR-V module under the user's test.

use anyhow::{Context, Result, ensure};
use shadersmith_harness::{Error, Validator, message, process};
use shadersmith_reducer::spirv::{self, Candidate, Module, Options};

use super::session::{Session, Snapshot};
use super::{Args, assembly};
use crate::console::{printable, remark};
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
    pub target_env: Option<String>,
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
    pub fn limits_moves(&self) -> bool {
        self.no_undef || self.keep_interface || self.target_function.is_some_and(|id| id != 0)
    }

    pub fn validator(&self, environment: Option<&str>) -> Result<Validator> {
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

    fn filter_for(&self, input: &Module, environment: Option<&str>) -> Result<Filter<'_>> {
        let validator = self.validator(environment)?;
        let objection = validator.objection(&input.to_bytes())?;
        if let Some(objection) = objection.as_deref().map(message::excerpt) {
            ensure!(!self.fail_on_validation_error, "the input is not valid: {objection}");
            remark!(
                "warning: the input is not valid, so candidates keep this flaw and get no other: {objection}"
            );
        }
        Ok(Filter { flags: self, validator, flaw: objection.as_deref().map(message::refusal) })
    }
}

/// Keeps from the test each candidate that is less valid than the input.
struct Filter<'a> {
    flags: &'a ModuleOptions,
    validator: Validator,
    /// What the validator has against the input, without ids and numbers.
    flaw: Option<String>,
}

impl Filter<'_> {
    fn is_like_input(&self, objection: Option<&str>) -> bool {
        objection.map(message::refusal) == self.flaw
    }

    fn admits(&self, candidate: &Candidate) -> Result<bool> {
        // The validator stops at the first flaw, so it could not tell us whether a guess added another.
        if self.flaw.is_some() && candidate.is_guess {
            return Ok(false);
        }
        let objection = self.validator.objection(&candidate.module.to_bytes())?;
        // A move must keep SPIR-V valid, but may break the rules of an environment such as Vulkan.
        // So the candidate is validated again, with no environment, before an error is raised.
        if let Some(objection) = &objection
            && self.flags.fail_on_validation_error
            && !candidate.is_guess
        {
            let is_valid_spirv = self.flags.objection(&candidate.module, None)?.is_none();
            ensure!(is_valid_spirv, "a candidate is not valid: {}", message::excerpt(objection));
        }
        Ok(self.is_like_input(objection.as_deref()))
    }
}

/// `text` is the input's assembly, if it came as that. The test is then given assembly too.
pub(super) fn run(args: &Args, input: Module, text: Option<String>) -> Result<()> {
    let flags = &args.module;
    let output = args.output.as_deref().context("name the output file with -o")?;
    ensure!(
        args.testing.format.is_none_or(|format| format == Format::Spv),
        "--format is for .shir input"
    );
    let (tests_text, saves_text) = (text.is_some(), assembly::is_named_so(output));
    if !saves_text {
        Format::for_output(Some(output), Some(Format::Spv))?;
    }
    let target_function = flags.target_function.filter(|&id| id != 0);
    if let Some(id) = target_function {
        ensure!(input.has_function(id), "the module has no function with id {id}");
    }
    // A compiler or driver may fail for a new reason on a module that its API forbids.
    let is_vulkan = flags.target_env.is_none() && flags.objection(&input, Some(VULKAN))?.is_none();
    let keeps_vulkan = is_vulkan && (args.testing.crash || flags.keep_interface);
    let filter =
        flags.filter_for(&input, flags.target_env.as_deref().or(keeps_vulkan.then_some(VULKAN)))?;
    let write = |module: &Module, as_text: bool| {
        if as_text { assembly::disassemble(module) } else { Ok(module.to_bytes()) }
    };
    let snapshot = |module: &Module| -> Result<Snapshot> {
        Ok(Snapshot {
            size: module.instruction_count(),
            unit: "instruction",
            is_blank: module.is_blank(),
            tested: write(module, tests_text)?,
            saved: (saves_text != tests_text).then(|| write(module, saves_text)).transpose()?,
        })
    };
    let as_tested = |old: &[u8]| {
        let old = if saves_text {
            assembly::assemble(str::from_utf8(old).ok()?, flags).ok()?.ok()?
        } else {
            Module::parse(old).ok()?
        };
        let objection = filter.validator.objection(&old.to_bytes()).ok()?;
        filter.is_like_input(objection.as_deref()).then(|| write(&old, tests_text).ok())?
    };
    let mut first = snapshot(&input)?;
    first.tested = text.map_or(first.tested, String::into_bytes);
    let session = Session::start(
        args,
        if tests_text { assembly::EXTENSION } else { "spv" },
        first,
        as_tested,
    )?;
    let is_interesting = |candidate: &Candidate| {
        session.or_stop(filter.admits(candidate)) == Some(true)
            && session
                .or_stop(write(&candidate.module, tests_text))
                .is_some_and(|tested| session.is_interesting(&tested))
    };
    let view = |best: &Candidate| snapshot(&best.module);
    let options =
        Options { no_undef: flags.no_undef, keep_interface: flags.keep_interface, target_function };
    let best = session.reduce(view, |best, limits, watch| {
        let start = best.map_or_else(|| input.clone(), |best| best.module);
        spirv::reduce(start, &options, limits, is_interesting, watch)
    })?;
    drop(session);
    show_source_lines(&input, &best.module);
    let may_have_left =
        is_vulkan && !keeps_vulkan && !best.module.is_blank() && !process::is_stopped();
    if may_have_left && flags.objection(&best.module, Some(VULKAN))?.is_some() {
        remark!(
            "note: the result is valid SPIR-V, but unlike the input not valid for Vulkan; \
             `--target-env {VULKAN}` keeps it so"
        );
    }
    Ok(())
}

/// Says which lines of the source are left, if the input has debug information.
pub(super) fn show_source_lines(input: &Module, reduced: &Module) {
    let lines: Vec<_> = spirv::source_lines(input, reduced).into_iter().collect();
    for in_file in lines.chunk_by(|a, b| a.file == b.file) {
        let numbers: Vec<_> = in_file.iter().map(|place| place.line.to_string()).collect();
        let noun = if numbers.len() == 1 { "line" } else { "lines" };
        remark!(
            "the result comes from {noun} {} of {}",
            numbers.join(", "),
            printable(&in_file[0].file)
        );
    }
}
