//! Cases that output one expression over edge values.

use rand::rngs::ChaCha8Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};
use shadersmith::check::{Checker, Error, Unusable};
use shadersmith::ir::{
    Alu, Builder, Constant, InstKind, Instance, Mode, Module, Op, Scalar, Src, Stage, Type, Types,
    Value, Variable,
};
use shadersmith::opt::{Expr, Number};
use shadersmith::{Case, text};

const INTEGERS: &[i64] =
    &[0, 1, 2, 3, 4, 7, 8, 15, 16, 24, 31, 32, 63, 255, 0x1234_5678_9abc_def1, -1, -2, -8];
const TAME_FLOATS: &[f64] = &[0.0, -0.0, 0.25, 0.5, 0.75, 1.0, -1.0, 1.5, 2.0, -2.5, 3.0];
const WILD_FLOATS: &[f64] = &[
    0.1,
    -1e-7,
    1e-40,
    1e-310,
    65504.0,
    16777215.0,
    3e38,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

/// Draws random cases that each output one expression over edge values.
pub struct Sampler {
    random: ChaCha8Rng,
    /// Whether `a`, `b` and `c` are hidden from a pass that looks for constants.
    opaque: bool,
    exact: bool,
    names: [Option<Value>; Expr::NAMES.len()],
}

impl Sampler {
    pub fn new(opaque: bool) -> Self {
        Self {
            random: ChaCha8Rng::seed_from_u64(0),
            opaque,
            exact: false,
            names: Default::default(),
        }
    }

    /// Draws a case that computes `op` of `operands`, and checks `pass` on it. Gives `None` if the
    /// types drawn do not fit or the case is undefined. Panics if the pass gets the case wrong.
    pub fn checked(&mut self, pass: &str, op: Op, operands: &[Expr]) -> Option<Case> {
        let mut case = self.case(op, operands)?;
        case.passes.push(pass.into());
        match Checker::default().check(&case) {
            Ok(_) => Some(case),
            Err(Error::Unusable(Unusable::Undefined(_))) => None,
            Err(error) => panic!("{error}\n{}", text::print(&case)),
        }
    }

    fn case(&mut self, op: Op, operands: &[Expr]) -> Option<Case> {
        (self.exact, self.names) = (self.random.random(), Default::default());
        let instance =
            Some(self.instance(op)).filter(|&instance| op.signature().allows(instance))?;
        let mut module = Module::new(Stage::Compute { workgroup_size: [1; 3] });
        let function = &mut module.functions[module.entry];
        let mut builder = Builder::at_end(function, function.body.entry);
        let mut result = self.operation(&mut builder, op, instance, operands)?;
        if let Some(bools) = result.ty.shape().filter(|shape| shape.scalar == Scalar::Bool) {
            result = builder.alu(Op::Convert, Scalar::U32.by(bools.lanes), &[result.src()]);
        }
        let precise = result.ty.data()?.scalar()?.is_float() && self.random.random_ratio(1, 4);
        let output =
            Variable { precise, ..Variable::new("out", Mode::ShaderOut, result.ty.data()?) };
        let pointer = builder.var(module.variables.next_key(), &output);
        builder.store(pointer, result.src());
        module.declare(output);
        Some(Case::new(module))
    }

    fn instance(&mut self, op: Op) -> Instance {
        let signature = op.signature();
        Instance {
            scalar: signature.scalars.iter().choose(&mut self.random).unwrap(),
            target: Op::Mov.signature().scalars.iter().choose(&mut self.random).unwrap(),
            counts: [(); 3].map(|()| self.random.random_range(0..=4).max(signature.min_count)),
        }
    }

    fn operation(
        &mut self,
        builder: &mut Builder,
        op: Op,
        instance: Instance,
        operands: &[Expr],
    ) -> Option<Value> {
        let typed = operands.iter().zip(op.signature().operand_types(instance));
        let operands = typed
            .map(|(&expr, ty)| self.build(builder, expr, ty).map(Src::from))
            .collect::<Option<_>>()?;
        let alu = Alu { op, exact: self.exact && instance.scalar.is_float(), operands };
        Some(builder.value(op.signature().result_type(instance), InstKind::Alu(alu)))
    }

    fn build(&mut self, builder: &mut Builder, expr: Expr, ty: Type) -> Option<Value> {
        let (scalar, lanes) = (ty.scalar()?, 0..Types::default().lane_count(ty));
        match expr {
            Expr::Name(name) if let Some(value) = self.names[name] => {
                (value.ty == ty.into()).then_some(value)
            }
            Expr::Name(name) => {
                let tame = self.random.random();
                let lanes: Constant = lanes.map(|_| self.edge(scalar, tame)).collect();
                let mut value = builder.constant(ty, &lanes);
                if self.opaque && name < Expr::FIRST_CONSTANT && ty.shape().is_some() {
                    let poison = self.random.random_ratio(1, 8);
                    value = builder.value(
                        ty,
                        if poison {
                            InstKind::Undef
                        } else {
                            InstKind::alu(Op::Mov, &[value.src()])
                        },
                    );
                }
                Some(*self.names[name].insert(value))
            }
            Expr::Number(number) => Some(builder.splat(ty.shape()?, number.bits(scalar))),
            Expr::Op(op, operands) => {
                let instance = op.signature().giving(ty, self.instance(op))?;
                self.operation(builder, op, instance, operands)
            }
            Expr::Log2K => unreachable!("only a rule's right side has a logarithm"),
        }
    }

    /// Draws the bits of one lane. `tame` leaves out extreme values, so most operations stay
    /// defined.
    fn edge(&mut self, scalar: Scalar, tame: bool) -> u64 {
        let wild = !tame && self.random.random();
        match scalar {
            Scalar::Bool => self.random.random_range(0..2),
            _ if scalar.is_float() => {
                let floats = if wild { WILD_FLOATS } else { TAME_FLOATS };
                scalar.encode_float(*floats.choose(&mut self.random).unwrap())
            }
            _ if wild => [Number::Min, Number::Max].choose(&mut self.random).unwrap().bits(scalar),
            _ => scalar.encode_int(*INTEGERS.choose(&mut self.random).unwrap()),
        }
    }
}
