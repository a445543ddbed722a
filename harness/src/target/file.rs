//! Target files, and the presets that are built in.

use std::collections::BTreeMap;
use std::io::Read;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use enumset::EnumSet;
use regex::Regex;
use serde::Deserialize;
use shadersmith::check;
use shadersmith::ir::{Feature, Op, Profile};
use shadersmith::launch::Bindings;

use super::modules::Modules;
use super::passes::Passes;
use super::step::{Conditions, Step, is_extension};
use super::switches::Switches;
use super::{Language, Target};
use crate::{Error, RunnerKind};

const VERSION: i64 = 2;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(20);
const LARGEST_FILE: u64 = 1 << 20;

macro_rules! presets {
    ($($name:literal,)*) => { [$(($name, include_str!(concat!("../../targets/", $name, ".toml")))),*] };
}

const PRESETS: &[(&str, &str)] = &presets![
    "vulkan",
    "opengl",
    "opencl",
    "spirv-opt",
    "vkd3d",
    "naga",
    "naga-spirv",
    "tint",
    "tint-spirv",
    "glslang",
    "slang",
    "spirv-cross",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: i64,
    name: Option<String>,
    #[serde(default)]
    description: String,
    language: Language,
    runner: Option<RunnerKind>,
    #[serde(default)]
    bindings: Bindings,
    timeout: Option<String>,
    memory_mib: Option<NonZeroU32>,
    #[serde(default)]
    ignore: Vec<String>,
    #[serde(default)]
    alarms: Vec<Pattern>,
    switches: Option<Switches>,
    #[serde(default)]
    profile: ProfileTable,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    passes: Passes,
    #[serde(default)]
    modules: Modules,
    #[serde(default)]
    steps: Vec<Step>,
}

