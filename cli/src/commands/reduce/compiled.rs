//! Reducing a SPIR-V module that a target gets wrong, with no test of the user's.

use std::path::Path;

use anyhow::{Context, Result, bail};
use shadersmith::spirv::Module;
use shadersmith_harness::Comparison;

use super::Args;
use super::destination::Destination;
use crate::console::{Meter, counted, printable, remark, say};
use crate::files::{Format, launch, output};
use crate::finding::{REDUCED_MODULE, Store, Stored};
use crate::triage::{FailingModule, ModuleReplayed, ModuleTriage};
use crate::worker::ModuleCase;

const NO_LONGER_FAILS: &str = "the module failed at first, but did not fail again";

pub(super) fn run(args: &Args, path: &Path) -> Result<()> {
    let output =
        args.output.as_deref().context("name the output with -o: a .spv file, or a folder")?;
    let (inputs, selection) = (args.inputs.get(), args.selection());
    output::ensure_distinct(inputs.file_for(path), Some(output))?;
    if !output::names_folder(output) {
        Format::for_output(Some(output), Some(Format::Spv))?;
        output::ensure_distinct(inputs.file_for(path), Some(&launch::path_beside(output)))?;
    }
    let (mut triage, case) = ModuleTriage::open(&selection, path)?;
    let name = path.display();
    let failing = match triage.replay(case, path, &inputs)? {
        ModuleReplayed::Failed(failing) => *failing,
        ModuleReplayed::Passed(Comparison::Made) => {
            bail!("{name} does not fail. Does it need --passes?")
        }
        ModuleReplayed::Passed(Comparison::NotAsked(why) | Comparison::Impossible(why)) => {
            bail!("{name} compiles, and its results were not compared: {why}")
        }
        ModuleReplayed::Skipped(reason) => bail!("{name} was skipped: {reason}"),
    };
    remark!("keeping the failure: {}", failing.failure.signature);
    if output::names_folder(output) {
        to_finding(args, &mut triage, &failing, &Store::create(output)?)
    } else {
        to_file(args, &mut triage, &failing, output)
    }
}

fn to_file(
    args: &Args,
    triage: &mut ModuleTriage,
    failing: &FailingModule,
    output: &Path,
) -> Result<()> {
    // A module already in the output file may fail only with other passes or inputs. So if it does
    // not fail now, the answer is "unknown" and not "worthless".
    let shows = |old: &[u8]| match Module::parse(old) {
        Ok(old) => triage.shows(failing, &old).then_some(true),
        Err(_) => Some(false),
    };
    let (destination, meter) = (Destination::new(Some(output), shows), Meter::spinner());
    // The inputs go first, so that the module in the output never lacks them.
    let save_inputs = |module: &[u8], inputs: Option<&[u8]>, is_complete| match inputs {
        Some(inputs) if !output::is_stream(output) && !destination.refuses(module, is_complete) => {
            output::write(Some(&launch::path_beside(output)), inputs)
        }
        _ => Ok(()),
    };
    let save = |case: &ModuleCase| {
        meter.status(&counted(case.module.instruction_count(), "instruction"));
        let files = case.files("best")?;
        save_inputs(&files[0].1, files.get(1).map(|(_, inputs)| &inputs[..]), false)?;
        destination.save_progress(&files[0].1)
    };
    save(&failing.case)?;
    // Errors in saving progress are ignored from here on: saving the result reports them.
    let limits = args.budget().limits(args.jobs.count());
    let mut best = failing.case.module.clone();
    let mut on_better = |case: &ModuleCase| {
        best = case.module.clone();
        _ = save(case);
    };
    let finding = triage.write_up(failing, &limits, &mut on_better)?.context(NO_LONGER_FAILS)?;
    drop(meter);
    super::module::show_source_lines(&failing.case.module, &best);
    let module = finding.attachment(REDUCED_MODULE).expect("a module's finding has one");
    let is_complete = !finding.record.cut_short;
    save_inputs(module, finding.attachment("reduced.inputs.json"), is_complete)?;
    destination.save_result(module, is_complete)?;
    let record = &finding.record;
    remark!("{}: {}\n{}", record.signature, record.reduction(), record.detail);
    let name = output.display().to_string();
    let replay =
        record.commands[0].iter().map(|word| if word == REDUCED_MODULE { &name } else { word });
    remark!("to repeat it: {}", shell_words::join(replay));
    Ok(())
}

fn to_finding(
    args: &Args,
    triage: &mut ModuleTriage,
    failing: &FailingModule,
    store: &Store,
) -> Result<()> {
    let (limits, meter) = (args.budget().limits(args.jobs.count()), Meter::spinner());
    let mut show =
        |case: &ModuleCase| meter.status(&counted(case.module.instruction_count(), "instruction"));
    let finding = triage.write_up(failing, &limits, &mut show)?.context(NO_LONGER_FAILS)?;
    drop(meter);
    let is_the_same = |old: &Stored| {
        std::fs::read(old.folder.join(REDUCED_MODULE)).ok().as_deref()
            == finding.attachment(REDUCED_MODULE)
    };
    let Stored { folder, record } = store.add(&finding, is_the_same)?;
    let signature = printable(&record.signature.to_string());
    Ok(say!("{signature}\n  {}\n  {}", record.reduction(), folder.display())?)
}
