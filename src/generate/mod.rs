//! Makes cases that are valid and free of undefined behaviour, from any bytes.
//!
//! Nothing is checked or retried: each value carries a known range, and each address a known owner,
//! and the generator builds only what those allow. `docs/generator.md` describes its policies.
//!
//! ```
//! use shadersmith::generate::{self, Config};
//!
//! let case = generate::from_seed(7, &Config::default());
//! assert!(case.module.instruction_count() > 100);
//! ```

mod arithmetic;
mod branch;
mod call;
mod choices;
mod condition;
mod expression;
mod frame;
mod guard;
mod image;
mod inexact;
mod interface;
mod join;
mod literals;
mod loops;
mod memory;
mod observe;
mod operations;
mod place;
mod range;
mod register;
mod repeat;
mod sharing;
mod statement;
mod swarm;
mod temporary;
mod texture;
mod trap;
mod types;
mod undef;

use arbitrary::Unstructured;
use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

pub use operations::REQUIRED_OPS;

use crate::ir::{Case, Function, Origin, PrimaryMap, Profile, Type, VarId};
use choices::{Choices, RECORD};
use frame::Frame;
use place::{Root, RootId};
use swarm::Swarm;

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
    let bytes = input.peek_bytes(input.len()).unwrap_or_default();
    let mut generator = Generator::new(Choices::new(bytes), config);
    generator.program();
    *input = Unstructured::new(&bytes[bytes.len() - generator.choose.remaining()..]);
    let Generator { mut case, frame, .. } = generator;
    case.module.functions[case.module.entry] = frame.finish();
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

/// What is allowed at the point being generated.
#[derive(Clone, Copy)]
struct Context {
    /// Every branch around it is one that all invocations take alike.
    converged: bool,
    /// Only the first invocation gets here.
    alone: bool,
    /// Nothing may have an effect.
    pure: bool,
    only_uniform: bool,
    only_literals: bool,
    may_jump: bool,
    may_discard: bool,
    in_callee: bool,
    /// How many constructs and calls are around it.
    depth: u32,
    /// How many times the loops around it may run it.
    repeats: usize,
    /// The percentage of new indices that are not literals.
    dynamic_indices: u32,
}

impl Context {
    const ENTRY: Self = Self {
        converged: true,
        alone: false,
        pure: false,
        only_uniform: false,
        only_literals: false,
        may_jump: true,
        may_discard: true,
        in_callee: false,
        depth: 0,
        repeats: 1,
        dynamic_indices: 35,
    };
}

/// One case under construction. Its methods are spread over the modules, by what they generate.
struct Generator<'a> {
    choose: Choices<'a>,
    profile: Profile,
    swarm: Swarm,
    case: Case,
    frame: Frame,
    context: Context,
    /// How many instructions to make, how many there are, and about how many an invocation runs.
    size: usize,
    spent: usize,
    work: usize,
    roots: PrimaryMap<RootId, Root>,
    /// The roots that every function can use.
    globals: Vec<RootId>,
    aggregates: Vec<Type>,
    callees: Vec<call::Callee>,
    samplers: Vec<texture::Sampler>,
    images: Vec<image::Image>,
    /// How many outputs and storage buffers there are.
    results: usize,
    checksum: Option<VarId>,
    approximate_outputs: Vec<VarId>,
    opaque_table: Option<VarId>,
    opaque: Vec<u64>,
    last_literal: u64,
    /// Whether that was a shift or a bit position.
    last_was_position: bool,
    /// Whether some fragments may have been discarded by now.
    discarded: bool,
}

impl<'a> Generator<'a> {
    fn new(mut choose: Choices<'a>, config: &Config) -> Self {
        choose.next_record();
        let mut case = interface::draw_launch(&mut choose, &config.profile);
        case.passes = draw_passes(&mut choose, &config.passes);
        let mut main = Function::new("main");
        main.insts.reserve(2 * config.size.min(choose.remaining()));
        Self {
            swarm: Swarm::draw(&mut choose, &config.profile, case.module.stage),
            choose,
            profile: config.profile,
            case,
            frame: Frame::new(main),
            context: Context::ENTRY,
            // Finishing the open statements and observing the last values takes the rest.
            size: config.size - (config.size / 4).min(24),
            spent: 0,
            work: 0,
            roots: PrimaryMap::new(),
            globals: Vec::new(),
            aggregates: Vec::new(),
            callees: Vec::new(),
            samplers: Vec::new(),
            images: Vec::new(),
            results: 0,
            checksum: None,
            approximate_outputs: Vec::new(),
            opaque_table: None,
            opaque: Vec::new(),
            last_literal: 0,
            last_was_position: false,
            discarded: false,
        }
    }

    fn program(&mut self) {
        self.frame.open_scope();
        self.declare_interface();
        self.statements(self.size);
        self.choose.next_record();
        self.read_back_everything();
        self.read_back_scope();
        self.observe_leftovers();
    }

    /// Runs `build` in another context.
    fn within<T>(&mut self, context: Context, build: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = build(self);
        self.context = outer;
        result
    }
}

/// Nine passes on average, in any order. Some run again, on what the others made of their work.
fn draw_passes(choose: &mut Choices, names: &[String]) -> Vec<String> {
    let mut passes: Vec<&String> = Vec::new();
    let count = choose.between(1, 8) + choose.between(0, 9);
    for _ in 0..choices::when(!names.is_empty(), count) {
        let again = if choose.percent(8) { choose.any_of(&passes) } else { None };
        passes.push(again.unwrap_or_else(|| &names[choose.below(names.len())]));
    }
    passes.into_iter().cloned().collect()
}
