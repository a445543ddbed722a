//! Makes cases that are valid and free of undefined behaviour, from any bytes.
//!
//! Nothing is checked or retried. Each value has a known range and each address a known owner, and
//! the generator builds only what those allow. `docs/generator.md` describes its policies.
//!
//! | Part | Decides or builds | Keeps track of |
//! |---|---|---|
//! | `policy` | what a case is about, its types, literals and spellings, and the weights | the case's topics |
//! | `values` | expressions, guards and the checksum | each register's range, and which still need a use |
//! | `control` | statements, branches, loops and calls | open constructs, convergence and finished functions |
//! | `memory` | addresses, loads, stores and barriers | what may be accessed, and what was accessed last |
//! | `resources` | the interface, textures and images | what has been declared |
//! | `spelling` | bindings, layouts and hints, once the program is finished | |
//!
//! The parts call each other, since a statement holds expressions and an expression may load or
//! call. So each adds methods to one `Generator`, but the fields of a part's state are private to
//! that part.
//!
//! ```
//! use shadersmith::generate::{self, Config};
//!
//! let case = generate::from_seed(7, &Config::default());
//! assert!(case.module.instruction_count() > 100);
//! ```

mod context;
mod control;
mod draft;
mod memory;
mod policy;
mod resources;
mod values;

use arbitrary::Unstructured;
use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

pub use policy::REQUIRED_OPS;
pub(crate) use policy::{edge_lane, inexact_float, operations};
pub(crate) use resources::MOST_RESULTS;

use crate::ir::{Case, Function, Origin, Profile};
use context::Context;
use control::Control;
use draft::Draft;
use memory::Memory;
use policy::{Budget, Choices, Policy, RECORD};
use resources::Resources;
use values::Values;

/// What to generate.
#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// What programs may use, and under which semantics they are defined.
    pub profile: Profile,
    /// About how many instructions a program has, not counting constants and derefs. It has fewer
    /// if the bytes run out.
    pub size: usize,
    /// The names to draw [`Case::passes`] from. It may be empty.
    pub passes: Vec<String>,
}

impl Default for Config {
    /// Programs of 200 instructions that use the whole IR, with no passes.
    fn default() -> Self {
        Self { profile: Profile::FULL, size: 200, passes: Vec::new() }
    }
}

/// The case that `input` describes. It takes from `input` only the bytes that it needs.
pub fn case(input: &mut Unstructured, config: &Config) -> Case {
    launched_like(input, config, None)
}

/// As [`case`], but with the stage and launch of `model` if there is one.
pub(crate) fn launched_like(
    input: &mut Unstructured,
    config: &Config,
    model: Option<&Case>,
) -> Case {
    let bytes = input.peek_bytes(input.len()).unwrap_or_default();
    let mut generator = Generator::new(Choices::new(bytes), config, model);
    generator.program();
    *input = Unstructured::new(&bytes[bytes.len() - generator.choose.remaining()..]);
    let Generator { mut case, draft, .. } = generator;
    case.module.functions[case.module.entry] = draft.finish();
    policy::draw_spellings(&mut case, &config.profile, bytes);
    case
}

/// Enough random bytes for a case of `size` instructions. They depend on nothing else.
pub fn bytes(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; RECORD * (size / 2 + 32)];
    ChaCha8Rng::seed_from_u64(seed).fill_bytes(&mut bytes);
    bytes
}

/// The case that [`bytes`] describes for `seed`, with its origin recorded.
pub fn from_seed(seed: u64, config: &Config) -> Case {
    let origin = Origin::of_seed(seed);
    Case { origin, ..case(&mut Unstructured::new(&bytes(seed, config.size)), config) }
}

/// One case under construction.
struct Generator<'a> {
    choose: Choices<'a>,
    policy: Policy,
    budget: Budget,
    context: Context,
    case: Case,
    draft: Draft,
    values: Values,
    control: Control,
    memory: Memory,
    resources: Resources,
}

impl<'a> Generator<'a> {
    fn new(mut choose: Choices<'a>, config: &Config, model: Option<&Case>) -> Self {
        choose.next_record();
        let mut case = policy::draw_launch(&mut choose, &config.profile);
        if let Some(model) = model {
            (case.module.stage, case.launch) = (model.module.stage, model.launch);
        }
        case.passes = policy::draw_passes(&mut choose, &config.passes);
        let values = Budget::values(config.size.min(choose.remaining()));
        Self {
            policy: Policy::draw(&mut choose, &config.profile, case.module.stage),
            choose,
            budget: Budget::new(config.size),
            context: Context::ENTRY,
            case,
            values: Values::with_capacity(values),
            draft: Draft::new(Function::new("main"), values),
            control: Control::default(),
            memory: Memory::default(),
            resources: Resources::default(),
        }
    }

    fn program(&mut self) {
        self.open_scope();
        self.declare_interface();
        self.statements(self.budget.size);
        self.choose.next_record();
        self.write_builtin_outputs();
        self.read_back_everything();
        self.read_back_scope();
        self.observe_leftovers();
    }
}
