//! Addresses: taking them, keeping them in variables, and arithmetic on them.
//!
//! Each address type allows one kind of access, which every address of that type is taken to suit.
//! So whoever gets an address may make its target a root, wherever it came from.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::derefs::pointer_type;
use super::paths::{Goal, Path, Purpose};
use super::{Access, Base, RootId};
use crate::generate::policy::Topic;
use crate::generate::policy::weights::*;
use crate::generate::values::Range;
use crate::generate::{Context, Generator};
use crate::ir::{
    Address, ConstructKind, Feature, InstKind, Jump, Mode, Op, PhiSource, Pointer, Scalar, Src,
    Type, Value,
};

/// What is known of the address types of a case.
#[derive(Default)]
pub struct Addresses {
    /// The access that each type allows, and a global root that holds its pointee. The address of a
    /// local has no such root, since a new local can always be declared.
    kinds: FxHashMap<Type, (Access, Option<RootId>)>,
    /// Whether buffers are reached by device address, once that has been drawn.
    are_physical: Option<bool>,
}

impl Generator<'_> {
    fn target(&self, ty: Type) -> Pointer {
        self.case.module.types.target(ty).expect("the type is an address")
    }

    /// Whether an address type is of an invocation's own memory. SPIR-V can only pass such an
    /// address down as a parameter, and only if it is of a whole variable.
    pub fn is_private(&self, ty: Type) -> bool {
        matches!(self.target(ty).mode, Mode::FunctionTemp | Mode::ShaderTemp)
    }

    fn has_arithmetic(&self) -> bool {
        self.policy.profile.has(Feature::AddressArithmetic)
    }

    /// The global roots in one of `modes` that can be read.
    fn addressable_roots(&self, modes: &[Mode]) -> SmallVec<[RootId; 8]> {
        let suits = |&id: &RootId| {
            let root = &self.memory.roots[id];
            modes.contains(&root.pointer.mode)
                && (root.pointer.mode == Mode::ShaderTemp
                    || self.policy.profile.has(Feature::AddressVariables))
                && !matches!(root.access, Access::Reduce(_))
        };
        self.memory.globals.iter().copied().filter(suits).collect()
    }

    /// The mode of the addresses into a root.
    fn address_mode(&mut self, root: RootId) -> Mode {
        let (mode, access) = (self.memory.roots[root].pointer.mode, self.memory.roots[root].access);
        let is_only_way = !self.policy.profile.has(Feature::VariablePointers);
        let are_physical = *self
            .memory
            .addresses
            .are_physical
            .get_or_insert_with(|| is_only_way || self.choose.flip());
        match mode {
            Mode::Ssbo if are_physical && access == Access::Read && self.choose.flip() => {
                Mode::Constant
            }
            Mode::Ssbo if are_physical => Mode::Global,
            _ => mode,
        }
    }

    /// The type of an address into one of `modes`, if the case has such memory.
    pub fn address_type(&mut self, modes: &[Mode]) -> Option<Type> {
        let root = self.choose.any_of(&self.addressable_roots(modes));
        let (target, kind) = match root {
            Some(root)
                if !modes.contains(&Mode::FunctionTemp) || !self.chance(ADDRESS_OF_LOCAL) =>
            {
                let (mode, whole) =
                    (self.address_mode(root), self.memory.roots[root].pointer.pointee);
                let goal =
                    if mode == Mode::ShaderTemp { Goal::Exactly(whole) } else { Goal::Anything };
                let pointee = self.path_into(root, goal).ty;
                let access =
                    if mode.is_read_only() { Access::Read } else { self.memory.roots[root].access };
                (Pointer { mode, pointee }, (access, Some(root)))
            }
            _ => {
                modes.contains(&Mode::FunctionTemp).then_some(())?;
                let pointee = self.variable_type(false);
                (Pointer { mode: Mode::FunctionTemp, pointee }, (Access::Write, None))
            }
        };
        let ty = self.case.module.types.address(target);
        self.memory.addresses.kinds.entry(ty).or_insert(kind);
        Some(ty)
    }

    /// An address of a type that [`Self::address_type`] gave.
    pub fn address(&mut self, ty: Type) -> Src {
        if let Some(recent) = self.recent_whole(ty).filter(|_| self.chance(RECENT_ADDRESS)) {
            return recent;
        }
        let (Pointer { mode, pointee }, (access, root)) =
            (self.target(ty), self.memory.addresses.kinds[&ty]);
        let (goal, needs_whole) =
            (Goal::Exactly(pointee), self.is_private(ty) && !self.chance(PRIVATE_PART));
        let found = self.find_path(Purpose::Join(mode, access), goal).filter(|path| {
            let root = &self.memory.roots[path.root];
            !needs_whole
                || matches!(root.base, Base::Variable(_)) && root.pointer.pointee == pointee
        });
        let mut path = found.unwrap_or_else(|| {
            let root = root.unwrap_or_else(|| self.new_local_root(pointee));
            self.path_into(root, goal)
        });
        let pointer = self.walk(&mut path);
        // What is written through the address should be read by name, too.
        self.remember(path, access == Access::Write);
        self.address_of(pointer, mode)
    }

    fn address_of(&mut self, mut pointer: Value, mode: Mode) -> Src {
        let target = Pointer { mode, ..pointer_type(pointer) };
        if pointer.ty != target.into() {
            pointer = self.cast(pointer, target);
        }
        let ty = self.case.module.types.address(target);
        self.address_op(ty, Address::Of { pointer: pointer.src() })
    }

    fn address_op(&mut self, ty: Type, address: Address) -> Src {
        self.define(ty, InstKind::Address(address), Range::UNKNOWN, false).src()
    }

    /// Accesses the target of an address, and now and then compares the address with another.
    pub fn use_address(&mut self, address: Src) {
        let ty = self.type_of(address);
        if self.has_arithmetic() && !self.is_private(ty) && self.chance(COMPARE_ADDRESSES) {
            let right = self.address(ty);
            let equal = self.fetch(
                Scalar::Bool.into(),
                InstKind::Address(Address::Equal { left: address, right }),
            );
            self.leave_over(equal);
        }
        self.offer_target(address, self.memory.addresses.kinds[&ty].0);
    }

    fn offer_target(&mut self, address: Src, access: Access) {
        let target = self.target(self.type_of(address));
        let kind = InstKind::Address(Address::Target { address });
        let pointer = self.define(target, kind, Range::UNKNOWN, false);
        self.offer_root(pointer, if target.mode.is_read_only() { Access::Read } else { access });
    }

    pub fn address_statement(&mut self) -> Option<()> {
        self.policy.profile.has(Feature::AddressVariables).then_some(())?;
        if self.has_arithmetic() && self.choose.flip() && self.address_arithmetic().is_some() {
            return Some(());
        }
        let modes = [Mode::Ssbo, Mode::Shared, Mode::ShaderTemp, Mode::FunctionTemp];
        let count = if self.chance(STORE_PRIVATE_ADDRESS) { 4 } else { 2 };
        let ty = self.address_type(&modes[..count])?;
        self.address_through_variable(ty);
        Some(())
    }

    /// Stores an address in a new variable, may overwrite it on one path, and uses what is left.
    fn address_through_variable(&mut self, ty: Type) {
        let may_be_global =
            self.target(ty).mode != Mode::FunctionTemp && self.policy.has(Topic::Globals);
        let var = if may_be_global && self.choose.flip() {
            self.declare(Mode::ShaderTemp, ty)
        } else {
            self.local_variable(ty)
        };
        let assign = |this: &mut Self| {
            let (address, variable) = (this.address(ty), this.pointer_to(var));
            this.store_whole(variable, address);
        };
        assign(self);
        if self.context.depth < Context::MOST_DEPTH && self.choose.flip() {
            let condition = self.condition();
            self.only_if(condition, assign);
        }
        if self.choose.flip() {
            self.interfere();
        }
        let pointer = self.pointer_to(var).src();
        self.fetch_whole(ty, InstKind::Load { pointer });
    }

    /// Reaches an element of an array in a buffer or in shared memory from another element.
    fn address_arithmetic(&mut self) -> Option<()> {
        let root = self.choose.any_of(&self.addressable_roots(&[Mode::Ssbo, Mode::Shared]))?;
        let (mode, access) = (self.address_mode(root), self.memory.roots[root].access);
        let path = self.array_in(root);
        let (from, count) = match (path, self.memory.roots[root].base) {
            (Some((mut path, length)), _) => {
                let array = self.walk(&mut path);
                self.remember(path, access == Access::Write);
                let has_room =
                    self.context.depth < Context::MOST_DEPTH && self.context.repeats <= 6;
                if has_room && self.chance(ADDRESS_WALK) {
                    self.walk_by_address(array, length, mode, access);
                    return Some(());
                }
                let start = self.choose.between(0, length - 1);
                let index = self.computed_below(Scalar::I32.by(1), length);
                (self.element_address(array, start, mode), self.with_int(Op::Isub, index, start))
            }
            // The slots of all invocations are an array too, of which only one's own may be accessed.
            (None, Base::Slot(var)) => {
                let (slots, own) = (self.pointer_to(var), self.slot(var, 0));
                let (from, to) = (self.element_address(slots, 0, mode), self.address_of(own, mode));
                (
                    from,
                    self.fetch(
                        Scalar::I32.into(),
                        InstKind::Address(Address::Distance { from, to }),
                    ),
                )
            }
            (None, Base::Variable(_) | Base::Pointer(_)) => return None,
        };
        let to = self.address_op(self.type_of(from), Address::Add { address: from, count });
        if self.chance(COMPARE_ADDRESSES) {
            let distance =
                self.fetch(Scalar::I32.into(), InstKind::Address(Address::Distance { from, to }));
            self.leave_over(distance);
        }
        self.offer_target(to, access);
        Some(())
    }

    /// A path to an array of several elements within a root, with its length.
    fn array_in(&mut self, root: RootId) -> Option<(Path, u32)> {
        self.holds(self.memory.roots[root].pointer.pointee, Goal::Indexed(2)).then_some(())?;
        let path = self.path_into(root, Goal::Indexed(2));
        let Type::Array(id) = path.ty else { return None };
        Some((path, self.case.module.types.array_parts(id).1))
    }

    fn element_address(&mut self, array: Value, index: u32, mode: Mode) -> Src {
        let element = self.constant_element(array, index);
        self.address_of(element, mode)
    }

    /// Appends `for (p = first; ; p++) { access *p; if (p == last) break; }`, or the same backward.
    fn walk_by_address(&mut self, array: Value, length: u32, mode: Mode, access: Access) {
        let (ends, step) =
            if self.choose.flip() { ([length - 1, 0], -1) } else { ([0, length - 1], 1) };
        let [first, last] = ends.map(|index| self.element_address(array, index, mode));
        let (ty, entering) =
            (self.type_of(first), PhiSource { block: self.draft.block, src: first });
        let context = Context {
            converged: false,
            may_jump: false,
            may_discard: false,
            repeats: self.context.repeats * length as usize,
            ..self.context.deeper()
        };
        let mut address = first;
        let body = self.region(|this| {
            this.open_scope();
            address =
                this.define(ty, InstKind::Phi(smallvec![entering]), Range::UNKNOWN, false).src();
            this.within(context, |this| {
                this.offer_target(address, access);
                this.read_back_scope();
                this.observe_leftovers();
            });
            let condition =
                this.address_op(Scalar::Bool.into(), Address::Equal { left: address, right: last });
            let then = this.region(|this| this.effect(InstKind::Jump(Jump::Break)));
            let otherwise = this.region(|_| {});
            this.append_construct(ConstructKind::If { condition, then, otherwise });
            this.close_scope();
        });
        let continuing = self.region(|this| {
            let count = this.int(Scalar::I32.by(1), step);
            let next = this.address_op(ty, Address::Add { address, count });
            this.close_back_edge(&[address], &[next]);
        });
        self.append_construct(ConstructKind::Loop { body, continuing, break_if: None });
    }
}
