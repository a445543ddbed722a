//! The mix of statements.

use crate::generate::policy::{Topic, when};
use crate::generate::{Context, Generator};
use crate::ir::Feature;

#[derive(Clone, Copy)]
enum Statement {
    Observe,
    Let,
    Chain,
    Fold,
    Deferred,
    Store,
    Local,
    Copy,
    Atomic,
    AccessRun,
    Temporary,
    PointerSelect,
    Register,
    Aggregate,
    Address,
    If,
    Switch,
    Loop,
    Nest,
    Assumption,
    Demote,
    Subgroup,
    Exit,
    Call,
    Barrier,
    Sample,
    ImageWrite,
    Approximate,
    Precise,
    Trap,
}

impl Generator<'_> {
    /// Appends statements until about `count` more instructions exist, or the bytes run out.
    pub fn statements(&mut self, count: usize) {
        let end = self.budget.size.min(self.budget.spent + count);
        while self.budget.spent < end && self.choose.remaining() > 0 {
            self.choose.next_record();
            let kind = self.draw_statement(end - self.budget.spent);
            if self.statement(kind, end - self.budget.spent).is_none() {
                self.let_statement();
            }
            self.limit_unread_stores();
            self.limit_leftovers();
        }
    }

    fn draw_statement(&mut self, room: usize) -> Statement {
        let effects = !self.context.pure;
        let nests = self.context.depth < Context::MOST_DEPTH;
        let loops = nests && room > 5 && self.context.repeats <= 6 && self.budget.affords(0);
        let may_demote = self.policy.profile.has(Feature::Demote);
        let exits = self.control.frame.breakables.len() + usize::from(self.context.in_callee);
        let few_locals = self.memory.local_count() < 3;
        // Passes mostly go wrong on nested control flow, so a construct is likelier inside another.
        let nested = u32::from((1..=2).contains(&self.context.depth));
        let nesting = (1 + nested) * (1 + self.policy.weight(Topic::Nesting, 2).min(4));
        let weight = |possible, topic, weight| when(possible, self.policy.weight(topic, weight));
        self.choose.weighted(&[
            (when(effects, 5), Statement::Observe),
            (6 + weight(effects, Topic::Arithmetic, 40), Statement::Let),
            (when(effects, 8) + weight(effects, Topic::Arithmetic, 30), Statement::Chain),
            (weight(effects, Topic::Folding, 8), Statement::Fold),
            (when(effects && nests, 5), Statement::Deferred),
            (when(effects, 20), Statement::Store),
            (weight(effects, Topic::Locals, if few_locals { 14 } else { 3 }), Statement::Local),
            (weight(effects, Topic::Copies, 6), Statement::Copy),
            (weight(effects, Topic::Atomics, 4), Statement::Atomic),
            (when(effects, 8), Statement::AccessRun),
            (weight(effects, Topic::Temporaries, 8), Statement::Temporary),
            (weight(effects, Topic::PointerJoins, 4), Statement::PointerSelect),
            (weight(effects, Topic::AggregateValues, 10), Statement::Aggregate),
            (weight(effects, Topic::Addresses, 8), Statement::Address),
            (weight(effects, Topic::Registers, 12), Statement::Register),
            (weight(nests, Topic::Ifs, if effects { 13 * nesting } else { 2 }), Statement::If),
            (weight(nests && effects, Topic::Switches, 5 * nesting), Statement::Switch),
            (weight(loops, Topic::Loops, if effects { 10 * nesting } else { 1 }), Statement::Loop),
            (
                weight(nests && effects, Topic::Jumps, 1 + 8 * exits.min(3) as u32 * nesting),
                Statement::Exit,
            ),
            (weight(nests && effects, Topic::Discard, 6), Statement::Exit),
            (
                weight(effects && loops && self.context.repeats <= 3, Topic::LoopNests, 14),
                Statement::Nest,
            ),
            (
                weight(nests && effects && self.context.may_jump, Topic::Unreachable, 6),
                Statement::Assumption,
            ),
            (weight(nests && effects && may_demote, Topic::Discard, 5), Statement::Demote),
            (weight(effects && self.is_converged(), Topic::Subgroups, 24), Statement::Subgroup),
            (weight(effects, Topic::Calls, 8), Statement::Call),
            (weight(effects && self.is_converged(), Topic::Barriers, 5), Statement::Barrier),
            (weight(effects, Topic::Textures, 8), Statement::Sample),
            (weight(effects, Topic::Images, 8), Statement::ImageWrite),
            (weight(effects, Topic::Approximate, 7), Statement::Approximate),
            (weight(effects, Topic::Precise, 6), Statement::Precise),
            (weight(nests && effects, Topic::Traps, 6), Statement::Trap),
        ])
    }

    /// Appends a statement of at most about `room` instructions. Gives `None` if this kind has
    /// nothing to work on here.
    fn statement(&mut self, kind: Statement, room: usize) -> Option<()> {
        match kind {
            Statement::Observe => {
                let ty = self.value_type();
                let value = self.any_expression(ty);
                self.observe(&[value]);
            }
            Statement::Let => self.let_statement(),
            Statement::Chain => {
                let value = self.chain()?;
                self.leave_over(value);
            }
            Statement::Fold => self.fold_statement(),
            Statement::Deferred => self.deferred_statement(),
            Statement::Store => self.store_statement()?,
            Statement::Local => self.local_statement(),
            Statement::Copy => self.copy_statement()?,
            Statement::Atomic => self.atomic_statement()?,
            Statement::AccessRun => self.access_run()?,
            Statement::Temporary => self.temporary_statement(),
            Statement::PointerSelect => self.pointer_select()?,
            Statement::Aggregate => self.aggregate_statement(),
            Statement::Address => self.address_statement()?,
            Statement::Register => self.register_statement(),
            Statement::If => self.if_statement(room),
            Statement::Switch => self.switch_statement(room),
            Statement::Loop => self.loop_statement(room),
            Statement::Nest => self.nest_statement(),
            Statement::Assumption => self.assumption_statement(room),
            Statement::Demote => self.demote_statement(),
            Statement::Subgroup => self.subgroup_statement(),
            Statement::Exit => self.exit_statement()?,
            Statement::Call => self.call_statement()?,
            Statement::Barrier => self.barrier_statement(),
            Statement::Sample => {
                let texel = self.sample()?;
                self.leave_over(texel);
            }
            Statement::ImageWrite => self.write_image()?,
            Statement::Approximate => self.approximate_statement()?,
            Statement::Precise => self.precise_statement(),
            Statement::Trap => self.trap_statement(),
        }
        Some(())
    }
}
