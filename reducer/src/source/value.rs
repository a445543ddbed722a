//! Building expressions: copies, literals and conversions, with parentheses where they are needed.

use super::Language;
use super::analysis::{Numeric, Program, Scalar, Type};
use super::edit::{Edit, Piece};
use super::syntax::{Kind, NodeId, Precedence, binary_precedence};

/// An expression that is not yet in the program.
#[derive(Clone)]
pub(super) struct Value {
    pub pieces: Vec<Piece>,
    /// The precedence of the expression's outermost operator.
    pub precedence: Precedence,
    pub ty: Type,
}

impl Value {
    /// A name, a literal or a call.
    pub fn text(text: &str, ty: Type) -> Self {
        Self { pieces: vec![text.into()], precedence: Precedence::POSTFIX, ty }
    }

    /// Its pieces, for a place that needs an operator at least as tight as `needed`.
    pub fn within(self, needed: Precedence) -> Vec<Piece> {
        if self.precedence >= needed {
            return self.pieces;
        }
        [vec!["(".into()], self.pieces, vec![")".into()]].concat()
    }

    /// Adds a swizzle or an index.
    fn followed_by(self, suffix: &str, ty: Type) -> Self {
        let pieces = [self.within(Precedence::POSTFIX), vec![suffix.into()]].concat();
        Self { pieces, precedence: Precedence::POSTFIX, ty }
    }

    /// The value converted to another type, if there is a short way to write that. The result still
    /// uses the original value, so a compiler cannot drop the original.
    pub fn converted(self, wanted: &Type, language: Language) -> Option<Self> {
        let (Some(from), Some(to)) = (self.ty.numeric(), wanted.numeric()) else {
            let is_unknown = self.ty == Type::Unknown || *wanted == Type::Unknown;
            return (is_unknown || self.ty == *wanted).then_some(self);
        };
        if from.suits(to, language) {
            Some(self)
        } else if from.is_matrix() && language != Language::Glsl {
            let vector = self.ty.element();
            self.followed_by("[0]", vector).converted(wanted, language)
        } else if !from.is_scalar() && !from.is_matrix() && from.shape() != to.shape() {
            let lanes = if to.is_matrix() { 1 } else { to.lanes };
            let swizzle: String = (0..lanes)
                .map(|lane| ['x', 'y', 'z', 'w'][usize::from(lane % from.lanes)])
                .collect();
            self.followed_by(&format!(".{swizzle}"), from.with_lanes(lanes).into())
                .converted(wanted, language)
        } else if language == Language::Wgsl && to.is_matrix() {
            None
        } else if language == Language::Wgsl && from.is_scalar() && !to.is_scalar() {
            Some(self.converted(&to.with_lanes(1).into(), language)?.constructed(to, language))
        } else {
            Some(self.constructed(to, language))
        }
    }

    fn constructed(self, ty: Numeric, language: Language) -> Self {
        let start = Piece::Text(ty.spelling(language) + "(");
        let pieces = [vec![start], self.within(Precedence::ASSIGNMENT), vec![")".into()]].concat();
        Self { pieces, precedence: Precedence::POSTFIX, ty: ty.into() }
    }
}

impl Program {
    pub fn without_parentheses(&self, mut id: NodeId) -> NodeId {
        while self.kind(id) == Kind::Parentheses {
            id = self.tree[id].children[0];
        }
        id
    }

    /// A copy of an expression.
    pub fn value(&self, id: NodeId) -> Value {
        let id = self.without_parentheses(id);
        Value {
            pieces: vec![Piece::Copy(self.span(id))],
            precedence: self.precedence(id),
            ty: self.types[id].clone(),
        }
    }

