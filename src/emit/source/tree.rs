//! A shader as statements and expressions, between the IR and a language's text.
//!
//! Only a whole statement has effects, so the order in which a language evaluates operands, and
//! whether it skips some, never matters. The exceptions are in an [`Idiom`].

use cranelift_entity::entity_impl;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::emit::Interface;
use crate::ir::{
    AtomicOp, Axis, Barrier, Constant, FunctionId, List, Module, Op, PrimaryMap, SamplerType,
    Scalar, Scan, SecondaryMap, Shape, SubgroupOp, Swizzle, SystemValue, TextureOp, TextureOperand,
    Type, VarId,
};

/// An expression in [`Program::exprs`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ExprId(u32);
entity_impl!(ExprId);

/// A local in [`Program::locals`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct LocalId(u32);
entity_impl!(LocalId, "t");

/// A local that the IR has no variable for: a temporary, a phi or a flag.
pub struct Local {
    pub ty: Type,
    /// Whether anything but its declaration assigns it.
    pub mutable: bool,
    pub precise: bool,
    /// How many scopes are around its declaration.
    pub depth: usize,
}

pub struct Expr {
    pub ty: Type,
    pub kind: Kind,
    pub operands: SmallVec<[ExprId; 4]>,
    /// The most operations on a path from here to a leaf.
    pub height: u32,
    /// Whether it is a constant expression, which a front end evaluates and may reject.
    pub constant: bool,
    /// Whether a store may change its value.
    pub reads_memory: bool,
}

/// What an expression does with its operands.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Literal(Constant),
    Local(LocalId),
    Var(VarId),
    Swizzle(Swizzle),
    /// Indexing. The operands are the array, matrix or vector, and then the index.
    Index,
    Member(u32),
    Address(AddressKind),
    /// An array or struct of its operands.
    Construct,
    /// One of two arrays or structs. The first operand is the condition.
    Choice,
    Op(Op),
    Call(FunctionId),
    Derivative(Axis),
    Subgroup(SubgroupOp, Scan),
    /// Takes one operand for each role, in order.
    Texture(TextureOp, VarId, SmallVec<[TextureOperand; 8]>),
    /// A place in an image. Takes the coordinate, and then any index of its descriptor.
    Texel(VarId),
    /// Takes any index of its descriptor.
    ImageSize(VarId),
    /// A specialization constant, by its id.
    SpecConstant(u32),
    /// How many elements, words or rows a runtime array has, as a `u32`.
    ArrayLength(VarId),
    /// A place in a variable of [`Storage::Words`] that only calls can access: one of WGSL's atomics,
    /// or a word of HLSL's byte-address buffer. Takes the index.
    AtomicWord(VarId),
    Idiom(Idiom),
}

/// A form that only a spelling asks for. `build::idioms` adds these to the finished tree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Idiom {
    /// Assigns the second operand to the first, and gives the new value.
    Assign,
    /// `x++` for `Iadd`, or `x--` for `Isub`.
    Postfix(Op),
    /// The comma operator.
    Sequence,
    /// `?:`, whose other side must not be evaluated.
    Conditional,
    /// `And` or `Or`, whose second operand must be evaluated only if it is needed.
    ShortCircuit(Op),
    /// The operand as it is, where its context converts it.
    Implicit,
    /// The operand, a literal, with no suffix.
    Abstract,
    /// A constant global whose value is the operand.
    Constant,
    /// A pointer to the operand. It and the local that holds it have the type of the pointee.
    AddressOf,
    Deref,
    /// The member of a method's object.
    Field,
}

impl Idiom {
    /// Whether its first operand is evaluated first, and decides which others are.
    pub fn branches(self) -> bool {
        matches!(self, Self::Conditional | Self::ShortCircuit(_))
    }
}

/// An expression that makes or uses one of GLSL's buffer references, or of WGSL's pointers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AddressKind {
    /// The place that the operand leads to.
    Target,
    /// A pointer to the operand, which is a variable.
    Of,
    /// A reference that is never followed.
    Null,
    /// The reference to a whole buffer.
    Buffer(VarId),
    /// A reference, and a number of bytes after it.
    Offset,
    /// A reference, and a number of elements after it.
    Add,
    /// How many elements the first reference is after the second.
    Distance,
    Equal,
}

/// What a declaration introduces.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Name {
    Local(LocalId),
    Constant(usize),
    Var(VarId),
    Member(usize),
    /// A member of a buffer, where it is a global.
    MemberOf(VarId, usize),
}

pub type Body = Vec<Stmt>;

