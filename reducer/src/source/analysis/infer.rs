//! Giving each node a type, and binding the members that those types lead to.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Numeric, Program, Scalar, Type, builtins};
use crate::source::Language;
use crate::source::syntax::{Kind, NodeId};

/// Arrays and pointers that are nested more deeply have no type, so that types stay small.
const DEEPEST_TYPE: usize = 8;

/// Each member, by its struct and its name. A key whose struct is `None` gives the first member of
/// that name in any struct.
type Members = FxHashMap<(Option<NodeId>, Arc<str>), NodeId>;

impl Program {
    pub(super) fn infer_types(&mut self) {
        let mut members = Members::default();
        for id in self.tree.ids().filter(|&id| matches!(self.kind(id), Kind::Struct | Kind::Group))
        {
            for member in self.tree.variables(id).chain(self.tree.children(id, Kind::Function)) {
                let name = &self.tokens[self.tree[member].head].text;
                members.insert((Some(id), name.clone()), member);
                members.entry((None, name.clone())).or_insert(member);
            }
        }
        // WGSL may use a name before its declaration, so all that is outside function bodies goes first.
        let is_outside = |&id: &NodeId| self.functions[id].is_none() || self.kind(id) == Kind::Type;
        let order: Vec<_> = self.tree.ids().filter(is_outside).chain(self.tree.ids()).collect();
        for id in order {
            if self.kind(id) == Kind::Member {
                let head = self.tree[id].head;
                self.bindings[head] = self.member(id, &members);
            }
            self.types[id] = self.infer(id).unwrap_or(Type::Unknown);
        }
    }

    fn member(&self, access: NodeId, members: &Members) -> Option<NodeId> {
        let structure = match self.accessed_type(access) {
            Type::Struct(structure) => Some(*structure),
            Type::Unknown if self.swizzle_width(access).is_none() => None,
            _ => return None,
        };
        members.get(&(structure, self.tokens[self.tree[access].head].text.clone())).copied()
    }

    /// The type of what comes before the dot of a member access.
    pub fn accessed_type(&self, access: NodeId) -> &Type {
        match &self.types[self.tree[access].children[0]] {
            Type::Pointer(pointee) => pointee,
            other => other,
        }
    }

    /// How many lanes a vector needs for a member access to be a swizzle of it.
    pub fn swizzle_width(&self, access: NodeId) -> Option<u8> {
        let name = Some(self.head(access)).filter(|name| name.len() <= 4)?;
        ["xyzw", "rgba", "stpq"].iter().find_map(|lanes| {
            name.chars().try_fold(0, |width: u8, lane| Some(width.max(lanes.find(lane)? as u8 + 1)))
        })
    }

    fn infer(&self, id: NodeId) -> Option<Type> {
        let children = &self.tree[id].children;
        let child = |index: usize| &self.types[children[index]];
        let declared = || self.referent(id).map(|declaration| self.types[declaration].clone());
        Some(match self.kind(id) {
            Kind::Struct | Kind::Group => Type::Struct(id),
            Kind::Type => self.with_dimensions(id, declared().or_else(|| self.built_in_type(id))?),
            Kind::Variable | Kind::Function | Kind::Alias => {
                let source = self.tree.written_type(id).or(self.tree.value(id))?;
                self.with_dimensions(id, self.types[source].clone())
            }
            Kind::Literal => Numeric::vector(self.literal_scalar(id)?, 1).into(),
            Kind::Name => declared().or_else(|| Some(builtins::variable(self.head(id))?.into()))?,
            Kind::Unary => match (self.head(id), child(0)) {
                ("&", pointee) => wrap(Type::Pointer, pointee.clone()),
                ("*", Type::Pointer(pointee)) => (**pointee).clone(),
                (_, operand) => operand.clone(),
            },
            Kind::Parentheses | Kind::Assignment | Kind::Cast => child(0).clone(),
            Kind::Conditional => child(1).clone(),
            Kind::Binary => {
                let (left, right) = (child(0).numeric()?, child(1).numeric()?);
                builtins::operator(self.head(id), left, right, self.language).into()
            }
            Kind::Index => child(0).element(),
            Kind::Member => declared().or_else(|| {
                self.swizzle_width(id)?;
                Some(self.accessed_type(id).numeric()?.with_lanes(self.head(id).len() as u8).into())
            })?,
            Kind::Call => self.call_type(children[0], &children[1..])?,
            _ => return None,
        })
    }

