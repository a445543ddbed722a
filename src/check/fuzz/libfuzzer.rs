//! What libFuzzer needs to run a [`Target`].

use std::ffi::{CStr, c_char, c_int};
use std::{ptr, slice};

use super::Target;

/// The flags that libFuzzer gets before the user's own, which override them.
const FLAGS: [&CStr; 3] = [
    // The default of 4096 bytes is too little for the text of most cases.
    c"-max_len=131072",
    // How often an edge ran mostly says how large a case is, and large cases are slow.
    c"-use_counters=0",
    // A case reaches thousands of edges, and weighing how rare each is takes a tenth of the time.
    c"-entropic=0",
];

/// Defines a fuzz target for cargo-fuzz, with its custom mutator and crossover, from an expression
/// that gives a [`Target`](crate::check::fuzz::Target). The crate must depend on `libfuzzer-sys`.
///
/// ```ignore
/// #![no_main]
/// shadersmith::libfuzzer_target!(Target::new("mine", Profile::BASELINE, emit::spirv::emit, compile));
/// ```
#[macro_export]
macro_rules! libfuzzer_target {
    ($target:expr) => {
        const _: () = {
            use ::std::ffi::{c_char, c_int};
            use $crate::check::fuzz::libfuzzer as engine;

            static TARGET: ::std::sync::LazyLock<$crate::check::fuzz::Target> =
                ::std::sync::LazyLock::new(|| $target);

            // `fuzz_target!` would define these two, but it gives no way to reach the arguments.
            #[unsafe(no_mangle)]
            unsafe extern "C" fn LLVMFuzzerInitialize(
                count: *mut c_int,
                arguments: *mut *const *const c_char,
            ) -> c_int {
                // SAFETY: libFuzzer passes pointers to the parameters of `main`.
                unsafe { engine::add_flags(count, arguments) };
                ::libfuzzer_sys::initialize(count.cast(), arguments.cast()) as c_int
            }

            #[unsafe(no_mangle)]
            #[allow(improper_ctypes_definitions)]
            extern "C" fn rust_fuzzer_test_input(input: &[u8]) -> i32 {
                match ::libfuzzer_sys::rust_libfuzzer_debug_path() {
                    Some(path) => engine::describe(&TARGET, input, path),
                    None => engine::test(&TARGET, input),
                }
                0
            }

            // A build script may send libFuzzer's hooks here. The prefix keeps it from being instrumented.
            #[unsafe(no_mangle)]
            extern "C" fn __sanitizer_shadersmith_ignore() {}

            ::libfuzzer_sys::fuzz_mutator!(|data: &mut [u8],
                                            size: usize,
                                            limit: usize,
                                            seed: u32| {
                let mutant = TARGET.mutate_within(&data[..size], None, seed.into(), limit);
                data[..mutant.len()].copy_from_slice(&mutant);
                mutant.len()
            });

            ::libfuzzer_sys::fuzz_crossover!(|first: &[u8],
                                              second: &[u8],
                                              out: &mut [u8],
                                              seed: u32| {
                let mutant = TARGET.mutate_within(first, Some(second), seed.into(), out.len());
                out[..mutant.len()].copy_from_slice(&mutant);
                mutant.len()
            });
        };
    };
}

/// Puts [`FLAGS`] at the start of a command line.
///
/// # Safety
/// Both must point at what `main` was given.
pub unsafe fn add_flags(count: *mut c_int, arguments: *mut *const *const c_char) {
    // SAFETY: the caller vouches for both. The new list is never freed, as the old one is not.
    unsafe {
        let (program, rest) = slice::from_raw_parts(*arguments, *count as usize).split_at(1);
        let all = [program, &FLAGS.map(CStr::as_ptr), rest, &[ptr::null()]].concat();
        (*count, *arguments) = (all.len() as c_int - 1, all.leak().as_ptr());
    }
}

/// Writes an input's case to the file in which `cargo fuzz` looks for it.
pub fn describe(target: &Target, input: &[u8], path: &str) {
    let written = std::fs::write(path, target.encode(&target.decode(input)));
    written.unwrap_or_else(|error| panic!("cannot write {path}: {error}"));
}

/// Tests an input. It is inline so that only a program that has the counters refers to them.
#[inline]
pub fn test(target: &Target, input: &[u8]) {
    #[cfg(all(fuzzing, target_os = "linux"))]
    {
        // The linker gathers the counters of all crates in one section, and marks its ends. LLVM
        // declares those marks itself, and `\x01` gives ours another name until they are assembled.
        unsafe extern "C" {
            #[link_name = "\x01__start___sancov_cntrs"]
            static mut FIRST: u8;
            #[link_name = "\x01__stop___sancov_cntrs"]
            static mut END: u8;
        }
        let length = (&raw mut END).addr() - (&raw mut FIRST).addr();
        let counters = ptr::slice_from_raw_parts_mut(&raw mut FIRST, length);
        // SAFETY: the section is writable, and libFuzzer tests one input at a time.
        unsafe { super::feedback::filtered(counters, || target.test(input)) }
    }
    #[cfg(not(all(fuzzing, target_os = "linux")))]
    target.test(input);
}
