//! What makes one case simpler than another.

use shadersmith::ir::{
    Case, ConstructKind, Dimension, Direction, Function, Input, InstKind, Lanes, Mask, Mode,
    Module, Op, Scalar, Stage, Swizzle, Texture, Type, Types, ValueType, Variable,
};

use super::moves::spellings::spellings;
use super::passes;

/// The operations that count as simplest. The reducer replaces others by these where it can, so
/// that different cases of one bug end up alike.
pub(super) const PLAIN_OPS: [Op; 5] = [Op::Mov, Op::Iadd, Op::Fadd, Op::Ieq, Op::Feq];

/// The size of a case. Sizes are compared field by field, in order, so a step may worsen a later
/// field to improve an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    passes: usize,
    instructions: usize,
    functions: usize,
    /// Every instruction and declaration.
    lines: usize,
    invocations: u32,
    types: u64,
    /// Qualifiers, swizzles, masks, unusual operations and the like.
    details: u64,
    /// Constants and inputs.
    numbers: u64,
}

pub(super) fn of(case: &Case) -> Size {
    let module = &case.module;
    let mut size = Size {
        passes: case.passes.iter().map(|pass| passes::weight(pass)).sum(),
        instructions: module.instruction_count(),
        functions: module.functions.len(),
        lines: module.variables.len(),
        invocations: case.invocations(),
        details: (!matches!(module.stage, Stage::Compute { .. })).into(),
        ..Size::default()
    };
    for variable in module.variables.values() {
        size.add_variable(&module.types, variable);
    }
    for function in module.functions.values() {
        size.add_function(module, function);
    }
    size.details += u64::from(case.derives_spellings) + spellings(module).len() as u64;
    for (&var, input) in &case.data {
        let (Input::Lanes(Lanes(lanes)) | Input::Texture(Texture { texels: Lanes(lanes), .. })) =
            input;
        size.numbers += 1;
        match input {
            Input::Lanes(_) => {
                size.add_numbers(&module.types.lane_types(module.variables[var].ty), lanes)
            }
            Input::Texture(texture) => {
                size.add_numbers(&[texture.format.channel()], lanes);
                size.types += u64::from(texture.size.iter().sum::<u32>() + texture.levels);
            }
        }
    }
    size
}

impl Size {
    fn add_variable(&mut self, types: &Types, variable: &Variable) {
        let Variable { precise, compact, initializer, mode, ty, .. } = variable;
        self.types += weight(types, *ty);
        self.details += u64::from(variable.binding.is_some());
        self.details += variable.io.simpler().len() as u64;
        self.details += u64::from(variable.descriptors.is_some());
        self.details += variable.layout.map_or(0, |layout| 1 + layout.simpler().len() as u64);
        let qualifiers = [*precise, *compact, initializer.is_some(), *mode == Mode::SystemValue];
        self.details += qualifiers.map(u64::from).iter().sum::<u64>();
        if let Some(lanes) = initializer {
            self.add_numbers(&types.lane_types(*ty), lanes);
        }
    }

    fn add_function(&mut self, module: &Module, function: &Function) {
        self.lines += function.insts.len() + function.temps.len();
        let directions =
            function.params.iter().map(|param| 1 + u64::from(param.direction == Direction::InOut));
        self.details += directions.sum::<u64>() + u64::from(function.result.is_some());
        for inst in function.insts.values() {
            let ty = inst.dest.map(|dest| dest.ty).and_then(ValueType::data);
            self.types += ty.map_or(0, |ty| weight(&module.types, ty));
            match &inst.kind {
                InstKind::Const(lanes) => match ty {
                    Some(ty) if ty.is_aggregate() => {
                        self.add_numbers(&module.types.lane_types(ty), lanes)
                    }
                    _ => self.add_numbers(ty.and_then(Type::scalar).as_slice(), lanes),
                },
                InstKind::Alu(alu) => {
                    self.details += u64::from(alu.exact) + u64::from(!PLAIN_OPS.contains(&alu.op));
                }
                InstKind::Image(access) => self.details += u64::from(access.descriptor.is_some()),
                InstKind::Texture(access) => self.details += access.operands.len() as u64,
                InstKind::Store { value, mask, .. } | InstKind::WriteTemp { value, mask, .. } => {
                    self.details += u64::from(*mask != whole_mask(value.dimension));
                }
                _ => {}
            }
        }
        function.for_each_src(|src| {
            self.details += u64::from(
                src.swizzle().is_some_and(|swizzle| swizzle != Swizzle::identity(swizzle.count())),
            );
        });
        function.body.for_each_construct(&mut |_, construct| match &construct.kind {
            ConstructKind::Switch { cases, .. } => {
                self.lines += cases.len();
                self.details += cases
                    .iter()
                    .map(|case| case.values.len() as u64 + u64::from(case.falls_through))
                    .sum::<u64>();
            }
            ConstructKind::Loop { break_if, .. } => self.details += u64::from(break_if.is_some()),
            ConstructKind::If { .. } => {}
        });
    }

    fn add_numbers(&mut self, types: &[Scalar], lanes: &[u64]) {
        self.numbers += types
            .iter()
            .cycle()
            .zip(lanes)
            .map(|(&scalar, &bits)| 1 + oddness(scalar, bits))
            .sum::<u64>();
    }
}

pub(super) fn whole_mask(dimension: Dimension) -> Mask {
    match dimension {
        Dimension::Vector(swizzle) => Mask::whole(Scalar::U32.by(swizzle.count())),
        _ => Mask(1),
    }
}

/// How far from simple a number is: 0 for zero, then small whole numbers in order, then the rest.
pub(super) fn oddness(scalar: Scalar, bits: u64) -> u64 {
    let number = match scalar {
        _ if scalar.is_float() => scalar.decode_float(bits),
        _ if scalar.is_signed() => scalar.sign_extend(bits) as f64,
        _ => bits as f64,
    };
    let magnitude = if number.fract() == 0.0 { (number.abs() as u64).min(16) } else { 16 };
    2 * magnitude + u64::from(number.is_sign_negative())
}

fn weight(types: &Types, ty: Type) -> u64 {
    match ty {
        Type::Array(id) => {
            let (element, length) = types.array_parts(id);
            1 + u64::from(length) * weight(types, element)
        }
        Type::Struct(id) => {
            1 + types.members(id).iter().map(|&member| weight(types, member)).sum::<u64>()
        }
        Type::Address(_) => 1 + types.target(ty).map_or(0, |target| weight(types, target.pointee)),
        _ => {
            let is_plain = ty.scalar().is_none_or(|scalar| matches!(scalar.bits(), 1 | 32));
            u64::from(types.lane_count(ty)) * if is_plain { 1 } else { 2 }
        }
    }
}
