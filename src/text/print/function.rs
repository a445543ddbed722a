//! Printing a function.

use rustc_hash::FxHashSet;

use super::{Printer, commas, lanes, optional, prefix};
use crate::ir::{
    BlockId, Composite, Construct, ConstructKind, Deref, Function, FunctionId, ImageAccess,
    ImageOp, Inst, InstId, InstKind, Jump, Location, Mask, Mode, Region, Scalar, Scan, Src,
    Swizzle, Temp, TempRef, Value,
};
use crate::text::implied::{self, RegisterTypes};
use crate::text::lane;

/// A block's instructions. An invalid case may have ids that are out of range, which are skipped.
pub(super) fn insts(function: &Function, block: BlockId) -> impl Iterator<Item = (InstId, &Inst)> {
    let ids = function.blocks.get(block).into_iter().flat_map(|block| &block.insts);
    ids.filter_map(|&id| Some((id, function.insts.get(id)?)))
}

pub(super) fn print(printer: &mut Printer<'_>, id: FunctionId, function: &Function) {
    let mut labelled = FxHashSet::default();
    let mut highest = None;
    function.body.for_each_block(&mut |block| {
        for (_, inst) in insts(function, block) {
            if let InstKind::Phi(sources) = &inst.kind {
                labelled.extend(sources.iter().map(|source| source.block));
            }
            highest = highest.max(inst.dest.map(|dest| dest.id));
            inst.kind.for_each_src(|src| highest = highest.max(Some(src.value)));
        }
    });
    function.body.for_each_construct(&mut |_, construct| {
        highest = highest.max(construct.kind.condition().map(|src| src.value));
    });
    // The count of registers is printed only if it is too low, which makes the function invalid.
    let count =
        highest.filter(|id| id.as_u32() >= function.value_count).map(|_| function.value_count);

    let mut body =
        Body { printer, id, function, labelled, register_types: RegisterTypes::default() };
    body.declarations(count);
    body.region(&function.body);
    body.printer.line([], format_args!("}}"));
}

struct Body<'p, 'a> {
    printer: &'p mut Printer<'a>,
    id: FunctionId,
    function: &'p Function,
    labelled: FxHashSet<BlockId>,
    register_types: RegisterTypes,
}

impl Body<'_, '_> {
    fn declarations(&mut self, count: Option<u32>) {
        let Self { printer, id, function, .. } = self;
        let module = &printer.case.module;
        let params = commas(function.params.iter().filter_map(|param| {
            let mode =
                Some(module.variables.get(param.var)?.mode).filter(|&m| m != Mode::FunctionTemp);
            let mode = optional(mode, |mode| format!(" {mode}"));
            Some(format!("{}{mode} {}", param.direction, printer.declaration(param.var)))
        }));
        let result = optional(function.result, |ty| format!(" -> {}", module.types.display(ty)));
        let count = optional(count, |count| format!(" values {count}"));
        let name = printer.function_name(*id).to_owned();
        let places = function.params.iter().map(|param| Location::Variable(param.var));
        printer.line(
            places.chain([Location::Function(*id)]),
            format_args!("{}fn {name}({params}){result}{count} {{", prefix(function.spelling)),
        );

        printer.depth += 1;
        for &var in function.locals.iter().filter(|&&var| module.variables.is_valid(var)) {
            let (mode, text) = (module.variables[var].mode, printer.declaration(var));
            printer.line([Location::Variable(var)], format_args!("{mode} {text}"));
        }
        for (temp, Temp { shape, length }) in &function.temps {
            let ty = length.map_or(shape.to_string(), |length| format!("[{shape}; {length}]"));
            printer.line([Location::Temp(*id, temp)], format_args!("temp {temp}: {ty}"));
        }
        printer.depth -= 1;
    }

    fn region(&mut self, region: &Region) {
        self.block(region.entry);
        for construct in &region.constructs {
            self.printer.depth += 1;
            self.construct(construct);
            self.printer.depth -= 1;
            self.block(construct.merge);
        }
    }

