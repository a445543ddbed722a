//! Which of a campaign's SPIR-V modules a target is given, and with which passes.
//!
//! A generated case keeps to the target's profile, but anyone's module may hold anything. It is
//! left out only for what the target's file says that the compiler lacks. The base of the profile
//! says nothing of that: a file that names none would otherwise get no vertex shader.

use std::collections::BTreeMap;
use std::fmt;

use enumset::EnumSet;
use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::{Capability, ExecutionModel, Op};
use serde::Deserialize;
use shadersmith::check::{Failure, Kind};
use shadersmith::ir::Feature;
use shadersmith::launch::Launch;
use shadersmith::spirv::Module;

use super::file::Pattern;
use super::{Language, Target};
use crate::{Result, message};

/// The `[modules]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Modules {
    /// A module with any of these is not given to the compiler.
    without: Vec<Property>,
    /// For a pass that lacks some properties or changes what they mean, those properties.
    unless: BTreeMap<String, Vec<Property>>,
    /// Messages that a module may earn by undefined behaviour of its own, which no case has.
    ignore: Vec<Pattern>,
}

/// Something that a module may have, by its name in shadersmith or in SPIR-V.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
enum Property {
    Feature(Feature),
    Capability(Capability),
    Stage(ExecutionModel),
    Extension(String),
    Opcode(Op),
}

impl TryFrom<String> for Property {
    type Error = String;

    fn try_from(name: String) -> std::result::Result<Self, String> {
        let row = INSTRUCTION_TABLE.iter().find(|row| name.strip_prefix("Op") == Some(row.opname));
        // `Geometry` is a stage and a capability, and a module of that stage has the capability.
        let known = (name.parse().ok().map(Self::Feature))
            .or(name.parse().ok().map(Self::Capability))
            .or(name.parse().ok().map(Self::Stage))
            .or(row.map(|row| Self::Opcode(row.opcode)))
            .or(name.starts_with("SPV_").then(|| Self::Extension(name.clone())));
        known.ok_or(format!(
            "`{name}` is no feature, capability, execution model, extension or opcode"
        ))
    }
}

impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Feature(feature) => write!(f, "{feature}"),
            Self::Capability(capability) => write!(f, "{capability:?}"),
            Self::Stage(model) => write!(f, "{model:?}"),
            Self::Extension(name) => f.write_str(name),
            Self::Opcode(op) => write!(f, "Op{op:?}"),
        }
    }
}

impl Property {
    /// Whether a module, which uses these features, has it.
    fn is_in(&self, module: &Module, features: EnumSet<Feature>) -> bool {
        let mut insts = module.insts.iter();
        match self {
            Self::Feature(feature) => features.contains(*feature),
            Self::Capability(capability) => module.has_capability(*capability),
            Self::Stage(model) => module.entry_points().any(|entry| entry.model == Some(*model)),
            Self::Extension(name) => {
                insts.any(|inst| inst.op == Op::Extension && inst.string(0) == *name)
            }
            Self::Opcode(op) => insts.any(|inst| inst.op == *op),
        }
    }
}

impl Target {
    /// Gives the compiler no case and no module with these features.
    pub fn leave_out(&mut self, features: EnumSet<Feature>) {
        self.profile.features -= features;
        self.modules.without.extend(features.iter().map(Property::Feature));
    }

    /// Whether a feature was left out by name.
    pub fn lacks(&self, feature: Feature) -> bool {
        self.modules.without.contains(&Property::Feature(feature))
    }

    /// Why a campaign must not give the compiler this module, or `None` if it may.
    pub fn excludes(&self, module: &Module) -> Result<Option<String>> {
        if self.language != Language::Spirv {
            return Ok(Some(format!("the target reads {}, and not SPIR-V modules", self.language)));
        }
        let features = module.features();
        if let Some(lacking) = self.modules.without.iter().find(|it| it.is_in(module, features)) {
            return Ok(Some(format!("the target lacks {lacking}")));
        }
        let Some(mut validator) = self.validator() else {
            return Ok(Some("a module must pass `spirv-val`, which is not on PATH".into()));
        };
        if self.lacks(Feature::ScalarLayout) {
            validator.flags.retain(|flag| flag != "--scalar-block-layout");
        }
        let objection = validator.objection(&module.to_bytes())?;
        Ok(objection
            .map(|printed| format!("spirv-val refuses the module: {}", message::refusal(&printed))))
    }

    /// Why a module's failure is no finding of a campaign, or `None` if it is one.
    pub fn excuses(&self, Failure { signature, detail }: &Failure) -> Option<String> {
        let matches =
            |Pattern(pattern): &Pattern| detail.lines().any(|line| pattern.is_match(line));
        // No target file can list all that a module may hold, so a compiler may be right to refuse one.
        if signature.kind == Kind::Rejected {
            return Some(format!("the compiler refuses a module: {}", signature.symptom));
        }
        self.modules.ignore.iter().any(matches).then(|| format!("ignored: {}", signature.symptom))
    }

    /// Removes the passes that do not keep the meaning of a module on its inputs, as far as the
    /// target's file says.
    pub fn retain_suitable(
        &self,
        passes: &mut Vec<String>,
        module: &Module,
        launch: Option<&Launch>,
    ) {
        let mut features = module.features();
        if launch.is_some_and(|launch| !launch.specialization.is_empty()) {
            features |= Feature::SpecializationOverrides;
        }
        passes.retain(|pass| {
            let mut conflicts = self.modules.unless.get(pass).into_iter().flatten();
            self.passes.conflicts(pass).is_disjoint(features)
                && !conflicts.any(|it| it.is_in(module, features))
        });
    }
}
