//! Edits to a module, gathered and then made in one pass.

use rspirv::spirv::{Op, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Options, storage_only};
use crate::spirv::{At, Block, Header, Id, Inst, Module, Operand, Operands};

/// From this version on, an entry point lists every global variable that it uses.
const FULL_INTERFACE_VERSION: u32 = 0x0001_0400;

/// The edits that have been asked for so far. Positions always refer to the unedited module.
///
/// An edit may remove an instruction whose result is still used. Each such use then gets a stand-in,
/// which is an undefined value or a zero. If the type has none, the user is removed too.
pub struct Draft<'m> {
    /// The module as it was before the edits.
    pub module: &'m Module,
    /// What the edits must not do.
    pub options: &'m Options,
    /// The next id that is free.
    bound: Id,
    /// What each edited instruction has become; `None` if it is removed.
    changed: FxHashMap<At, Option<Inst>>,
    /// What goes before the instruction at each position.
    inserted: FxHashMap<At, Vec<Inst>>,
    /// The id that the users of each replaced result are to use.
    substitutes: FxHashMap<Id, Id>,
    /// Types and constants by their definitions, once one has been asked for.
    declared: Option<FxHashMap<(Op, Id, Operands), Id>>,
    /// Where new decorations go, and where new types, constants and variables go.
    section_ends: (At, At),
    /// The new variables that entry points must list.
    new_interface: Vec<Operand>,
    storage_only: FxHashSet<Id>,
}

impl<'m> Draft<'m> {
    /// The module with some edits made; `None` if there are none.
    pub fn edit(
        module: &'m Module,
        options: &'m Options,
        edit: impl FnOnce(&mut Self),
    ) -> Option<Module> {
        let highest = module.insts.iter().map(|inst| inst.id).max().unwrap_or(0);
        let globals_end =
            module.flow.functions.first().map_or(module.insts.len(), |first| first.start);
        let first_type = module.insts.iter().position(|inst| inst.op.is_type());
        let mut draft = Self {
            module,
            options,
            bound: module.header.bound.max(highest.saturating_add(1)),
            changed: FxHashMap::default(),
            inserted: FxHashMap::default(),
            substitutes: FxHashMap::default(),
            declared: None,
            section_ends: (first_type.unwrap_or(globals_end), globals_end),
            new_interface: Vec::new(),
            storage_only: storage_only::types(module),
        };
        edit(&mut draft);
        let is_empty = draft.changed.is_empty() && draft.inserted.is_empty();
        (!is_empty).then(|| draft.commit())
    }

    /// An id that nothing uses yet.
    pub fn fresh(&mut self) -> Id {
        let id = self.bound;
        self.bound = id.saturating_add(1);
        id
    }

    /// Whether an instruction has been changed or removed.
    pub fn is_changed(&self, at: At) -> bool {
        self.changed.contains_key(&at)
    }

    /// An instruction as it now stands; `None` if it is removed.
    pub fn get(&self, at: At) -> Option<&Inst> {
        self.changed.get(&at).map_or(Some(&self.module[at]), Option::as_ref)
    }

    /// Changes an instruction, unless it is removed.
    pub fn change(&mut self, at: At, change: impl FnOnce(&mut Inst)) {
        let slot = self.changed.entry(at).or_insert_with(|| Some(self.module[at].clone()));
        if let Some(inst) = slot {
            change(inst);
        }
    }

    /// Puts another instruction in the place of one.
    pub fn set(&mut self, at: At, inst: Inst) {
        self.changed.insert(at, Some(inst));
    }

    /// Removes an instruction.
    pub fn remove(&mut self, at: At) {
        self.changed.insert(at, None);
    }

    /// Inserts an instruction, after those that were inserted there earlier.
    pub fn insert(&mut self, before: At, inst: Inst) {
        self.inserted.entry(before).or_default().push(inst);
    }

    /// Inserts an instruction with a new result, and gives that.
    pub fn compute(&mut self, before: At, op: Op, ty: Id, operands: &[Operand]) -> Id {
        let id = self.fresh();
        self.insert(before, Inst::new(op, ty, id, operands));
        id
    }

    /// Removes an instruction, and has its users use another id.
    pub fn replace(&mut self, at: At, with: Id) {
        let (old, new) = (self.module[at].id, self.resolve(with));
        if old != new && self.get(at).is_some() {
            self.substitutes.insert(old, new);
            self.remove(at);
        }
    }

