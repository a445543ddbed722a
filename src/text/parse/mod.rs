//! Parsing a case. Declarations are read first, so that bodies and data may name later ones.

mod body;
mod inst;
mod types;
mod variable;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cursor::{Cursor, Parsed, Token};
use super::names::original_name;
use super::{
    Document, KnownFailure, Lines, MAX_BYTES, ParseError, Problem, VERSION, sniff, split_lines,
};
use crate::ir::{Case, Function, FunctionId, Location, Mode, Module, Param, Stage, VarId};

/// A line that has tokens, with its number.
type Line<'s> = (usize, &'s str);

struct Parser<'s> {
    case: Case,
    target: Option<String>,
    known_failures: Vec<KnownFailure>,
    lines: Lines,
    /// Each variable, by the function that declares it, if any, and its name as written.
    variables: FxHashMap<(Option<FunctionId>, &'s str), VarId>,
    /// The first local with each name. An invalid case may use another function's local.
    locals: FxHashMap<&'s str, VarId>,
    functions: FxHashMap<&'s str, FunctionId>,
    settings: FxHashSet<&'s str>,
    /// Registers and blocks numbered so far.
    numbered: u32,
}

/// A function whose body is still to be read.
struct Pending<'s> {
    id: FunctionId,
    value_count: Option<u32>,
    /// Its lines, without declarations, up to and with the closing brace.
    lines: Vec<Line<'s>>,
}

pub(super) fn document(source: &str) -> Parsed<(Document, Lines)> {
    if source.len() > MAX_BYTES {
        return Err(ParseError::of_file(Problem::TooLarge));
    }
    let mut lines = (1..).zip(split_lines(source)).filter(|&line| cursor(line).token != Token::End);
    let version = version(source, lines.next())?;

    let mut parser = Parser::new();
    parser.case.derives_spellings = version == 1;
    let (mut bodies, mut inputs, mut entry) = (Vec::new(), Vec::new(), None);
    while let Some(line) = lines.next() {
        let mut cursor = cursor(line);
        let spelling = cursor.spellings()?;
        if cursor.eat("fn") {
            let pending = parser.function(cursor, &mut lines)?;
            parser.case.module.functions[pending.id].spelling = spelling;
            bodies.push(pending);
        } else if matches!(cursor.text(), "compute" | "vertex" | "fragment") {
            parser.case.module.spelling = spelling;
            parser.setting(&mut cursor, &mut entry)?;
        } else if !spelling.is_empty() {
            return Err(cursor.expected("`fn` or a stage"));
        } else if cursor.eat("input") {
            inputs.push(cursor);
        } else if let Some(mode) = cursor.eat_word() {
            parser.global(&mut cursor, mode)?;
        } else {
            parser.setting(&mut cursor, &mut entry)?;
        }
    }
    parser.complete_header(entry)?;
    for cursor in &mut inputs {
        parser.input(cursor)?;
    }
    for pending in &bodies {
        body::parse(&mut parser, pending)?;
    }
    let Parser { case, target, known_failures, lines, .. } = parser;
    Ok((Document { case, target, known_failures }, lines))
}

