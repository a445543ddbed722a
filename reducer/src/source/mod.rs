//! Reducing GLSL, HLSL, Slang and WGSL source.
//!
//! A program is a list of tokens. `syntax` lays a tree over those that parse, and `analysis` binds
//! the names and works out types. A move replaces spans of tokens. What it leaves unused is swept
//! from the same candidate, and a candidate that plainly would not compile is never tested. The last
//! moves know only tokens and brackets, so text that does not parse shrinks too.

mod analysis;
mod edit;
mod format;
mod moves;
mod preprocessor;
mod syntax;
mod token;
mod value;

use std::hash::{DefaultHasher, Hash, Hasher};

use rustc_hash::FxHashSet;

pub use moves::stages;
pub use preprocessor::{IncludeError, with_includes};

use crate::engine::{self, Event, Limits, Reduced, Subject};
use analysis::Program;
use syntax::Kind;
use token::Class;

/// The size of the largest source that is read.
pub const MAX_BYTES: usize = 16 << 20;

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Language {
    /// The OpenGL Shading Language, in any version.
    Glsl,
    /// The High-Level Shader Language.
    Hlsl,
    /// Slang, which extends HLSL.
    Slang,
    /// The WebGPU Shading Language.
    Wgsl,
}

impl Language {
    /// The language that a file extension, in lower case, stands for.
    pub fn of_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "glsl" | "vert" | "tesc" | "tese" | "geom" | "frag" | "comp" | "mesh" | "task"
            | "rgen" | "rint" | "rahit" | "rchit" | "rmiss" | "rcall" | "vs" | "fs" | "vsh"
            | "fsh" => Self::Glsl,
            "hlsl" | "hlsli" | "fx" | "fxh" => Self::Hlsl,
            "slang" => Self::Slang,
            "wgsl" => Self::Wgsl,
            _ => return None,
        })
    }

    /// The language of a text whose file is named for `self`. HLSL is often kept in `.frag` files
    /// and the like, and shows itself by its types.
    pub fn of_text(self, text: &str) -> Self {
        let tokens = token::lex(text, self);
        let count =
            |words: &[&str]| tokens.iter().filter(|token| words.contains(&&*token.text)).count();
        let is_hlsl = count(&["float2", "float3", "float4", "numthreads", "cbuffer"]) > 0
            && count(&["vec2", "vec3", "vec4", "layout"]) == 0;
        if self == Self::Glsl && is_hlsl { Self::Hlsl } else { self }
    }

    fn is_like_hlsl(self) -> bool {
        matches!(self, Self::Hlsl | Self::Slang)
    }
}

/// What is known of how the test compiles a candidate.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The macros that it defines, each as `NAME` or `NAME=value`.
    pub definitions: Vec<String>,
}

/// A source text that the search may try.
pub struct Candidate {
    text: String,
    program: Program,
    /// Whether `text` was written from the tokens. If not, it has the input's comments and layout.
    is_formatted: bool,
    edits: Vec<u64>,
}

impl Candidate {
    /// Reads any text. What does not parse is kept as tokens.
    pub fn new(text: String, language: Language) -> Self {
        let program = Program::new(token::lex(&text, language), language, 0);
        Self { text, program, is_formatted: false, edits: Vec::new() }
    }

    fn formatted(program: Program, edits: Vec<u64>) -> Self {
        Self {
            text: format::format(&program.tokens, program.language),
            program,
            is_formatted: true,
            edits,
        }
    }

    /// What the test is given.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether its comments and its layout are gone. They stay only if the test needs them.
    pub fn is_formatted(&self) -> bool {
        self.is_formatted
    }

    /// How many tokens it has, outside comments.
    pub fn token_count(&self) -> usize {
        self.program.tokens.iter().filter(|token| token.class != Class::DirectiveEnd).count()
    }

    /// How many of its variables have no initializer, and how many of those are never assigned either.
    /// Members and parameters do not count.
    pub fn uninitialized_variables(&self) -> [usize; 2] {
        let (program, tree) = (&self.program, &self.program.tree);
        let is_storage =
            |id| matches!(tree[tree.container(id)].kind, Kind::File | Kind::Block | Kind::Loop);
        let bare =
            tree.all(Kind::Variable).filter(|&id| is_storage(id) && tree.value(id).is_none());
        let mut bare = FxHashSet::from_iter(bare);
        let declared = bare.len();
        for assignment in tree.all(Kind::Assignment) {
            if let Some(variable) = program.root_variable(tree[assignment].children[0]) {
                bare.remove(&variable);
            }
        }
        [declared, bare.len()]
    }

    /// The names that it declares which the reduction has not replaced by plain ones, sorted.
    pub fn original_names(&self) -> Vec<&str> {
        let is_original =
            |name: &&str| !edit::is_plain_name(name) && *name != "main" && !name.starts_with("gl_");
        let mut names: Vec<_> =
            self.program.declared_names().into_iter().filter(is_original).collect();
        names.sort_unstable();
        names
    }
}

/// How large a candidate is. Earlier fields count for more.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    /// 0 for a formatted text, and otherwise its length plus 1. So formatting always counts as a
    /// reduction.
    raw_bytes: usize,
    /// Macros and conditionals hide the program from the moves, so they go even if the text grows.
    directives: usize,
    tokens: usize,
    /// The words that are not plain names.
    long_words: usize,
    token_bytes: usize,
}

impl Subject for Candidate {
    type Size = Size;

    const FIRST_RESOLUTION: usize = 64;

    fn size(&self) -> Size {
        let (program, tokens) = (&self.program, &self.program.tokens);
        let names =
            preprocessor::directives(program).map(|line| preprocessor::name(program, line.start));
        Size {
            raw_bytes: if self.is_formatted { 0 } else { 1 + self.text.len() },
            directives: names.filter(|name| preprocessor::is_resolvable(name)).count(),
            tokens: tokens.len(),
            long_words: tokens
                .iter()
                .filter(|token| token.is_word() && !edit::is_plain_name(&token.text))
                .count(),
            token_bytes: tokens.iter().map(|token| token.text.len()).sum(),
        }
    }

    fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.text.hash(&mut hasher);
        hasher.finish()
    }

    fn edits(&self) -> &[u64] {
        &self.edits
    }
}

/// The smallest source that can be found for which `is_interesting` holds, as it must for `start`.
///
/// The moves keep no meaning: a candidate may read an unset variable, or loop for ever.
pub fn reduce(
    start: Candidate,
    options: &Options,
    limits: &Limits<'_>,
    is_interesting: impl Fn(&Candidate) -> bool + Sync,
    watch: &mut dyn FnMut(Event<'_, Candidate>),
) -> Reduced<Candidate> {
    engine::reduce_in_stages(start, &stages(options), limits, &is_interesting, watch)
}