    /// Records that a block has been split, so that its branches now leave the block `last_part`.
    pub fn hand_over_edges(&mut self, block: &Block, last_part: Id) {
        let module = self.module;
        for at in block.successors.iter().flat_map(|&next| module.phis(&module.flow[next])) {
            self.change(at, |phi| phi.rename(|id| if id == block.id { last_part } else { id }));
        }
    }

    /// Follows a chain of replacements to its end, and shortens the chain for the next call.
    pub fn resolve(&mut self, mut id: Id) -> Id {
        let mut last = id;
        while let Some(&next) = self.substitutes.get(&last) {
            last = next;
        }
        while id != last {
            id = self.substitutes.insert(id, last).expect("it is on the path");
        }
        last
    }

    /// A type, a constant or an undefined value, which is declared unless it already is.
    pub fn declare(&mut self, op: Op, ty: Id, operands: &[Operand]) -> Id {
        let mut declared = self.declared.take().unwrap_or_else(|| {
            let globals = self.module.globals().rev().filter_map(|(at, _)| self.get(at));
            let named = globals.filter(|inst| inst.id != 0);
            named.map(|inst| ((inst.op, inst.ty, inst.operands.clone()), inst.id)).collect()
        });
        let id = *declared
            .entry((op, ty, operands.into()))
            .or_insert_with(|| self.declare_distinct(op, ty, operands));
        self.declared = Some(declared);
        id
    }

    /// Declares a type even if an equal one exists, so that it can have decorations of its own.
    pub fn declare_distinct(&mut self, op: Op, ty: Id, operands: &[Operand]) -> Id {
        self.compute(self.section_ends.1, op, ty, operands)
    }

    /// The type of unsigned 32-bit integers.
    pub fn number_type(&mut self) -> Id {
        self.declare(Op::TypeInt, 0, &[32, 0].map(Operand::Literal))
    }

    /// An unsigned 32-bit constant.
    pub fn number(&mut self, value: u32) -> Id {
        let ty = self.number_type();
        self.declare(Op::Constant, ty, &[Operand::Literal(value)])
    }

    /// A new variable of a pointer type, for the instruction at `user`.
    pub fn variable(&mut self, user: At, pointer: Id, class: StorageClass) -> Id {
        let id = self.fresh();
        self.add_variable(
            user,
            Inst::new(Op::Variable, pointer, id, &[Operand::Literal(class as u32)]),
        );
        id
    }

    /// Adds a decoration.
    pub fn annotate(&mut self, annotation: Inst) {
        self.insert(self.section_ends.0, annotation);
    }

    /// Adds a variable to the function that holds `user`, or to the module, as its class demands.
    pub fn add_variable(&mut self, user: At, variable: Inst) {
        let (flow, class) = (&self.module.flow, variable.class());
        if class == Some(StorageClass::Function) {
            let entry = flow.function_at(user).expect("the user is code").blocks.start;
            self.inserted.entry(flow[entry].label + 1).or_default().insert(0, variable);
            return;
        }
        if matches!(class, Some(StorageClass::Input | StorageClass::Output))
            || self.module.header.version >= FULL_INTERFACE_VERSION
        {
            self.new_interface.push(Operand::Id(variable.id));
        }
        self.insert(self.section_ends.1, variable);
    }

    /// Some value of a type, for when it does not matter which.
    pub fn stand_in(&mut self, ty: Id) -> Option<Id> {
        if self.options.no_undef {
            return self.zero(ty);
        }
        self.has_stand_in(ty).then(|| self.declare(Op::Undef, ty, &[]))
    }

    fn has_stand_in(&self, ty: Id) -> bool {
        let may_be_undefined = |ty: &Inst| {
            ty.op != Op::TypeVoid
                && ty.class().is_none_or(|class| class == StorageClass::PhysicalStorageBuffer)
        };
        if self.module.is_data(ty) {
            return self.has_constants(ty);
        }
        !self.options.no_undef && self.module.def(ty).is_some_and(may_be_undefined)
    }

    /// Whether a type may have constants and plain variables: one that is only for
    /// storage, such as a 16-bit float without the `Float16` capability, may not.
    pub fn has_constants(&self, ty: Id) -> bool {
        self.module.is_data(ty) && !self.storage_only.contains(&ty)
    }