fn cursor((number, text): Line<'_>) -> Cursor<'_> {
    Cursor::new(number, text)
}

fn version(source: &str, first: Option<Line<'_>>) -> Parsed<u32> {
    let mut cursor =
        cursor(first.ok_or(ParseError::of_file(Problem::WrongFormat("an empty file")))?);
    if !cursor.eat("shir") {
        return Err(match sniff::text(source) {
            Some(format) => ParseError::of_file(Problem::WrongFormat(format)),
            None => cursor.error_here(Problem::NoVersion),
        });
    }
    match cursor.number()? {
        version @ 1..=VERSION => cursor.finish().map(|()| version),
        other => Err(cursor.error(Problem::UnknownVersion(other))),
    }
}

/// Up to three sizes; those left out are 1.
fn sizes(cursor: &mut Cursor<'_>) -> Parsed<[u32; 3]> {
    let mut sizes = [cursor.number()?, 1, 1];
    for size in &mut sizes[1..] {
        if cursor.eat(",") {
            *size = cursor.number()?;
        }
    }
    Ok(sizes)
}

impl<'s> Parser<'s> {
    fn new() -> Self {
        let mut module = Module::new(Stage::Vertex);
        module.functions.clear();
        let (lines, variables, locals, functions, settings) = Default::default();
        let (case, target, known_failures) = (Case::new(module), None, Vec::new());
        Self {
            case,
            target,
            known_failures,
            lines,
            variables,
            locals,
            functions,
            settings,
            numbered: 0,
        }
    }

    fn record_line(&mut self, location: Location, cursor: &Cursor<'_>) {
        self.lines.lines.insert(location, cursor.line);
    }

    fn setting(&mut self, cursor: &mut Cursor<'s>, entry: &mut Option<Cursor<'s>>) -> Parsed<()> {
        let start = cursor.clone();
        let case = &mut self.case;
        let mut name = cursor.advance();
        match name {
            "tool" => case.origin.tool = Some(cursor.string()?),
            "seed" => case.origin.seed = Some(cursor.word("a whole number")?),
            "target" => self.target = Some(cursor.string()?),
            "passes" => case.passes = cursor.list("", Cursor::string)?,
            "breaks" => case.breaks = Some(cursor.string()?),
            "fails" => {
                let signature = cursor.string()?;
                cursor.expect("on")?;
                self.known_failures.push(KnownFailure { signature, version: cursor.string()? });
                return cursor.finish();
            }
            "entry" => {
                *entry = Some(cursor.clone());
                cursor.take(Token::Name, "a function's name")?;
            }
            "launch" => {
                case.launch = sizes(cursor)?;
                self.record_line(Location::Launch, cursor);
            }
            "compute" | "vertex" | "fragment" => {
                case.module.stage = match name {
                    "vertex" => Stage::Vertex,
                    "fragment" => Stage::Fragment,
                    _ if cursor.token == Token::End => Stage::Compute { workgroup_size: [1; 3] },
                    _ => Stage::Compute { workgroup_size: sizes(cursor)? },
                };
                self.record_line(Location::Module, cursor);
                name = "stage";
            }
            _ => return Err(start.expected("a setting, a variable, `input` or `fn`")),
        }
        if !self.settings.insert(name) {
            let what = if name == "stage" { "the stage".into() } else { format!("`{name}`") };
            return Err(start.error_here(Problem::Duplicate(what)));
        }
        cursor.finish()
    }

    fn complete_header(&mut self, entry: Option<Cursor<'s>>) -> Parsed<()> {
        let missing = |what| ParseError::of_file(Problem::Missing(what));
        if !self.settings.contains("stage") {
            return Err(missing("stage: add a line `compute`, `vertex` or `fragment`"));
        }
        if !self.settings.contains("launch") {
            self.case.launch = self.case.module.stage.smallest_launch();
        }
        self.case.module.entry = match entry {
            Some(mut cursor) => self.callee(&mut cursor)?,
            None => *self.functions.get("@main").ok_or_else(|| missing("function `@main`"))?,
        };
        Ok(())
    }

    fn callee(&self, cursor: &mut Cursor<'s>) -> Parsed<FunctionId> {
        let name = cursor.take(Token::Name, "a function's name")?;
        self.functions.get(name).copied().ok_or_else(|| cursor.unknown("function"))
    }

    /// Reads a function's header and locals, and sets its other lines aside.
    fn function(
        &mut self,
        mut header: Cursor<'s>,
        rest: &mut impl Iterator<Item = Line<'s>>,
    ) -> Parsed<Pending<'s>> {
        let name = header.take(Token::Name, "a function's name, such as `@main`")?;
        let id = self.case.module.functions.next_key();
        if self.functions.insert(name, id).is_some() {
            return Err(header.error(Problem::Duplicate(format!("function `{name}`"))));
        }
        self.record_line(Location::Function(id), &header);
        let mut function = Function::new(original_name(name));
        header.expect("(")?;
        function.params = header.list(")", |cursor| {
            let direction = cursor.word("`in`, `const_in`, `out` or `inout`")?;
            let mode = cursor.eat_word().unwrap_or(Mode::FunctionTemp);
            Ok(Param { direction, var: self.declaration(cursor, mode, Some(id))? })
        })?;
        header.expect(")")?;
        function.result = header.eat("->").then(|| self.ty(&mut header)).transpose()?;
        let value_count = header.eat("values").then(|| header.number()).transpose()?;
        header.expect("{")?;

        let unclosed = header.error(Problem::Unclosed);
        let mut lines = Vec::new();
        let mut depth = if header.eat("}") { 0 } else { 1 };
        header.finish()?;
        while depth > 0 {
            let line = rest
                .next()
                .filter(|&line| cursor(line).text() != "fn")
                .ok_or_else(|| unclosed.clone())?;
            let mut cursor = cursor(line);
            if let Some(mode) = cursor.eat_word().filter(|_| cursor.text() != ":") {
                function.locals.push(self.declaration(&mut cursor, mode, Some(id))?);
                cursor.finish()?;
                continue;
            }
            lines.push(line);
            while cursor.token != Token::End {
                match cursor.advance() {
                    "{" => depth += 1,
                    "}" => depth -= 1,
                    _ => {}
                }
            }
        }
        self.case.module.functions.push(function);
        Ok(Pending { id, value_count, lines })
    }
}
