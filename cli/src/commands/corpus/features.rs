//! Measuring which features an input exercises in a fuzz target, and choosing a small set of inputs
//! that covers them all.

use std::collections::{BTreeSet, HashMap};
use std::mem::discriminant;

use roaring::RoaringBitmap;
use shadersmith::check::fuzz::Target;
use shadersmith::check::{self, Breakable, Checker, Error, Failure, Phase, stats};
use shadersmith::spirv::Module;
use shadersmith::{Case, text, validate};
use strum::Display;

/// One of the targets in `fuzz/`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum FuzzTarget {
    #[value(alias = check::OPTIMIZER)]
    Optimize,
    #[value(alias = check::VALIDATOR)]
    Validate,
    Parse,
    Emit,
    Spirv,
}

/// What one input exercises.
pub struct Coverage {
    /// The parts of the IR, the passes that had work to do, the rules broken, and any failure.
    pub features: BTreeSet<String>,
    pub fails: bool,
    size: usize,
}

impl FuzzTarget {
    pub fn coverage(self, bytes: &[u8]) -> Coverage {
        let (checker, mut features) = (Checker::default(), BTreeSet::new());
        let outcome = checker.step(Phase::Generate.name(), || match self {
            Self::Optimize => optimized(&checker, bytes, &mut features),
            Self::Validate => validated(&checker, bytes, &mut features),
            Self::Parse => parsed(&checker, bytes, &mut features),
            // The `emit` and `spirv` fuzz targets report a failure by panicking.
            Self::Emit => {
                add_contents(&Target::emitter().decode(bytes), &mut features);
                check::fuzz::emit(bytes);
                None
            }
            Self::Spirv => {
                let insts = Module::parse(bytes).map_or(Vec::new(), |module| module.insts);
                features.extend(insts.iter().map(|inst| format!("opcode:{}", inst.opcode)));
                check::fuzz::spirv(bytes);
                None
            }
        });
        let failure = outcome.unwrap_or_else(|panic| Some(*panic));
        features.extend(failure.iter().map(|failure| format!("fails:{}", failure.signature)));
        let features = features.iter().map(|feature| format!("{self} {feature}")).collect();
        Coverage { features, fails: failure.is_some(), size: bytes.len() }
    }
}

type Features = BTreeSet<String>;

fn optimized(checker: &Checker<'_>, bytes: &[u8], features: &mut Features) -> Option<Failure> {
    let case = Target::optimizer().decode(bytes);
    add_contents(&case, features);
    let traced = checker.trace(&case, |step| {
        if step.changed {
            features.insert(format!("changed-by:{}", step.pass));
        }
    });
    traced.and_then(|_| checker.check(&case)).err().map(Error::blame_generator)
}

fn validated(checker: &Checker<'_>, bytes: &[u8], features: &mut Features) -> Option<Failure> {
    let breakable = Breakable::decode(bytes);
    let broken = breakable.broken();
    add_contents(&breakable.valid, features);
    add_contents(&broken, features);
    checker.check_broken(&broken).err().map(Error::blame_generator)
}

fn parsed(checker: &Checker<'_>, bytes: &[u8], features: &mut Features) -> Option<Failure> {
    match text::decode(bytes).and_then(|source| text::parse(&source)) {
        Ok(case) => add_contents(&case, features),
        Err(error) => _ = features.insert(format!("error:{:?}", discriminant(&error.problem))),
    }
    checker.check_text(bytes).err().map(|failure| *failure)
}

fn add_contents(case: &Case, features: &mut Features) {
    features.extend(case.passes.iter().map(|pass| format!("pass:{pass}")));
    match validate::case(case) {
        Ok(()) => features.extend(stats::features(case)),
        Err(errors) => features.extend(errors.iter().map(|error| format!("rule:{}", error.rule))),
    }
}

/// The indices of a small set of inputs that together have every feature, the richest first.
pub fn cover(inputs: &[Coverage]) -> Vec<usize> {
    let mut numbers = HashMap::new();
    let mut number = |feature| {
        let next = numbers.len() as u32;
        *numbers.entry(feature).or_insert(next)
    };
    let sets: Vec<RoaringBitmap> =
        inputs.iter().map(|input| input.features.iter().map(&mut number).collect()).collect();
    super::cover::cover(&Vec::from_iter(sets.iter().zip(inputs.iter().map(|input| input.size))))
}
