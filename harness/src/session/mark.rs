//! Showing what a step wrote for a failing sample, with the wrong instruction marked.

use std::sync::LazyLock;

use regex::Regex;
use rspirv::spirv::{Op, StorageClass};
use shadersmith::check::{Failure, Kind};
use shadersmith::interpret::spirv::{self, Error};
use shadersmith::launch::{Bindings, Readback};
use shadersmith::spirv::edit::{Draft, Options};
use shadersmith::spirv::{At, Inst, Module, Operand, disassemble_with_note};

use super::{Sample, Session};
use crate::{Language, Result, message, retrying};

/// Each store that is tried costs a run, and a module that is not reduced has thousands.
const MOST_STORES: usize = 64;

impl Session {
    /// The files that show the wrong or invalid output of the step that a failure blames: the output,
    /// under the name that [`Target::commands`](crate::Target::commands) gives it, and for SPIR-V its
    /// assembly, with a comment on the instruction at fault.
    pub fn blamed_output(
        &self,
        sample: Sample<'_>,
        failure: &Failure,
    ) -> Result<Vec<(String, Vec<u8>)>> {
        let ours = sample.emit(self.target.language, &self.profile).ok();
        let has_output = matches!(failure.signature.kind, Kind::Miscompile | Kind::Invalid);
        let Some(ours) = ours.filter(|_| has_output) else { return Ok(Vec::new()) };
        let mut written = retrying(|| self.target.compile(sample, &ours))?.written.into_iter();
        let Some(blamed) = written.find(|file| Some(&file.step) == failure.signature.pass.as_ref())
        else {
            return Ok(Vec::new());
        };
        let fault = match failure.signature.kind {
            Kind::Invalid => refused_instruction(&failure.detail),
            _ => self.wrong_instruction(sample, &blamed.bytes),
        };
        let marked = fault.and_then(|(at, note)| {
            let text = disassemble_with_note(&blamed.bytes, at, &format!("<-- {note}")).ok()?;
            Some((format!("{}asm", blamed.name), text.into()))
        });
        Ok([(blamed.name, blamed.bytes)].into_iter().chain(marked).collect())
    }

    /// The instruction that has undefined behaviour, or else the one that writes a wrong value.
    fn wrong_instruction(&self, sample: Sample<'_>, compiled: &[u8]) -> Option<(At, String)> {
        let (module, launch) = (Module::parse(compiled).ok()?, sample.launch()?);
        let run = |module: &Module| spirv::run(module, launch, self.target.bindings);
        let actual = match run(&module) {
            Err(Error::Undefined { kind, site, .. }) => {
                return Some((site?.index, kind.to_string()));
            }
            other => other.ok()?,
        };
        let untouched = Module::parse(&sample.emit(Language::Spirv, &self.profile).ok()?).ok()?;
        let right = spirv::run(&untouched, launch, Bindings::Numbers).ok()?;
        // A store wrote a wrong value if a wrong byte changes when it stores an undefined one.
        let changes_a_wrong_byte = |changed: Readback| {
            actual.iter().any(|(output, bytes)| {
                let others = right.get(output).zip(changed.get(output));
                others.is_some_and(|(right, changed)| {
                    bytes.iter().zip(right).zip(changed).any(|((it, a), b)| it != a && it != b)
                })
            })
        };
        let stores =
            module.code().rev().filter_map(|(at, inst)| Some((at, result(&module, inst)?)));
        let (at, _) = stores.take(MOST_STORES).find(|&(at, operand)| {
            let changed = Draft::edit(&module, &Options::default(), |draft| {
                let ty = module.def(module[at].word(operand)).map(|value| value.ty);
                if let Some(undefined) = ty.and_then(|ty| draft.stand_in(ty)) {
                    draft.change(at, |store| store.operands[operand] = Operand::Id(undefined));
                }
            });
            changed.is_some_and(|changed| run(&changed).is_ok_and(changes_a_wrong_byte))
        })?;
        Some((at, "this writes the wrong value".into()))
    }
}

/// Which operand of an instruction is a value that it writes where a launch reads it back.
fn result(module: &Module, inst: &Inst) -> Option<usize> {
    let class = || module.def(module.def(inst.word(0))?.ty)?.class();
    match inst.op {
        Op::ImageWrite => Some(2),
        Op::Store => match class()? {
            StorageClass::Function | StorageClass::Private | StorageClass::Workgroup => None,
            _ => Some(1),
        },
        _ => None,
    }
}

/// The instruction that `spirv-val` refused. In a binary, its "lines" are instructions, from 1.
pub(super) fn refused_instruction(detail: &str) -> Option<(At, String)> {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| message::pattern(r"error: line (\d+): "));
    let line: usize = ERROR.captures(detail)?[1].parse().ok()?;
    Some((line.checked_sub(1)?, "spirv-val refuses this".into()))
}
