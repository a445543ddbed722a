//! Numbers that mean something to the program that they are put in.

use super::mutant::Mutant;
use crate::choose::Choose;
use crate::ir::edit::Point;
use crate::ir::{Constant, Inst, InstKind, Scalar, Src, Type};

/// The bits in the significands of `f16`, `f32` and `f64`.
const PRECISIONS: [u32; 3] = [11, 24, 53];

/// Changes some lanes of a constant.
pub fn change(mutant: &mut Mutant) -> Option<()> {
    let (at, id) = mutant.instruction(|inst| matches!(inst.kind, InstKind::Const(_)))?;
    let Inst { dest, kind: InstKind::Const(mut lanes), .. } = mutant.function(at).insts[id].clone()
    else {
        return None;
    };
    let new = mutant.lanes(dest?.ty.data()?)?;
    if mutant.one_in(2) {
        lanes = new;
    } else {
        let lane = mutant.below(lanes.len());
        lanes[lane] = new[lane];
    }
    mutant.function(at).insts[id].kind = InstKind::Const(lanes);
    Some(())
}

/// Replaces a computed value by the first that it had, so that the passes can fold what uses it.
pub fn freeze(mutant: &mut Mutant) -> Option<()> {
    let (at, id) = mutant.instruction(|inst| inst.dest.is_some() && !inst.kind.has_effect())?;
    let lanes = mutant.counts.first_value(at.function, id)?.into();
    let function = mutant.function(at);
    function.insts[id].kind = InstKind::Const(lanes);
    function.move_phis_first(at.block);
    Some(())
}

impl Mutant<'_, '_> {
    /// Inserts a constant.
    pub(super) fn literal(&mut self, at: &mut Point, ty: Type) -> Option<Src> {
        let lanes = self.lanes(ty)?;
        Some(self.build(at, |builder| builder.constant(ty, &lanes)).src())
    }

    /// Draws every lane of a type, unless it has none. Lanes of one type are usually equal, which
    /// most rewrite rules require.
    pub(super) fn lanes(&mut self, ty: Type) -> Option<Constant> {
        let (mut lanes, mut last, is_splat) = (Constant::new(), None, !self.one_in(3));
        for scalar in self.case.module.types.lane_types(ty) {
            let repeated = last.filter(|&(before, _)| is_splat && before == scalar);
            let lane = repeated.map_or_else(|| self.lane(scalar), |(_, lane)| lane);
            last = Some((scalar, lane));
            lanes.push(lane);
        }
        (!lanes.is_empty()).then_some(lanes)
    }

    /// A number that the program has in it or an edge of a type, or a neighbour of either.
    pub(super) fn lane(&mut self, scalar: Scalar) -> u64 {
        let drawn = match self.below(8) {
            0 => self.length().map(|length| scalar.encode_int(length.into())),
            1 => Some(scalar.encode_int(8 << self.below(4))),
            2 => Some(self.tie(scalar)),
            3 if scalar.is_int() => Some(1 << self.below(scalar.bits() as usize)),
            3..=5 => self.computed(scalar),
            _ => None,
        };
        let bits = drawn.unwrap_or_else(|| scalar.encode_int(self.below(7) as i64 - 2));
        // The bits of a float's neighbours differ from its own by one, as an integer's do.
        let step = [0, 0, 1, -1][self.below(4)];
        bits.wrapping_add_signed(step) & scalar.mask()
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
