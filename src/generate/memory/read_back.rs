//! Reading back what was stored, so that no store is dead.

use smallvec::SmallVec;

use super::paths::{Goal, Path};
use super::{Access, RootId};
use crate::generate::policy::weights::*;
use crate::generate::{Context, Generator};
use crate::ir::Mode;

/// How many written addresses may wait for a read.
const MOST_UNREAD: usize = 5;

impl Generator<'_> {
    /// Loads a written address, or a part of it, as a leftover.
    fn read_back(&mut self, path: Path) {
        let path = self.descend(path, Goal::Value);
        let context = Context { dynamic_indices: DYNAMIC_READ_BACK, ..self.context };
        self.within(context, |this| this.load_leftover(path));
    }

    fn read_back_all(&mut self, ends: impl Fn(RootId) -> bool) {
        let mut ending = SmallVec::<[Path; 4]>::new();
        for path in &mut self.memory.frame.paths {
            if path.unread && ends(path.root) {
                path.unread = false;
                ending.push(path.clone());
            }
        }
        for path in ending {
            self.read_back(path);
        }
    }

    /// Reads what was written to the variables and registers that end with this scope.
    pub fn read_back_scope(&mut self) {
        let &(locals, registers) = self.memory.frame.scopes.last().expect("a scope is open");
        let ending: SmallVec<[RootId; 8]> = self.memory.frame.locals[locals..].into();
        self.read_back_all(|root| ending.contains(&root));
        for index in (registers..self.memory.frame.registers.len()).rev().take(3) {
            let value = self.read_register(self.memory.frame.registers[index]);
            self.leave_over(value);
        }
    }

    /// Reads what was written to any variable, since the program is about to end.
    pub fn read_back_everything(&mut self) {
        self.read_back_all(|_| true);
        for root in self.memory.globals.clone() {
            let reduced = matches!(self.memory.roots[root].access, Access::Reduce(_));
            if reduced
                && self.memory.roots[root].pointer.mode == Mode::Shared
                && self.is_converged()
            {
                self.exchange(root);
            }
        }
    }

    /// Reads back the oldest unread store if too many are waiting.
    pub fn limit_unread_stores(&mut self) {
        let paths = &mut self.memory.frame.paths;
        if paths.iter().filter(|path| path.unread).count() > MOST_UNREAD
            && let Some(oldest) = paths.iter().position(|path| path.unread)
        {
            let path = paths.remove(oldest);
            self.read_back(path);
        }
    }
}
