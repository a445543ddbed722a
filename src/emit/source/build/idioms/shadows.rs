//! Gives each local the name of a global or of an outer local that the rest of its scope does not use.
//!
//! The name that was read last is preferred, which gives `int x = x + 1;` where the language allows
//! it. A function is first laid flat as a list of events, so that the uses of a name can be searched
//! by position.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Tree;
use crate::emit::source::tree::{Body, ExprId, Kind, Name, Stmt};
use crate::ir::List;

/// How many of the latest declarations are considered.
const CANDIDATES: usize = 24;

enum Event {
    /// A scope opens, and closes at this position.
    Open(usize),
    Close,
    Declare(Name),
    Use,
}

#[derive(Default)]
struct Events {
    list: Vec<Event>,
    /// The positions at which each name is used, in order.
    uses: FxHashMap<Name, Vec<usize>>,
}

struct Scope {
    end: usize,
    /// How many names were declared outside it.
    outer: usize,
    /// The declarations that its own hide.
    hides: Vec<Name>,
}

impl Tree<'_> {
    pub(super) fn shadow_names(&mut self, body: &mut Body) {
        let mut events = Events::default();
        self.scope_events(&mut events, |events| self.body_events(body, events));
        let globals = self.program.module.list(List::Globals);
        let mut declared: Vec<Name> = globals.iter().map(|&var| Name::Var(var)).collect();
        let (mut scopes, mut hidden) = (Vec::<Scope>::new(), FxHashSet::default());
        for (position, event) in events.list.iter().enumerate() {
            match *event {
                Event::Open(end) => {
                    scopes.push(Scope { end, outer: declared.len(), hides: vec![] })
                }
                Event::Close => {
                    let scope = scopes.pop().expect("a scope is open");
                    declared.truncate(scope.outer);
                    for name in scope.hides {
                        hidden.remove(&name);
                    }
                }
                Event::Declare(name) => {
                    let scope = scopes.last_mut().expect("a scope is open");
                    let outer = declared[..scope.outer].iter().rev().take(CANDIDATES).copied();
                    let free = outer.filter(|other| !hidden.contains(other)).filter_map(|other| {
                        Some((other, events.last_use_if_done(other, position, scope.end)?))
                    });
                    if let (Name::Local(local), Some((other, _))) = (name, free.max_by_key(|f| f.1))
                    {
                        hidden.insert(other);
                        scope.hides.push(other);
                        self.program.shadows.insert(local, self.program.written_name(other));
                    }
                    declared.push(name);
                }
                Event::Use => {}
            }
        }
    }

    fn scope_events(&self, events: &mut Events, inside: impl FnOnce(&mut Events)) {
        let open = events.list.len();
        events.list.push(Event::Close);
        inside(events);
        events.list[open] = Event::Open(events.list.len());
        events.list.push(Event::Close);
    }

    fn body_events(&self, body: &mut Body, events: &mut Events) {
        for stmt in body {
            match stmt {
                &mut Stmt::Declare(name, value) if self.language.initializes_in_scope => {
                    events.list.push(Event::Declare(name));
                    self.use_events(value.as_slice(), events);
                }
                &mut Stmt::Declare(name, value) => {
                    self.use_events(value.as_slice(), events);
                    events.list.push(Event::Declare(name));
                }
                // The languages differ on how far the scope of a loop's body reaches, so it is taken
                // to cover the whole loop. The counter of a `for` keeps its name to itself.
                Stmt::For { .. } | Stmt::DoWhile(..) | Stmt::Loop { .. } => {
                    self.scope_events(events, |events| self.loop_events(stmt, events));
                }
                _ => {
                    self.operand_events(stmt, events);
                    for block in stmt.blocks_mut() {
                        self.scope_events(events, |events| self.body_events(block, events));
                    }
                }
            }
        }
    }

    fn loop_events(&self, stmt: &mut Stmt, events: &mut Events) {
        self.body_events(stmt.blocks_mut()[0], events);
        // WGSL's `continuing` is within the scope of the body, and its `break if` is within both.
        self.scope_events(events, |events| {
            if let Stmt::Loop { continuing, .. } = stmt {
                self.body_events(continuing, events);
            }
            for clause in stmt.clauses_mut() {
                self.operand_events(clause, events);
            }
            self.operand_events(stmt, events);
        });
    }

    fn operand_events(&self, stmt: &mut Stmt, events: &mut Events) {
        for &mut operand in stmt.operands_mut() {
            self.use_events(&[operand], events);
        }
    }

    fn use_events(&self, ids: &[ExprId], events: &mut Events) {
        for expr in ids.iter().map(|&id| self.at(id)) {
            match expr.kind {
                Kind::Local(local) => events.add_use(Name::Local(local)),
                Kind::Var(var) => events.add_use(Name::Var(var)),
                _ => self.use_events(&expr.operands, events),
            }
        }
    }
}

impl Events {
    fn add_use(&mut self, name: Name) {
        self.uses.entry(name).or_default().push(self.list.len());
        self.list.push(Event::Use);
    }

    /// The position of the last use of `name` before `start`, or 0, unless it is used from there to
    /// `end`.
    fn last_use_if_done(&self, name: Name, start: usize, end: usize) -> Option<usize> {
        let uses = self.uses.get(&name).map_or(&[][..], Vec::as_slice);
        let (before, after) = uses.split_at(uses.partition_point(|&at| at < start));
        after.first().is_none_or(|&next| next > end).then(|| before.last().copied().unwrap_or(0))
    }
}
