//! Expressions, with only the parentheses that they need.

use super::{Dialect, Writer};
use crate::emit::source::tree::{Expr, ExprId, Kind, Name, shape_of};
use crate::ir::{Op, Scalar, Type};

/// The precedence of an expression, lowest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Level {
    Conditional,
    Or,
    And,
    /// WGSL's `<`, which might open a template list if a comma and a `>` followed.
    Less,
    BitOr,
    BitXor,
    BitAnd,
    Equality,
    Relation,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix,
}

/// How an infix operator binds.
pub struct Precedence {
    pub level: Level,
    /// The lowest precedence that its left operand may have without parentheses, unless that is
    /// the same operator in a chain.
    pub left: Level,
    pub right: Level,
    /// Whether `a op b op c` is allowed.
    pub chains: bool,
}

impl Precedence {
    pub fn in_c(symbol: &str) -> Self {
        let (level, right) = match symbol {
            "||" => (Level::Or, Level::And),
            "&&" => (Level::And, Level::BitOr),
            "|" => (Level::BitOr, Level::BitXor),
            "^" => (Level::BitXor, Level::BitAnd),
            "&" => (Level::BitAnd, Level::Equality),
            "==" | "!=" => (Level::Equality, Level::Relation),
            "<" | "<=" | ">" | ">=" => (Level::Relation, Level::Shift),
            "<<" | ">>" => (Level::Shift, Level::Sum),
            "+" | "-" => (Level::Sum, Level::Product),
            _ => (Level::Product, Level::Prefix),
        };
        Self { level, left: level, right, chains: true }
    }
}