pub enum Stmt {
    /// A declaration and its initial value. With no value, an IR variable takes its own initializer,
    /// if it has one.
    Declare(Name, Option<ExprId>),
    /// Assigns the second expression to the first.
    Assign(ExprId, ExprId),
    Call(ExprId),
    Atomic(Atomic),
    Barrier(Barrier),
    If(ExprId, Body, Body),
    Switch(ExprId, Vec<Arm>),
    /// A `for`, or a `while` if it has only a test.
    For {
        init: Option<Box<Stmt>>,
        test: Option<ExprId>,
        step: Body,
        body: Body,
    },
    DoWhile(Body, ExprId),
    /// WGSL's `loop`.
    Loop {
        body: Body,
        continuing: Body,
        break_if: Option<ExprId>,
    },
    Break,
    Continue,
    Return(Option<ExprId>),
    Discard,
    /// GLSL's `terminateInvocation`.
    Terminate,
    /// Discards the fragment, and goes on.
    Demote,
}

/// An atomic update. The operands of a compare-exchange may be evaluated many times.
#[derive(Clone, Copy)]
pub struct Atomic {
    pub op: AtomicOp,
    pub place: ExprId,
    pub value: ExprId,
    pub comparand: Option<ExprId>,
    /// The local that takes the old value.
    pub result: Option<ExprId>,
}

/// An arm of a switch. It ends in a jump unless it falls through.
pub struct Arm {
    /// Literals; none for the default.
    pub labels: Vec<ExprId>,
    pub body: Body,
}

/// How a variable is declared.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Storage {
    /// With its own type.
    #[default]
    Typed,
    /// As a block that has the members of its struct, and so is not of the struct's type.
    Members,
    /// As an array of these 32-bit integers that holds its bytes.
    Words(Scalar),
    /// As an array of `u32x4` that holds its bytes.
    Rows,
}

pub struct Program {
    /// Types, variables and signatures. Stage inputs and outputs are scalars and vectors, unless
    /// they are built in, and a compute shader has none.
    pub module: Module,
    pub launch: [u32; 3],
    pub interface: Interface,
    /// Each buffer, sampler and image, with its binding.
    pub resources: Vec<(VarId, u32)>,
    /// The buffers that are reached by reference, and not through their bindings.
    pub referenced: Vec<VarId>,
    pub storage: SecondaryMap<VarId, Storage>,
    /// The arrays of descriptors that have an index which may differ between invocations.
    pub non_uniform: SecondaryMap<VarId, bool>,
    pub exprs: PrimaryMap<ExprId, Expr>,
    pub locals: PrimaryMap<LocalId, Local>,
    /// The locals that are written with the name of another declaration.
    pub shadows: FxHashMap<LocalId, Name>,
    /// For each method that is not static, the type of its object's one member.
    pub fields: FxHashMap<FunctionId, Type>,
    /// The functions that may run, each after those that it calls.
    pub functions: Vec<(FunctionId, Body)>,
    /// What `main` does once the inputs and system values are in their variables.
    pub main: Body,
    /// Whether invocations may read what others wrote before a barrier.
    pub synchronizes: bool,
    /// Whether there is a [`Stmt::Demote`].
    pub demotes: bool,
    /// Whether there is a [`Stmt::Terminate`].
    pub terminates: bool,
}

impl Expr {
    /// The shape of a scalar or vector, or of a matrix's column.
    pub fn shape(&self) -> Shape {
        shape_of(self.ty)
    }

    pub fn literal(&self) -> Option<&[u64]> {
        match &self.kind {
            Kind::Literal(lanes) => Some(lanes),
            _ => None,
        }
    }

    /// The index by which an access to a sampler or image picks from an array of descriptors.
    pub fn descriptor(&self) -> Option<ExprId> {
        match self.kind {
            Kind::Texel(_) => self.operands.get(1).copied(),
            Kind::ImageSize(_) => self.operands.first().copied(),
            _ => self.operand(TextureOperand::Descriptor),
        }
    }

    /// A texture access's operand with this role.
    pub fn operand(&self, role: TextureOperand) -> Option<ExprId> {
        let Kind::Texture(_, _, roles) = &self.kind else { return None };
        Some(self.operands[roles.iter().position(|&other| other == role)?])
    }
}

/// The shape of a scalar or vector, or of a matrix's column.
pub fn shape_of(ty: Type) -> Shape {
    match ty {
        Type::Shape(shape) => shape,
        Type::Matrix(matrix) => matrix.column,
        _ => unreachable!("only scalars, vectors and matrices are computed with"),
    }
}

