//! Test commands that are written for a shell.
//!
//! spirv-reduce joins its test's words with spaces and hands them to a shell, so people's command
//! lines have redirections and variables in them. We run the words as they are, and use a shell only
//! for those that plainly ask for one. The rest reach it as parameters, and so stay text.

use std::ffi::OsString;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// A redirection or an operator.
static OPERATOR: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:(?:\d?>>?|&>|<) ?(?:&\d|[\w./$-]*)|\|\|?|&&|;)$"));

/// A path that starts with a variable.
static VARIABLE_PATH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?:\$[A-Z_]\w*|\$\{\w+\})/[\w./+-]*$"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// The command line that runs a test's words, with `@@` still standing for the candidate.
pub fn command(words: &[OsString]) -> Vec<OsString> {
    let has_placeholder = |word: &OsString| word.to_string_lossy().contains("@@");
    // spirv-reduce has no `@@`, so a command with one was written for us.
    let is_ours = words.iter().any(has_placeholder);
    let (mut script, mut parameters) = (Vec::new(), Vec::new());
    for (index, word) in words.iter().enumerate() {
        let is_syntax = |text: &&str| match index {
            0 => {
                text.contains([' ', '=', '!', '$', '~', '>', '|', ';']) && !Path::new(text).exists()
            }
            _ => !is_ours && (OPERATOR.is_match(text) || VARIABLE_PATH.is_match(text)),
        };
        script.push(match word.to_str().filter(is_syntax) {
            Some(path) if VARIABLE_PATH.is_match(path) => format!("\"{path}\""),
            Some(text) => text.replace("@@", "\"$0\""),
            None => {
                parameters.push(word.clone());
                format!("\"${{{}}}\"", parameters.len())
            }
        });
    }
    if parameters.len() == words.len() {
        return parameters;
    }
    if !is_ours {
        script.push("\"$0\"".into());
    }
    ["sh", "-c", &script.join(" "), "@@"]
        .map(OsString::from)
        .into_iter()
        .chain(parameters)
        .collect()
}

/// Every file that a test's words may name, so that no output replaces one.
pub fn files(words: &[OsString]) -> Vec<OsString> {
    let mut files = words.to_vec();
    for word in words.iter().filter_map(|word| word.to_str()) {
        let parts = shell_words::split(word).unwrap_or_default();
        files.extend(parts.iter().map(|part| expand(part).into()));
    }
    let programs: Vec<_> = files.iter().filter_map(|name| which::which(name).ok()).collect();
    files.into_iter().chain(programs.into_iter().map(Into::into)).collect()
}

/// A path, with the variable or `~` at its start filled in.
fn expand(path: &str) -> String {
    let (first, rest) = path.split_once('/').unwrap_or((path, ""));
    let variable = if first == "~" { Some("HOME") } else { first.strip_prefix('$') };
    let value = match variable.map(|name| name.trim_matches(['{', '}'])) {
        Some("PWD") => Some(".".into()),
        name => name.and_then(|name| std::env::var(name).ok()),
    };
    value.map_or(path.into(), |value| format!("{value}/{rest}").trim_end_matches('/').into())
}
