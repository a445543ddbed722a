//! Functions of `double`, for a language that has few, in terms of simpler ones.

use smallvec::SmallVec;

use super::Tree;
use crate::emit::source::tree::{ExprId, shape_of};
use crate::ir::{Op, Scalar, Type};

impl Tree<'_> {
    /// An operation by its formula, or lane by lane, if it works on doubles and must be.
    pub fn expand_double(&mut self, op: Op, ty: Type, operands: &[ExprId]) -> Option<ExprId> {
        use Op::*;
        let (a, result) = (operands[0], shape_of(ty));
        let is_double = [self.at(a).shape().scalar, result.scalar].contains(&Scalar::F64);
        if !is_double || self.language.double_functions {
            return None;
        }
        Some(match op {
            Ffract => {
                let a = self.share(a);
                let whole = self.apply(Ffloor, &[a]);
                self.apply(Fsub, &[a, whole])
            }
            Fmod => {
                let (a, b) = (self.share(a), self.share(operands[1]));
                let quotient = self.apply(Fdiv, &[a, b]);
                let times = self.apply(Ffloor, &[quotient]);
                let multiple = self.apply(Fmul, &[b, times]);
                self.apply(Fsub, &[a, multiple])
            }
            Fdistance => {
                let difference = self.apply(Fsub, operands);
                self.op(Flength, ty, &[difference])
            }
            Flength => {
                let a = self.share(a);
                let square = self.op(Fdot, Scalar::F64, &[a, a]);
                self.apply(Fsqrt, &[square])
            }
            Fnormalize => {
                let a = self.share(a);
                let square = self.op(Fdot, Scalar::F64, &[a, a]);
                let factor = self.apply(Frsq, &[square]);
                self.apply(Fscale, &[a, factor])
            }
            Bitcast | Ftrunc | Ffloor | Fceil | FroundEven | Fsqrt | Frsq | Fldexp | Fmantissa
            | Fexponent | IsNan | IsInf
                if result.lanes > 1 =>
            {
                let vectors: SmallVec<[_; 2]> = operands.iter().map(|&v| self.share(v)).collect();
                let lane = |lane| {
                    let lanes: SmallVec<[_; 2]> =
                        vectors.iter().map(|&v| self.lane(v, lane)).collect();
                    self.op(op, result.scalar, &lanes)
                };
                let lanes: SmallVec<[_; 4]> = (0..result.lanes).map(lane).collect();
                self.vector(&lanes)
            }
            _ => return None,
        })
    }
}