impl Program {
    /// A variable that holds this system value.
    pub fn system_value(&self, builtin: SystemValue) -> Option<VarId> {
        let mut variables = self.module.list(List::SystemValues).iter().copied();
        variables.find(|&var| self.module.variables[var].builtin == Some(builtin))
    }

    /// The name that a declaration is written with.
    pub fn written_name(&self, name: Name) -> Name {
        let Name::Local(local) = name else { return name };
        self.shadows.get(&local).copied().unwrap_or(name)
    }

    /// Whether two expressions are spelled alike.
    pub fn same(&self, a: ExprId, b: ExprId) -> bool {
        let (a, b) = (&self.exprs[a], &self.exprs[b]);
        (a.ty, &a.kind) == (b.ty, &b.kind)
            && a.operands.iter().zip(&b.operands).all(|(&a, &b)| self.same(a, b))
    }

    /// Visits each local that an expression reads.
    pub fn for_each_local(&self, expr: ExprId, visit: &mut impl FnMut(LocalId)) {
        let expr = &self.exprs[expr];
        if let Kind::Local(local) = expr.kind {
            visit(local);
        }
        for &operand in &expr.operands {
            self.for_each_local(operand, visit);
        }
    }
}

/// What a language supports. Where it lacks something, `build` uses other constructs instead.
pub struct Language {
    pub name: &'static str,
    /// A switch arm may run on into the next.
    pub falls_through: bool,
    /// `continue` may be inside a switch.
    pub continues_in_switch: bool,
    /// It has `loop` with `continuing`, in place of `do` and the comma operator.
    pub continuing: bool,
    /// `out` and `inout` arguments are pointers to whole locals, and are not copied.
    pub by_reference: bool,
    /// An argument that is copied out may be a global that the callee uses too.
    pub may_alias: bool,
    /// Operands are evaluated from left to right.
    pub orders_operands: bool,
    /// A name is in scope in its own initializer.
    pub initializes_in_scope: bool,
    pub conversions: Conversions,
    /// A swizzle of several lanes may be assigned.
    pub assigns_swizzles: bool,
    /// A lane chosen at run time may be assigned.
    pub assigns_indexed_lanes: bool,
    /// Execution goes on after `discard`.
    pub demotes: bool,
    /// A constant expression outside its operation's domain is an error.
    pub checks_constants: bool,
    /// An integer divisor that optimizes to zero is an error, even in code that never runs.
    pub traces_divisors: bool,
    /// Atomics have types of their own, which plain loads and stores cannot use.
    pub atomic_types: bool,
    /// Its functions of `float` take `double` too.
    pub double_functions: bool,
    /// It has the `precise` qualifier.
    pub precise: bool,
    pub aggregates: Aggregates,
    pub buffers: Buffers,
    /// Texture functions take a projector, and fetches an offset.
    pub projects: bool,
    /// The layer of an array texture is an argument of its own.
    pub splits_layers: bool,
    /// It can ask for the size of an image.
    pub measures_images: bool,
    /// Whether it has a function for this access.
    pub samples: fn(TextureOp, SamplerType) -> bool,
}

/// How a language can make an array or struct.
#[derive(Clone, Copy, PartialEq)]
pub enum Aggregates {
    /// Only by a list that initializes a variable.
    Initializers,
    /// By a constructor, which is an expression.
    Constructors,
    /// By a constructor, and by `?:` too.
    Conditionals,
}

/// Which values a language converts unasked, to the type that they are assigned to.
#[derive(Clone, Copy, PartialEq)]
pub enum Conversions {
    Literals,
    Widening,
    Any,
}

/// Which layouts a language can give a typed buffer.
#[derive(Clone, Copy, PartialEq)]
pub enum Buffers {
    Both,
    Std430,
    Neither,
}

impl Stmt {
    pub fn is_jump(&self) -> bool {
        matches!(
            self,
            Self::Break | Self::Continue | Self::Return(_) | Self::Discard | Self::Terminate
        )
    }
}

/// The value of a lane, if it is a whole number that an `i32` and an `f32` both hold exactly.
pub fn small_whole_number(scalar: Scalar, bits: u64) -> Option<i64> {
    let value = match scalar {
        _ if scalar.is_float() => scalar.decode_float(bits),
        _ if scalar.is_signed() => scalar.sign_extend(bits) as f64,
        _ => bits as f64,
    };
    let is_minus_zero = value == 0.0 && bits != 0;
    (value.fract() == 0.0 && value.abs() <= 65536.0 && !is_minus_zero).then_some(value as i64)
}
