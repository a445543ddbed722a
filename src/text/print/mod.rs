//! Printing a case: its header, variables and data. Ill-formed cases print too.

mod function;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display, Write};

use enumset::EnumSet;
use rustc_hash::FxHashMap;
use strum::VariantArray;

use super::names::{Namer, quote, word_or_quoted};
use super::{Document, KnownFailure, VERSION, implied, lane};
use crate::ir::{
    Case, Deref, Function, FunctionId, Input, InstKind, List, Location, Module, Scalar, Spelling,
    Stage, Texture, VarId,
};

/// The canonical text of a case.
pub fn print(case: &Case) -> String {
    print_annotated(case, [])
}

/// The text of a case, with each note in a comment on the line of its location.
pub fn print_annotated(case: &Case, notes: impl IntoIterator<Item = (Location, String)>) -> String {
    let mut printer = Printer::new(case);
    for (location, note) in notes {
        let comment = printer.notes.entry(location).or_default();
        *comment += &format!("  // {}", note.replace(['\n', '\r'], " "));
    }
    printer.case();
    printer.out
}

pub(super) fn document(Document { case, target, known_failures }: &Document) -> String {
    let mut printer = Printer { target, known_failures, ..Printer::new(case) };
    printer.case();
    printer.out
}

struct Printer<'a> {
    case: &'a Case,
    target: &'a Option<String>,
    known_failures: &'a [KnownFailure],
    out: String,
    depth: usize,
    notes: FxHashMap<Location, String>,
    variable_names: BTreeMap<VarId, String>,
    function_names: Vec<String>,
}

/// Items with commas between them.
fn commas<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut text = String::new();
    for item in items {
        let _ = write!(text, "{}{item}", if text.is_empty() { "" } else { ", " });
    }
    text
}

fn lanes(types: impl Iterator<Item = Scalar>, bits: &[u64]) -> String {
    commas(types.zip(bits).map(|(scalar, &bits)| lane(scalar, bits)))
}

/// The text for `value`, or nothing if there is no value.
fn optional<T>(value: Option<T>, text: impl FnOnce(T) -> String) -> String {
    value.map(text).unwrap_or_default()
}

fn declared(module: &Module) -> impl Iterator<Item = VarId> {
    module.listed().chain(module.functions.values().flat_map(Function::variables))
}

/// Variables that code uses but no list holds.
fn unlisted(module: &Module) -> BTreeSet<VarId> {
    let mut unlisted = BTreeSet::new();
    for function in module.functions.values() {
        function.body.for_each_block(&mut |block| {
            unlisted.extend(function::insts(function, block).filter_map(
                |(_, inst)| match inst.kind {
                    InstKind::Deref(Deref::Var(var)) => Some(var),
                    _ => None,
                },
            ));
        });
    }
    for var in declared(module) {
        unlisted.remove(&var);
    }
    unlisted
}

/// How text spells each variable, such as `@x`.
pub fn variable_names(module: &Module) -> BTreeMap<VarId, String> {
    let mut namer = Namer::default();
    let mut names = BTreeMap::new();
    for var in declared(module).chain(unlisted(module)) {
        if let Some(variable) = module.variables.get(var) {
            names.entry(var).or_insert_with(|| namer.unique(&variable.name));
        }
    }
    names
}

impl<'a> Printer<'a> {
    fn new(case: &'a Case) -> Self {
        let (module, variable_names) = (&case.module, variable_names(&case.module));
        let mut namer = Namer::default();
        let function_names = module.functions.values().map(|f| namer.unique(&f.name)).collect();
        let (out, notes) = Default::default();
        Self {
            case,
            target: &None,
            known_failures: &[],
            out,
            depth: 0,
            notes,
            variable_names,
            function_names,
        }
    }

    fn variable_name(&self, var: VarId) -> &str {
        self.variable_names.get(&var).map_or("@?", String::as_str)
    }

    fn function_name(&self, function: FunctionId) -> &str {
        self.function_names.get(function.as_u32() as usize).map_or("@?", String::as_str)
    }

    fn line(&mut self, locations: impl IntoIterator<Item = Location>, text: fmt::Arguments<'_>) {
        let _ = write!(self.out, "{:indent$}{text}", "", indent = 2 * self.depth);
        self.out.extend(locations.into_iter().filter_map(|location| self.notes.remove(&location)));
        self.out.push('\n');
    }

