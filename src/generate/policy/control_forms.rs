//! The spellings of control flow. A front end writes all its loops one way, and so does a case.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use crate::ir::analysis::conditional_jump;
use crate::ir::{
    BlockId, Cfg, ConstructKind, Function, InstKind, Jump, Location, Module, Profile, Spelling,
    SubgroupOp,
};

/// The share of cases in which the test of a loop is a plain conditional branch, as glslang and DXC
/// write it, and not an `if` around a `break`, as naga does.
const PLAIN_TESTS: f64 = 0.8;
/// The share of those cases in which that branch ends the loop's header.
const TESTS_IN_HEADERS: f64 = 0.4;
/// How often, in those cases, any other `if` around a jump is a plain branch too.
const PLAIN_JUMP: f64 = 0.4;
/// The share of cases that keep every phi in a variable, as a front end that does not optimize does.
const UNOPTIMIZED: f64 = 0.15;
/// How often, in those cases, the result of an operation is kept in a variable too.
const NAMED_RESULT: f64 = 0.3;
/// The share of cases that have each of the remaining spellings, wherever it applies.
const OTHER_HABIT: f64 = 0.5;

/// Adds the spellings of control flow to those that a module has.
pub fn draw_control_forms(module: &mut Module, profile: &Profile, random: &mut ChaCha8Rng) {
    use Spelling::*;
    let allowed = profile.spellings();
    let mut habit = |spelling, share| random.random_bool(share) && allowed.contains(spelling);
    let (plain, in_header) =
        (habit(ConditionalJump, PLAIN_TESTS), habit(TestInHeader, TESTS_IN_HEADERS));
    let in_memory = habit(InMemory, UNOPTIMIZED);
    let [keeps_dead_code, terminates, broadcasts] =
        [DeadCode, Terminate, Broadcast].map(|spelling| habit(spelling, OTHER_HABIT));

    let mut spelled = Vec::new();
    for (id, function) in &mut module.functions {
        if plain {
            let constructs = plain_branches(function, in_header, random).into_iter();
            spelled.extend(constructs.map(|(merge, form)| (Location::Construct(id, merge), form)));
        }
        if keeps_dead_code && has_dead_code(function) {
            function.spelling |= DeadCode;
        }
        function.for_each_inst_mut(|inst| {
            inst.spelling.extend(match inst.kind {
                InstKind::Jump(Jump::Discard) if terminates => Some(Terminate),
                InstKind::Subgroup { op: SubgroupOp::Shuffle, .. } if broadcasts => Some(Broadcast),
                InstKind::Phi(_) if in_memory => Some(InMemory),
                InstKind::Alu(_) if in_memory && random.random_bool(NAMED_RESULT) => Some(InMemory),
                _ => None,
            });
        });
    }
    for (location, spelling) in spelled {
        *module.spelling_mut(location).expect("a construct has spellings") |= spelling;
    }
}

/// The constructs to write as plain branches, by their merge blocks, and the spelling for each.
fn plain_branches(
    function: &Function,
    in_header: bool,
    random: &mut ChaCha8Rng,
) -> Vec<(BlockId, Spelling)> {
    let (mut spelled, mut last_loop) = (Vec::new(), None);
    function.body.for_each_construct(&mut |before, construct| {
        if let ConstructKind::Loop { body, .. } = &construct.kind {
            last_loop = Some((body.entry, construct.merge));
        }
        let tested = last_loop.filter(|&(header, _)| header == before);
        if conditional_jump(function, &construct.kind).is_some()
            && (tested.is_some() || random.random_bool(PLAIN_JUMP))
        {
            spelled.push((construct.merge, Spelling::ConditionalJump));
            let tested = tested.filter(|_| in_header);
            spelled.extend(tested.map(|(_, merge)| (merge, Spelling::TestInHeader)));
        }
    });
    spelled
}

fn has_dead_code(function: &Function) -> bool {
    !function.body.constructs.is_empty() && {
        let cfg = Cfg::new(function);
        cfg.order().iter().any(|&block| !cfg.is_reachable(block))
    }
}
