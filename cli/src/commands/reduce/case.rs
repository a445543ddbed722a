//! Reducing a `.shir` case under the user's test.

use anyhow::{Result, ensure};
use shadersmith::check::Unusable;
use shadersmith::ir::Semantics;
use shadersmith::text::{self, Document};
use shadersmith::{Case, interpret, validate};
use shadersmith_reducer::case::{self, Candidate};

use super::Args;
use super::module::ModuleOptions;
use super::session::{Session, Snapshot};
use crate::console::remark;
use crate::files::Format;
use crate::files::input::CaseFile;

pub(super) fn run(args: &Args) -> Result<()> {
    ensure!(
        args.module == ModuleOptions::default(),
        "an option for SPIR-V input was given with a .shir case"
    );
    let format = args.testing.format.unwrap_or(Format::Shir);
    let saved = Format::for_output(args.output.as_deref(), None)?.unwrap_or(Format::Shir);
    let saved = saved.for_reader(format.language());
    ensure!(
        saved == format || saved == Format::Shir,
        "the output is {saved}, but the test is given {format}; see --format"
    );
    let (file, profile) = (CaseFile::open_valid(&args.input)?, format.profile());
    if let Err(undefined) = interpret::run(&file.document.case, profile.semantics) {
        if interpret::run(&file.document.case, Semantics::Strict).is_ok() {
            remark!("the case is defined for the built-in optimizer, but not as {format}");
        }
        return file.refuse(&Unusable::Undefined(undefined));
    }
    Format::ensure_stage(args.output.as_deref(), file.document.case.module.stage)?;
    let document = |case: &Case| Document::new(case.clone(), file.document.target.clone());
    let snapshot = |case: &Case| -> Result<Snapshot> {
        let instructions = case.module.instruction_count();
        let as_shir = (saved != format).then(|| document(case).to_string().into());
        Ok(Snapshot {
            size: instructions,
            unit: "instruction",
            is_blank: instructions == 0,
            tested: format.render(&document(case), &profile)?,
            saved: as_shir,
        })
    };
    let as_tested = |old: &[u8]| {
        if saved == format {
            return Some(old.to_vec());
        }
        let case = text::parse(&text::decode(old).ok()?).ok()?;
        validate::case(&case).ok()?;
        Some(snapshot(&case).ok()?.tested)
    };
    let session =
        Session::start(args, format.extension(), snapshot(&file.document.case)?, as_tested)?;
    // A move may give a case that the format cannot express. Such a case is not interesting.
    let is_interesting = |case: &Case| {
        Format::ensure_stage(args.output.as_deref(), case.module.stage).is_ok()
            && format
                .render(&document(case), &profile)
                .is_ok_and(|bytes| session.is_interesting(&bytes))
    };
    let view = |best: &Candidate| snapshot(&best.case);
    session.reduce(view, |best, limits, watch| {
        let start = best.as_ref().map_or(&file.document.case, |best| &best.case);
        case::reduce_watched(start, profile.semantics, limits, is_interesting, watch)
    })?;
    Ok(())
}
