//! Which declarations are needed, by marking from the roots as a garbage collector does.
//!
//! Each token has an owner: the declaration that it would be removed with. A store to a local
//! variable is owned by that variable. A name makes its owner depend on what it refers to, so in
//!
//! ```text
//! float a = f(); a += g(); out = 1.0;
//! ```
//!
//! nothing depends on `a`, and the first two statements are dead, as are `f` and `g`.

use rustc_hash::FxHashSet;

use super::Program;
use crate::source::syntax::{Kind, NodeId};

pub(in crate::source) struct Liveness<'p> {
    program: &'p Program,
    owners: Vec<NodeId>,
    /// For each owner, the owners that it depends on.
    needs: Vec<Vec<NodeId>>,
}

impl<'p> Liveness<'p> {
    pub fn new(program: &'p Program) -> Self {
        let tree = &program.tree;
        let (mut owners, mut needs) =
            (vec![tree.root(); tree.ids().len()], vec![Vec::new(); tree.ids().len()]);
        // Members and parameters are never removed on their own.
        let stands_alone =
            |id: NodeId| matches!(tree.parent(id).kind, Kind::File | Kind::Block | Kind::Loop);
        for id in tree.ids().rev() {
            let parent = tree[id].parent;
            owners[id] = match tree[id].kind {
                Kind::Declaration | Kind::Function | Kind::Alias if stands_alone(id) => {
                    *program.overloads.get(&id).unwrap_or(&id)
                }
                Kind::Variable | Kind::Struct | Kind::Group if stands_alone(parent) => {
                    needs[id].push(parent);
                    if tree[id].kind != Kind::Variable {
                        needs[parent].push(id);
                    }
                    id
                }
                _ => program
                    .stored_variable(id)
                    .filter(|&local| program.is_plain_local(local))
                    .unwrap_or(owners[parent]),
            };
        }
        for (binding, &holder) in program.bindings.iter().zip(&program.holders) {
            if let Some(declaration) =
                binding.filter(|&id| owners[id] != owners[holder] && !program.is_parameter(id))
            {
                needs[owners[holder]].push(owners[declaration]);
            }
        }
        Self { program, owners, needs }
    }

    /// The named declarations that nothing refers to, last first. Entry points are among them.
    pub fn unused(&self) -> Vec<NodeId> {
        let tree = &self.program.tree;
        let mut is_used = vec![false; tree.ids().len()];
        for (owner, needs) in self.needs.iter().enumerate() {
            for &needed in needs {
                // A struct does not count as used by its own declaration, unless that declares a
                // variable too.
                is_used[needed] |=
                    tree[needed].parent != owner || tree.child(owner, Kind::Variable).is_some();
            }
        }
        tree.ids()
            .rev()
            .filter(|&id| self.program.is_named(id) && self.owners[id] == id && !is_used[id])
            .collect()
    }

    /// The serial numbers of the names of the unused declarations.
    pub fn unused_serials(&self) -> FxHashSet<u32> {
        self.unused().into_iter().map(|id| self.serial(id)).collect()
    }

    /// The outermost dead nodes. A declaration whose name has a serial number in `kept` lives for as
    /// long as what is around it does.
    pub fn dead(mut self, kept: &FxHashSet<u32>) -> Vec<NodeId> {
        let (program, tree) = (self.program, &self.program.tree);
        for id in tree.ids().filter(|&id| program.is_named(id)) {
            let is_entry_point = tree[id].kind == Kind::Function && program.is_entry_point(id);
            if is_entry_point || kept.contains(&self.serial(id)) {
                let around = program.functions[id].unwrap_or(tree.root());
                self.needs[self.owners[around]].push(self.owners[id]);
            }
        }
        let (mut is_live, mut pending) = (vec![false; tree.ids().len()], vec![tree.root()]);
        while let Some(owner) = pending.pop() {
            if !std::mem::replace(&mut is_live[owner], true) {
                pending.extend(&self.needs[owner]);
            }
        }
        let is_dead = |id: NodeId| !is_live[self.owners[id]];
        tree.ids().filter(|&id| is_dead(id) && !is_dead(tree[id].parent)).collect()
    }

    fn serial(&self, id: NodeId) -> u32 {
        self.program.tokens[self.program.tree[id].head].serial
    }
}

impl Program {
    /// Whether a variable is local, and a store to it cannot be seen through anything else.
    fn is_plain_local(&self, variable: NodeId) -> bool {
        self.is_local(variable)
            && !matches!(self.types[variable], super::Type::Pointer(_) | super::Type::Resource(_))
    }
}
