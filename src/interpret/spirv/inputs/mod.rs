//! Makes up a launch for a module, from its interface.
//!
//! Nothing says what a module's inputs mean, so this is a search. A *plan* is a list of seeds: one
//! picks the style of all values, such as small integers and floats below 1, and one more fills
//! each resource. Plans are drawn at random until some give a defined run, and then the best so far
//! is changed a few seeds at a time. A run is better if it writes no unknown values, then if it
//! reaches more blocks, and then if it writes more different values. If the seed of the whole
//! search is odd, reaching more blocks comes first and specialization constants are set too, so
//! that a few searches together see more of the code.

mod resources;
mod style;
mod usage;

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use rspirv::spirv::ExecutionModel;

use super::error::{Error, Result, unsupported};
use super::lower::{Mode, lower};
use super::reference::Reference;
use crate::launch::{Bindings, Launch, Work};
use crate::spirv::Module;

/// All the choices behind one launch.
struct Plan {
    /// The first seed picks the style. The rest fill inputs and resources in turn, and are reused
    /// if there are too few.
    seeds: [u64; 16],
    /// What every float is multiplied by.
    scale: f64,
}

/// Factors for all floats, tried only when no ordinary plan gave a fully defined run. Tiny floats
/// keep errors small in code that multiplies by large factors, as hashes do, but show fewer
/// mistakes elsewhere.
const LAST_RESORT_SCALES: [f64; 3] = [1.0, 1.0 / 256.0, 1.0 / 4096.0];

/// How long a search may go on.
#[derive(Clone, Copy)]
pub struct Effort {
    /// How many plans are tried; the first third are wholly random. If no run is fully defined by
    /// then, the search goes on, up to four times as many plans in all.
    plans: u32,
    /// The steps that all runs together may take. One run may take a quarter of them.
    fuel: u64,
}

impl Effort {
    /// The usual effort, which takes a second or two on the hardest modules.
    const FULL: Self = Self { plans: 96, fuel: 1 << 25 };
    /// For a fuzz target.
    pub const QUICK: Self = Self { plans: 1, fuel: 1 << 18 };
}

/// Finds a launch on which a module is defined and reaches much of its code, and gives that run.
///
/// `entry` names the entry point; without it, the first compute, vertex or fragment shader is
/// taken. The same module and `seed` give the same launch, within one version of this crate. An
/// even seed prefers results that can be checked, and an odd seed prefers reaching more blocks. If
/// no launch that was tried is defined, the first launch's error is returned.
pub fn make_up(module: &Module, entry: Option<&str>, seed: u64) -> Result<Reference> {
    search(module, entry, seed, Effort::FULL)
}

/// Like [`make_up`], but tries about `plans` launches, of which none may take over `steps` steps.
/// All of them together take at most five times that.
pub fn make_up_within(module: &Module, seed: u64, plans: u32, steps: u64) -> Result<Reference> {
    search(module, None, seed, Effort { plans: plans.max(1), fuel: steps.saturating_mul(4) })
}

pub fn search(
    module: &Module,
    entry: Option<&str>,
    seed: u64,
    effort: Effort,
) -> Result<Reference> {
    let Effort { plans, fuel } = effort;
    let puts_reach_first = seed % 2 == 1;
    let blank = blank_launch(module, entry)?;
    let lowered = lower(module, &blank, Bindings::Numbers, Mode::Reference)?;
    let maker = resources::Maker::new(module, &lowered, blank, puts_reach_first);
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let (mut best, mut first_error, mut spent) = (None::<(Score, Plan, Reference)>, None, 0);
    for attempt in 0..4 * plans {
        let is_defined = best.as_ref().is_some_and(|(score, ..)| score.is_fully_known);
        if spent > fuel || (is_defined && attempt >= plans) {
            break;
        }
        let scale = if attempt < plans { 1.0 } else { LAST_RESORT_SCALES[attempt as usize % 3] };
        let mut plan = Plan { seeds: random.random(), scale };
        if let Some((_, kept, _)) =
            best.as_ref().filter(|_| attempt >= plans / 3 && attempt % 4 != 0)
        {
            for (seed, &kept) in plan.seeds.iter_mut().zip(&kept.seeds) {
                *seed = if random.random_ratio(1, 3) { *seed } else { kept };
            }
        }
        match Reference::with_fuel(module, maker.launch(&plan)?, fuel / 4, &mut spent) {
            Ok(run) => {
                let score = Score::of(&run, puts_reach_first);
                if best.as_ref().is_none_or(|(old, ..)| score > *old) {
                    log::debug!("plan {attempt} is the best so far: {score:?}");
                    best = Some((score, plan, run));
                }
            }
            Err(error @ Error::Undefined { .. }) => {
                log::trace!("plan {attempt} is undefined: {error}");
                first_error.get_or_insert(error);
            }
            // A made-up specialization constant can make the module invalid, so try other plans.
            Err(error @ Error::Invalid { .. }) if puts_reach_first => {
                _ = first_error.get_or_insert(error)
            }
            Err(error) => return Err(error),
        }
    }
    best.map(|(.., run)| run)
        .ok_or_else(|| first_error.expect("the first plan gave a run or an error"))
}

/// How good a run is. The fields are in order of importance.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// Equal to `blocks` if the search puts coverage first and some value can be checked; else 0.
    reach: usize,
    /// Whether it writes something, and all of it can be checked.
    is_fully_known: bool,
    /// The share of what it writes that can be checked, in quarters.
    known_share: usize,
    blocks: usize,
    distinct_values: usize,
}

impl Score {
    fn of(run: &Reference, puts_reach_first: bool) -> Self {
        let (known, unknown) = (run.known_values(), run.unknown_values());
        Self {
            reach: if puts_reach_first && known > 0 { run.coverage().0 } else { 0 },
            is_fully_known: known > 0 && unknown == 0,
            known_share: (4 * known).div_ceil((known + unknown).max(1)),
            blocks: run.coverage().0,
            distinct_values: run.distinct_values(),
        }
    }
}

/// A launch of the right entry point and stage, with nothing bound.
fn blank_launch(module: &Module, name: Option<&str>) -> Result<Launch> {
    let mut other_stage = None;
    for entry in module.entry_points().filter(|entry| name.is_none_or(|name| entry.name == name)) {
        let work = match entry.model {
            Some(ExecutionModel::GLCompute) => Work::Dispatch([1; 3]),
            Some(ExecutionModel::Vertex) => Work::Vertices(1),
            Some(ExecutionModel::Fragment) => Work::Fragments([1; 2]),
            model => {
                other_stage
                    .get_or_insert(model.map_or("this".into(), |model| format!("the {model:?}")));
                continue;
            }
        };
        return Ok(Launch { entry: entry.name, ..Launch::new(work) });
    }
    Err(match (other_stage, name) {
        (Some(stage), _) => unsupported(format!("{stage} stage")),
        (None, Some(name)) => Error::Launch(format!("the module has no entry point `{name}`")),
        (None, None) => Error::Launch("the module has no entry point".into()),
    })
}
