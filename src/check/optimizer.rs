//! Checking passes: each must keep the module valid, keep its results, and report truthfully
//! whether it changed anything.

use super::checker::failure;
use super::{Checker, Error, Failure, Kind, Phase, Summary, Unusable};
use crate::interpret::{self, Options, Run};
use crate::ir::{Case, Changes, FunctionId, Module, SecondaryMap, Semantics, Snapshot};
use crate::opt::{self, Context, Pass};
use crate::{text, validate};

/// `-O` may run one round for each instruction, plus this many, before it counts as a hang. It
/// usually settles in a few rounds, but a chain of dependent instructions can take one round each.
/// Any more means that passes undo each other.
const SPARE_ROUNDS: usize = 64;

/// One run of one pass, as [`Checker::trace`] reports it.
#[non_exhaustive]
pub struct Step<'a> {
    /// The pass.
    pub pass: &'a str,
    /// Whether the pass reported a change.
    pub changed: bool,
    /// The pass's notes on what it did and declined to do.
    pub notes: Vec<String>,
    /// The case as the pass left it, not yet validated.
    pub case: &'a Case,
}

type Listener<'a> = &'a mut dyn FnMut(Step<'_>);

/// A valid case on its way through its passes.
struct Pipeline<'a, 'l> {
    checker: &'a Checker<'a>,
    case: Case,
    /// The module as the last pass left it.
    snapshot: Snapshot,
    /// When set, results are compared after each pass and not only at the end.
    expected: Option<&'a Run>,
    listener: Option<Listener<'l>>,
    passes: u64,
}

impl Checker<'_> {
    /// Runs a case's passes, validating after each, and compares the results with the original's.
    /// A failure names the first pass at fault.
    pub fn check(&self, case: &Case) -> Result<Summary, Error> {
        let expected = self.expected(case, Semantics::Strict)?;
        // Interpreting costs more than a pass does, so results are first compared only at the end.
        // After a failure they are compared after every pass, to find the pass at fault.
        let mut quick = Pipeline::new(self, case, None, None);
        let outcome = quick
            .run(&case.passes)
            .and_then(|()| Ok(quick.compare(&expected, Phase::Interpret.name())?));
        if let Err(error) = outcome {
            log::debug!("the passes failed, so they run again with a comparison after each");
            Pipeline::new(self, case, Some(&expected), None).run(&case.passes)?;
            return Err(error);
        }
        Ok(Summary { passes: quick.passes, executed: expected.executed })
    }

    /// Runs a case's passes, validating after each, and gives the result.
    pub fn optimize(&self, case: &Case) -> Result<Case, Error> {
        self.run_passes(case, None)
    }

    /// As [`Self::optimize`], and tells `listener` of each pass.
    pub fn trace(&self, case: &Case, mut listener: impl FnMut(Step<'_>)) -> Result<Case, Error> {
        self.run_passes(case, Some(&mut listener))
    }

    fn run_passes(&self, case: &Case, listener: Option<Listener<'_>>) -> Result<Case, Error> {
        self.step(Phase::Validate.name(), || validate::case(case))?.map_err(Unusable::Invalid)?;
        let mut pipeline = Pipeline::new(self, case, None, listener);
        pipeline.run(&case.passes)?;
        Ok(pipeline.case)
    }

    fn find(&self, name: &str) -> Result<&dyn Pass, Unusable> {
        let own = self.own_passes.iter().copied().find(|pass| pass.name() == name);
        own.or_else(|| Some(opt::find(name)? as &dyn Pass))
            .ok_or_else(|| Unusable::UnknownPass(name.into()))
    }
}

impl<'a, 'l> Pipeline<'a, 'l> {
    fn new(
        checker: &'a Checker<'a>,
        case: &Case,
        expected: Option<&'a Run>,
        listener: Option<Listener<'l>>,
    ) -> Self {
        let mut case = case.clone();
        let snapshot = Snapshot::new(&mut case.module);
        Self { checker, case, snapshot, expected, listener, passes: 0 }
    }

    fn run(&mut self, passes: &[String]) -> Result<(), Error> {
        for name in passes {
            if name == opt::OPTIMIZE {
                self.run_to_fixed_point()?;
            } else {
                let pass = self.checker.find(name)?;
                self.run_pass(name, |module, context| pass.run(module, context))?;
            }
        }
        Ok(())
    }

    /// Runs rounds of passes until none changes anything.
    ///
    /// Rerunning a pass on a function that has not changed would do nothing. So each pass is given
    /// only the functions that changed since the start of its previous run. The `_at` variables are
    /// times, measured as the number of passes run so far.
    fn run_to_fixed_point(&mut self) -> Result<(), Error> {
        let mut passes: Vec<_> = opt::round().map(|pass| (pass, 0)).collect();
        let mut function_changed_at = SecondaryMap::<FunctionId, u64>::new();
        let mut module_changed_at = 0;
        let mut changers = Vec::new();
        let rounds = SPARE_ROUNDS + self.case.module.instruction_count();
        for _ in 0..rounds {
            changers.clear();
            for (pass, began_at) in &mut passes {
                if module_changed_at < *began_at {
                    continue;
                }
                let changes = self.run_pass(pass.name, |module, context| {
                    pass.run_where(module, context, |id| function_changed_at[id] >= *began_at)
                })?;
                *began_at = self.passes;
                if changes.any() {
                    changers.push(pass.name);
                    module_changed_at = self.passes;
                }
                for id in changes.functions.into_keys() {
                    function_changed_at[id] = self.passes;
                }
            }
            if changers.is_empty() {
                return Ok(());
            }
        }
        let detail = format!("still changing after {rounds} rounds: {}", changers.join(", "));
        Err(failure(Kind::Hang, changers[0], "no fixed point", detail).into())
    }

    fn run_pass(
        &mut self,
        name: &str,
        run: impl FnOnce(&mut Module, &mut Context) -> bool,
    ) -> Result<Changes, Box<Failure>> {
        let Self { checker, case, .. } = self;
        let mut context =
            Context { fault: checker.fault, notes: self.listener.is_some().then(Vec::new) };
        let changed = checker.step(name, || run(&mut case.module, &mut context))?;
        self.passes += 1;
        if let Some(listener) = &mut self.listener {
            listener(Step { pass: name, changed, notes: context.notes.unwrap_or_default(), case });
        }

        let changes = self.snapshot.update(&mut case.module);
        log::trace!("{name} changed {:?}", changes.functions.keys());
        if changed != changes.any() {
            let claim = if changed { "a change, but made none" } else { "no change, but made one" };
            let detail = format!("the pass reports {claim}");
            return Err(failure(Kind::Invalid, name, "false progress", detail));
        }
        if changed {
            if let Err(errors) = checker
                .step(Phase::Validate.name(), || validate::changes(&case.module, &changes))?
            {
                let notes = errors.iter().map(|error| (error.location, format!("error: {error}")));
                let detail = format!("{}\n\n{}", errors[0], text::print_annotated(case, notes));
                return Err(failure(Kind::Invalid, name, errors[0].rule, detail));
            }
            if let Some(expected) = self.expected {
                self.compare(expected, name)?;
            }
        }
        Ok(changes)
    }

    fn compare(&self, expected: &Run, pass: &str) -> Result<(), Box<Failure>> {
        let options = Options { optimized: true, ..Options::new(Semantics::Strict) };
        // One mistake can show as a wrong value or as any kind of undefined behaviour, so both
        // share a symptom.
        let detail = match self
            .checker
            .step(Phase::Interpret.name(), || interpret::run_with(&self.case, &options))?
        {
            Ok(actual) => match expected.compare_optimized(&actual) {
                Ok(()) => return Ok(()),
                Err(difference) => difference.to_string(),
            },
            Err(undefined) => format!("the pass added undefined behaviour: {undefined}"),
        };
        Err(failure(Kind::Miscompile, pass, "wrong result", detail))
    }
}
