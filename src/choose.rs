//! Random choices that are drawn from a fuzzer's bytes, for the mutators.

use arbitrary::Unstructured;

/// Something that holds a fuzzer's bytes. Once they have run out, each choice is the first one.
pub(crate) trait Choose<'data> {
    fn bytes(&mut self) -> &mut Unstructured<'data>;

    /// A number below `count`, or 0 if there is none.
    fn below(&mut self, count: usize) -> usize {
        // `choose_index` takes a remainder, which would favour low numbers if it had only one byte.
        let drawn: u16 = self.bytes().arbitrary().unwrap_or(0);
        match count {
            0..=0x1000 => (usize::from(drawn) * count) >> u16::BITS,
            _ => self.bytes().choose_index(count).unwrap_or(0),
        }
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == count - 1
    }

    /// One of `items`, unless there are none.
    fn pick<T>(&mut self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items = Vec::from_iter(items);
        (!items.is_empty()).then(|| items.swap_remove(self.below(items.len())))
    }

    /// One of `items`, as often as its weight says, unless no item has any.
    fn weighted<'a, T>(&mut self, items: &'a [T], weight: impl Fn(&T) -> usize) -> Option<&'a T> {
        let mut left = self.below(items.iter().map(&weight).sum());
        items.iter().find(|item| left.checked_sub(weight(item)).map(|rest| left = rest).is_none())
    }
}

impl<'data> Choose<'data> for Unstructured<'data> {
    fn bytes(&mut self) -> &mut Self {
        self
    }
}
