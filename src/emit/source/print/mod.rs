//! Writes the tree as text. What differs between languages comes from a [`Dialect`].

mod blocks;
mod expr;
mod idioms;
mod resources;
mod stmt;

use std::fmt::{Display, Write};
use std::marker::PhantomData;

use enumset::EnumSet;
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashSet};

pub use expr::{Level, Precedence, Syntax, outer_product};

use super::tree::{Aggregates, Atomic, Expr, ExprId, Kind, Language, Name, Program, Storage};
use crate::ir::{
    AtomicOp, Barrier, Dim, Direction, EntityRef, FunctionId, ImageType, Op, SamplerType, Scalar,
    SecondaryMap, Spelling, StructId, Type, VarId, Variable,
};

/// The most characters kept of a name from the case.
const MAX_NAME: usize = 24;

/// The spelling of one language. The provided methods are the syntax that comes from C.
pub trait Dialect: Sized {
    const LANGUAGE: Language;
    /// Whether conditions need parentheses, types come before names, and so on, as in C.
    const LIKE_C: bool = true;
    /// Whether a vector may be constructed from one scalar.
    const SPLATS: bool = true;
    /// What starts the declaration of a constant global.
    const CONSTANT: &str = "const ";
    /// The lowest precedence that an argument may have without parentheses.
    const ARGUMENT: Level = Level::Conditional;

    /// The function that marks an index into an array of descriptors as non-uniform, if it has those.
    const NON_UNIFORM: &str = "";

    /// The whole shader.
    fn program(w: &mut Writer<Self>);
    /// Writes a scalar, vector or matrix type. A language that is not like C writes arrays here too.
    fn type_name(w: &mut Writer<Self>, ty: Type);
    /// One lane of a literal that is not a `bool`.
    fn lane(w: &mut Writer<Self>, scalar: Scalar, bits: u64);
    /// Writes the start of an array or struct literal, and gives the text that ends it.
    fn open_aggregate(w: &mut Writer<Self>, ty: Type) -> &'static str;
    /// How an operation is written, given the types of its first operand and its result.
    fn syntax_of(op: Op, operand: Type, result: Type) -> Syntax;
    /// A derivative, a texture or image access, or an atomic word.
    fn access(w: &mut Writer<Self>, expr: &Expr);
    /// A write to a texel or an atomic word.
    fn store(w: &mut Writer<Self>, place: ExprId, value: ExprId);
    /// An atomic update, with its semicolon.
    fn atomic(w: &mut Writer<Self>, atomic: Atomic);
    /// The calls that make a barrier.
    fn barrier(program: &Program, barrier: Barrier) -> &'static [&'static str];

    /// How an infix operator binds.
    fn precedence(symbol: &str) -> Precedence {
        Precedence::in_c(symbol)
    }

    /// A function's signature and opening brace.
    fn open_function(w: &mut Writer<Self>, id: FunctionId) {
        let function = &w.program.module.functions[id];
        match function.result {
            Some(ty) => w.result_type(id, ty),
            None => w.put("void"),
        };
        w.put(" ").function_name(id).put("(");
        w.list(&function.params, |w, param| {
            let variable = w.variable(param.var);
            w.precise(variable.precise).put(match param.direction {
                Direction::In | Direction::ValueIn => "",
                // A reference that is `const` would make its target read-only.
                Direction::ConstIn if variable.ty.is_address() => "",
                Direction::ConstIn => "const in ",
                Direction::Out => "out ",
                Direction::InOut => "inout ",
            });
            w.declare(param.var);
        });
        w.put(")").open();
    }
}

/// The text so far, and what it has used.
pub struct Writer<'a, D> {
    pub program: &'a Program,
    /// The lane types named so far.
    pub scalars: EnumSet<Scalar>,
    out: String,
    indent: usize,
    names: SecondaryMap<VarId, String>,
    /// The parameters that are pointers.
    pointers: FxHashSet<VarId>,
    /// The definitions of the functions that stand in for missing built-ins, by name.
    helpers: IndexMap<String, String, FxBuildHasher>,
    /// The type and value of each constant global, which is among the helpers too.
    constants: IndexSet<(Type, String), FxBuildHasher>,
    dialect: PhantomData<D>,
}

/// The text of a program.
pub fn print<D: Dialect>(program: &Program) -> String {
    let mut names = SecondaryMap::<VarId, String>::new();
    for (id, variable) in &program.module.variables {
        names[id] = format!("v{}", id.index());
        append_name(&mut names[id], &variable.name);
    }
    let params = program.module.functions.values().flat_map(|function| &function.params);
    let pointers = params.filter(|param| D::LANGUAGE.by_reference && param.direction.copies_out());
    let mut writer = Writer::<D> {
        program,
        scalars: EnumSet::new(),
        out: String::with_capacity(program.exprs.len() * 12),
        indent: 0,
        names,
        pointers: pointers.map(|param| param.var).collect(),
        helpers: IndexMap::default(),
        constants: IndexSet::default(),
        dialect: PhantomData,
    };
    D::program(&mut writer);
    writer.out
}