/// A regular expression in a target file.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        Regex::new(&text).map(Self)
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct ProfileTable {
    base: Base,
    with: EnumSet<Feature>,
    without: EnumSet<Feature>,
    without_ops: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Base {
    #[default]
    Baseline,
    Full,
}

impl ProfileTable {
    fn within(&self, language: Language, version: i64) -> Result<Profile, String> {
        let mut profile = language.profile();
        if let Some(feature) = (self.with - profile.features).iter().next() {
            return Err(format!("`profile.with`: {language} cannot express `{feature}`"));
        }
        // HLSL had aliased arguments before a file could leave them out, so every base keeps them.
        profile.features &= self.with
            | Feature::AliasedArguments
            | match self.base {
                Base::Baseline => Profile::BASELINE.features,
                // HLSL was given no `double` when version 1 was current.
                Base::Full if version == 1 && language == Language::Hlsl => {
                    Feature::VERSION_1 - Feature::Float64
                }
                Base::Full if version == 1 => Feature::VERSION_1,
                Base::Full => EnumSet::all(),
            };
        for name in &self.without_ops {
            let unknown = |_| format!("`profile.without_ops`: there is no operation `{name}`");
            profile.missing_ops |= name.parse::<Op>().map_err(unknown)?;
        }
        Ok(profile)
    }
}

impl Target {
    /// The targets that are built in.
    pub fn presets() -> Vec<Self> {
        PRESETS.iter().copied().map(Self::preset).collect()
    }

    /// Whether a target of this name is built in.
    pub fn is_preset(name: &str) -> bool {
        PRESETS.iter().any(|(preset, _)| *preset == name)
    }

    fn preset((name, source): (&str, &str)) -> Self {
        Self::parse(source, name, None).expect("the presets are valid")
    }

    /// The preset of this name, or else the file at this path.
    pub fn load(name_or_path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = name_or_path.as_ref();
        if let Some(preset) = PRESETS.iter().copied().find(|(name, _)| path.as_os_str() == *name) {
            return Ok(Self::preset(preset));
        }
        if path.extension().is_none() && !path.exists() {
            let presets = PRESETS.iter().map(|&(name, _)| name.to_owned()).collect();
            return Err(Error::Unknown { name: path.display().to_string(), presets });
        }
        let load = || {
            let whole = std::path::absolute(path).map_err(|error| error.to_string())?;
            Self::parse(
                &read(path)?,
                &path.file_stem().unwrap_or_default().to_string_lossy(),
                Some(whole),
            )
        };
        load().map_err(|problem| Error::File { path: path.into(), problem })
    }

    fn parse(source: &str, stem: &str, path: Option<PathBuf>) -> Result<Self, String> {
        let describe = |error: toml::de::Error| error.to_string().trim_end().to_owned();
        // The version is checked first, since a later version may have keys that this release
        // refuses.
        match toml::from_str::<toml::Table>(source).map_err(describe)?.get("version") {
            Some(toml::Value::Integer(1..=VERSION)) => {}
            Some(other) => {
                return Err(format!(
                    "this shadersmith reads `version = 1` to `{VERSION}`, not {other}"
                ));
            }
            None => return Err(format!("a target file starts with `version = {VERSION}`")),
        }
        let mut file: File = toml::from_str(source).map_err(describe)?;
        let mut name = file.name.unwrap_or(stem.into());
        if let Some(dir) = path.as_deref().and_then(Path::parent) {
            for step in &mut file.steps {
                step.anchor(dir);
            }
            // A target file may not keep a built-in target's name, or its cases would be replayed on
            // the built-in target.
            if is_reserved(&name) {
                name.insert_str(0, "custom-");
            }
        }
        let ignore = file.ignore.iter().map(|pattern| Regex::new(pattern));
        let writes_spirv = file.steps.iter().rev().find_map(Step::writes) == Some("spv");
        let usual_runner = match file.language {
            _ if !writes_spirv => RunnerKind::None,
            Language::Kernel => RunnerKind::Opencl,
            _ => RunnerKind::Interpreter,
        };
        let mut target = Self {
            name,
            description: file.description,
            language: file.language,
            profile: file.profile.within(file.language, file.version)?,
            source: source.into(),
            runner: file.runner.unwrap_or(usual_runner),
            bindings: file.bindings,
            steps: file.steps,
            passes: file.passes,
            modules: file.modules,
            alarms: file.alarms,
            switches: file.switches,
            ignore: ignore
                .collect::<Result<_, _>>()
                .map_err(|error| format!("`ignore`: {error}"))?,
            conditions: Conditions {
                dir: path.as_deref().and_then(Path::parent).unwrap_or(Path::new(".")).into(),
                env: file.env,
                timeout: file.timeout.as_deref().map_or(Ok(DEFAULT_TIMEOUT), timeout)?,
                deadline: None,
                memory: file.memory_mib.map(|mib| u64::from(mib.get()) << 20),
            },
            path,
        };
        target.leave_out(file.profile.without);
        target.validate()?;
        Ok(target)
    }

    pub(crate) fn validate(&self) -> Result<(), String> {
        for (step, number) in self.steps.iter().zip(1..) {
            step.validate().map_err(|problem| format!("step {number}: {problem}"))?;
        }
        let last = self.steps.iter().rev().find_map(Step::writes);
        let last = last.unwrap_or(self.language.extension());
        if let Some(wanted) = self.runner.language() {
            let (runner, extension) = (self.runner, wanted.extension());
            if last != extension {
                return Err(format!(
                    "the {runner} runner takes .{extension}, but would be given .{last}"
                ));
            } else if self.language.compiled_to(last) != Some(wanted) {
                return Err(match wanted {
                    Language::Kernel => {
                        format!("the {runner} runner needs `language = \"kernel\"`")
                    }
                    _ => format!("the {runner} runner cannot run kernels"),
                });
            }
        }
        let takes_passes = self.steps.iter().any(|step| step.uses("passes"));
        if self.name.is_empty() || self.name.contains(char::is_control) {
            Err("`name` must be one line of text".into())
        } else if self.is_driver() && self.runner.api().is_none() {
            Err("a target needs `[[steps]]`, a `runner` that is a driver, or both".into())
        } else if self.passes.most() > Passes::LIMIT {
            Err(format!("`passes.most` may be at most {}", Passes::LIMIT))
        } else if self.passes.fewest() > self.passes.most() {
            Err("`passes.fewest` may be at most `passes.most`".into())
        } else if self.passes.has_optional() && self.passes.help.is_empty() {
            Err("`passes.optional` needs `passes.help`, a command that lists the passes".into())
        } else if self.switches.as_ref().is_some_and(|it| !is_extension(&it.extension)) {
            Err("`switches.extension` must be a file extension, such as `nir`".into())
        } else if takes_passes && self.passes.is_empty() {
            Err("a step has `{passes}`, but `[passes]` lists none".into())
        } else if !takes_passes && !self.passes.is_empty() {
            Err("there are `[passes]`, but no step has `{passes}`".into())
        } else {
            Ok(())
        }
    }
}

fn is_reserved(name: &str) -> bool {
    [check::OPTIMIZER, check::VALIDATOR, "parse"].contains(&name) || Target::is_preset(name)
}

fn read(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let file = std::fs::File::open(path).map_err(|error| error.to_string())?;
    file.take(LARGEST_FILE + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err("a target file may hold at most 1 MiB".into());
    }
    String::from_utf8(bytes).map_err(|_| "a target file must be saved as UTF-8".into())
}

fn timeout(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(Duration::ZERO) => Err("`timeout` must be more than zero".into()),
        parsed => parsed.map_err(|error| format!("`timeout`: {error}")),
    }
}