    /// The number 0 or 1 in a type, if the type has literals.
    pub fn literal(&self, ty: &Type, is_one: bool) -> Option<Value> {
        let (digit, language) = (u8::from(is_one), self.language);
        let text = match ty {
            Type::Numeric(scalar) if scalar.is_scalar() && scalar.scalar == Scalar::Bool => {
                is_one.to_string()
            }
            Type::Numeric(_) if language.is_like_hlsl() => digit.to_string(),
            Type::Numeric(scalar) if scalar.is_scalar() => match scalar.scalar {
                Scalar::Literal | Scalar::Int => digit.to_string(),
                Scalar::Unsigned => format!("{digit}u"),
                Scalar::Float => format!("{digit}."),
                _ => format!("{}({digit})", scalar.spelling(language)),
            },
            Type::Numeric(composite)
                if language == Language::Wgsl
                    && (!is_one || composite.is_matrix() || composite.scalar == Scalar::Bool) =>
            {
                format!("{}()", composite.spelling(language))
            }
            Type::Numeric(composite) => format!("{}({digit})", composite.spelling(language)),
            Type::Struct(id) if language == Language::Wgsl => format!("{}()", self.head(*id)),
            Type::Struct(id) if language.is_like_hlsl() => format!("(({})0)", self.head(*id)),
            Type::Unknown => digit.to_string(),
            _ => return None,
        };
        Some(Value::text(&text, ty.clone()))
    }

    /// Puts a value in the place of an expression, as it is.
    pub fn replace(&self, id: NodeId, value: Value) -> Edit {
        Edit { span: self.span(id), with: value.within(self.needed_precedence(id)) }
    }

    /// Puts a value in the place of an expression, as that expression's type.
    pub fn replace_converted(&self, id: NodeId, value: Value) -> Option<Edit> {
        Some(self.replace(id, value.converted(&self.types[id], self.language)?))
    }

    fn precedence(&self, id: NodeId) -> Precedence {
        match self.kind(id) {
            Kind::Binary | Kind::Assignment | Kind::Conditional => {
                binary_precedence(self.head(id)).expect("the parser has found it")
            }
            Kind::Unary | Kind::Cast => Precedence::PREFIX,
            _ => Precedence::POSTFIX,
        }
    }

    /// How tightly an expression must bind to stand in a node's place with no parentheses.
    pub fn needed_precedence(&self, id: NodeId) -> Precedence {
        let parent = self.tree[id].parent;
        let (is_first, around) = (self.tree[parent].children[0] == id, self.precedence(parent));
        match self.kind(parent) {
            // WGSL lets only arithmetic be mixed freely.
            Kind::Binary if self.language == Language::Wgsl && around < Precedence::SUM => {
                Precedence::PREFIX
            }
            Kind::Binary if is_first => around,
            Kind::Binary | Kind::Conditional => around.tighter(),
            Kind::Unary | Kind::Cast => around,
            Kind::Member | Kind::Index if is_first => around,
            _ => Precedence::ASSIGNMENT,
        }
    }

    /// Whether a node is an expression whose value is read, and so could be any other expression.
    pub fn is_read(&self, id: NodeId) -> bool {
        self.kind(id).is_expression() && self.call_of(id).is_none() && self.store_to(id).is_none()
    }

    /// Every expression that is read, from the end of the text backwards, and outer ones first.
    pub fn reads(&self) -> impl Iterator<Item = NodeId> {
        self.tree.ids().rev().filter(|&id| self.is_read(id) && !self.is_store(id))
    }

    /// The expressions that one is computed from. Those of `t.Sample(s, uv)` are `t`, `s` and `uv`.
    pub fn operands(&self, id: NodeId) -> Vec<NodeId> {
        let children = self.tree[self.without_parentheses(id)].children.iter();
        let operands = children.filter_map(|&child| match self.call_of(child) {
            Some(_) if self.kind(child) == Kind::Member => Some(self.tree[child].children[0]),
            Some(_) => None,
            None => Some(child).filter(|&child| self.kind(child).is_expression()),
        });
        operands.map(|operand| self.without_parentheses(operand)).collect()
    }

    /// For each node, whether it is made of literals, operators and constructors alone.
    pub fn constants(&self) -> Vec<bool> {
        let mut is_constant = Vec::new();
        for id in self.tree.ids() {
            let has_constant_parts = self.tree[id].children.iter().all(|&child| is_constant[child]);
            is_constant.push(
                self.kind(id) == Kind::Type || (self.kind(id) != Kind::Name && has_constant_parts),
            );
        }
        is_constant
    }
}