    fn is_blank(&self, region: &Region) -> bool {
        region.constructs.is_empty()
            && insts(self.function, region.entry).next().is_none()
            && !self.labelled.contains(&region.entry)
    }

    /// Prints an `else` or `continuing` region, unless it is empty and no phi names it.
    fn second_region(&mut self, keyword: &str, region: &Region) {
        if !self.is_blank(region) {
            self.printer.line([], format_args!("}} {keyword} {{"));
            self.region(region);
        }
    }

    fn construct(&mut self, construct: &Construct) {
        let here = Location::Construct(self.id, construct.merge);
        let spelling = prefix(construct.spelling);
        match &construct.kind {
            ConstructKind::If { condition, then, otherwise } => {
                self.printer.line([here], format_args!("{spelling}if {condition} {{"));
                self.region(then);
                self.second_region("else", otherwise);
                self.printer.line([], format_args!("}}"));
            }
            ConstructKind::Loop { body, continuing, break_if } => {
                self.printer
                    .line(break_if.is_none().then_some(here), format_args!("{spelling}loop {{"));
                self.region(body);
                self.second_region("continuing", continuing);
                let test = optional(*break_if, |condition| format!(" break_if {condition}"));
                self.printer.line([here], format_args!("}}{test}"));
            }
            ConstructKind::Switch { selector, cases, default } => {
                let is_signed = self.register_types.src_type(*selector) == Some(Scalar::I32.into());
                let scalar = if is_signed { Scalar::I32 } else { Scalar::U32 };
                self.printer.line([here], format_args!("{spelling}switch {selector} {{"));
                self.printer.depth += 1;
                for case in cases {
                    let values = commas(case.values.iter().map(|&bits| lane(scalar, bits.into())));
                    self.printer.line([], format_args!("case {values} {{"));
                    self.region(&case.body);
                    let end = if case.falls_through { " fallthrough" } else { "" };
                    self.printer.line([], format_args!("}}{end}"));
                }
                if !self.is_blank(default) {
                    self.printer.line([], format_args!("default {{"));
                    self.region(default);
                    self.printer.line([], format_args!("}}"));
                }
                self.printer.depth -= 1;
                self.printer.line([], format_args!("}}"));
            }
        }
    }

    fn block(&mut self, block: BlockId) {
        if self.labelled.contains(&block) {
            self.printer.line([], format_args!("{block}:"));
        }
        let module = &self.printer.case.module;
        self.printer.depth += 1;
        for (id, inst) in insts(self.function, block) {
            let dest = optional(inst.dest, |Value { id, ty }| {
                if self.register_types.result(module, &inst.kind) == Some(ty) {
                    format!("{id} = ")
                } else {
                    format!("{id}: {} = ", module.types.display(ty))
                }
            });
            let text = prefix(inst.spelling) + &self.operation(inst);
            self.printer
                .line([Location::Inst(self.id, id)], format_args!("{dest}{}", text.trim_end()));
            if let Some(value) = inst.dest {
                self.register_types.define(value);
            }
        }
        self.printer.depth -= 1;
    }