/// Appends the ASCII words of `name` to a numbered stem such as `v3`. The stem makes the identifier
/// unique, and never a reserved word.
fn append_name(stem: &mut String, name: &str) {
    let end = stem.len() + MAX_NAME;
    for word in name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        stem.push('_');
        stem.push_str(word);
    }
    stem.truncate(end);
    stem.truncate(stem.trim_end_matches('_').len());
}

impl<'a, D: Dialect> Writer<'a, D> {
    pub fn put(&mut self, text: &str) -> &mut Self {
        self.out.push_str(text);
        self
    }

    pub fn show(&mut self, value: impl Display) -> &mut Self {
        write!(self.out, "{value}").expect("a string takes any text");
        self
    }

    /// Writes a small number faster than [`Self::show`] does.
    pub fn number(&mut self, number: usize) -> &mut Self {
        if number >= 10 {
            self.number(number / 10);
        }
        self.out.push(char::from(b'0' + (number % 10) as u8));
        self
    }

    /// Starts a line.
    pub fn line(&mut self) -> &mut Self {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n("    ", self.indent));
        self
    }

    /// Starts a line after a blank one.
    pub fn paragraph(&mut self) -> &mut Self {
        self.put("\n").line()
    }

    pub fn open(&mut self) -> &mut Self {
        self.indent += 1;
        self.put(" {")
    }

    pub fn close(&mut self) -> &mut Self {
        self.indent -= 1;
        self.line().put("}")
    }

    /// Writes items with commas between them.
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            write(self.put(if index == 0 { "" } else { ", " }), item);
        }
        self
    }

    /// Gives the text that `write` makes, instead of adding it to the output.
    pub fn capture(&mut self, write: impl FnOnce(&mut Self)) -> String {
        let outer = (std::mem::take(&mut self.out), std::mem::take(&mut self.indent));
        write(self);
        self.indent = outer.1;
        std::mem::replace(&mut self.out, outer.0)
    }

    pub fn variable(&self, var: VarId) -> &'a Variable {
        &self.program.module.variables[var]
    }

    pub fn sampler(&self, var: VarId) -> SamplerType {
        let Type::Sampler(ty) = self.variable(var).ty else { unreachable!("it is sampled") };
        ty
    }

    pub fn image(&self, var: VarId) -> ImageType {
        let Type::Image(ty) = self.variable(var).ty else { unreachable!("it has texels") };
        ty
    }

    pub fn var(&mut self, var: VarId) -> &mut Self {
        self.out.push_str(&self.names[var]);
        self
    }

    /// Gives a variable a name that the language or the interface prescribes.
    pub fn rename(&mut self, var: VarId, name: String) {
        self.names[var] = name;
    }

    pub fn name(&mut self, name: Name) -> &mut Self {
        match self.program.written_name(name) {
            Name::Constant(index) => self.put("c").number(index),
            Name::Local(local) => self.put("t").number(local.index()),
            Name::Var(var) => self.var(var),
            Name::Member(index) => self.put("m").number(index),
            Name::MemberOf(var, index) => self.put("m").number(index).put("_").var(var),
        }
    }

    pub fn function_name(&mut self, id: FunctionId) -> &mut Self {
        if self.is_spelled(id, Spelling::Overloaded) {
            return self.put("overloaded");
        }
        self.put("fn").number(id.index());
        append_name(&mut self.out, &self.program.module.functions[id].name);
        self
    }

    pub fn precise(&mut self, precise: bool) -> &mut Self {
        self.put(if precise && D::LANGUAGE.precise { "precise " } else { "" })
    }

    pub fn ty(&mut self, ty: impl Into<Type>) -> &mut Self {
        match ty.into() {
            Type::Struct(id) => self.put("S").number(id.index()),
            ty @ Type::Array(_) if D::LIKE_C => self.ty(self.innermost(ty)).lengths(ty),
            ty => {
                self.scalars.extend(ty.scalar());
                if self.program.module.spelling.contains(Spelling::Aliases) {
                    return self.alias(ty);
                }
                D::type_name(self, ty);
                self
            }
        }
    }

    /// The type that a function returns. Where an array's type has no name, it is given one first.
    fn result_type(&mut self, id: FunctionId, ty: Type) -> &mut Self {
        if !matches!(ty, Type::Array(_)) || D::LANGUAGE.aggregates != Aggregates::Initializers {
            return self.ty(ty);
        }
        let (name, element) = (format!("R{}", id.index()), self.innermost(ty));
        self.put("typedef ").ty(element).put(" ").put(&name).lengths(ty).put(";");
        self.line().put(&name)
    }

    /// A dimensionality, as the types of GLSL and HLSL name it.
    pub fn dim(&mut self, dim: Dim) -> &mut Self {
        self.put(match dim {
            Dim::D1 => "1D",
            Dim::D2 => "2D",
            Dim::D2Array => "2DArray",
            Dim::D2Multisample => "2DMS",
            Dim::D3 => "3D",
            Dim::Cube => "Cube",
            Dim::CubeArray => "CubeArray",
            Dim::Buffer => "Buffer",
        })
    }

    fn innermost(&self, ty: Type) -> Type {
        match ty {
            Type::Array(id) => self.innermost(self.program.module.types.array_parts(id).0),
            _ => ty,
        }
    }

    fn lengths(&mut self, ty: Type) -> &mut Self {
        let Type::Array(id) = ty else { return self };
        let (element, length) = self.program.module.types.array_parts(id);
        self.put("[").number(length as usize).put("]").lengths(element)
    }

    /// A name with its type.
    pub fn declarator(&mut self, name: Name, ty: Type) -> &mut Self {
        if D::LIKE_C {
            self.ty(self.innermost(ty)).put(" ").name(name).lengths(ty)
        } else {
            self.name(name).put(": ").ty(ty)
        }
    }

    /// A variable's name with its type.
    pub fn declare(&mut self, var: VarId) -> &mut Self {
        if self.variable(var).spelling.contains(Spelling::Template) {
            return self.put("T ").var(var);
        }
        self.declarator(Name::Var(var), self.variable(var).ty)
    }

    /// ` = value`, if the variable has an initializer.
    pub fn initializer(&mut self, var: VarId) -> &mut Self {
        let variable = self.variable(var);
        match &variable.initializer {
            Some(lanes) => self.put(" = ").constant(variable.ty, lanes),
            None => self,
        }
    }

    /// How many words or rows hold a variable that is not declared with its own type.
    pub fn packed_length(&self, var: VarId) -> u32 {
        let variable = self.variable(var);
        let bytes = variable.buffer_layout().size(&self.program.module.types, variable.ty);
        bytes.div_ceil(if self.program.storage[var] == Storage::Rows { 16 } else { 4 })
    }

    /// Defines the structs that variables and values use. A nested struct comes before the struct
    /// that holds it.
    pub fn structs(&mut self) {
        let module = &self.program.module;
        let functions = self.program.functions.iter().map(|&(id, _)| &module.functions[id]);
        let mut defined = FxHashSet::default();
        for var in module.listed().chain(functions.flat_map(|function| function.variables())) {
            if matches!(self.program.storage[var], Storage::Typed | Storage::Members) {
                self.define_struct(self.variable(var).ty, &mut defined);
            }
        }

        for expr in self.program.exprs.values() {
            if matches!(expr.kind, Kind::Literal(_) | Kind::Construct | Kind::Local(_)) {
                self.define_struct(expr.ty, &mut defined);
            }
        }
    }

    fn define_struct(&mut self, ty: Type, defined: &mut FxHashSet<StructId>) {
        let ty = self.program.module.types.target(ty).map_or(ty, |target| target.pointee);
        let Type::Struct(id) = self.innermost(ty) else { return };
        if !defined.insert(id) {
            return;
        }
        let members = self.program.module.types.members(id);
        for &member in members {
            self.define_struct(member, defined);
        }
        self.paragraph().put("struct ").ty(Type::Struct(id)).open();
        for (index, &member) in members.iter().enumerate() {
            self.line().declarator(Name::Member(index), member);
            self.put(if D::LIKE_C { ";" } else { "," });
        }
        self.close().put(if D::LIKE_C { ";" } else { "" });
    }

    /// Writes the helper functions, then the program's functions, and then calls `main` to write the
    /// entry point.
    pub fn functions(&mut self, main: impl FnOnce(&mut Self)) {
        let start = self.out.len();
        for (id, body) in &self.program.functions {
            self.paragraph().in_owner(*id, |w| {
                D::open_function(w, *id);
                w.statements(body).close();
            });
        }
        main(self.paragraph());
        self.put("\n");
        let helpers: String = self.helpers.values().map(String::as_str).collect();
        self.out.insert_str(start, &helpers);
    }

    /// Writes the name of a helper function. The first time, `define` writes its definition.
    pub fn helper(&mut self, name: String, define: impl FnOnce(&mut Self, &str)) -> &mut Self {
        self.put(&name);
        if !self.helpers.contains_key(&name) {
            let definition = self.capture(|w| define(w.paragraph(), &name));
            self.helpers.insert(name, definition);
        }
        self
    }
}

/// The word that ends the name of an atomic's function in most languages.
pub fn atomic_name(op: AtomicOp) -> &'static str {
    match op {
        AtomicOp::Add => "Add",
        AtomicOp::Min => "Min",
        AtomicOp::Max => "Max",
        AtomicOp::And => "And",
        AtomicOp::Or => "Or",
        AtomicOp::Xor => "Xor",
        AtomicOp::Exchange => "Exchange",
        AtomicOp::CompareExchange => "CompareExchange",
    }
}
