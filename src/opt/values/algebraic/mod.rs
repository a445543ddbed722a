//! Algebraic simplification, driven by a table of rules.

mod rule;
mod search;
mod table;

use std::sync::LazyLock;

use smallvec::SmallVec;
use strum::VariantArray;

pub use rule::{Expr, Number, Rule};
pub use table::RULES;

use self::rule::{Lane, expr, rules};
use self::search::{Match, OperandKinds, Search};
use self::table::{mask_keeps_all, mask_keeps_low_bits, power_of_two};
use super::const_fold;
use crate::Fault;
use crate::ir::analysis::Precise;
use crate::ir::edit::Cursor;
use crate::ir::{
    Alu, Builder, Constant, Defs, Function, FunctionId, InstId, InstKind, Instance, Module, Op,
    Scalar, SecondaryMap, Src, Type, Value, ValueId,
};
use crate::opt::{Builtin, Context, Run};

/// The `algebraic` pass.
pub const PASS: Builtin = Builtin {
    name: "algebraic",
    summary: "Rewrites expressions by a table of identities.",
    faults: &[
        WIDE_MASK,
        SIGNED_DIVIDE,
        MOD_ONE,
        IGNORE_EXACT,
        SIGNED_HIGH,
        SIGNED_REMAINDER,
        SIGNED_MASK,
        SELECT_TO_AND,
        FOURTH_LANE,
        INNER_EXACT,
    ],
    run: Run::EachFunction(run),
};

const WIDE_MASK: Fault = Fault::new(
    "algebraic-wide-mask",
    "A mask after a right shift is judged needless as if every integer had 32 bits.",
);
const SIGNED_DIVIDE: Fault = Fault::new(
    "algebraic-signed-divide",
    "A signed division by a power of two becomes a shift, which rounds down.",
);
const MOD_ONE: Fault = Fault::new("algebraic-mod-one", "A float modulo 1 is taken to be 0.");
const IGNORE_EXACT: Fault = Fault::new(
    "algebraic-ignore-exact",
    "Rules that hold only for plain floats are applied to exact ones.",
);
const SIGNED_HIGH: Fault = Fault::new(
    "algebraic-signed-high-half",
    "The high half of a signed product with 1 is taken to be 0.",
);
const SIGNED_REMAINDER: Fault = Fault::new(
    "algebraic-signed-remainder",
    "A signed remainder by a power of two becomes a mask.",
);
const SIGNED_MASK: Fault = Fault::new(
    "algebraic-signed-mask",
    "A mask after a signed right shift is judged needless as if the shift brought in zeros.",
);
const SELECT_TO_AND: Fault = Fault::new(
    "algebraic-select-to-and",
    "A select of `false` becomes `and`, which lets through poison that the select held back.",
);
const FOURTH_LANE: Fault = Fault::new(
    "algebraic-fourth-lane",
    "A constant matches a rule's number whatever its fourth lane holds.",
);
const INNER_EXACT: Fault = Fault::new(
    "algebraic-inner-exact",
    "Only the outermost operation of a match is asked whether it is exact.",
);

/// The wrong rules that faults add to the table.
static MISTAKES: [(Fault, &[Rule]); 7] = [
    (WIDE_MASK, &rules! { (Iand (Ishr a j) k) => (Ishr a j) if mask_keeps_32_bits; }),
    (SIGNED_DIVIDE, &rules! { (Idiv a k) => (Ishr a (log2 k)) if power_of_two; }),
    (MOD_ONE, &rules! { (Fmod a 1) ~> 0; }),
    (SIGNED_HIGH, &rules! { (ImulHigh a 1) => 0; }),
    (SIGNED_REMAINDER, &rules! { (Irem a k) => (Iand a (Isub k 1)) if power_of_two; }),
    (SIGNED_MASK, &rules! { (Iand (Ishr a j) k) => (Ishr a j) if mask_keeps_low_bits; }),
    (SELECT_TO_AND, &rules! { (Select a b false) => (And a b) if gives_bool; }),
];

fn mask_keeps_32_bits(lane: Lane) -> bool {
    lane.scalar == Scalar::U64 && mask_keeps_all(Lane { scalar: Scalar::U32, ..lane })
}

fn gives_bool(lane: Lane) -> bool {
    lane.result == Scalar::Bool
}

