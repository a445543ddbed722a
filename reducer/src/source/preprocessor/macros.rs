//! Defining and expanding macros.

use std::cell::Cell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::source::Language;
use crate::source::token::{self, Class, Token};

/// How many tokens expansion may make in all. Macros that double each other would never end.
const BUDGET: usize = 1 << 23;
/// How deeply macros may be nested, in each other's bodies or arguments.
const DEEPEST: usize = 100;

struct Macro {
    /// `None` if it takes no parentheses.
    parameters: Option<Vec<Arc<str>>>,
    body: Vec<Token>,
}

pub(in crate::source) struct Macros {
    language: Language,
    defined: FxHashMap<Arc<str>, Macro>,
    budget: Cell<usize>,
}

/// A token that is yet to be read, with the number of the enclosing macros that it came from.
type Pending = (Token, usize);

impl Macros {
    /// Starts with definitions as a command line has them: `NAME` or `NAME=value`.
    pub fn new(definitions: &[String], language: Language) -> Self {
        let mut macros =
            Self { language, defined: FxHashMap::default(), budget: Cell::new(BUDGET) };
        for definition in definitions {
            let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
            macros.define_text(name, value);
        }
        macros
    }

    fn define_text(&mut self, name: &str, value: &str) {
        self.define(&token::lex(&format!("{name} {value}"), self.language));
    }

    /// Defines the macros that GLSL's `#version` and `#extension` imply.
    pub fn note_directive(&mut self, name: &str, rest: &[Token]) {
        match (name, rest) {
            ("version", [version, profile @ ..]) => {
                self.define_text("__VERSION__", &version.text);
                if version.is("100") || profile.iter().any(|word| word.is("es")) {
                    self.define_text("GL_ES", "1");
                }
            }
            ("extension", [extension, ..]) if !extension.is("all") => {
                self.define_text(&extension.text, "1")
            }
            _ => {}
        }
    }

    /// Takes what follows `#define`.
    pub fn define(&mut self, line: &[Token]) {
        let Some((name, mut body)) = line.split_first() else { return };
        let mut parameters = None;
        if body.first().is_some_and(|next| next.is("(") && !next.is_spaced)
            && let Some(end) = body.iter().position(|token| token.is(")"))
        {
            let names = body[1..end].iter().filter(|token| !token.is(","));
            let names = names
                .map(|name| if name.is("...") { "__VA_ARGS__".into() } else { name.text.clone() });
            (parameters, body) = (Some(names.collect()), &body[end + 1..]);
        }
        // Each expansion is new code, so its tokens get serial numbers of their own.
        let body = body.iter().map(|token| Token { serial: 0, ..token.clone() }).collect();
        self.defined.insert(name.text.clone(), Macro { parameters, body });
    }

    pub fn undefine(&mut self, name: &str) {
        self.defined.remove(name);
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.defined.contains_key(name)
    }

    /// The tokens with every macro expanded; `None` if a call is malformed or there is no end to it.
    pub fn expand(&self, tokens: &[Token]) -> Option<Vec<Token>> {
        self.expand_within(tokens, Vec::new())
    }

    /// A macro is not expanded inside itself, so `enclosing` lists those that the tokens came from.
    fn expand_within(&self, tokens: &[Token], mut enclosing: Vec<Arc<str>>) -> Option<Vec<Token>> {
        let mut pending: Vec<Pending> =
            tokens.iter().rev().map(|token| (token.clone(), enclosing.len())).collect();
        let mut expanded = Vec::new();
        while let Some((token, depth)) = pending.pop() {
            enclosing.truncate(depth);
            let is_called = pending.last().is_some_and(|(next, _)| next.is("("));
            let applies = |definition: &&Macro| {
                (definition.parameters.is_none() || is_called) && !enclosing.contains(&token.text)
            };
            let Some(definition) = self.defined.get(&token.text).filter(applies) else {
                expanded.push(token);
                continue;
            };
            let parameters = definition.parameters.as_deref();
            let arguments = parameters
                .map_or(Some(Vec::new()), |names| take_arguments(&mut pending, names.len()))?;
            if enclosing.len() >= DEEPEST {
                return None;
            }
            let mut body = self.substitute(definition, &arguments, &enclosing)?;
            self.budget.set(self.budget.get().checked_sub(1 + body.len())?);
            if let Some(first) = body.first_mut() {
                first.is_spaced = true;
            }
            enclosing.push(token.text);
            pending.extend(body.into_iter().rev().map(|token| (token, enclosing.len())));
        }
        Some(expanded)
    }

    /// A macro's body with its arguments put in, and with `#` and `##` applied.
    fn substitute(
        &self,
        definition: &Macro,
        arguments: &[Vec<Token>],
        enclosing: &[Arc<str>],
    ) -> Option<Vec<Token>> {
        let (body, parameters) =
            (&definition.body, definition.parameters.as_deref().unwrap_or_default());
        // An empty name is added so that expanding an argument counts towards the nesting limit,
        // without stopping any macro from being expanded.
        let enclosing = [enclosing, &["".into()]].concat();
        let mut tokens = Vec::<Token>::new();
        for (at, token) in body.iter().enumerate().filter(|(_, token)| !token.is("##")) {
            let follows = |text| at > 0 && body[at - 1].is(text);
            let argument = parameters
                .iter()
                .position(|name| *name == token.text)
                .and_then(|index| arguments.get(index));
            let mut part = match argument {
                None => vec![token.clone()],
                Some(argument) if follows("#") => {
                    let words: Vec<_> = argument.iter().map(|token| &*token.text).collect();
                    tokens.pop();
                    vec![Token::new(&format!("{:?}", words.join(" ")), Class::String)]
                }
                Some(argument)
                    if follows("##") || body.get(at + 1).is_some_and(|next| next.is("##")) =>
                {
                    argument.clone()
                }
                Some(argument) => self.expand_within(argument, enclosing.clone())?,
            };
            if follows("##")
                && !part.is_empty()
                && let Some(left) = tokens.pop()
            {
                let pasted = format!("{}{}", left.text, part.remove(0).text);
                self.budget.set(self.budget.get().checked_sub(pasted.len())?);
                tokens.extend(token::lex(&pasted, self.language));
            }
            self.budget
                .set(self.budget.get().checked_sub(argument.map_or(0, Vec::len) + part.len())?);
            tokens.extend(part);
        }
        Some(tokens)
    }
}

/// Takes the parentheses of a call. The last of `count` arguments gets any further commas.
fn take_arguments(pending: &mut Vec<Pending>, count: usize) -> Option<Vec<Vec<Token>>> {
    pending.pop();
    let (mut arguments, mut depth) = (vec![Vec::new()], 0);
    loop {
        let (token, _) = pending.pop()?;
        depth += i32::from(token.is("(")) - i32::from(token.is(")"));
        if depth < 0 {
            arguments.resize(count, Vec::new());
            return Some(arguments);
        } else if depth == 0 && token.is(",") && arguments.len() < count {
            arguments.push(Vec::new());
        } else {
            arguments.last_mut()?.push(token);
        }
    }
}
