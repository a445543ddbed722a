//! The forms that `build::idioms` puts in the tree, and aliases of types.

use super::{Dialect, Level, Writer};
use crate::emit::source::tree::{Expr, ExprId, Idiom, Kind, Name, small_whole_number};
use crate::ir::{EntityRef, FunctionId, Op, Spelling, Type};

impl<D: Dialect> Writer<'_, D> {
    /// Writes an idiom, in parentheses if its precedence is lower than `least`.
    pub(super) fn idiom(&mut self, idiom: Idiom, expr: &Expr, least: Level) -> &mut Self {
        let enclose = match idiom {
            Idiom::Implicit => return self.operand(expr.operands[0], least),
            Idiom::Constant | Idiom::Field => false,
            Idiom::Sequence => true,
            Idiom::Assign if self.step(expr.operands[0], expr.operands[1]).is_none() => true,
            Idiom::Conditional => least > Level::Conditional,
            Idiom::ShortCircuit(op) => least > D::precedence(symbol(op)).level,
            // An abstract literal may start with a minus sign.
            Idiom::Assign
            | Idiom::Postfix(_)
            | Idiom::AddressOf
            | Idiom::Deref
            | Idiom::Abstract => least > Level::Prefix,
        };
        self.put(if enclose { "(" } else { "" }).bare_idiom(idiom, expr);
        self.put(if enclose { ")" } else { "" })
    }

    fn bare_idiom(&mut self, idiom: Idiom, expr: &Expr) -> &mut Self {
        let operands = &expr.operands[..];
        match idiom {
            Idiom::Assign => match self.step(operands[0], operands[1]) {
                Some(step) => self.put(step).operand(operands[0], Level::Postfix),
                None => self.assignment(operands[0], operands[1]),
            },
            Idiom::Postfix(op) => self.operand(operands[0], Level::Postfix).put(symbol(op)),
            Idiom::Sequence => self.list(operands, |w, &id| {
                match w.at(id) {
                    part @ Expr { kind: Kind::Idiom(Idiom::Assign), .. } => {
                        w.bare_idiom(Idiom::Assign, part)
                    }
                    _ => w.expr(id),
                };
            }),
            Idiom::Conditional => {
                self.operand(operands[0], Level::Or).put(" ? ").expr(operands[1]);
                self.put(" : ").expr(operands[2])
            }
            Idiom::ShortCircuit(op) => {
                let precedence = D::precedence(symbol(op));
                self.operand(operands[0], precedence.left).put(" ").put(symbol(op));
                self.put(" ").operand(operands[1], precedence.right)
            }
            Idiom::Implicit => self.expr(operands[0]),
            Idiom::Abstract => self.abstract_literal(self.at(operands[0])),
            Idiom::Constant => self.named_constant(operands[0]),
            Idiom::AddressOf => self.put("&").operand(operands[0], Level::Prefix),
            Idiom::Deref => self.put("*").expr(operands[0]),
            Idiom::Field => self.name(Name::Member(0)),
        }
    }

    /// `++` or `--`, if that is what assigning `value` to `place` does.
    pub(super) fn step(&self, place: ExprId, value: ExprId) -> Option<&'static str> {
        let sum = self.at(value);
        let Kind::Op(op @ (Op::Iadd | Op::Isub)) = sum.kind else { return None };
        let counts = self.program.same(place, sum.operands[0])
            && self.at(sum.operands[1]).literal() == Some(&[1]);
        counts.then(|| symbol(op))
    }

    fn abstract_literal(&mut self, literal: &Expr) -> &mut Self {
        let (scalar, lanes) = (literal.shape().scalar, literal.literal().expect("it is a literal"));
        let lane = |w: &mut Self, &bits: &u64| {
            match small_whole_number(scalar, bits) {
                Some(number) => w.show(number),
                None if scalar.is_float() => w.float(scalar.decode_float(bits)),
                None => w.integer(scalar, bits),
            };
        };
        match lanes.len() {
            1 => self.list(lanes, lane),
            count => self.put("vec").number(count).put("(").list(lanes, lane).put(")"),
        }
    }

    /// Writes the name of a constant. Equal ones share a name, and the first declares it.
    fn named_constant(&mut self, value: ExprId) -> &mut Self {
        let (expr, text) = (self.at(value), self.capture(|w| _ = w.expr(value)));
        let name = Name::Constant(self.constants.insert_full((expr.ty, text.clone())).0);
        let key = self.capture(|w| _ = w.name(name));
        self.helper(key, |w, _| {
            match expr.kind {
                Kind::Idiom(Idiom::Abstract) => w.put("const ").name(name),
                _ => w.put(D::CONSTANT).declarator(name, expr.ty),
            };
            w.put(" = ").put(&text).put(";");
        })
    }

    /// Writes WGSL's alias for a type, which is declared the first time.
    pub(super) fn alias(&mut self, ty: Type) -> &mut Self {
        let text = self.capture(|w| D::type_name(w, ty));
        let name = match ty {
            Type::Array(id) => format!("Array{}", id.index()),
            Type::Address(id) => format!("Pointer{}", id.index()),
            _ => text[..1].to_uppercase() + &text[1..].replace(['<', '>'], ""),
        };
        self.helper(name, |w, name| _ = w.show(format_args!("alias {name} = {text};")))
    }

    pub(super) fn is_spelled(&self, id: FunctionId, spelling: Spelling) -> bool {
        self.program.module.functions[id].spelling.contains(spelling)
    }

    /// Writes a function by calling `define`, within the struct or after the template head that it
    /// needs.
    pub(super) fn in_owner(&mut self, id: FunctionId, define: impl FnOnce(&mut Self)) {
        if self.is_spelled(id, Spelling::Template) {
            self.put("template <typename T>").line();
        }
        if !self.is_spelled(id, Spelling::Method) {
            return define(self);
        }
        self.put("struct ").class(id).open().line();
        if let Some(&ty) = self.program.fields.get(&id) {
            self.declarator(Name::Member(0), ty).put(";").paragraph();
            self.put("static ").class(id).put(" make(").declarator(Name::Member(1), ty).put(")");
            self.open().line().class(id).put(" made;").line().put("made.m0 = m1;");
            self.line().put("return made;").close().paragraph();
        } else {
            self.put("static ");
        }
        define(self);
        self.close().put(";");
    }

    /// Writes all that a call has before its arguments. The last of `operands` is the member of a
    /// method's object, if it has one.
    pub(super) fn callee(&mut self, id: FunctionId, operands: &[ExprId]) -> &mut Self {
        if self.is_spelled(id, Spelling::Method) {
            self.class(id).put("::");
        }
        if self.program.fields.contains_key(&id) {
            self.put("make(").argument(operands[operands.len() - 1]).put(").");
        }
        self.function_name(id);
        for param in &self.program.module.functions[id].params {
            let variable = self.variable(param.var);
            if variable.spelling.contains(Spelling::Template) {
                self.put("<").ty(variable.ty).put(">");
            }
        }
        self
    }

    fn class(&mut self, method: FunctionId) -> &mut Self {
        self.put("Class").number(method.index())
    }
}

fn symbol(op: Op) -> &'static str {
    match op {
        Op::And => "&&",
        Op::Or => "||",
        Op::Iadd => "++",
        Op::Isub => "--",
        _ => unreachable!("no idiom has the operation {op}"),
    }
}
