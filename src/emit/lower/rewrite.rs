//! Replacing instructions with code that may branch.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use crate::ir::{
    BlockId, Builder, Construct, ConstructKind, Defs, Function, Inst, InstId, InstKind, Op,
    PhiSource, Region, Scalar, Src, SwitchCase, Type, Value, ValueId,
};

/// Where the replacement of an instruction goes.
pub(super) struct Cursor<'f> {
    pub builder: Builder<'f>,
    /// What has been split off the front of the block: each part, and the construct after it.
    parts: Vec<(BlockId, ConstructKind)>,
}

/// Takes each instruction out, in program order, and lets `replace` put it or others back.
pub(super) fn rewrite(function: &mut Function, mut replace: impl FnMut(&mut Cursor, InstId)) {
    let mut splits = SecondaryMap::<BlockId, Vec<(BlockId, ConstructKind)>>::new();
    for block in function.body.blocks() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut cursor = Cursor { builder: Builder::at(function, block, 0), parts: Vec::new() };
        insts.into_iter().for_each(|inst| replace(&mut cursor, inst));
        splits[block] = cursor.parts;
    }
    // A split block keeps its id for its last part, which is the one that phis name.
    function.body.for_each_region_mut(&mut |region| {
        let old = std::mem::take(region);
        let mut blocks = vec![old.entry];
        blocks.extend(old.constructs.iter().map(|construct| construct.merge));
        let mut kinds = old.constructs.into_iter().map(|construct| construct.kind);
        let mut before = None;
        for block in blocks {
            let parts = splits[block].drain(..).map(|(part, kind)| (part, Some(kind)));
            for (merge, after) in parts.chain([(block, kinds.next())]) {
                match std::mem::replace(&mut before, after) {
                    Some(kind) => region.constructs.push(Construct::new(kind, merge)),
                    None => region.entry = merge,
                }
            }
        }
    });
}

impl Cursor<'_> {
    /// The instruction being replaced.
    pub fn inst(&self, id: InstId) -> Inst {
        self.builder.function.insts[id].clone()
    }

    /// Runs the arm for whichever of `choices` the `u32` in `tag` holds, and defines `dest`.
    ///
    /// `arm` builds the code for one choice, which defines the register that it is given. The tag is
    /// needed only for two or more. With none, to get here is undefined, so any code will do.
    pub fn dispatch(
        &mut self,
        tag: Option<Src>,
        choices: &[u32],
        dest: Option<Value>,
        mut arm: impl FnMut(&mut Builder, u32, Option<Value>),
    ) {
        let tag = match (choices, tag) {
            ([_, _, ..], Some(tag)) => tag,
            (&[only, ..], _) => return arm(&mut self.builder, only, dest),
            ([], _) => {
                if dest.is_some() {
                    self.builder.insert(dest, InstKind::Undef);
                }
                return;
            }
        };
        let function = &mut *self.builder.function;
        let mut sources = SmallVec::new();
        let mut region = |choice| {
            let block = function.new_block();
            let result = dest.map(|dest| function.new_value(dest.ty));
            arm(&mut Builder::at(function, block, 0), choice, result);
            sources.extend(result.map(|result| PhiSource { block, src: result.src() }));
            Region::new(block)
        };
        let kind = if let &[first, second] = choices {
            let (then, otherwise) = (region(first), region(second));
            ConstructKind::If { condition: equals(&mut self.builder, tag, first), then, otherwise }
        } else {
            let (&last, others) = choices.split_last().expect("there are several choices");
            let case = |&choice| SwitchCase {
                values: vec![choice],
                body: region(choice),
                falls_through: false,
            };
            let cases = others.iter().map(case).collect();
            ConstructKind::Switch { selector: tag, cases, default: region(last) }
        };
        self.split(kind);
        if dest.is_some() {
            self.builder.insert(dest, InstKind::Phi(sources));
        }
    }

    fn split(&mut self, kind: ConstructKind) {
        let Builder { function, block, position } = &mut self.builder;
        let part = function.new_block();
        function.blocks[part] = std::mem::take(&mut function.blocks[*block]);
        *position = 0;
        self.parts.push((part, kind));
    }
}

/// Whether the `u32` in `tag` is `choice`.
pub(super) fn equals(builder: &mut Builder, tag: Src, choice: u32) -> Src {
    let choice = builder.index(choice);
    builder.alu(Op::Ieq, Scalar::Bool, &[tag, choice.src()]).src()
}

/// Removes the pointers and handles that nothing needs any more, and the unused bookkeeping among
/// the instructions that came after the first `old`.
pub(super) fn sweep(function: &mut Function, old: usize) {
    let removable = |id: InstId, inst: &Inst| {
        let added = id.index() >= old && !inst.kind.has_effect();
        inst.dest.is_some_and(|dest| added || dest.ty.data().is_none_or(Type::is_handle))
    };
    let mut pending = Vec::new();
    function.for_each_inst(|_, id, inst| {
        if !removable(id, inst) {
            inst.kind.for_each_src(|src| pending.push(src.value));
        }
    });
    function.body.for_each_construct(&mut |_, construct| {
        pending.extend(construct.kind.condition().map(|src| src.value));
    });
    let defs = Defs::new(function);
    let mut used = SecondaryMap::<ValueId, bool>::new();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut used[value], true) {
            defs.kind(function, value).for_each_src(|src| pending.push(src.value));
        }
    }
    function.retain_insts(|id, inst| {
        !removable(id, inst) || inst.dest.is_some_and(|dest| used[dest.id])
    });
}
