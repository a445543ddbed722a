//! The shaders of a script, and how the one under test is attached.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use shadersmith::ir::Scalar;
use shadersmith::spirv::{self, Module, Operand};

use super::{Script, Subject, cannot, parse};
use crate::export::{Error, Result, number};
use crate::runner::vulkan::Shader;

/// The name of the shader under test.
pub const TESTED: &str = "shader";

const AS_DEFAULTS: &str =
    "Amber specializes only 32-bit constants, so the others have their values as defaults.";

/// The strings and ids of SPIR-V assembly.
static FREE_TEXT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?s)"(\\.|[^"\\])*"|%\w+"#).expect("the pattern is valid"));

impl Script {
    pub(super) fn shader(&mut self, stage: &str, name: &str, words: Vec<u32>) -> Result<()> {
        let module = parse(&words)?;
        let text = spirv::disassemble(&module.to_bytes()).map_err(|error| {
            Error::Module(format!("the module cannot be disassembled: {error}"))
        })?;
        // Amber ends a shader at the first `END`, even within a string or a longer word.
        let text = FREE_TEXT.replace_all(&text, |found: &Captures| {
            found[0].replace("END", if found[0].starts_with('"') { r"E\ND" } else { "E_ND" })
        });
        // The two lines of comments give the version, which Amber takes from `TARGET_ENV` instead.
        let text = text.splitn(3, '\n').last().unwrap_or_default();
        let [_, major, minor, _] = module.header.version.to_be_bytes();
        let start = format!("SHADER {stage} {name} SPIRV-ASM TARGET_ENV spv{major}.{minor}");
        self.shaders.push(vec![start, format!("{text}END")]);
        Ok(())
    }

    /// Adds and attaches the shader that the one under test is paired with.
    pub(super) fn passthrough(&mut self, stage: &str, words: Vec<u32>) -> Result<()> {
        self.pipeline.insert(1, "ATTACH passthrough".into());
        self.shader(stage, "passthrough", words)
    }
}

/// The clauses that give the launch's values to specialization constants. A constant that Amber
/// cannot specialize is changed in the module instead.
pub fn specialize(subject: &mut Subject) -> Vec<String> {
    let (module, mut clauses) = (&subject.module, Vec::new());
    let mut insts = module.insts.clone();
    for (id, constant) in module.specialization_constants() {
        let Some(bytes) = subject.launch.specialization.get(&id) else { continue };
        let bits = number::lanes(Scalar::U64, bytes).next().unwrap_or(0);
        // A `bool` type has no operands, and takes 32 bits.
        let ty: Vec<_> = module.def(constant.ty).map_or(&[][..], |ty| &ty.operands).into();
        let (width, is_signed) = (ty.first().map_or(32, |w| w.word()), ty.get(1).map(|s| s.word()));
        if width == 32 {
            let scalar = match is_signed {
                Some(1) => Scalar::I32,
                None if !ty.is_empty() && number::has_literal(Scalar::F32, bits) => Scalar::F32,
                _ => Scalar::U32,
            };
            // Amber reads no hexadecimal here.
            let value = if scalar == Scalar::U32 {
                bits.to_string()
            } else {
                number::literal(scalar, bits)
            };
            clauses
                .push(format!("SPECIALIZE {id} AS {} {value}", super::buffer::type_name(scalar)));
        } else if let Some(at) = module.position(constant.id) {
            // SPIR-V extends a narrow signed literal to a whole word.
            let spare = if is_signed == Some(1) { 64 - width.clamp(1, 64) } else { 0 };
            let bits = ((bits << spare) as i64 >> spare) as u64;
            for (operand, word) in insts[at].operands.iter_mut().zip([bits, bits >> 32]) {
                *operand = Operand::Literal(word as u32);
            }
        }
    }
    if insts.iter().zip(&module.insts).any(|(new, old)| new.operands != old.operands) {
        subject.module = Module::new(module.header, insts);
        subject.changes.push(AS_DEFAULTS);
    }
    clauses
}

/// The command that attaches the shader under test.
pub fn attach(shader: &Shader, specialization: &[String]) -> Result<String> {
    let (mut command, entry) = (format!("ATTACH {TESTED}"), &shader.entry.name);
    let is_word = entry.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && entry.chars().all(|c| c.is_ascii_graphic() && !"(),".contains(c));
    if !is_word {
        return Err(cannot(format_args!("name the entry point {entry:?}")));
    } else if entry != "main" {
        command += &format!(" ENTRY_POINT {entry}");
    }
    for clause in specialization {
        command += &format!(" \\\n    {clause}");
    }
    Ok(command)
}