/// For each operation, the rules that start with it, and what each needs of the operands.
static RULES_BY_OP: LazyLock<Vec<Vec<(&Rule, OperandKinds)>>> = LazyLock::new(|| {
    let mut table = vec![Vec::new(); Op::VARIANTS.len()];
    for rule in RULES {
        if let Expr::Op(op, _) = rule.from {
            table[op as usize].push((rule, OperandKinds::needed_by(rule)));
        }
    }
    table
});

fn run(module: &mut Module, id: FunctionId, context: &mut Context) -> bool {
    let function = &mut module.functions[id];
    let defs = Defs::new(function);
    let planted = MISTAKES.iter().find(|(fault, _)| context.planted(*fault));
    let mut rewriter = Rewriter {
        precise: Precise::new(&module.variables).feeders(function, &defs),
        defs,
        mistakes: planted.map_or(&[], |(_, rules)| rules),
        context,
        changed: false,
    };
    function.rewrite(|cursor, id| rewriter.simplify(cursor, id));
    rewriter.changed
}

struct Rewriter<'a> {
    defs: Defs,
    precise: SecondaryMap<ValueId, bool>,
    mistakes: &'static [Rule],
    context: &'a mut Context,
    changed: bool,
}

impl Rewriter<'_> {
    /// Replaces an operation, if a rule applies to it.
    fn simplify(&mut self, cursor: &mut Cursor<'_>, id: InstId) {
        let inst = &cursor.function.insts[id];
        let (&InstKind::Alu(Alu { op, .. }), Some(dest)) = (&inst.kind, inst.dest) else { return };
        // A rule must see what earlier rules made of the operands.
        cursor.resolve_operands(id);
        if let Some((rule, found)) = self.find_rule(cursor.function, op, dest)
            && let Some(ty) = dest.ty.data()
        {
            self.context.note(|| format!("{}: {rule}", dest.id));
            let replacement = self.build(cursor, rule.to, ty, &found);
            cursor.replace(dest.id, replacement);
            self.changed = true;
        }
    }

    fn find_rule(
        &self,
        function: &Function,
        op: Op,
        root: Value,
    ) -> Option<(&'static Rule, Match)> {
        let search = Search { function, defs: &self.defs, context: self.context };
        let operands = search.operand_kinds(root);
        let rules = RULES_BY_OP[op as usize].iter().filter(|(_, needed)| operands.include(*needed));
        rules.map(|&(rule, _)| rule).chain(self.mistakes).find_map(|rule| {
            let found = search.find(rule, root)?;
            let plain =
                !self.precise[root.id] && (!found.exact || self.context.planted(IGNORE_EXACT));
            (plain || !rule.plain).then_some((rule, found))
        })
    }

    /// Inserts the instructions that compute `expr` as a `ty`.
    fn build(&mut self, builder: &mut Builder, expr: Expr, ty: Type, found: &Match) -> Src {
        let name = |index: usize| found.names[index].expect("a rule's left side binds every name");
        let search = Search { function: builder.function, defs: &self.defs, context: self.context };
        let kind = match expr {
            Expr::Name(index) => return name(index),
            Expr::Number(number) => {
                let shape = ty.shape().expect("no rule builds a constant matrix");
                InstKind::Const(Constant::from_elem(number.bits(shape.scalar), shape.lanes.into()))
            }
            Expr::Log2K => {
                let [.., k] = found.names;
                InstKind::Const(search.constant(k).iter().map(|k| k.ilog2().into()).collect())
            }
            Expr::Op(op, operands) => {
                // If the result type does not determine the operands' type, use the type of the
                // rule's `a`.
                let scalar = search.scalar(name(0));
                let free = Instance { scalar, target: scalar, counts: [1; 3] };
                let instance = op.signature().giving(ty, free).expect("rules are well typed");
                let typed = operands.iter().zip(op.signature().operand_types(instance));
                let operands: SmallVec<[Src; 4]> =
                    typed.map(|(&operand, ty)| self.build(builder, operand, ty, found)).collect();
                let alu = Alu { op, exact: found.exact && instance.scalar.is_float(), operands };
                // Folding at once keeps rules that gather constants from undoing each other.
                const_fold::fold(builder.function, &self.defs, &alu, ty, self.context)
                    .map_or(InstKind::Alu(alu), InstKind::Const)
            }
        };
        let value = builder.function.new_value(ty);
        let id = builder.insert(Some(value), kind);
        self.defs.record(builder.function, builder.block, id);
        value.src()
    }
}