/// How an operation is written.
///
/// In a form, `$0` is the first operand as an argument, and `#0` is the same in parentheses if it
/// has any operator. In a form or a helper, `$T` is the first operand's type and `$R` the result's, and
/// `$U`, `$I` and `$F` are `u32`, `i32` and `f32` with the result's lanes.
#[derive(Clone, Copy)]
pub enum Syntax {
    Prefix(&'static str),
    Infix(&'static str),
    /// `a ? b : c`
    Conditional,
    Call(&'static str),
    /// A constructor of the result's type, such as `vec2(a, b)`.
    Construct,
    /// A template that has each operand once, and needs no parentheses around it.
    Form(&'static str),
    /// The lines of a function whose parameters are `a`, `b`, `c` and `d`.
    Helper(&'static str),
}

impl Syntax {
    /// The spelling that GLSL, HLSL and WGSL agree on, or that two of them do.
    pub fn usual(op: Op) -> Self {
        use Op::*;
        use Syntax::{Call, Construct, Infix, Prefix};
        match op {
            Mov | Vec2 | Vec3 | Vec4 | Mat2 | Mat3 | Mat4 | Convert | Bitcast => Construct,
            Select => Self::Conditional,
            Not => Prefix("!"),
            Ineg | Fneg => Prefix("-"),
            Inot => Prefix("~"),
            And => Infix("&&"),
            Or => Infix("||"),
            Iadd | Fadd => Infix("+"),
            Isub | Fsub => Infix("-"),
            Imul | Fmul | Fscale | MatScale | MatMulVec | VecMulMat | MatMul => Infix("*"),
            Idiv | Fdiv => Infix("/"),
            Irem => Infix("%"),
            Ieq | Feq | Xnor => Infix("=="),
            Ine | Fne | Xor => Infix("!="),
            Ilt | Flt => Infix("<"),
            Ile | Fle => Infix("<="),
            Igt | Fgt => Infix(">"),
            Ige | Fge => Infix(">="),
            Iand => Infix("&"),
            Ior => Infix("|"),
            Ixor => Infix("^"),
            Ishl => Infix("<<"),
            Ishr => Infix(">>"),
            FroundEven => Call("round"),
            FfaceForward => Call("faceforward"),
            Fmod => Self::Helper("return a - b * floor(a / b);"),
            Any | All | Transpose | Determinant => Call(op.into()),
            // Without its leading `i` or `f`, each of these operations has the function's name.
            Iabs | Isign | Imin | Imax | Iclamp | Fabs | Fsign | Ffma | Fmin | Fmax | Fclamp
            | Ffloor | Fceil | Ftrunc | Ffract | Fmix | Fstep | Fldexp | Fdot | Fcross
            | Freflect | Fsqrt | Fsmoothstep | Flength | Fdistance | Fnormalize | Fexp | Fexp2
            | Flog | Flog2 | Fpow | Fsin | Fcos | Ftan | Fasin | Facos | Fatan | Fatan2 | Fsinh
            | Fcosh | Ftanh | Fradians | Fdegrees => Call(&<&str>::from(op)[1..]),
            _ => unreachable!("each language has its own {op}"),
        }
    }
}

/// The outer product, column by column.
pub fn outer_product(result: Type) -> Syntax {
    Syntax::Helper(match result {
        Type::Matrix(matrix) if matrix.columns == 2 => "return $R(a * b.x, a * b.y);",
        Type::Matrix(matrix) if matrix.columns == 3 => "return $R(a * b.x, a * b.y, a * b.z);",
        _ => "return $R(a * b.x, a * b.y, a * b.z, a * b.w);",
    })
}

impl<'a, D: Dialect> Writer<'a, D> {
    pub fn at(&self, id: ExprId) -> &'a Expr {
        &self.program.exprs[id]
    }

    /// An expression that stands alone.
    pub fn expr(&mut self, id: ExprId) -> &mut Self {
        self.operand(id, Level::Conditional)
    }

    pub fn argument(&mut self, id: ExprId) -> &mut Self {
        self.operand(id, D::ARGUMENT)
    }

    /// Writes each argument that is not `None`, with a comma before it.
    pub fn more_arguments(&mut self, ids: impl IntoIterator<Item = Option<ExprId>>) -> &mut Self {
        for id in ids.into_iter().flatten() {
            self.put(", ").argument(id);
        }
        self
    }

    fn arguments(&mut self, ids: &[ExprId]) -> &mut Self {
        self.put("(").list(ids, |w, &id| _ = w.argument(id)).put(")")
    }

    /// Writes an expression, in parentheses if its precedence is lower than `least`.
    pub fn operand(&mut self, id: ExprId, least: Level) -> &mut Self {
        let expr = self.at(id);
        // A call can give a type whose name is written nowhere, and which still needs an extension.
        self.scalars.extend(expr.ty.scalar());
        if let Kind::Idiom(idiom) = expr.kind {
            return self.idiom(idiom, expr, least);
        }
        let syntax = self.syntax(expr);
        let enclose = least > Level::Conditional && self.level(expr, syntax) < least;
        self.put(if enclose { "(" } else { "" });
        match (&expr.kind, syntax) {
            (&Kind::Op(op), Some(syntax)) => self.operation(op, expr, syntax),
            _ => self.term(expr),
        };
        self.put(if enclose { ")" } else { "" })
    }

    pub(super) fn syntax(&self, expr: &Expr) -> Option<Syntax> {
        let Kind::Op(op) = expr.kind else { return None };
        Some(D::syntax_of(op, self.at(expr.operands[0]).ty, expr.ty))
    }

    fn level(&self, expr: &Expr, syntax: Option<Syntax>) -> Level {
        match (&expr.kind, syntax) {
            (_, Some(Syntax::Conditional)) => Level::Conditional,
            (_, Some(Syntax::Infix(symbol))) => D::precedence(symbol).level,
            (_, Some(Syntax::Prefix(_))) => Level::Prefix,
            (Kind::Literal(lanes), _) if lanes.len() == 1 && is_negative(expr, lanes[0]) => {
                Level::Prefix
            }
            (Kind::Var(var), _) if self.pointers.contains(var) => Level::Prefix,
            _ => Level::Postfix,
        }
    }

    fn term(&mut self, expr: &Expr) -> &mut Self {
        let whole = |w: &mut Self| _ = w.operand(expr.operands[0], Level::Postfix);
        match expr.kind {
            Kind::Literal(ref lanes) => self.constant(expr.ty, lanes),
            Kind::Local(local) => self.name(Name::Local(local)),
            Kind::Var(var) if self.pointers.contains(&var) => self.put("*").var(var),
            Kind::Var(var) if self.as_block(expr).is_some() => self.whole_block(var),
            Kind::Var(var) if self.is_structured(var) => self.var(var).put("[0].m0"),
            Kind::Var(var) => self.var(var),
            Kind::SpecConstant(id) => self.spec_constant(id),
            Kind::Swizzle(swizzle) => {
                whole(self);
                self.put(".").show(swizzle)
            }
            Kind::Index
                if let Kind::Var(var) = self.at(expr.operands[0]).kind
                    && self.variable(var).descriptors.is_some() =>
            {
                self.descriptor(var, expr.operands[1]).put(".").name(Name::Member(0))
            }
            Kind::Index => {
                whole(self);
                self.put("[").expr(expr.operands[1]).put("]")
            }
            Kind::Member(member) => {
                if let Some(var) = self.as_block(self.at(expr.operands[0])) {
                    return self.block_member(var, member as usize);
                }
                whole(self);
                self.put(".").name(Name::Member(member as usize))
            }
            Kind::Construct => {
                let close = D::open_aggregate(self, expr.ty);
                self.list(&expr.operands, |w, &id| _ = w.argument(id)).put(close)
            }
            Kind::Choice => self.put("(").operation(Op::Select, expr, Syntax::Conditional).put(")"),
            Kind::Call(callee) => {
                let params = &self.program.module.functions[callee].params;
                self.callee(callee, &expr.operands).put("(");
                self.list(params.iter().zip(&expr.operands), |w, (param, &id)| {
                    match w.at(id).kind {
                        Kind::Var(var) if w.pointers.contains(&param.var) => {
                            w.put(if w.pointers.contains(&var) { "" } else { "&" }).var(var)
                        }
                        _ => w.argument(id),
                    };
                })
                .put(")")
            }
            _ => {
                D::access(self, expr);
                self
            }
        }
    }

    fn operation(&mut self, op: Op, expr: &Expr, syntax: Syntax) -> &mut Self {
        let operands = &expr.operands[..];
        match syntax {
            Syntax::Prefix(symbol) => self.put(symbol).operand(operands[0], Level::Postfix),
            Syntax::Infix(symbol) => {
                let precedence = D::precedence(symbol);
                let chained = precedence.chains && self.at(operands[0]).kind == expr.kind;
                self.operand(operands[0], if chained { precedence.level } else { precedence.left });
                self.put(" ").put(symbol).put(" ").operand(operands[1], precedence.right)
            }
            Syntax::Conditional => {
                self.operand(operands[0], Level::Or).put(" ? ").expr(operands[1]);
                self.put(" : ").expr(operands[2])
            }
            Syntax::Call(name) => self.put(name).arguments(operands),
            Syntax::Construct => self.ty(expr.ty).arguments(operands),
            Syntax::Form(form) => self.form(form, expr),
            Syntax::Helper(body) => {
                let name = self.capture(|w| _ = w.show(op).put("_").ty(expr.ty).suffix(op, expr));
                self.helper(name, |w, name| w.define_helper(name, body, expr)).arguments(operands)
            }
        }
    }

    /// Ends a helper's name. It adds the operand's type where the result's type does not imply it.
    fn suffix(&mut self, op: Op, expr: &Expr) -> &mut Self {
        match op {
            Op::IsNan
            | Op::IsInf
            | Op::Fexponent
            | Op::Bitcast
            | Op::UnpackWords
            | Op::Determinant => self.form("_$T", expr),
            _ => self,
        };
        while let Some(at) = self.out.find(['<', '>']) {
            self.out.remove(at);
        }
        self
    }

    fn define_helper(&mut self, name: &str, body: &str, expr: &Expr) {
        let params = ["a", "b", "c", "d"].into_iter().zip(&expr.operands);
        let exprs = &self.program.exprs;
        if D::LIKE_C {
            self.ty(expr.ty).put(" ").put(name).put("(");
            self.list(params, |w, (name, &id)| _ = w.ty(exprs[id].ty).put(" ").put(name)).put(")");
        } else {
            self.put("fn ").put(name).put("(");
            self.list(params, |w, (name, &id)| _ = w.put(name).put(": ").ty(exprs[id].ty));
            self.put(") -> ").ty(expr.ty);
        }
        self.open();
        for line in body.lines() {
            self.line().form(line.trim(), expr);
        }
        self.close();
    }

    /// Fills in a form; see [`Syntax`].
    pub fn form(&mut self, mut form: &str, expr: &Expr) -> &mut Self {
        while let Some(at) = form.bytes().position(|byte| matches!(byte, b'$' | b'#')) {
            self.put(&form[..at]);
            let lanes_of = |scalar: Scalar| scalar.by(expr.shape().lanes);
            match form.as_bytes()[at..] {
                [_, b'T', ..] => self.ty(self.at(expr.operands[0]).ty),
                [_, b'R', ..] => self.ty(expr.ty),
                [_, b'U', ..] => self.ty(lanes_of(Scalar::U32)),
                [_, b'I', ..] => self.ty(lanes_of(Scalar::I32)),
                [_, b'F', ..] => self.ty(lanes_of(Scalar::F32)),
                [sigil, digit, ..] => self.operand(
                    expr.operands[usize::from(digit - b'0')],
                    if sigil == b'#' { Level::Postfix } else { D::ARGUMENT },
                ),
                _ => unreachable!("a form has something after each sigil"),
            };
            form = &form[at + 2..];
        }
        self.put(form)
    }

    /// A literal of any type, from its lanes laid flat.
    pub fn constant(&mut self, ty: Type, lanes: &[u64]) -> &mut Self {
        let types = &self.program.module.types;
        let mut rest = lanes;
        let mut part = |w: &mut Self, ty| {
            let own = rest.split_off(..types.lane_count(ty) as usize);
            w.constant(ty, own.expect("a constant has every lane"));
        };
        match (ty, types.elements(ty)) {
            (Type::Struct(id), _) => {
                let close = D::open_aggregate(self, ty);
                self.list(types.members(id).iter().copied(), part).put(close)
            }
            (Type::Array(_), Some((element, length))) => {
                let close = D::open_aggregate(self, ty);
                self.list(0..length, |w, _| part(w, element)).put(close)
            }
            (_, Some((element, length))) => {
                let alike = ty.shape().is_some() && lanes.iter().all(|&lane| lane == lanes[0]);
                let count = if alike && D::SPLATS { 1 } else { length };
                self.ty(ty).put("(").list(0..count, |w, _| part(w, element)).put(")")
            }
            (_, None) => match shape_of(ty).scalar {
                Scalar::Bool => self.put(if lanes[0] == 0 { "false" } else { "true" }),
                scalar => {
                    self.scalars.insert(scalar);
                    D::lane(self, scalar, lanes[0]);
                    self
                }
            },
        }
    }

    /// An integer: in hexadecimal if it is unsigned and large, since it is then likely a mask.
    pub fn integer(&mut self, scalar: Scalar, bits: u64) -> &mut Self {
        match bits {
            0..=0xffff if scalar.bits() > 16 => self.number(bits as usize),
            _ if scalar.is_signed() => self.show(scalar.sign_extend(bits)),
            _ => self.show(format_args!("{bits:#x}")),
        }
    }

    /// A finite float, in digits that are right even for a compiler that keeps 64 bits of it.
    pub fn float(&mut self, value: f64) -> &mut Self {
        self.show(format_args!("{value:?}"))
    }
}

fn is_negative(literal: &Expr, bits: u64) -> bool {
    // An array or struct of one lane is written as a constructor.
    let Some(scalar) = literal.ty.scalar() else { return false };
    (scalar.is_signed() || scalar.is_float()) && scalar.sign_extend(bits) < 0
}
