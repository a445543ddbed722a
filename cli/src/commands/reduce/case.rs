//! Reducing a `.shir` case under the user's test.

use anyhow::{Result, ensure};
use shadersmith::check::Unusable;
use shadersmith::ir::Semantics;
use shadersmith::{Case, interpret, text};
use shadersmith_reducer::case::{self, Candidate};

use super::Args;
use super::module::ModuleOptions;
use super::session::{Session, Snapshot};
use crate::input::{self, CaseFile};
use crate::interrupt;
use crate::output::{Format, remark};

pub(super) fn run(args: &Args) -> Result<()> {
    ensure!(
        args.module == ModuleOptions::default(),
        "an option for SPIR-V input was given with a .shir case"
    );
    let format = args.testing.format.unwrap_or(Format::Shir);
    let saved = args.output.as_deref().and_then(Format::of_path).unwrap_or(Format::Shir);
    ensure!(
        saved == format || saved == Format::Shir,
        "the output is {saved}, but the test is given {format}; see --format"
    );
    let (file, profile) = (CaseFile::open_valid(&args.input)?, format.profile());
    if let Err(undefined) = interpret::run(&file.case, profile.semantics) {
        if interpret::run(&file.case, Semantics::Strict).is_ok() {
            remark!("the case is defined for the built-in optimizer, but not as {format}");
        }
        return input::refuse(&file, &Unusable::Undefined(undefined));
    }
    let snapshot = |case: &Case| -> Result<Snapshot> {
        let instructions = case.module.instruction_count();
        let source = (saved != format).then(|| text::print(case).into());
        Ok(Snapshot {
            instructions,
            is_blank: instructions == 0,
            tested: format.render(case, &profile)?,
            source,
        })
    };
    interrupt::listen()?;
    let session = Session::start(args, format, &snapshot(&file.case)?)?;
    // A move may leave what the format can express.
    let is_interesting = |case: &Case| {
        format.render(case, &profile).is_ok_and(|bytes| session.is_interesting(&bytes))
    };
    let view = |best: &Candidate| snapshot(&best.case).expect("it was written for the test");
    session.reduce(view, |limits, watch| {
        case::reduce_watched(&file.case, profile.semantics, limits, is_interesting, watch)
    })?;
    Ok(())
}
