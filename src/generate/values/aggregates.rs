//! Arrays and structs in registers.
//!
//! Every lane of one is within the range of what memory holds, so a part can be used as if it had
//! been loaded, and the whole can be stored anywhere.

use smallvec::SmallVec;

use super::Range;
use crate::generate::Generator;
use crate::generate::memory::{Access, Base, Goal, Purpose};
use crate::generate::policy::weights::*;
use crate::generate::policy::{Topic, when};
use crate::ir::{Composite, InstKind, Part, Src, Type, Value};

/// The most lanes in an array or struct that is made a value. Larger ones cost time, and few of
/// their parts are ever read.
const MOST_LANES: u32 = 64;
/// The most parts that are inserted into an `undef` one by one.
const MOST_INSERTS: usize = 4;

/// A way to make an array or struct.
#[derive(Clone, Copy)]
enum Make {
    Recent,
    Load,
    Constant,
    Construct,
    /// From the parts of another, of which one may be replaced.
    Rebuild,
    Insert,
    /// By inserting every part into an `undef`.
    Fill,
    Select,
}

/// A way to use an array or struct.
#[derive(Clone, Copy)]
enum Use {
    Extract,
    Store,
    /// As the first value of a new local.
    Declare,
}

impl Generator<'_> {
    /// The type of an array or struct for a register; usually one that a variable has.
    pub fn aggregate_type(&mut self) -> Type {
        let found = self.find_path(Purpose::Read, Goal::Aggregate).map(|path| path.ty);
        let fits = |ty: &Type| self.case.module.types.lane_count(*ty) <= MOST_LANES;
        if let Some(ty) = found.filter(fits)
            && self.chance(AGGREGATE_OF_VARIABLE)
        {
            return ty;
        }
        let inner = self.variable_type(false);
        let is_small = self.case.module.types.lane_count(inner) <= MOST_LANES;
        if inner.is_aggregate() && is_small {
            return inner;
        }
        let members = [if is_small { inner } else { self.value_type() }, self.value_type()];
        if self.choose.flip() {
            self.case.module.types.structure(&members)
        } else {
            let length = self.choose.between(2, 4);
            self.case.module.types.array(members[0], length)
        }
    }

    pub fn aggregate_statement(&mut self) {
        let ty = self.aggregate_type();
        let value = self.aggregate(ty, 2);
        self.use_whole(value);
    }

    fn composite(&mut self, ty: Type, composite: Composite) -> Src {
        self.define(ty, InstKind::Composite(composite), Range::UNKNOWN, false).src()
    }

    fn parts(&self, ty: Type) -> SmallVec<[Part; 4]> {
        self.case.module.types.parts(ty).collect()
    }

    /// An array or struct, made from others to a depth of `depth`.
    pub fn aggregate(&mut self, ty: Type, depth: u8) -> Src {
        let (recent, parts) = (self.recent_whole(ty), self.parts(ty));
        let path = self.find_path(Purpose::Read, Goal::Exactly(ty));
        let (nests, inner) = (depth > 0, depth.saturating_sub(1));
        let make = self.choose.weighted(&[
            (2, Make::Constant),
            (when(recent.is_some(), if nests { 2 } else { 12 }), Make::Recent),
            (when(path.is_some(), if nests { 5 } else { 10 }), Make::Load),
            (3, Make::Construct),
            (when(nests && parts.len() <= MOST_INSERTS, 2), Make::Rebuild),
            (when(nests, 7), Make::Insert),
            (when(nests && parts.len() <= MOST_INSERTS, 1), Make::Fill),
            (when(nests, 2), Make::Select),
        ]);
        match (make, recent, path) {
            (Make::Recent, Some(recent), _) => recent,
            (Make::Load, _, Some(mut path)) => {
                let pointer = self.walk(&mut path);
                self.remember(path, false);
                self.hidden_load(pointer)
            }
            (Make::Constant | Make::Recent | Make::Load, ..) => {
                let mut lanes = self.data_lanes(ty);
                if self.chance(NULL_AGGREGATE) {
                    lanes.fill(0);
                }
                self.define(ty, InstKind::Const(lanes.into()), Range::UNKNOWN, true).src()
            }
            (Make::Construct, ..) => {
                let parts = parts.iter().map(|part| self.new_part(part.ty)).collect();
                self.composite(ty, Composite::Construct(parts))
            }
            (Make::Rebuild, ..) => {
                let (whole, replaced) =
                    (self.aggregate(ty, inner), self.choose.below(parts.len() + 1));
                let parts = parts.iter().map(|&Part { index, ty, .. }| {
                    if index as usize == replaced {
                        return self.new_part(ty);
                    }
                    self.composite(ty, Composite::Extract { whole, path: [index].into() })
                });
                let parts = parts.collect();
                self.composite(ty, Composite::Construct(parts))
            }
            (Make::Insert, ..) => {
                let whole = self.aggregate(ty, inner);
                (0..self.choose.between(1, 3)).fold(whole, |whole, _| {
                    let (path, part) = self.draw_path(ty);
                    let part = self.new_part(part);
                    self.composite(ty, Composite::Insert { whole, part, path })
                })
            }
            (Make::Fill, ..) => {
                let undef = self.define(ty, InstKind::Undef, Range::UNKNOWN, false).src();
                parts.iter().fold(undef, |whole, &Part { index, ty: part, .. }| {
                    let part = self.new_part(part);
                    self.composite(ty, Composite::Insert { whole, part, path: [index].into() })
                })
            }
            (Make::Select, ..) => {
                let (then, otherwise) = (self.aggregate(ty, inner), self.aggregate(ty, 0));
                let condition = self.condition();
                self.composite(ty, Composite::Select { condition, then, otherwise })
            }
        }
    }

    fn new_part(&mut self, ty: Type) -> Src {
        if ty.is_aggregate() {
            return self.aggregate(ty, 0);
        }
        let value = self.leaf(ty);
        self.storable(value)
    }

    /// A path of one step or more into an array or struct, and the type that it leads to.
    fn draw_path(&mut self, mut ty: Type) -> (Box<[u32]>, Type) {
        let mut path = Vec::new();
        while path.is_empty()
            || self.chance(if ty.is_aggregate() { LONGER_PATH } else { INTO_VECTOR })
        {
            let Some(part) = self.choose.any_of(&self.parts(ty)) else { break };
            path.push(part.index);
            ty = part.ty;
        }
        (path.into(), ty)
    }

    /// Reads a part of an array or struct, and often stores all of it too.
    pub fn use_aggregate(&mut self, value: Value) {
        let (ty, effects) = (self.type_of(value.src()), !self.context.pure);
        let path = self.find_path(Purpose::Write, Goal::Exactly(ty)).filter(|_| effects);
        self.read_part(value.src());
        let usage = self.choose.weighted(&[
            (4, Use::Extract),
            (when(path.is_some(), 6), Use::Store),
            (when(effects, self.policy.weight(Topic::Locals, 2)), Use::Declare),
        ]);
        let mut path = match (usage, path) {
            (Use::Store, Some(path)) => path,
            (Use::Extract | Use::Store, _) => return self.read_part(value.src()),
            (Use::Declare, _) => {
                let var = self.local_variable(ty);
                let root = self.add_local(Base::Variable(var), Access::Write);
                self.path_into(root, Goal::Exactly(ty))
            }
        };
        let pointer = self.walk(&mut path);
        self.store_whole(pointer, value.src());
        self.remember(path, true);
    }

    /// Takes a scalar, vector or matrix out of an array or struct, as a leftover.
    fn read_part(&mut self, whole: Src) {
        let ty = self.type_of(whole);
        let (composite, part) = match self.case.module.types.elements(ty) {
            Some((element, length)) if self.chance(INDEX_VALUE) => {
                let shape = self.index_shape();
                (
                    Composite::Index { array: whole, index: self.computed_below(shape, length) },
                    element,
                )
            }
            _ => {
                let (path, part) = self.draw_path(ty);
                (Composite::Extract { whole, path }, part)
            }
        };
        if part.is_aggregate() {
            let inner = self.composite(part, composite);
            self.values.wholes.push(self.register(inner));
            return self.read_part(inner);
        }
        let leaf = self.fetch(part, InstKind::Composite(composite));
        self.leave_over(leaf);
    }
}
