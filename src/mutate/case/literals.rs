//! Numbers that mean something to the program that they are put in.

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::generate::{edge_lane, inexact_float};
use crate::ir::edit::Point;
use crate::ir::{Constant, Inst, InstKind, Scalar, Semantics, Src, Type};

/// The bits in the significands of `f16`, `f32` and `f64`.
const PRECISIONS: [u32; 3] = [11, 24, 53];

/// Changes a constant, or one lane of it.
pub fn change(mutant: &mut Mutant) -> Option<()> {
    let (at, id) = mutant.instruction(|inst| matches!(inst.kind, InstKind::Const(_)))?;
    let Inst { dest, kind: InstKind::Const(mut lanes), .. } = mutant.function(at).insts[id].clone()
    else {
        return None;
    };
    let (ty, lane) = (dest?.ty.data()?, mutant.below(lanes.len()));
    match mutant.below(3) {
        0 => lanes = mutant.lanes(ty)?,
        1 => lanes[lane] = mutant.lanes(ty)?[lane],
        _ => lanes[lane] = mutant.neighbour(ty.scalar()?, lanes[lane]),
    }
    mutant.function(at).insts[id].kind = InstKind::Const(lanes);
    Some(())
}

/// Replaces an instruction's operands by the first values that they had, so that a pass can fold it.
pub fn freeze(mutant: &mut Mutant) -> Option<()> {
    let (mut at, id) =
        mutant.instruction(|inst| !inst.kind.is_phi() && inst.kind.any_src(|_| true))?;
    let (defs, mut is_changed) = (mutant.defs(at), false);
    for (index, src) in mutant.function(at).insts[id].kind.srcs().into_iter().enumerate() {
        if let (Some(lanes), Some(ty)) = (mutant.first_lanes(at, src), defs.src_type(src).data())
            && ty.scalar().is_some()
            && defs.constant(mutant.function(at), src).is_none()
            && !mutant.one_in(5)
        {
            let literal = mutant.build(&mut at, |builder| builder.constant(ty, &lanes));
            mutant.function(at).insts[id].kind.set_src(index, literal.src());
            is_changed = true;
        }
    }
    is_changed.then_some(())
}

impl Mutant<'_, '_> {
    /// Inserts a constant.
    pub(super) fn literal(&mut self, at: &mut Point, ty: Type) -> Option<Src> {
        let lanes = self.lanes(ty)?;
        Some(self.build(at, |builder| builder.constant(ty, &lanes)).src())
    }

    /// What an operand first yielded when the case ran.
    pub(super) fn first_lanes(&self, at: Point, src: Src) -> Option<Constant> {
        let lanes = self.counts.first_value(at.function, self.defs(at).inst(src.value))?;
        let Some(swizzle) = src.swizzle() else { return Some(lanes.into()) };
        swizzle.lanes().map(|lane| lanes.get(usize::from(lane)).copied()).collect()
    }

    /// Draws every lane of a type, unless it has none. The lanes of a vector are usually equal,
    /// which most rewrite rules require.
    pub(super) fn lanes(&mut self, ty: Type) -> Option<Constant> {
        if ty.is_handle() || ty.is_address() {
            return None;
        }
        let scalars = self.case.module.types.lane_types(ty);
        if ty.shape().is_some() && !self.one_in(3) {
            return Some(Constant::from_elem(self.lane(scalars[0]), scalars.len()));
        }
        // The parts of a larger value only need to differ, so that a wrong one shows.
        let is_large = scalars.len() > 4;
        let draw = |scalar: Scalar| match is_large {
            true => scalar.encode_int(self.below(8) as i64),
            false => self.lane(scalar),
        };
        Some(scalars.into_iter().map(draw).collect())
    }

    /// A number that the program has in it or an edge of a type, or a neighbour of either.
    pub(super) fn lane(&mut self, scalar: Scalar) -> u64 {
        let drawn = match self.below(12) {
            0 => self.length().map(|length| scalar.encode_int(length.into())),
            1 => Some(scalar.encode_int(8 << self.below(4))),
            2 => Some(self.tie(scalar)),
            3 => Some(self.edge(scalar)),
            4 | 5 => Some(self.generated(scalar)),
            6 => self.computed(scalar),
            _ => None,
        };
        match drawn {
            Some(bits) if self.one_in(3) => self.neighbour(scalar, bits),
            Some(bits) => bits & scalar.mask(),
            None => scalar.encode_int([0, 0, 0, 1, 1, 1, -1, -1, 2, 2, 3, 4, -2][self.below(13)]),
        }
    }

    /// A lane of an input. It is more often an edge, where a rule that holds for most numbers fails.
    pub(super) fn input_lane(&mut self, scalar: Scalar) -> u64 {
        match self.below(4) {
            0 => self.edge(scalar),
            1 | 2 => self.generated(scalar),
            _ => self.lane(scalar),
        }
    }

    /// A number as the generator draws them. Many of its floats make arithmetic round.
    fn generated(&mut self, scalar: Scalar) -> u64 {
        let bytes = self.u.arbitrary().unwrap_or_default();
        if scalar.is_float() && self.one_in(2) {
            return inexact_float(scalar, bytes);
        }
        edge_lane(scalar, bytes, self.config.profile.semantics == Semantics::Strict)
    }

    /// The bits of a float's neighbours differ from its own by one, as an integer's do.
    fn neighbour(&mut self, scalar: Scalar, bits: u64) -> u64 {
        bits.wrapping_add_signed([1, -1][self.below(2)]) & scalar.mask()
    }

    /// The least or greatest integer, or a float that only IEEE arithmetic gives a meaning.
    pub(super) fn edge(&mut self, scalar: Scalar) -> u64 {
        if !scalar.is_float() {
            return [scalar.mask(), scalar.mask() >> 1, 1 << (scalar.bits() - 1)][self.below(3)];
        }
        let specials = [-0.0, 0.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        let usable = if self.config.profile.semantics == Semantics::Strict { 5 } else { 2 };
        scalar.encode_float(specials[self.below(usable)])
    }

    /// The number of elements, columns or lanes in one of the variables.
    fn length(&mut self) -> Option<u32> {
        let module = &self.case.module;
        let length = |var| Some(module.types.elements(module.variables[var].ty)?.1);
        let lengths = Vec::from_iter(module.declared().filter_map(length));
        self.pick(lengths)
    }

    /// A lane that some instruction gave when the case ran.
    fn computed(&mut self, scalar: Scalar) -> Option<u64> {
        let has_type =
            |inst: &Inst| inst.dest.and_then(|dest| dest.ty.data()?.scalar()) == Some(scalar);
        let (at, id) = self.instruction(has_type)?;
        let counts = self.counts;
        self.pick(counts.first_value(at.function, id)?).copied()
    }

    /// A number that lies halfway between two that a narrower type can hold.
    fn tie(&mut self, scalar: Scalar) -> u64 {
        let width = scalar.bits() - u32::from(scalar.is_signed());
        let narrower = PRECISIONS.into_iter().filter(|&precision| precision + 1 < width);
        let odd = 1 + 2 * self.below(2) as u64;
        match self.pick(narrower) {
            Some(precision) if scalar.is_int() => {
                let tie = (1 << precision) + odd;
                tie << self.below((width - precision) as usize)
            }
            Some(precision) if self.one_in(2) => {
                scalar.encode_float(1.0 + odd as f64 / (1u64 << precision) as f64)
            }
            _ if scalar.is_float() => scalar.encode_float(self.below(8) as f64 - 3.5),
            _ => odd,
        }
    }
}
