//! The choices that change how a finished case is emitted, but not what it computes: its bindings,
//! its layouts and its [`Spelling`]s.

use enumset::EnumSet;
use rand::rngs::ChaCha8Rng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::ir::{
    AtomicOp, Barrier, Case, ConstructKind, Function, ImageAccess, ImageOp, InstKind, Mask, Module,
    Op, Profile, Spelling, Src, Type, VarId, Variable,
};

/// The chance that a given spelling is one of a case's habits, the only spellings that the case
/// uses. A real front end likewise keeps to a few spellings.
const HABIT: f64 = 0.5;
/// The chance that a habit is used at each place where it applies.
const USE: f64 = 0.6;
/// How often bindings are not in the order of declaration.
const SHUFFLED_BINDINGS: f64 = 0.25;

/// Draws the bindings, layouts and spellings of a module that was generated from `bytes`.
///
/// The choices come from a random stream that the first bytes seed. So they use up no input, and
/// changing a later byte of the input leaves the case's habits as they were.
pub fn draw_spellings(case: &mut Case, profile: &Profile, bytes: &[u8]) {
    let (invocations, module) = (case.invocations(), &mut case.module);
    let seed = std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0));
    let mut random = ChaCha8Rng::from_seed(seed);
    let allowed = profile.spellings();
    let habits = allowed.iter().filter(|_| random.random_bool(HABIT)).collect();
    let mut speller = Speller { random, habits };
    module.spelling |= speller.module_forms(allowed);
    for (id, function) in &mut module.functions {
        speller.spell(function, id == module.entry);
    }
    super::resources::draw_buffer_array(module, profile, &mut speller.random);
    draw_resources(module, &mut speller.random);
    speller.spell_io(module, profile);
    module.spelling |= speller.habits & Spelling::CopyLogical;
    if module.types.has_addresses() {
        module.spelling |= speller.one_of(Spelling::IntegerAddresses, Spelling::WordAddresses);
    }
    super::layouts::draw_layouts(module, profile, &mut speller.random);
    speller.variable_forms(module);
    super::resources::draw(module, invocations, speller.habits, &mut speller.random);
    super::control_forms::draw_control_forms(module, profile, &mut speller.random);
    speller.spell_idioms(module);
}

pub(super) struct Speller {
    pub random: ChaCha8Rng,
    pub habits: EnumSet<Spelling>,
}

impl Speller {
    fn spell(&mut self, function: &mut Function, is_entry: bool) {
        use Spelling::*;
        if !is_entry {
            function.spelling = self.one_of(Inline, DontInline);
        }
        function.body.for_each_region_mut(&mut |region| {
            for construct in &mut region.constructs {
                construct.spelling = match construct.kind {
                    ConstructKind::Loop { .. } => self.one_of(Unroll, DontUnroll),
                    _ => self.one_of(Flatten, DontFlatten),
                };
                construct.spelling |= self.construct_forms();
            }
        });
        function.for_each_inst_mut(|inst| {
            inst.spelling = self.some_of(applicable(&inst.kind));
            inst.spelling |= self.inst_forms(inst);
        });
    }

    pub fn some_of(&mut self, options: EnumSet<Spelling>) -> EnumSet<Spelling> {
        (options & self.habits).iter().filter(|_| self.random.random_bool(USE)).collect()
    }

    /// At most one of two hints that contradict each other.
    pub fn one_of(&mut self, hint: Spelling, opposite: Spelling) -> EnumSet<Spelling> {
        let candidate = if self.random.random() { hint } else { opposite };
        self.some_of(candidate.into())
    }
}

/// The spellings that may make a difference to an instruction.
fn applicable(kind: &InstKind) -> EnumSet<Spelling> {
    use Spelling::*;
    let masked = |mask: Mask, value: Src| {
        let lanes = value.swizzle().map_or(1, |swizzle| swizzle.count());
        if mask.lanes().count() < lanes.into() { WholeVector.into() } else { EnumSet::empty() }
    };
    match *kind {
        InstKind::Load { .. } => InBounds.into(),
        InstKind::Store { mask, value, .. } => masked(mask, value) | InBounds,
        InstKind::WriteTemp { mask, value, .. } => masked(mask, value),
        InstKind::Copy { .. } => InBounds | CopyMemory,
        InstKind::Atomic { op: AtomicOp::Add, .. } => InBounds | Subtract,
        InstKind::Atomic { .. } => InBounds.into(),
        InstKind::Image(ImageAccess { op: ImageOp::Atomic { op: AtomicOp::Add, .. }, .. }) => {
            Subtract.into()
        }
        InstKind::Alu(ref alu)
            if matches!(alu.op, Op::Feq | Op::Fne | Op::Flt | Op::Fle | Op::Fgt | Op::Fge) =>
        {
            Negated.into()
        }
        InstKind::Composite(_) => CopyObject.into(),
        InstKind::Barrier(Barrier::Memory) => DeviceScope.into(),
        _ => EnumSet::empty(),
    }
}

/// Gives each resource a binding of its own, so that removing one does not renumber the others.
fn draw_resources(module: &mut Module, random: &mut ChaCha8Rng) {
    // HLSL and OpenGL have few bindings for some kinds of resource. Bindings are therefore exchanged
    // only within a kind, and no kind gets a higher one than it has in order of declaration.
    let kind = |var: VarId| match &module.variables[var] {
        variable if matches!(variable.ty, Type::Sampler(_)) => 0,
        variable if matches!(variable.ty, Type::Image(_)) => 1,
        variable if variable.mode.is_read_only() => 2,
        _ => 3,
    };
    let mut arrays = Vec::new();
    let mut kinds: [(Vec<VarId>, Vec<u32>); 4] = Default::default();
    for (var, binding) in module.bindings().into_iter().take(Variable::BINDINGS as usize) {
        // An array of descriptors needs the bindings after its own too, so it stays where it is.
        if module.variables[var].descriptors.is_some() {
            arrays.push((var, binding));
            continue;
        }
        let (variables, bindings) = &mut kinds[kind(var)];
        variables.push(var);
        bindings.push(binding);
    }
    for (var, binding) in arrays {
        module.variables[var].binding = Some(binding);
    }
    let shuffles = random.random_bool(SHUFFLED_BINDINGS);
    for (variables, mut bindings) in kinds {
        if shuffles {
            bindings.shuffle(random);
        }
        for (var, binding) in variables.into_iter().zip(bindings) {
            module.variables[var].binding = Some(binding);
        }
    }
}
