//! Where each SSA register of a valid function is defined.

use cranelift_entity::SecondaryMap;

use crate::ir::{BlockId, Constant, Function, InstId, InstKind, Src, Value, ValueId, ValueType};

#[derive(Clone, Copy, Debug)]
struct Def {
    block: BlockId,
    inst: InstId,
    ty: ValueType,
}

/// A snapshot of a function's definitions. Looking up a register that it lacks panics.
#[derive(Clone, Debug)]
pub struct Defs(SecondaryMap<ValueId, Option<Def>>);

impl Defs {
    /// Finds every definition.
    pub fn new(function: &Function) -> Self {
        let mut defs = Self(function.value_table());
        function.for_each_inst(|block, inst, _| defs.record(function, block, inst));
        defs
    }

    /// Notes an instruction that was added or moved since the snapshot.
    pub fn record(&mut self, function: &Function, block: BlockId, inst: InstId) {
        if let Some(dest) = function.insts[inst].dest {
            self.0[dest.id] = Some(Def { block, inst, ty: dest.ty });
        }
    }

    /// Whether the snapshot has a definition of `value`.
    pub fn contains(&self, value: ValueId) -> bool {
        self.0[value].is_some()
    }

    fn get(&self, value: ValueId) -> Def {
        self.0[value].expect("every SSA register has a definition")
    }

    /// The instruction that defines `value`.
    pub fn inst(&self, value: ValueId) -> InstId {
        self.get(value).inst
    }

    /// The block that defines `value`.
    pub fn block(&self, value: ValueId) -> BlockId {
        self.get(value).block
    }

    /// The type of the register itself.
    pub fn value_type(&self, value: ValueId) -> ValueType {
        self.get(value).ty
    }

    /// The register that an operand reads, with its type.
    pub fn value(&self, src: Src) -> Value {
        Value { id: src.value, ty: self.value_type(src.value) }
    }

    /// The type that an operand yields.
    pub fn src_type(&self, src: Src) -> ValueType {
        src.result_type(self.value_type(src.value))
    }

    /// What the instruction that defines `value` does.
    pub fn kind<'f>(&self, function: &'f Function, value: ValueId) -> &'f InstKind {
        &function.insts[self.inst(value)].kind
    }

    /// The lanes that an operand yields, if it reads a constant.
    pub fn constant(&self, function: &Function, src: Src) -> Option<Constant> {
        let InstKind::Const(lanes) = self.kind(function, src.value) else { return None };
        Some(match src.swizzle() {
            Some(swizzle) => swizzle.lanes().map(|lane| lanes[usize::from(lane)]).collect(),
            None => lanes.clone(),
        })
    }

    /// The bits of the first lane that an operand yields, if it reads a constant.
    pub fn scalar_constant(&self, function: &Function, src: Src) -> Option<u64> {
        let InstKind::Const(lanes) = self.kind(function, src.value) else { return None };
        Some(lanes[src.swizzle().map_or(0, |swizzle| swizzle.lane(0).into())])
    }
}