    /// The zero of a type, if it has one.
    pub fn zero(&mut self, ty: Id) -> Option<Id> {
        self.has_constants(ty).then(|| match self.module.def(ty) {
            Some(def) if def.op == Op::TypeBool => self.declare(Op::ConstantFalse, ty, &[]),
            Some(def) if matches!(def.op, Op::TypeInt | Op::TypeFloat) && def.word(0) <= 32 => {
                self.declare(Op::Constant, ty, &[Operand::Literal(0)])
            }
            _ => self.declare(Op::ConstantNull, ty, &[]),
        })
    }

    /// Gives a variable the initializer zero, if its type has one.
    pub fn initialize(&mut self, at: At, pointee: Id) {
        let Some(zero) = self.zero(pointee) else { return };
        let mut variable = self.module[at].clone();
        variable.operands.push(Operand::Id(zero));
        match self.module.flow.function_at(at) {
            Some(_) => self.set(at, variable),
            // A global variable moves to the end of the declarations, so that it follows the zero.
            // Its debug information would then come before it, so that is dropped.
            None => {
                let module = self.module;
                for (user, inst) in module.globals() {
                    if inst.ids().any(|id| id == variable.id) && module.is_non_semantic(inst) {
                        self.remove(user);
                    }
                }
                self.remove(at);
                self.insert(self.section_ends.1, variable);
            }
        }
    }

    fn commit(mut self) -> Module {
        let module = self.module;
        let gone = self.remove_stranded();
        let mut inserted = std::mem::take(&mut self.inserted);
        let mut kept = Vec::with_capacity(module.insts.len());
        for at in 0..module.insts.len() {
            let own = self.changed.get(&at).map_or(Some(&module[at]), Option::as_ref).cloned();
            for mut inst in inserted.remove(&at).into_iter().flatten().chain(own) {
                if !inst.target().is_some_and(|target| gone.contains(&target)) {
                    self.reconnect(&mut inst, &gone);
                    kept.push((at, inst));
                }
            }
        }
        // Reconnecting may have declared stand-ins, which go just before the first function.
        let end = self.section_ends.1;
        let stand_ins = self.inserted.remove(&end).unwrap_or_default();
        let split =
            kept.partition_point(|(at, inst)| *at < end || (*at == end && inst.op != Op::Function));
        let mut insts: Vec<_> = kept.into_iter().map(|(_, inst)| inst).collect();
        insts.splice(split..split, stand_ins);
        Module::new(Header { bound: self.bound, ..module.header }, insts)
    }

    /// Removes the users of removed results that have no stand-in, and gives all removed results.
    fn remove_stranded(&mut self) -> FxHashSet<Id> {
        let module = self.module;
        let mut gone: FxHashSet<Id> = self.changed.keys().map(|&at| module[at].id).collect();
        for inst in self.changed.values().flatten().chain(self.inserted.values().flatten()) {
            gone.remove(&inst.id);
        }
        gone.remove(&0);
        loop {
            let count = gone.len();
            for at in 0..module.insts.len() {
                if self.is_stranded(at, &gone) {
                    self.remove(at);
                    if module[at].id != 0 {
                        gone.insert(module[at].id);
                    }
                }
            }
            if gone.len() == count {
                return gone;
            }
        }
    }

    /// Whether an instruction uses a removed result that nothing can stand in for.
    fn is_stranded(&mut self, at: At, gone: &FxHashSet<Id>) -> bool {
        let Some(inst) = self.get(at).filter(|inst| inst.op != Op::EntryPoint) else {
            return false;
        };
        let lost: Vec<_> = inst.ids().filter(|id| gone.contains(id)).collect();
        let is_code = self.module.flow.block_at(at).is_some();
        lost.into_iter().any(|id| {
            let id = self.resolve(id);
            let is_value = |def: &Inst| def.op != Op::Function && self.has_stand_in(def.ty);
            gone.contains(&id) && !(is_code && self.module.def(id).is_some_and(is_value))
        })
    }

    /// Has an instruction use substitutes or stand-ins in place of removed results.
    fn reconnect(&mut self, inst: &mut Inst, gone: &FxHashSet<Id>) {
        if inst.op == Op::EntryPoint {
            inst.operands.retain(|word| !matches!(word, Operand::Id(id) if gone.contains(id)));
            inst.operands.extend_from_slice(&self.new_interface);
        }
        inst.rename(|id| {
            if !gone.contains(&id) {
                return id;
            }
            let id = self.resolve(id);
            let lost = self.module.def(id).filter(|_| gone.contains(&id));
            lost.and_then(|def| self.stand_in(def.ty)).unwrap_or(id)
        });
    }
}
