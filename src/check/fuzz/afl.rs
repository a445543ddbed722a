//! What AFL++ needs to run a [`Target`].
//!
//! AFL++ mutates in a process of its own, so its mutator is a shared library, which is built
//! without instrumentation. `docs/custom_mutators.md` in AFL++ gives the names and signatures.

use std::ptr;

use super::Target;

/// How many mutants AFL++ makes of an input before it turns to the next. Its own default of several
/// hundred suits targets that are a thousand times as fast.
pub const MUTANTS: u32 = 16;

impl Target {
    /// As [`Self::test`], for the body of `afl::fuzz!`. It is inline so that only a program that
    /// has AFL++'s map refers to it.
    #[inline]
    pub fn test_under_afl(&self, input: &[u8]) {
        unsafe extern "C" {
            static __afl_area_ptr: *mut u8;
            static __afl_map_size: u32;
        }
        // SAFETY: AFL++'s runtime sets both before the first input, and tests one at a time. The
        // first counter is its own, and says that the target ran.
        unsafe {
            let length = __afl_map_size as usize - 1;
            let counters = ptr::slice_from_raw_parts_mut(__afl_area_ptr.add(1), length);
            super::feedback::filtered(counters, || self.test(input));
        }
    }
}

/// The state of the mutator in AFL++'s process.
pub struct Mutator {
    /// What is fuzzed.
    pub target: Target,
    /// The seed of the next mutant.
    pub seed: u64,
    /// The latest mutant, which AFL++ reads until it asks for the next.
    pub mutant: Vec<u8>,
}

/// Makes a `cdylib` crate a custom mutator for AFL++, from an expression that gives a
/// [`Target`](crate::check::fuzz::Target).
#[macro_export]
macro_rules! afl_mutator {
    ($target:expr) => {
        const _: () = {
            use ::std::boxed::Box;
            use ::std::slice::from_raw_parts;
            use $crate::check::fuzz::afl::{MUTANTS, Mutator};

            #[unsafe(no_mangle)]
            extern "C" fn afl_custom_init(_afl: *mut u8, seed: u32) -> Box<Mutator> {
                let seed = u64::from(seed) << u32::BITS;
                Box::new(Mutator { target: $target, seed, mutant: ::std::vec::Vec::new() })
            }

            #[unsafe(no_mangle)]
            extern "C" fn afl_custom_deinit(_mutator: Box<Mutator>) {}

            #[unsafe(no_mangle)]
            extern "C" fn afl_custom_fuzz_count(
                _: &Mutator,
                _input: *const u8,
                _size: usize,
            ) -> u32 {
                MUTANTS
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn afl_custom_fuzz(
                mutator: &mut Mutator,
                input: *const u8,
                size: usize,
                mutant: &mut *const u8,
                other: *const u8,
                other_size: usize,
                limit: usize,
            ) -> usize {
                // SAFETY: AFL++ passes buffers of these sizes. The second is null if its queue has
                // no other input.
                let (input, other) = unsafe {
                    (
                        from_raw_parts(input, size),
                        (!other.is_null()).then(|| from_raw_parts(other, other_size)),
                    )
                };
                mutator.seed += 1;
                mutator.mutant = mutator.target.mutate_within(input, other, mutator.seed, limit);
                *mutant = mutator.mutant.as_ptr();
                mutator.mutant.len()
            }

            // AFL++ would trim an input by cutting out bytes, which makes it another case. A mutator
            // that has these three functions, and takes no steps, keeps it from that.
            #[unsafe(no_mangle)]
            extern "C" fn afl_custom_init_trim(
                _: &Mutator,
                _input: *const u8,
                _size: usize,
            ) -> i32 {
                0
            }

            #[unsafe(no_mangle)]
            extern "C" fn afl_custom_trim(_: &Mutator, _trimmed: &mut *const u8) -> usize {
                0
            }

            #[unsafe(no_mangle)]
            extern "C" fn afl_custom_post_trim(_: &Mutator, _has_succeeded: u8) -> i32 {
                0
            }
        };
    };
}
