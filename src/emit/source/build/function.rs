//! Turning a function's SSA registers into nested expressions and locals.
//!
//! A register that is read once, in its own block, is kept pending as an expression, and is written
//! out inside the expression that reads it. Moving it there is safe unless it reads memory and a
//! store comes between. So before any statement that may write memory, each pending expression that
//! reads memory is evaluated into a local:
//!
//! ```text
//! %1 = load %x
//! %2 = iadd %1, %c        int t0 = x + 1;
//! store %x, %zero         x = 0;
//! store %y, %2            y = t0;
//! ```
//!
//! A phi becomes a local, which each predecessor assigns just before control leaves it.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Tree;
use super::analysis::{self, ModuleInfo, Reads};
use super::control::Enclosing;
use crate::emit::source::tree::{Body, ExprId, Kind, LocalId, Name, Stmt};
use crate::ir::{
    BlockId, Cfg, Defs, Function, FunctionId, InstKind, Mode, PrimaryMap, SecondaryMap, Src,
    TempId, Type, ValueId, VarId, Variable,
};

/// An expression this deep is put in a local. That also bounds every recursion over expressions.
const MAX_HEIGHT: u32 = 5;

pub struct Translator<'t, 'a> {
    pub tree: &'t mut Tree<'a>,
    pub functions: &'t PrimaryMap<FunctionId, Function>,
    pub function: &'t Function,
    pub info: &'t ModuleInfo,
    /// See [`Tree::discard_flag`].
    pub discarded: Option<VarId>,
    pub defs: Defs,
    pub cfg: Cfg,
    pub reads: SecondaryMap<ValueId, Reads>,
    pub temps: PrimaryMap<TempId, VarId>,
    /// The loops and switches around the place being translated.
    pub enclosing: Vec<Enclosing>,
    /// How many `return` statements there are so far.
    pub returns: u32,
    /// The local that holds each phi. The phi's predecessors assign it.
    pub phis: SecondaryMap<ValueId, Option<LocalId>>,
    /// The phis of a loop's header that are read after the loop, past its `break_if`. Their locals
    /// are assigned for the next iteration before that test, so they are copied at the header.
    pub carried: SecondaryMap<ValueId, bool>,
    /// Whether to avoid optional locals, so that a loop's test and step may fit in a `for` head.
    pub terse: bool,
    values: SecondaryMap<ValueId, Option<ExprId>>,
    /// The registers whose expressions are pending and read memory.
    pending: Vec<ValueId>,
}

/// A phi, and the value that it takes on one incoming edge.
pub type Move = (ValueId, ExprId);

/// The body of a function.
pub fn build(
    tree: &mut Tree,
    functions: &PrimaryMap<FunctionId, Function>,
    id: FunctionId,
    info: &ModuleInfo,
    discarded: Option<VarId>,
) -> Body {
    let function = &functions[id];
    let (defs, cfg) = (Defs::new(function), Cfg::new(function));
    let module = &mut tree.program.module;
    let temps = function.temps.iter().map(|(id, temp)| {
        let ty = Type::from(temp.shape);
        let ty = temp.length.map_or(ty, |length| module.types.array(ty, length));
        module.variables.push(Variable::new(id.to_string(), Mode::FunctionTemp, ty))
    });
    let temps: PrimaryMap<TempId, VarId> = temps.collect();
    tree.open(u32::MAX);
    for &var in function.locals.iter().chain(temps.values()) {
        tree.push(Stmt::Declare(Name::Var(var), None));
    }
    let mut translator = Translator {
        reads: analysis::reads(function, &defs, &cfg),
        tree,
        functions,
        function,
        info,
        discarded,
        defs,
        cfg,
        temps,
        enclosing: Vec::new(),
        returns: 0,
        phis: SecondaryMap::new(),
        carried: SecondaryMap::new(),
        terse: false,
        values: SecondaryMap::with_capacity(function.value_count as usize),
        pending: Vec::new(),
    };
    translator.fill(&function.body);
    let last = translator.tree.scopes[0].body.last();
    // Some front ends demand a `return` even where they could prove the end unreachable.
    if function.result.is_some() && !matches!(last, Some(Stmt::Return(_))) {
        let stmt = translator.return_anything();
        translator.tree.push(stmt);
    }
    tree.close()
}

impl Translator<'_, '_> {
    /// The expression for an operand.
    pub fn src(&mut self, src: Src) -> ExprId {
        let slot = &mut self.values[src.value];
        let value = if self.reads[src.value].count == 1 { slot.take() } else { *slot };
        let value = value.expect("a register is defined before it is read");
        src.swizzle().map_or(value, |swizzle| self.tree.swizzle(value, swizzle))
    }

    /// Evaluates the pending expressions that read memory. Call it before a statement that may write.
    pub fn flush_pending(&mut self) {
        for value in self.pending.drain(..) {
            if let Some(expr) = &mut self.values[value] {
                *expr = self.tree.bind(*expr);
            }
        }
    }

