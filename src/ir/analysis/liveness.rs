//! Which instructions are needed: the mark of a mark-and-sweep.
//!
//! Every instruction starts dead. The roots are marked live, then whatever a live instruction
//! reads, until the worklist is empty. Because nothing is live without a path from a root, a cycle
//! that only feeds itself stays dead: in `%1 = phi(%0, %2); %2 = iadd %1, 1`, both instructions are
//! dead unless something else reads one of them.

use crate::ir::{
    ConstructKind, Function, Inst, InstId, InstKind, SecondaryMap, Src, TempId, ValueId,
};

/// The instructions of one function that some roots need.
#[derive(Clone, Debug)]
pub struct Liveness(SecondaryMap<InstId, bool>);

impl Liveness {
    /// Marks the instructions that `is_root` accepts, and all that they or any construct need.
    ///
    /// A live read of a temp register needs every write to that register. A register with no
    /// definition is passed over, so the function may be in the middle of an edit.
    pub fn new(function: &Function, is_root: impl FnMut(InstId, &Inst) -> bool) -> Self {
        Self::with_constructs(function, is_root, |_| true)
    }

    /// As [`Self::new`], but only the constructs that `counts` accepts need their operands.
    pub fn with_constructs(
        function: &Function,
        mut is_root: impl FnMut(InstId, &Inst) -> bool,
        counts: impl Fn(&ConstructKind) -> bool,
    ) -> Self {
        // A definition is taken out of this table as it goes on the worklist, so that it is queued
        // only once.
        let mut unmarked: SecondaryMap<ValueId, Option<InstId>> = function.value_table();
        let mut temp_writes = SecondaryMap::<TempId, Vec<InstId>>::new();
        let mut worklist = Vec::with_capacity(function.insts.len());
        function.for_each_inst(|_, id, inst| {
            if is_root(id, inst) {
                worklist.push(id);
            } else if let Some(dest) = inst.dest {
                unmarked[dest.id] = Some(id);
            } else if let InstKind::WriteTemp { to, .. } = inst.kind {
                temp_writes[to.temp].push(id);
            }
        });
        let mut need = |src: Src, worklist: &mut Vec<InstId>| {
            if let Some(definition) = unmarked[src.value].take() {
                worklist.push(definition);
            }
        };
        function.for_each_condition(|kind, _, src| {
            if counts(kind) {
                need(src, &mut worklist);
            }
        });

        let mut live = function.inst_table();
        while let Some(id) = worklist.pop() {
            live[id] = true;
            let kind = &function.insts[id].kind;
            kind.for_each_src(|src| need(src, &mut worklist));
            if let InstKind::ReadTemp(from) = kind {
                worklist.append(&mut temp_writes[from.temp]);
            }
        }
        Self(live)
    }

    /// Whether `inst` is a root, or a root needs it.
    pub fn is_live(&self, inst: InstId) -> bool {
        self.0[inst]
    }
}
