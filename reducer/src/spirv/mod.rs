//! Reducing anyone's SPIR-V, guided by the grammar.
//!
//! A move edits a `Draft` of the module. Further steps then mend the control flow and sweep
//! the code that the move killed, so that one test removes it all. Each step is linear in the module.

mod defined;
mod holds;
mod lines;
mod liveness;
mod moves;
mod probes;
mod tidy;

use std::sync::OnceLock;

use rspirv::spirv::Op;
use shadersmith::spirv::Inst;

pub use lines::{SourceLine, source_lines};
pub use moves::all as moves;
pub use shadersmith::spirv::edit::Options;
pub use shadersmith::spirv::{MAX_BYTES, Module, ParseError};

use crate::engine::{self, Event, Limits, Reduced, Subject};

/// A module that the search may try.
pub struct Candidate {
    /// The module.
    pub module: Module,
    /// Only a validator can tell whether the move was legal, as when a capability is dropped.
    /// Other moves are meant to keep a valid module valid.
    pub is_guess: bool,
    edits: Vec<u64>,
    /// A cached copy of the module, marked with what the clean-up after a move must leave alone.
    held: OnceLock<Module>,
}

impl From<Module> for Candidate {
    fn from(module: Module) -> Self {
        Self { module, is_guess: false, edits: Vec::new(), held: OnceLock::new() }
    }
}

impl Subject for Candidate {
    /// Instructions, by weight; words; literals that could be simpler; and the bound on ids.
    type Size = [usize; 4];

    fn size(&self) -> Self::Size {
        let module = &self.module;
        // An instruction that computes counts double, so that replacing it by a declaration, such
        // as a constant, makes the module smaller.
        let computes = |inst: &Inst| {
            !matches!(inst.op, Op::Label | Op::Branch | Op::Return | Op::Variable | Op::Store)
        };
        let weight = module.insts.len() + module.code().filter(|(_, inst)| computes(inst)).count();
        let words = module.insts.iter().map(Inst::word_count).sum();
        [weight, words, moves::oddity(module), module.header.bound as usize]
    }

    fn fingerprint(&self) -> u64 {
        self.module.fingerprint()
    }

    fn edits(&self) -> &[u64] {
        &self.edits
    }
}

/// The smallest module that can be found for which `is_interesting` holds, as it must for `module`.
///
/// Candidates may be invalid. A test that minds asks `spirv-val` first.
pub fn reduce(
    module: Module,
    options: &Options,
    limits: &Limits<'_>,
    is_interesting: impl Fn(&Candidate) -> bool + Sync,
    watch: &mut dyn FnMut(Event<'_, Candidate>),
) -> Reduced<Candidate> {
    engine::reduce(module.into(), &moves(options), limits, &is_interesting, watch)
}