    fn operation(&self, inst: &Inst) -> String {
        let srcs = || commas(inst.kind.srcs());
        match &inst.kind {
            InstKind::Const(bits) => {
                let ty = inst.dest.and_then(|dest| dest.ty.data());
                let types = implied::lane_types(&self.printer.case.module.types, ty, bits.len());
                format!("const {}", lanes(types, bits))
            }
            InstKind::Undef => "undef".into(),
            InstKind::Alu(alu) => {
                format!("{}{} {}", if alu.exact { "exact " } else { "" }, alu.op, srcs())
            }
            InstKind::Phi(sources) => {
                format!("phi {}", commas(sources.iter().map(|s| format!("{}: {}", s.block, s.src))))
            }
            InstKind::Deref(Deref::Var(var)) => format!("var {}", self.printer.variable_name(*var)),
            InstKind::Deref(Deref::Element { .. }) => format!("element {}", srcs()),
            InstKind::Deref(Deref::Field { parent, member }) => format!("field {parent}, {member}"),
            InstKind::Deref(Deref::Cast { parent }) => format!("cast {parent}"),
            InstKind::SelectPointer { .. } => format!("select_pointer {}", srcs()),
            InstKind::Composite(
                Composite::Extract { path, .. } | Composite::Insert { path, .. },
            ) => {
                let path: String = path.iter().map(|index| format!(", {index}")).collect();
                format!("{} {}{path}", inst.kind.describe().opcode, srcs())
            }
            InstKind::Composite(_) | InstKind::Address(_) => {
                format!("{} {}", inst.kind.describe().opcode, srcs())
            }
            InstKind::Load { pointer } => format!("load {pointer}"),
            InstKind::Store { value, mask, .. } => {
                format!("store {}{}", srcs(), self.mask(*mask, *value))
            }
            InstKind::Copy { .. } => format!("copy {}", srcs()),
            InstKind::Atomic { op, .. } => format!("atomic {op} {}", srcs()),
            InstKind::ReadTemp(from) => format!("read {}", temp(*from)),
            InstKind::WriteTemp { to, value, mask } => {
                format!("write {}, {value}{}", temp(*to), self.mask(*mask, *value))
            }
            InstKind::Call { callee, .. } => {
                format!("call {}({})", self.printer.function_name(*callee), srcs())
            }
            InstKind::Texture(access) => {
                let operands = access.operands.iter().map(|(role, src)| format!(", {role} {src}"));
                format!("{} {}{}", access.op, access.sampler, operands.collect::<String>())
            }
            &InstKind::Image(access @ ImageAccess { descriptor: Some(index), .. }) => {
                let plain = InstKind::Image(ImageAccess { descriptor: None, ..access });
                format!("{} descriptor {index}", self.operation(&Inst::new(inst.dest, plain)))
            }
            InstKind::Image(ImageAccess { op, format, .. }) => match op {
                ImageOp::Load { .. } => format!("image_load {format} {}", srcs()),
                ImageOp::Store { .. } => format!("image_store {format} {}", srcs()),
                ImageOp::Atomic { op, .. } => format!("image_atomic {op} {format} {}", srcs()),
                ImageOp::Size => format!("image_size {format} {}", srcs()),
            },
            InstKind::Derivative { axis, value } => format!("derivative {axis} {value}"),
            InstKind::Barrier(barrier) => format!("barrier {barrier}"),
            InstKind::Subgroup { op, scan: Scan::Reduce, .. } => {
                format!("subgroup {op} {}", srcs())
            }
            InstKind::Subgroup { op, scan, .. } => format!("subgroup {scan} {op} {}", srcs()),
            InstKind::Demote => "demote".into(),
            InstKind::Jump(Jump::Unreachable) => "unreachable".into(),
            InstKind::Jump(Jump::Break) => "break".into(),
            InstKind::Jump(Jump::Continue) => "continue".into(),
            InstKind::Jump(Jump::Return(_)) => format!("return {}", srcs()),
            InstKind::Jump(Jump::Discard) => "discard".into(),
        }
    }

    fn mask(&self, mask: Mask, value: Src) -> String {
        match mask.0 {
            _ if mask == implied::mask(value) => String::new(),
            1..16 => format!(" mask {}", Swizzle::new(mask.lanes())),
            bits => format!(" mask {bits}"),
        }
    }
}

fn temp(TempRef { temp, offset, relative }: TempRef) -> String {
    match (offset, relative) {
        (0, None) => temp.to_string(),
        (_, None) => format!("{temp}[{offset}]"),
        (0, Some(relative)) => format!("{temp}[{relative}]"),
        (_, Some(relative)) => format!("{temp}[{offset} + {relative}]"),
    }
}
