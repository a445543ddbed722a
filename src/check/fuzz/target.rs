//! A fuzz target whose inputs are cases.

use std::error::Error as StdError;
use std::iter;
use std::panic::RefUnwindSafe;

use arbitrary::Unstructured;

use super::feedback::traced;
use super::known::Known;
use super::{checker, describe_on_panic, forget_case, how_to_reduce};
use crate::check::case::optimizer_config;
use crate::check::{
    Checker, Error, Failure, Kind, OPTIMIZER, Oracle, Signature, VerifyError, campaign_case,
    decode, panics,
};
use crate::choose::Choose;
use crate::generate::{self, Config};
use crate::interpret::spirv;
use crate::ir::analysis::Usage;
use crate::ir::{Case, Profile, Semantics};
use crate::launch::Bindings;
use crate::opt::{self, Context, Pass};
use crate::spirv::Module;
use crate::text::{self, Document};
use crate::{emit, mutate, validate};

/// The most mutations that an input gets at once. Testing it costs about as much as making them.
const MOST_MUTATIONS: usize = 10;

/// The size of new cases. It is half the default, since a fuzzer builds on what it keeps, and a
/// mutation counts for more in a small case.
const SIZE: usize = 100;

/// What a compiler makes of its input: SPIR-V, or its reason for refusing.
pub type Compiled = Result<Vec<u32>, Box<dyn StdError>>;

type Check = Box<dyn Fn(&Checker<'_>, &Case) -> Result<(), Error> + Send + Sync + RefUnwindSafe>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Subject {
    Optimizer,
    Compiler,
}

impl Subject {
    /// How many inputs in four are new cases, and not mutants.
    fn fresh_quarters(self) -> usize {
        match self {
            // The passes have few edges, which are soon all reached. After that, new cases find more.
            Self::Optimizer => 3,
            Self::Compiler => 1,
        }
    }
}

/// Something that is fuzzed with cases: how they are made, how they are checked, and which failures
/// are known. libFuzzer and AFL++ run it through [`libfuzzer_target!`](crate::libfuzzer_target) and
/// [`afl_mutator!`](crate::afl_mutator).
///
/// Its inputs are `.shir` text, so a corpus and a crash mean the same to every later release. Any
/// other bytes are given to the generator.
pub struct Target {
    name: String,
    config: Config,
    subject: Subject,
    check: Check,
    known: Known,
}