    fn call_type(&self, callee: NodeId, arguments: &[NodeId]) -> Option<Type> {
        let arguments: Vec<_> = arguments.iter().map(|&argument| &self.types[argument]).collect();
        Some(match (self.kind(callee), &self.types[callee]) {
            (Kind::Type, Type::Numeric(bare)) if bare.scalar == Scalar::Literal => {
                let scalars =
                    arguments.iter().filter_map(|argument| Some(argument.numeric()?.scalar));
                Numeric { scalar: scalars.max().unwrap_or(Scalar::Literal), ..*bare }.into()
            }
            (Kind::Type, constructed) => constructed.clone(),
            (_, result) if self.referent(callee).is_some() => result.clone(),
            (Kind::Member, _) => builtins::method(self.head(callee), self.accessed_type(callee)),
            _ => builtins::function(self.head(callee), &arguments, self.language)?.into(),
        })
    }

    fn built_in_type(&self, id: NodeId) -> Option<Type> {
        let arguments: Vec<_> = self.tree.children(id, Kind::Type).collect();
        let argument = |index: usize| Some(self.types[*arguments.get(index)?].clone());
        let name = self.head(id);
        if let Some(numeric) = Numeric::named(name, self.language) {
            let scalar = argument(0).and_then(|lane| lane.numeric()).unwrap_or(numeric).scalar;
            return Some(Numeric { scalar, ..numeric }.into());
        }
        Some(match name {
            "array" | "binding_array" => wrap(Type::Array, argument(0)?),
            "ptr" => wrap(Type::Pointer, argument(1)?),
            "bitcast" | "ConstantBuffer" | "ParameterBlock" => argument(0)?,
            _ if name.contains("Texture") => wrap(
                Type::Resource,
                argument(0).unwrap_or(Numeric::vector(Scalar::Float, 4).into()),
            ),
            _ if name.ends_with("Buffer") || name.ends_with("Patch") => {
                wrap(Type::Resource, argument(0)?)
            }
            _ => return None,
        })
    }

    fn with_dimensions(&self, id: NodeId, element: Type) -> Type {
        self.tree
            .children(id, Kind::Dimension)
            .fold(element, |element, _| wrap(Type::Array, element))
    }

    fn literal_scalar(&self, id: NodeId) -> Option<Scalar> {
        let text = self.head(id).to_ascii_lowercase();
        let is_hex = text.starts_with("0x");
        Some(match text.as_str() {
            "true" | "false" => Scalar::Bool,
            _ if text.starts_with('"') => return None,
            _ if text.ends_with('u') => Scalar::Unsigned,
            _ if text.ends_with('h') || text.ends_with("hf") => Scalar::Half,
            _ if text.contains('.') || (!is_hex && text.contains(['e', 'f'])) => Scalar::Float,
            _ if text.ends_with('i') && self.language == Language::Wgsl => Scalar::Int,
            _ => Scalar::Literal,
        })
    }
}

fn wrap(wrapper: fn(Arc<Type>) -> Type, inner: Type) -> Type {
    let layers = std::iter::successors(Some(&inner), |ty| match ty {
        Type::Array(inner) | Type::Pointer(inner) | Type::Resource(inner) => Some(&**inner),
        _ => None,
    });
    if layers.count() < DEEPEST_TYPE { wrapper(Arc::new(inner)) } else { Type::Unknown }
}
