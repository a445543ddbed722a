//! `shadersmith convert`

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use shadersmith::spirv;
use shadersmith::text::Document;
use shadersmith_harness::Language;
use shadersmith_harness::export::{self, Test};

use super::Status;
use super::options::{InputsOptions, TargetOptions};
use crate::console::remark;
use crate::files::input::{self, Input, Invalid};
use crate::files::{Format, output};
use crate::finding;
use crate::worker::{self, Subject, Tester};

/// Write a case as canonical text, as a shader, or as a test for Amber or piglit
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  shadersmith convert case.shir -o case.spv\n  \
                        shadersmith convert case.shir -o case.shader_test\n  \
                        shadersmith convert shader.spv --seed 2 -o shader.amber")]
pub struct Args {
    /// A .shir or .spv file, or the artifact of a `|case: Case|` fuzz target; with --target builtin or
    /// validator, the artifact of `optimize` or `validate`
    file: PathBuf,
    /// Where to write; its extension is shir, spv, spvasm, glsl, hlsl, wgsl, amber or shader_test.
    /// With --target opencl, spv is a kernel
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    // With a target, the output is exactly the program that the target's compiler would be given.
    #[command(flatten)]
    target: TargetOptions,
    #[command(flatten, next_help_heading = "For a SPIR-V module as an Amber script")]
    inputs: InputsOptions,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let output = Some(self.output.as_path());
        let format = Format::of_path(&self.output).with_context(|| {
            format!("{} must end in {}", self.output.display(), Format::EXTENSIONS)
        })?;
        let inputs = [finding::with_its_finding(&self.file)?, self.target.files()].concat();
        output::ensure_distinct(inputs, output)?;
        let is_module = Format::of_path(&self.file) == Some(Format::Spv);
        ensure!(
            self.inputs.get() == Default::default() || is_module && format == Format::Amber,
            "--inputs, --seed and --entry are for writing a SPIR-V module as an Amber script"
        );
        if is_module {
            return output::write(output, &self.module(format)?).map(|()| Status::Clean);
        }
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
        let language = tester.as_ref().and_then(Tester::language);
        let profile = tester.map_or(format.profile(), |tester| tester.profile());
        let bytes = match (format.suite(), format, language) {
            (Some(suite), ..) => with_warnings(suite.export(&document.case, &profile)?),
            (_, Format::Spvasm, Some(Language::Kernel)) => {
                spirv::disassemble(&Format::Kernel.render(&document, &profile)?)?.into()
            }
            _ => format.for_reader(language).render(&document, &profile)?,
        };
        output::write(output, &bytes)?;
        Ok(Status::Clean)
    }

    fn module(&self, format: Format) -> Result<Vec<u8>> {
        ensure!(
            self.target.target.is_none(),
            "a SPIR-V module is written as it is: leave out --target"
        );
        let (path, inputs) = (&self.file, self.inputs.get());
        let module = input::read_module(path)?;
        match format {
            Format::Spvasm => return Ok(spirv::disassemble(&module.to_bytes())?.into()),
            Format::Amber => output::ensure_distinct(inputs.file_for(path), Some(&self.output))?,
            _ => bail!("a SPIR-V module can be written only as .spvasm or .amber"),
        }
        for reference in inputs.references(path, &module)? {
            let reference = reference.context("the module has no right answer on its inputs")?;
            if reference.known_values() > 0 {
                return Ok(with_warnings(export::module(&module, &reference)?));
            }
        }
        bail!("a test would check nothing: the specification fixes none of the module's outputs")
    }
}

fn with_warnings(test: Test) -> Vec<u8> {
    for change in &test.changes {
        remark!("warning: {change}");
    }
    test.text.into()
}
