//! Choosing a few sets that together hold all that many sets do.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use roaring::RoaringBitmap;

/// The indices of some inputs that together have every member. An input is a set and a size. Each
/// step takes the input that adds the most new members, and the smaller input wins a tie.
pub fn cover(inputs: &[(&RoaringBitmap, usize)]) -> Vec<usize> {
    let rank = |gain, index: usize| (gain, Reverse((inputs[index].1, index)));
    let mut queue: BinaryHeap<_> =
        inputs.iter().enumerate().map(|(index, (set, _))| rank(set.len(), index)).collect();
    let (mut seen, mut chosen) = (RoaringBitmap::new(), Vec::new());
    // An input's gain (its number of new members) can only fall as others are chosen. So if the top
    // input's gain is still as recorded, no other input is better.
    while let Some((recorded @ 1.., Reverse((_, index)))) = queue.pop() {
        let (set, _) = inputs[index];
        let gain = set.difference_len(&seen);
        if gain == recorded {
            seen |= set;
            chosen.push(index);
        } else {
            queue.push(rank(gain, index));
        }
    }
    chosen
}
