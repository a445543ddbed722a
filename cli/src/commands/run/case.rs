//! Running a `.shir` case.

use std::path::Path;

use anyhow::{Result, bail};
use shadersmith::check::{self, Checker, Error, Oracle};
use shadersmith::ir::{Input, Mode, Outputs};
use shadersmith::{Case, text};
use shadersmith_harness::Sample;

use crate::console::{printable, say};
use crate::files::input::{CaseFile, Invalid};
use crate::worker::{self, Selection, Tester};

pub(super) fn run(path: &Path, selection: &Selection) -> Result<()> {
    let (file, setup) = (CaseFile::open(path)?, &selection.setup);
    check::catch_panics();
    let expected = match Checker::default().expected(&file.document.case, setup.subject.semantics())
    {
        Ok(expected) => expected,
        Err(Error::Unusable(reason)) => return file.refuse(&reason),
        Err(Error::Failed(failure)) => bail!(Invalid(failure.to_string())),
    };
    let mut tester = Tester::start(setup)?;
    let case = selection.with_passes(worker::adopt(&file.document, tester.name()));
    let Tester::Outside(session, _) = &mut tester else { return print(&case, &expected.outputs) };
    let (interface, oracle) = (case.inputs(), Oracle::with_run(&case, expected));
    super::run_on(session, Sample::of_case(&case, &oracle), |actual| {
        print(&case, &interface.decode(&interface.results(actual))?)
    })
}

/// A line for each buffer and image, and for each output of each invocation.
fn print(case: &Case, outputs: &Outputs) -> Result<()> {
    let module = &case.module;
    let names = text::variable_names(module);
    for (var, lanes) in outputs {
        let (variable, name) = (&module.variables[*var], printable(&names[var]));
        let types = match case.data.get(var) {
            Some(Input::Texture(texture)) => vec![texture.format.channel()],
            _ => module.types.lane_types(variable.ty),
        };
        let spell = |lanes: &[u64]| {
            let lanes = types
                .iter()
                .cycle()
                .zip(lanes)
                .map(|(&ty, &bits)| text::lane(ty, bits).to_string());
            lanes.collect::<Vec<_>>().join(", ")
        };
        if variable.mode == Mode::ShaderOut {
            for (invocation, lanes) in lanes.chunks(types.len()).enumerate() {
                say!("{name}[{invocation}] = [{}]", spell(lanes))?;
            }
        } else {
            say!("{name} = [{}]", spell(lanes))?;
        }
    }
    Ok(())
}
