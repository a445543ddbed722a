//! Generates valid shader programs whose right answer is known, to find bugs in shader compilers.
//!
//! A whole fuzz target for a compiler that takes SPIR-V:
//!
//! ```
//! # macro_rules! fuzz_target {
//! #     ($target:expr) => { let _: fn(shadersmith::Case) = $target; };
//! # }
//! # mod my_compiler {
//! #     pub fn compile(words: &[u32]) -> Vec<u32> { words.to_vec() }
//! # }
//! fuzz_target!(|case: shadersmith::Case| {
//!     let compiled = my_compiler::compile(&case.to_spirv());
//!     case.verify_spirv(&compiled).unwrap();
//! });
//! ```
//!
//! Any bytes give a [`Case`] that is valid and free of undefined behaviour, so a wrong result is the
//! compiler's fault. Bytes and seeds mean the same only within one version of this crate: keep a
//! failure as text.
//!
//! ```
//! use shadersmith::check::Checker;
//! use shadersmith::generate::{self, Config};
//! use shadersmith::text;
//!
//! let config = Config { passes: vec!["inline".into(), "cse".into()], ..Config::default() };
//! let saved = text::print(&generate::from_seed(7, &config));
//!
//! // Runs the case's passes, validates after each, and compares the results with the original's.
//! Checker::default().check(&text::parse(&saved)?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | choose the size and features of programs | [`generate`] |
//! | change a case or a SPIR-V module into another | [`mutate`] |
//! | fuzz a compiler with coverage guidance | [`check::fuzz::Target`] |
//! | get SPIR-V, GLSL, HLSL or WGSL | [`emit`] |
//! | get the right answer | [`interpret`] |
//! | run any SPIR-V module | [`interpret::spirv`], [`spirv`] and [`launch`] |
//! | check a pass of your own | [`opt::Pass`] and [`check::Checker`] |
//! | read, write or inspect a case | [`text`], [`ir`] and [`validate`] |
//! | analyse or edit a function | [`ir::analysis`] and [`ir::edit`] |
//! | test a validator with cases that break one rule | [`invalidate`] |
//! | shrink a failing case | the `shadersmith-reducer` crate |
//!
//! The crate starts no processes or threads, and loads no driver.

pub mod check;
mod choose;
pub mod emit;
mod fault;
pub mod generate;
pub mod interpret;
pub mod invalidate;
pub mod ir;
pub mod launch;
pub mod mutate;
pub mod opt;
pub mod spirv;
pub mod text;
pub mod validate;

pub use fault::Fault;
pub use ir::Case;