    /// Gives a register its value: a pending expression if it can be one, or else a local.
    pub fn define(&mut self, value: ValueId, id: ExprId) {
        let (expr, reads) = (self.tree.at(id), self.reads[value]);
        let once = reads.count == 1 && reads.last == self.cfg.position(self.defs.block(value));
        // People also name values that they use once, so about one operation in four gets a local
        // anyway. The choice depends only on the expression, so it is stable during a reduction.
        let named = matches!(expr.kind, Kind::Op(op)
            if !self.terse && (op as u32 + expr.height + u32::from(expr.shape().lanes)).is_multiple_of(4));
        if expr.literal().is_some() || once && !named && expr.height < MAX_HEIGHT {
            if expr.reads_memory {
                self.pending.push(value);
            }
            self.values[value] = Some(id);
        } else {
            self.name(value, id);
        }
    }

    /// Evaluates a register now, into a local.
    pub fn name(&mut self, value: ValueId, expr: ExprId) -> LocalId {
        let local = self.local_until(self.reads[value].last, expr);
        self.values[value] = Some(self.tree.local(local));
        local
    }

    /// Puts a value in a new local that is in scope up to the block at position `last`.
    pub fn local_until(&mut self, last: u32, expr: ExprId) -> LocalId {
        let depth = self.tree.scopes.iter().rposition(|scope| scope.end >= last);
        let (depth, ty) = (depth.expect("a function's scope holds it all"), self.tree.at(expr).ty);
        if depth == self.tree.depth() {
            return self.tree.declare(depth, ty, Some(expr));
        }
        let local = self.tree.declare(depth, ty, None);
        let place = self.tree.local(local);
        self.tree.push(Stmt::Assign(place, expr));
        local
    }

    /// Gives a phi its value, where its block starts.
    pub fn enter_phi(&mut self, phi: ValueId) {
        let local = self.tree.local(self.phis[phi].expect("an edge leads to a reachable block"));
        if self.carried[phi] {
            self.name(phi, local);
        } else {
            self.values[phi] = Some(local);
        }
    }

    /// What the phis of each successor take when control leaves `block`.
    ///
    /// It is safe to assign them all before the branch, whichever way it then goes. A phi's value is
    /// read only in blocks that its own block dominates, so an edge that does not lead to the phi
    /// cannot observe it. The exception is the exit of a loop, which [`Self::carried`] handles.
    pub fn moves(&mut self, block: BlockId) -> SmallVec<[Move; 4]> {
        let mut moves = SmallVec::new();
        for index in 0..self.cfg.successors(block).len() {
            for &id in self.function.phis(self.cfg.successors(block)[index]) {
                let inst = &self.function.insts[id];
                let (Some(dest), InstKind::Phi(sources)) = (inst.dest, &inst.kind) else {
                    continue;
                };
                // A switch may give a phi very many sources; they are usually in program order.
                let position = self.cfg.position(block);
                let sorted =
                    sources.binary_search_by_key(&position, |s| self.cfg.position(s.block));
                let at = sorted.ok().or_else(|| sources.iter().position(|s| s.block == block));
                moves.push((
                    dest.id,
                    self.src(sources[at.expect("each predecessor has a source")].src),
                ));
            }
        }
        moves
    }

    /// Assigns phis as if all at once.
    pub fn assign_phis(&mut self, mut moves: SmallVec<[Move; 4]>) {
        if moves.len() > 1 {
            self.sequentialize(&mut moves);
        }
        for (phi, value) in moves {
            let Some(local) = self.phis[phi] else {
                let last = self.reads[phi].last.max(self.cfg.position(self.defs.block(phi)));
                let local = self.local_until(last, value);
                self.tree.program.locals[local].mutable = true;
                self.phis[phi] = Some(local);
                continue;
            };
            if self.tree.at(value).kind != Kind::Local(local) {
                let place = self.tree.local(local);
                self.tree.push(Stmt::Assign(place, value));
            }
        }
    }

    /// Orders a parallel copy so that it can be made one move at a time. Phis that other moves read
    /// are assigned last. A value that would still read an assigned phi is saved in a local first,
    /// so the swap `a = b, b = a` becomes `t = a; a = b; b = t`.
    fn sequentialize(&mut self, moves: &mut [Move]) {
        let mut read = FxHashSet::default();
        for &(phi, value) in &*moves {
            self.tree.program.for_each_local(value, &mut |local| {
                if Some(local) != self.phis[phi] {
                    read.insert(local);
                }
            });
        }
        moves.sort_by_key(|&(phi, _)| self.phis[phi].is_some_and(|local| read.contains(&local)));
        let mut assigned = FxHashSet::default();
        for (phi, value) in moves {
            let mut late = false;
            self.tree
                .program
                .for_each_local(*value, &mut |local| late |= assigned.contains(&local));
            if late {
                *value = self.tree.bind(*value);
            }
            assigned.extend(self.phis[*phi]);
        }
    }

    /// A `return` whose value does not matter.
    pub fn return_anything(&mut self) -> Stmt {
        self.returns += 1;
        Stmt::Return(self.function.result.map(|ty| self.tree.splat(ty, 0)))
    }
}
