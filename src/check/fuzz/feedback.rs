//! Keeping a fuzzer's coverage to the code under test.
//!
//! A fuzzer instruments every crate, so our parser, validator and interpreter count edges too. Nearly
//! every case takes a new path through those, and the fuzzer would keep them all. So the counters are
//! cleared just before the code under test and copied just after it, and the copy is what the fuzzer
//! gets to see.

use std::cell::{Cell, RefCell};
use std::ptr;

thread_local! {
    /// The fuzzer's counters, while an input is being tested.
    static COUNTERS: Cell<Option<*mut [u8]>> = const { Cell::new(None) };
    static COPY: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Runs `test`, and leaves in `counters` only what its last [`traced`] part counted.
///
/// # Safety
/// `counters` must be valid for reads and writes, and only this thread may use it meanwhile.
pub unsafe fn filtered(counters: *mut [u8], test: impl FnOnce()) {
    COPY.with_borrow_mut(Vec::clear);
    COUNTERS.set(Some(counters));
    test();
    COUNTERS.set(None);
    COPY.with_borrow_mut(|copy| {
        copy.resize(counters.len(), 0);
        // SAFETY: both have this length, and the caller vouches for the counters.
        unsafe { ptr::copy_nonoverlapping(copy.as_ptr(), counters.cast(), counters.len()) }
    });
}

/// Runs the code under test.
pub(super) fn traced<T>(work: impl FnOnce() -> T) -> T {
    let Some(counters) = COUNTERS.get() else { return work() };
    // The counters change under our feet, so no reference to them is ever made.
    let (first, length) = (counters.cast::<u8>(), counters.len());
    let mut copy = COPY.take();
    copy.resize(length, 0);
    // SAFETY: the caller of `filtered` vouches for the counters, and the copy has their length.
    unsafe { ptr::write_bytes(first, 0, length) };
    let result = work();
    // SAFETY: as above.
    unsafe { ptr::copy_nonoverlapping(first, copy.as_mut_ptr(), length) };
    COPY.set(copy);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_traced_part_counts() {
        let mut counters = [0u8; 3];
        let counters = &raw mut counters;
        // SAFETY: the array outlives the test, and is reached only through this pointer.
        unsafe {
            filtered(counters, || {
                (*counters)[0] += 1;
                traced(|| (*counters)[1] += 2);
                (*counters)[2] += 1;
            });
            assert_eq!(*counters, [0, 2, 0]);
            filtered(counters, || (*counters)[0] += 1);
            assert_eq!(*counters, [0; 3]);
        }
    }
}
