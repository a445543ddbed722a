//! Subgroup operations, among the invocations that reach one together.

use std::array::from_fn;

use super::Machine;
use super::execute::Invocation;
use crate::interpret::lane::Lane;
use crate::interpret::program::{Extent, Operand, Operation, Source, SubgroupOp, SubgroupStep};
use crate::interpret::{UndefinedKind, alu};
use crate::ir::Op;

/// One invocation's operand or result, padded to four lanes.
type Value = [Lane; 4];

/// The members of a subgroup that take part, as bits by their index.
type Members = u128;

fn members(indices: impl Iterator<Item = usize>) -> Members {
    indices.fold(0, |all, index| all | 1 << index)
}

/// The members in a ballot of four words.
fn ballot(words: Value) -> Option<Members> {
    words.iter().rev().try_fold(0, |all, word| Some(all << 32 | Members::from(word.known()?)))
}

fn scalar(bits: Option<u64>) -> Value {
    [Lane::or_poison(bits); 4]
}

impl Extent {
    /// Whether member `other` contributes to the result of member `own`.
    fn includes(self, own: usize, other: usize) -> bool {
        match self {
            Self::All => true,
            Self::Inclusive => other <= own,
            Self::Exclusive => other < own,
            Self::Cluster(size) => other / size as usize == own / size as usize,
        }
    }
}

impl Source {
    /// The member that member `own` reads, given the instruction's index operand.
    fn member(self, own: u64, index: u64) -> Option<u64> {
        match self {
            Self::Index => Some(index),
            Self::Xor => Some(own ^ index),
            Self::Up => own.checked_sub(index),
            Self::Down => own.checked_add(index),
            Self::InQuad => (index < 4).then_some(own & !3 | index),
            Self::Rotate(size) => {
                let size = u64::from(size);
                Some(own / size * size + (own + index % size) % size)
            }
        }
    }
}

impl Machine<'_> {
    pub(super) fn subgroup(
        &mut self,
        step: &SubgroupStep,
        dest: Operand,
        group: &[Invocation],
        active: &[usize],
    ) -> Result<(), UndefinedKind> {
        let size = self.grid.subgroup_size as usize;
        let mut values = vec![[Lane::POISON; 4]; size];
        for &member in active {
            let frame = &self.memory[group[member].base..];
            for (lane, value) in values[member].iter_mut().enumerate().take(step.value.count()) {
                *value = step.value.read(frame, lane);
            }
        }
        for &own in active {
            let index = step.index.and_then(|index| index.known(&self.memory[group[own].base..]));
            let given = || Some(ballot(values[own])? & members(0..size));
            let result = match step.op {
                SubgroupOp::Elect => scalar(Some((own == active[0]).into())),
                SubgroupOp::First => values[active[0]],
                SubgroupOp::Shuffle(source) => {
                    let member = index.and_then(|index| source.member(own as u64, index));
                    let value = member.and_then(|member| values.get(member as usize));
                    value.copied().unwrap_or([Lane::POISON; 4])
                }
                SubgroupOp::Ballot => {
                    let is_known = active.iter().all(|&member| values[member][0].known().is_some());
                    let votes = members(active.iter().copied().filter(|&m| values[m][0].bits != 0));
                    let word = |index: usize| u64::from((votes >> (32 * index)) as u32);
                    from_fn(|index| Lane::or_poison(is_known.then(|| word(index))))
                }
                SubgroupOp::BallotBit => {
                    // An invocation may ask for its own bit only of a ballot that all agree on.
                    let agree = || active.iter().all(|&m| ballot(values[m]) == ballot(values[own]));
                    let member =
                        if step.index.is_some() { index } else { agree().then_some(own as u64) };
                    let member = member.filter(|&member| member < size as u64);
                    scalar(given().zip(member).map(|(votes, member)| (votes >> member & 1) as u64))
                }
                SubgroupOp::BallotCount(extent) => {
                    let counted = members((0..size).filter(|&other| extent.includes(own, other)));
                    scalar(given().map(|votes| (votes & counted).count_ones().into()))
                }
                SubgroupOp::BallotLowest => {
                    scalar(given().filter(|&v| v != 0).map(|votes| votes.trailing_zeros().into()))
                }
                SubgroupOp::BallotHighest => {
                    scalar(given().and_then(Members::checked_ilog2).map(u64::from))
                }
                SubgroupOp::Combine { op, extent, identity } => {
                    let included = active.iter().filter(|&&other| extent.includes(own, other));
                    let combined = self.combine(op, dest, included.map(|&other| values[other]))?;
                    combined.unwrap_or([Lane::new(identity); 4])
                }
            };
            self.write(group[own].base, dest, &result);
        }
        Ok(())
    }

    /// Joins values of the type of `dest` with an operation. The error bound of a float sum or product
    /// holds for every order, so it does not matter which order an implementation takes.
    fn combine(
        &self,
        op: Op,
        dest: Operand,
        mut values: impl Iterator<Item = Value>,
    ) -> Result<Option<Value>, UndefinedKind> {
        let Some(first) = values.next() else { return Ok(None) };
        let mut frame = [first, first];
        let (total, next) = (dest.at(0), dest.at(4));
        let operands = [total, next, Operand::NONE, Operand::NONE];
        let operation = Operation { op, exact: self.is_concrete, operands };
        for value in values {
            frame[1] = value;
            alu::evaluate(frame.as_flattened_mut(), &operation, total, self.semantics)?;
        }
        Ok(Some(frame[0]))
    }
}