    fn case(&mut self) {
        let module = &self.case.module;
        self.header();
        self.out.push('\n');
        for &list in List::VARIANTS {
            for &var in module.list(list) {
                self.global(var, Some(list));
            }
        }
        for var in unlisted(module) {
            self.global(var, None);
        }
        for var in module.listed().collect::<indexmap::IndexSet<_, rustc_hash::FxBuildHasher>>() {
            if let Some(input) = self.case.data.get(&var) {
                self.input(var, input);
            }
        }
        for (id, function) in &module.functions {
            if !self.out.ends_with("\n\n") {
                self.out.push('\n');
            }
            function::print(self, id, function);
        }
        // Notes whose locations were never printed go at the end, so that they are not lost.
        let mut strays: Vec<String> = self.notes.drain().map(|(_, note)| note).collect();
        strays.sort();
        for note in strays {
            self.line([], format_args!("{}", note.trim_start()));
        }
    }

    fn header(&mut self) {
        let Case { module, launch, passes, breaks, origin, .. } = self.case;
        let version = if self.case.derives_spellings { 1 } else { VERSION };
        self.line([], format_args!("shir {version}"));
        let words = |words: &[String]| commas(words.iter().map(|word| word_or_quoted(word)));
        let entry = self.function_name(module.entry);
        let settings = [
            ("tool", words(origin.tool.as_slice())),
            ("seed", commas(origin.seed)),
            ("target", words(self.target.as_slice())),
            ("passes", words(passes)),
            ("breaks", words(breaks.as_slice())),
            ("entry", commas((entry != "@main").then_some(entry))),
        ];
        for (keyword, value) in settings.iter().filter(|(_, value)| !value.is_empty()) {
            self.line([], format_args!("{keyword} {value}"));
        }
        for known in self.known_failures {
            self.line(
                [],
                format_args!("fails {} on {}", quote(&known.signature), quote(&known.version)),
            );
        }
        let size = match module.stage {
            Stage::Compute { workgroup_size } => format!(" {}", commas(workgroup_size)),
            Stage::Vertex | Stage::Fragment => String::new(),
        };
        let spelling = prefix(module.spelling);
        self.line([Location::Module], format_args!("{spelling}{}{size}", module.stage));
        if *launch != module.stage.smallest_launch() {
            self.line([Location::Launch], format_args!("launch {}", commas(launch)));
        }
    }

    fn global(&mut self, var: VarId, list: Option<List>) {
        let Some(variable) = self.case.module.variables.get(var) else { return };
        let misplaced = match list {
            None => " in none".into(),
            Some(list) if variable.mode.list() != Some(list) => format!(" in {list}"),
            Some(_) => String::new(),
        };
        let text = self.declaration(var);
        self.line([Location::Variable(var)], format_args!("{} {text}{misplaced}", variable.mode));
    }

    /// A variable's name, type and qualifiers.
    fn declaration(&self, var: VarId) -> String {
        let types = &self.case.module.types;
        let variable = &self.case.module.variables[var];
        [
            format!("{}: {}", self.variable_name(var), types.display(variable.ty)),
            if variable.precise { " precise" } else { "" }.into(),
            if variable.compact { " compact" } else { "" }.into(),
            optional(variable.builtin, |builtin| format!(" builtin {builtin}")),
            variable.io.to_string(),
            optional(variable.format, |format| format!(" format {format}")),
            optional(variable.descriptors, |count| format!(" descriptors {count}")),
            optional(variable.binding, |binding| format!(" binding {binding}")),
            optional(variable.layout, |layout| format!(" {layout}")),
            optional(spelled(variable.spelling), |list| format!(" {list}")),
            optional(variable.initializer.as_ref(), |bits| {
                format!(
                    " = [{}]",
                    lanes(implied::lane_types(types, Some(variable.ty), bits.len()), bits)
                )
            }),
        ]
        .concat()
    }

    fn input(&mut self, var: VarId, input: &Input) {
        let module = &self.case.module;
        let (ty, bits, texture) = match input {
            Input::Lanes(bits) => (module.variables.get(var).map(|v| v.ty), &bits.0, None),
            Input::Texture(texture) => {
                (Some(texture.format.channel().into()), &texture.texels.0, Some(texture))
            }
        };
        let values = lanes(implied::lane_types(&module.types, ty, bits.len()), bits);
        let is_short =
            (1..implied::input_lanes(self.case, var, texture) as usize).contains(&bits.len());
        let repeat = if is_short { ", ..." } else { "" };
        let description = optional(texture, |Texture { format, size, levels, wrap, .. }| {
            format!("texture {format} size {} levels {levels} {wrap} ", commas(size))
        });
        let name = self.variable_name(var).to_owned();
        self.line(
            [Location::Input(var)],
            format_args!("input {name} = {description}[{values}{repeat}]"),
        );
    }
}

/// Spellings as a list in brackets, if there are any.
fn spelled(spellings: EnumSet<Spelling>) -> Option<String> {
    (!spellings.is_empty()).then(|| format!("[{}]", commas(spellings)))
}

/// Spellings as they stand before an operation or keyword.
fn prefix(spellings: EnumSet<Spelling>) -> String {
    optional(spelled(spellings), |list| format!("{list} "))
}