impl Target {
    /// A compiler that runs in this process. It is given what `emit` makes of a case, and the case's
    /// passes. Only the code that `compile` runs counts as coverage.
    ///
    /// If `name` is that of a preset, `shadersmith reduce` takes a crash as it is.
    pub fn new<Input: 'static>(
        name: &str,
        profile: Profile,
        emit: fn(&Case, &Profile) -> Result<Input, emit::Error>,
        compile: impl Fn(&Input, &[String]) -> Compiled + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        let own_name = name.to_owned();
        let check = move |checker: &Checker<'_>, case: &Case| {
            let expected = checker.expected(case, Semantics::Portable)?;
            // A case that the language cannot express says nothing of the compiler.
            let Ok(input) = emit(case, &profile) else { return Ok(()) };
            let compiled = traced(|| panics::guard(|| compile(&input, &case.passes)));
            judge(&own_name, compiled, &Oracle::with_run(case, expected))
        };
        let config = Config { profile, size: SIZE, passes: Vec::new() };
        Self::with_check(name, Subject::Compiler, config, Box::new(check))
    }

    /// The built-in optimizer.
    pub fn optimizer() -> Self {
        let check = |checker: &Checker<'_>, case: &Case| {
            checker.check(case)?;
            // The check runs the validator between passes, so they run again alone for the coverage.
            let (mut module, fault) = (case.module.clone(), checker.fault);
            let passes = Vec::from_iter(case.passes.iter().filter_map(|name| opt::find(name)));
            traced(|| {
                for pass in passes {
                    pass.run(&mut module, &mut Context { fault, notes: None });
                }
            });
            Ok(())
        };
        Self::with_check(OPTIMIZER, Subject::Optimizer, optimizer_config(SIZE), Box::new(check))
    }

    /// Our own SPIR-V emitter, with every stage and feature.
    pub fn emitter() -> Self {
        let profile = Profile::portable(Profile::FULL.features);
        let keep = |case: &Case, _: &Profile| Ok(case.clone());
        Self::new("emit", profile, keep, move |case, _| Ok(emit::spirv::emit(case, &profile)?))
    }

    fn with_check(name: &str, subject: Subject, config: Config, check: Check) -> Self {
        Self { name: name.into(), config, subject, check, known: Known::default() }
    }

    /// Gives each case some of these passes, which may be any options of the compiler.
    pub fn with_passes(mut self, names: &[&str]) -> Self {
        self.config.passes = names.iter().map(|&name| name.into()).collect();
        self
    }

    /// Adds failures that do not stop the fuzzer. `text` is a `.shir` case or a list of signatures.
    ///
    /// # Panics
    /// If it is neither.
    pub fn with_known(mut self, text: &str) -> Self {
        self.known
            .add(text.as_bytes())
            .unwrap_or_else(|error| panic!("the known failures: {error}"));
        self
    }

    /// The case that a campaign on this target makes of a seed.
    pub fn generate(&self, seed: u64) -> Case {
        match self.subject {
            Subject::Optimizer => campaign_case(seed, self.config.size),
            Subject::Compiler => mutate::from_seed(seed, &self.config),
        }
    }

    /// The case that an input stands for, which is valid and defined whatever the input is.
    pub fn decode(&self, input: &[u8]) -> Case {
        let is_usable =
            |case: &Case| Checker::default().expected(case, self.config.profile.semantics).is_ok();
        self.parse(input).filter(is_usable).unwrap_or_else(|| self.generate_from(input))
    }

    /// Checks a valid and defined case. A panic of the compiler is a failure too.
    pub fn check(&self, case: &Case) -> Result<(), Box<Failure>> {
        panics::catch_panics();
        (self.check)(&checker(), case).map_err(|error| error.blame_generator().into())
    }

    /// The body of the fuzz target. On a failure that is not known, it prints the case and panics.
    pub fn test(&self, input: &[u8]) {
        let stored = super::mutator::latest(input).or_else(|| self.parse(input));
        // The check validates and runs its case anyway, so that is not done beforehand.
        if stored.is_none_or(|case| self.attempt(&case).is_err()) {
            let outcome = self.attempt(&self.generate_from(input));
            outcome.unwrap_or_else(|unusable| panic!("{}", unusable.blame_generator()));
        }
    }

    /// Gives an error only if the case itself is unusable.
    fn attempt(&self, case: &Case) -> Result<(), Error> {
        let is_known = self.known.test(|case| self.check(case));
        describe_on_panic(case, how_to_reduce);
        match (self.check)(&checker(), case) {
            Err(Error::Failed(failure)) if !is_known(&failure, case) => {
                if failure.signature.kind == Kind::Crash {
                    // The fuzzer tells crashes apart by their stacks, so this one happens again uncaught.
                    eprintln!("{}", failure.signature);
                    let _ = panics::uncaught(|| (self.check)(&checker(), case));
                }
                panic!("{failure}");
            }
            Err(unusable @ Error::Unusable(_)) => return Err(unusable),
            Ok(()) | Err(Error::Failed(_)) => forget_case(),
        }
        Ok(())
    }

    /// A mutant of an input, perhaps with code from `other`, or now and then a new case.
    pub fn mutate(&self, input: &[u8], other: Option<&[u8]>, seed: u64) -> Case {
        let bytes = mutate::bytes(!seed);
        let mut u = Unstructured::new(&bytes);
        let valid = |input| self.parse(input).filter(|case| validate::case(case).is_ok());
        let mutant = (u.below(4) >= self.subject.fresh_quarters()).then(|| {
            let case = super::mutator::latest(input).or_else(|| valid(input))?;
            let (donor, count) = (other.and_then(valid), 1 + u.below(MOST_MUTATIONS));
            mutate::repeatedly(&mut u, &case, donor.as_ref(), &self.config, count)
        });
        match mutant.flatten() {
            Some(mutant) => mutant.case,
            // A compiler has paths for programs that lack what nearly every generated case has, and a
            // case that grows from nothing costs little.
            None if self.subject == Subject::Compiler && u.one_in(2) => {
                mutate::grown(&mut u, &self.config)
            }
            None => self.generate(seed),
        }
    }

    /// A case as an input.
    pub fn encode(&self, case: &Case) -> String {
        Document::new(case.clone(), (self.subject == Subject::Compiler).then(|| self.name.clone()))
            .to_string()
    }

    /// Reads a case, if the input is one that keeps to the profile. It may be invalid.
    fn parse(&self, input: &[u8]) -> Option<Case> {
        let (Document { mut case, target, .. }, _) =
            Document::parse(&text::decode(input).ok()?).ok()?;
        let Config { profile, passes, .. } = &self.config;
        if *profile != Profile::FULL {
            validate::case(&case).ok()?;
            Usage::of(&case.module).beyond(profile).is_none().then_some(())?;
            let is_own = target.as_ref() == Some(&self.name);
            (is_own || mutate::unproven_feature(&case, profile).is_none()).then_some(())?;
            case.passes.retain(|pass| passes.contains(pass));
        }
        Some(case)
    }

    fn generate_from(&self, bytes: &[u8]) -> Case {
        match self.subject {
            Subject::Optimizer => decode(bytes, Config::default().size),
            Subject::Compiler => generate::case(&mut Unstructured::new(bytes), &self.config),
        }
    }
}

/// Compares what came of a compiler with the right answer.
fn judge(
    name: &str,
    compiled: Result<Compiled, panics::Panic>,
    oracle: &Oracle,
) -> Result<(), Error> {
    let (kind, symptom, detail) = match compiled {
        Err(panic) => (Kind::Crash, panic.site.clone(), panic.to_string()),
        Ok(Err(error)) => {
            let causes = iter::successors(Some(&*error), |&error| error.source());
            let causes = Vec::from_iter(causes.map(ToString::to_string));
            // The deepest cause says what is wrong, and the others say where.
            (Kind::Rejected, symptom(&causes[causes.len() - 1]), causes.join("\n"))
        }
        Ok(Ok(words)) => {
            let module = Module::from_words(&words).map_err(spirv::Error::from);
            let verified = module.map_err(VerifyError::from);
            match verified.and_then(|module| oracle.verify_spirv(&module, Bindings::Numbers)) {
                Ok(()) | Err(VerifyError::Compiled(spirv::Error::Unsupported { .. })) => {
                    return Ok(());
                }
                Err(error) => (Kind::Miscompile, "wrong result".into(), error.to_string()),
            }
        }
    };
    let signature = Signature { kind, target: name.into(), pass: Some(name.into()), symptom };
    Err(Box::new(Failure { signature, detail }).into())
}

/// The first line of a message, with `_` for each word that is quoted or has a digit, since those
/// differ from case to case.
fn symptom(message: &str) -> String {
    let varies = |word: &str| word.contains(|c: char| c.is_ascii_digit() || "`\"".contains(c));
    let words = message.lines().next().unwrap_or_default().split_whitespace();
    let mut words = Vec::from_iter(words.map(|word| if varies(word) { "_" } else { word }));
    words.dedup();
    words.join(" ")
}
