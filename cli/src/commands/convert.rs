//! `shadersmith convert`

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use shadersmith::text::Document;

use super::Status;
use super::options::TargetOptions;
use crate::files::input::{Input, Invalid};
use crate::files::{Format, output};
use crate::finding;
use crate::worker::{self, Subject, Tester};

/// Write a case as canonical text, SPIR-V, GLSL, HLSL or WGSL
#[derive(clap::Args)]
#[command(after_help = "Example:\n  shadersmith convert case.shir -o case.spv")]
pub struct Args {
    /// A .shir file, or the artifact of a `|case: Case|` fuzz target; with --target builtin or
    /// validator, the artifact of `optimize` or `validate`
    file: PathBuf,
    /// Where to write; its extension is shir, spv, glsl, hlsl or wgsl. With --target opencl, spv is a kernel
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    // With a target, the output is exactly the program that the target's compiler would be given.
    #[command(flatten)]
    target: TargetOptions,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let output = Some(self.output.as_path());
        let format = Format::of_path(&self.output).with_context(|| {
            format!("{} must end in .shir, .spv, .glsl, .hlsl or .wgsl", self.output.display())
        })?;
        let inputs = [finding::with_its_finding(&self.file)?, self.target.files()].concat();
        output::ensure_distinct(inputs, output)?;
        let tester = self.target.target.as_ref().map(|_| Tester::start(&self.target.setup()));
        let tester = tester.transpose()?;
        let document = match (Input::open(&self.file)?, &tester) {
            (Input::Text(file), _) if format == Format::Shir => file.document,
            (Input::Text(file), _) => file.validate().map_err(Invalid).map(|()| file.document)?,
            (Input::Artifact(bytes), None) => Document::new(worker::arbitrary_case(&bytes), None),
            (Input::Artifact(bytes), Some(tester)) => {
                let subject = self.target.setup().subject;
                ensure!(
                    subject != Subject::Validator || format == Format::Shir,
                    "the case is invalid on purpose, so it can only be written as shir"
                );
                worker::document(subject.decode(&bytes)?, tester.name())
            }
        };
        Format::ensure_stage(output, document.case.module.stage)?;
        let format = format.for_reader(tester.as_ref().and_then(Tester::language));
        let profile = tester.map_or(format.profile(), |tester| tester.profile());
        output::write(output, &format.render(&document, &profile)?)?;
        Ok(Status::Clean)
    }
}
