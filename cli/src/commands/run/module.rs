//! Running anyone's SPIR-V module.

use anyhow::{Context, Result, bail};
use shadersmith::interpret::spirv::{Error, Reference};
use shadersmith::launch::{Data, Launch, Readback};
use shadersmith_harness::Sample;

use super::Args;
use crate::commands::Status;
use crate::console::{printable, remark, say};
use crate::files::input::{self, Invalid};
use crate::files::{Format, launch, output};
use crate::triage::ModuleTriage;
use crate::worker::{self, Selection};

pub(super) fn run(args: &Args, selection: &Selection) -> Result<Status> {
    let (path, inputs, saved) = (&args.file, args.inputs.get(), args.save_inputs.as_deref());
    let files = [path.clone()].into_iter().chain(inputs.file_for(path)).chain(args.target.files());
    output::ensure_distinct(files, saved)?;
    if let Some(name) = saved.filter(|name| Format::of_path(name).is_some()) {
        bail!("{} is named as a shader, but the inputs are JSON", name.display());
    }
    let triage = selection.is_named.then(|| ModuleTriage::open(selection, path)).transpose()?;
    let module = input::read_module(path)?;
    let mut reference = inputs.references(path, &module)?.next().expect("there is always one");
    if let Some((triage, _)) = &triage {
        reference =
            reference.and_then(|reference| worker::fit(&triage.session, &module, reference));
    }
    let reference = match reference {
        Err(error @ (Error::Undefined { .. } | Error::Invalid { .. })) => {
            bail!(Invalid(format!("{}: {error}", path.display())))
        }
        reference => reference.with_context(|| path.display().to_string())?,
    };
    if saved.is_some() {
        output::write(saved, &launch::render(reference.launch())?)?;
    }
    let source = inputs.file_for(path).map(|file| file.display().to_string());
    describe(&reference, &source.unwrap_or(format!("seed {}", inputs.seed.unwrap_or(0))));
    let Some((mut triage, case)) = triage else {
        return print(reference.launch(), &reference.outputs()).map(|()| Status::Clean);
    };

    let sample = Sample::of_module(&module, Some(&reference), &case.passes);
    super::run_on(&mut triage.session, sample, |actual| print(reference.launch(), &actual))?;
    if reference.known_values() == 0 {
        remark!("nothing was compared: the specification fixes none of the outputs");
        return Ok(Status::Unchecked);
    }
    Ok(Status::Clean)
}

fn describe(reference: &Reference, source: &str) {
    let (reached, blocks) = reference.coverage();
    let (known, unknown) = (reference.known_values(), reference.unknown_values());
    remark!(
        "with inputs from {source}, the run reaches {reached} of {blocks} blocks, and the \
         specification fixes or bounds {known} of {} values",
        known + unknown
    );
}

/// A line for each output, in the notation of an inputs file.
fn print(launch: &Launch, readback: &Readback) -> Result<()> {
    for (&output, bytes) in readback {
        let data = serde_json::to_string(&Data(bytes.clone()))?;
        say!("{} = {data}", printable(&launch.describe(output)))?;
    }
    Ok(())
}
