//! Spotting what a compiler would refuse, so that no test is spent on it.
//!
//! The input may have flaws of its own, and these rules may be wrong about it. So a candidate is
//! only held to have no more flaws than the program that it was made from.

use rustc_hash::FxHashSet;

use super::{Program, Scalar, Type};
use crate::source::Language;
use crate::source::syntax::{Kind, NodeId};

impl Program {
    /// The names that it declares.
    pub fn declared_names(&self) -> FxHashSet<&str> {
        self.tree.ids().filter(|&id| self.is_named(id)).map(|id| self.head(id)).collect()
    }

    /// How many flaws it has. A word that is one of `names` is a flaw if nothing declares it.
    pub fn count_flaws(&self, names: &FxHashSet<&str>) -> usize {
        let dangling = self.unbound.iter().filter(|&&at| names.contains(self.text(at)));
        dangling.count() + self.tree.ids().filter(|&id| self.is_flawed(id)).count()
    }

    /// Whether a value can stand where a node's type is needed. An unknown type suits all.
    fn fits(&self, value: NodeId, wanted: NodeId) -> bool {
        match (&self.types[value], &self.types[wanted]) {
            (Type::Unknown, _) | (_, Type::Unknown) => true,
            (Type::Numeric(value), Type::Numeric(wanted)) => value.suits(*wanted, self.language),
            (value, wanted) => std::mem::discriminant(value) == std::mem::discriminant(wanted),
        }
    }

    fn is_flawed(&self, id: NodeId) -> bool {
        let (tree, children) = (&self.tree, &self.tree[id].children);
        let is_hlsl = self.language.is_like_hlsl();
        match self.kind(id) {
            Kind::Variable => tree.value(id).is_some_and(|value| !self.fits(value, id)),
            Kind::Return => tree
                .value(id)
                .zip(self.functions[id])
                .is_some_and(|(value, function)| !self.fits(value, function)),
            Kind::Function => {
                let returns = || {
                    tree.descendants(id)
                        .any(|inner| matches!(self.kind(inner), Kind::Return | Kind::Unparsed))
                };
                self.types[id] != Type::Unknown
                    && tree.child(id, Kind::Block).is_some()
                    && !returns()
            }
            Kind::Struct | Kind::Group => !is_hlsl && children.is_empty(),
            Kind::Jump | Kind::Label => self.jump_target(id).is_none(),
            Kind::Assignment if self.head(id) == "=" => {
                !self.fits(children[1], children[0]) || !self.is_assignable(children[0])
            }
            Kind::Assignment => {
                self.clash(children[0], children[1]) || !self.is_assignable(children[0])
            }
            Kind::Binary => {
                !matches!(self.head(id), "," | "<<" | ">>") && self.clash(children[0], children[1])
            }
            Kind::Index => self.types[children[0]].numeric().is_some_and(|base| base.is_scalar()),
            Kind::Member if self.call_of(id).is_none() => match self.accessed_type(id) {
                Type::Numeric(base) if !base.is_matrix() => {
                    self.swizzle_width(id).is_none_or(|width| width > base.lanes)
                        || (base.is_scalar() && self.language == Language::Wgsl)
                }
                Type::Struct(_) | Type::Array(_) => self.referent(id).is_none(),
                _ => false,
            },
            Kind::Call => !self.takes(children[0], &children[1..]),
            _ => false,
        }
    }

    /// Whether two values cannot be the operands of one arithmetic operator.
    fn clash(&self, left: NodeId, right: NodeId) -> bool {
        let (Some(left), Some(right)) = (self.types[left].numeric(), self.types[right].numeric())
        else {
            return false;
        };
        let are_vectors = [left, right].iter().all(|ty| !ty.is_scalar() && !ty.is_matrix());
        let (left_lane, right_lane) = (left.with_lanes(1), right.with_lanes(1));
        let mix = left_lane.suits(right_lane, self.language)
            || right_lane.suits(left_lane, self.language);
        !self.language.is_like_hlsl() && (!mix || (are_vectors && left.lanes != right.lanes))
    }

    fn is_assignable(&self, destination: NodeId) -> bool {
        let Some(variable) = self.root_variable(destination) else {
            return !matches!(self.kind(destination), Kind::Literal | Kind::Binary);
        };
        let declaration = self.tree[variable].parent;
        let mut words = self.tree.children(declaration, Kind::Attribute).chain([declaration]);
        matches!(self.types[variable], Type::Pointer(_))
            || !(words.any(|word| matches!(self.head(word), "const" | "let"))
                || (self.language == Language::Wgsl && self.is_parameter(variable)))
    }

    /// Whether a function or a vector's constructor takes these arguments.
    fn takes(&self, callee: NodeId, arguments: &[NodeId]) -> bool {
        if let Some(function) = self.referent(callee) {
            let is_plain =
                self.kind(function) == Kind::Function && !self.overloads.contains_key(&function);
            let mut pairs = arguments.iter().zip(self.tree.variables(function));
            return !is_plain || pairs.all(|(&argument, parameter)| self.fits(argument, parameter));
        }
        let vector = self.types[callee]
            .numeric()
            .filter(|ty| self.kind(callee) == Kind::Type && !ty.is_matrix());
        let parts: Option<Vec<_>> =
            arguments.iter().map(|&argument| self.types[argument].numeric()).collect();
        let Some((vector, parts)) = vector.zip(parts) else { return true };
        let lanes: usize = parts.iter().map(|part| usize::from(part.lanes * part.vectors)).sum();
        match self.language {
            _ if lanes == usize::from(vector.lanes) => true,
            Language::Wgsl => {
                lanes == 0
                    || (lanes == 1
                        && (vector.scalar == Scalar::Literal
                            || parts[0].suits(vector.with_lanes(1), self.language)))
            }
            _ => lanes == 1 || lanes > usize::from(vector.lanes),
        }
    }
}
