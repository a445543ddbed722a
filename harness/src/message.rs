//! Boiling down what a compiler printed to the symptom of a signature.
//!
//! A symptom must stay the same while a case shrinks, and differ from one bug to the next.

use std::process::ExitStatus;
use std::sync::LazyLock;

use regex::Regex;
use rustix::process::Signal;
use shadersmith::check::{Failure, Kind, Signature};

use crate::process::Ending;
use crate::site;

const LONGEST_SYMPTOM: usize = 160;
const LONGEST_LINE: usize = 400;
/// How many lines of a long message a report keeps from its start, and again from its end.
const EXCERPT_LINES: usize = 20;

/// Patterns for a compiler's assertions, panics and other crash reports. The captures `site` and
/// `more` come from the compiler's source and are kept as they are. `what` may quote the program, so
/// it is normalised.
static CRASHES: LazyLock<[Regex; 10]> = LazyLock::new(|| {
    [
        r"(?s)(?<site>NIR validation failed[^\n]*?)(?: in \S+)?\n.*?error: (?<more>[^\n]*?) \([^\n(]*:\d+\)",
        r"[^\s:]+:\d+: (?:[^\n(]*?(?<site>[\w~]+)(?:\([^\n]*)?): (?<more>Assertion [^\n]*)",
        r"(?<site>Assertion failed: \([^\n]*\), function \w+)",
        r"panicked at (?:[^\n]*/src/)?(?<site>[^\n:]+):\d+:\d+:\n(?<what>[^\n]*)",
        r"SUMMARY: (?<site>\w+Sanitizer: [\w-]+)(?:[^\n]* in (?<more>[\w:]+))?",
        r"terminate called after throwing an instance of '(?<site>[^\n]*)'(?:\s*what\(\):(?<what>[^\n]*))?",
        r"(?<site>LLVM ERROR): (?<what>[^\n]*)",
        r"(?<site>UNREACHABLE executed) at (?:\S*/)?(?<more>[^\s:]+:\d+)",
        r"(?<site>(?i:internal compiler error)):?(?<what>[^\n]*)",
        r"Traceback \(most recent call last\):\n(?: [^\n]*\n)+(?<site>[\w.]+)(?::(?<what>[^\n]*))?",
    ]
    .map(pattern)
});

/// Patterns for the line that says why a program was refused, the most specific first.
static REFUSALS: LazyLock<[Regex; 7]> = LazyLock::new(|| {
    [
        r"SPIR-V parsing FAILED:\s+In file [^\n]*\s+([^\n]*)",
        // Rust tools, naga among them, end a chain of causes with the deepest.
        r"(?s)\A.*\n *= ([^\n]*)",
        r"(?:Caused by:|: )(?:\n[ \t]+(\S[^\n]*))+",
        r"(?m)^[^\n]*?\b(?i:error|E\d{4})\b[^\n:]*:+([^\n]*\w[^\n]*)",
        r"(?m)^([^\n]*(?i:error|fail|exception)[^\n]*)",
        r"(?m)^([^\n]*(?i:fatal|supported|cannot|can't|could not|unable|invalid)[^\n]*)",
        // Failing all else, take the last line, since the first may be no more than a banner.
        r"(\S[^\n]*)\s*\z",
    ]
    .map(pattern)
});

/// Patterns for the parts of a message that vary with the program, each with its replacement.
static VARYING: LazyLock<[(Regex, &str); 12]> = LazyLock::new(|| {
    [
        (r"\x1b\[[\d;]*m", ""),
        (r"^[\s\d:()]*(?:line \d+:)?|\[VUID-\S+", ""),
        (r"\w+ \{.*\}", "_"),
        // PoCL names its device after the processor.
        (r"\bDevice .* failed to", "Device _ failed to"),
        (r"\S*/\S+/\S+|\binput\.\w+", "_"),
        // A quoted opcode identifies the bug, so it is unquoted before other quoted names are
        // erased.
        (r#"['"`](Op[A-Z]\w*)['"`]"#, "$1"),
        (r#"\B'[^']*'\B|"[^"]*"|`[^`']*[`']"#, "_"),
        (r"%[\w.]+|-?\b[\w.]*\d[\w.]*", "_"),
        (r"\b(?:(?:const|temp|global|highp|uniform) +)*(?:u?int|float|double|half|bool)\b", "_"),
        (r"[\[(<][\s_,:]*[\])>]", ""),
        (r"_(?:[\s,:]*_)+", "_"),
        (r"\s+", " "),
    ]
    .map(|(text, replacement)| (pattern(text), replacement))
});

/// Flaws that `spirv-val` has several messages for, each with a pattern for those messages.
static FLAWS: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
    [
        ("does not dominate its (use|parent)", "a definition does not dominate its use"),
        ("ha(s|ve) not been defined|requires a previous definition", "an id is not defined"),
        (
            "OpPhi's (number of incoming|incoming basic) block",
            "a phi's blocks are not its predecessors",
        ),
        (
            "Using pointers with Op|may only have a logical pointer operand",
            "a variable pointer is not allowed",
        ),
        (
            "by the back-edge block|targeted by _ back-edge blocks",
            "a continue construct does not end in one back edge",
        ),
    ]
    .map(|(text, flaw)| (pattern(text), flaw))
});

pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

fn normalise(line: &str) -> String {
    let replace = |line: String, (from, to): &(Regex, &str)| from.replace_all(&line, *to).into();
    VARYING.iter().fold(line.to_owned(), replace).trim().into()
}

fn clip(text: &str, most: usize) -> String {
    text.chars().filter(|c| *c == '\t' || !c.is_control()).take(most).collect()
}

/// The symptom of a crash, or `None` if neither the status nor the output shows a crash.
pub fn crash(status: ExitStatus, printed: &str) -> Option<String> {
    let site = CRASHES.iter().find_map(|pattern| pattern.captures(printed)).map(|found| {
        let part = |name| found.name(name).map(|part| part.as_str().to_owned());
        let parts = [part("site"), part("more"), part("what").as_deref().map(normalise)];
        clip(&parts.into_iter().flatten().collect::<Vec<_>>().join(": "), LONGEST_SYMPTOM)
    });
    site.or_else(|| Ending::Exited(status).signal().map(signal_name))
}

/// Whether a sanitizer has reported something.
pub(crate) fn is_sanitizer_report(printed: &str) -> bool {
    printed.lines().any(|line| line.starts_with("SUMMARY: ") && line.contains("Sanitizer: "))
}

/// What a crash says of itself: its assertion or panic, or the last words before an abort. Other
/// lines, such as an earlier warning, are not about the crash.
pub(crate) fn crash_message<'a>(symptom: &'a str, printed: &'a str) -> Vec<&'a str> {
    match CRASHES.iter().find_map(|pattern| pattern.find(printed)) {
        Some(found) => found.as_str().lines().chain([symptom]).collect(),
        None => {
            let last = last_line(symptom, printed).filter(|line| !is_warning(line));
            last.into_iter().chain([symptom]).collect()
        }
    }
}

/// The lines that may say why a program was refused. A warning does not, unless it is all there is.
pub(crate) fn refusal_message(printed: &str) -> Vec<&str> {
    let lines = printed.lines().filter(|line| !line.trim().is_empty());
    let (warnings, others): (Vec<_>, Vec<_>) = lines.partition(|line| is_warning(line));
    if others.is_empty() { warnings } else { others }
}

fn is_warning(line: &str) -> bool {
    let line = line.to_lowercase();
    line.contains("warning") && !line.contains("error")
}

/// A message from the C library or a shell that says the machine ran out of a resource, if any.
pub(crate) fn shortage(printed: &str) -> Option<&str> {
    static SHORTAGE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            "No space left on device|Disk quota exceeded|Cannot fork|fork: [\\w ]+|Too many open files in system",
        )
    });
    SHORTAGE.find(printed).map(|found| found.as_str())
}

/// The last line that a program printed before it aborted itself, as a symptom. A shell's own notice
/// of the signal is skipped.
pub fn last_words(symptom: &str, stderr: &str) -> Option<String> {
    last_line(symptom, stderr).map(self::symptom)
}

fn last_line<'a>(symptom: &str, stderr: &'a str) -> Option<&'a str> {
    static NOTICE: LazyLock<Regex> =
        LazyLock::new(|| pattern("Aborted|Trace/breakpoint trap|Illegal instruction"));
    let is_deliberate = ["SIGABRT", "SIGTRAP", "SIGILL"].contains(&symptom);
    let line = stderr.lines().rfind(|line| !line.trim().is_empty() && !NOTICE.is_match(line));
    line.filter(|_| is_deliberate)
}

fn signal_name(number: i32) -> String {
    let name = match Signal::from_named_raw(number) {
        Some(Signal::SEGV) => "SIGSEGV",
        Some(Signal::ABORT) => "SIGABRT",
        Some(Signal::BUS) => "SIGBUS",
        Some(Signal::FPE) => "SIGFPE",
        Some(Signal::ILL) => "SIGILL",
        Some(Signal::TRAP) => "SIGTRAP",
        Some(Signal::KILL) => "SIGKILL",
        Some(Signal::XFSZ) => "endless output",
        _ => return format!("signal {number}"),
    };
    name.into()
}

/// The symptom of a refusal.
pub fn refusal(printed: &str) -> String {
    let line = REFUSALS.iter().find_map(|pattern| pattern.captures(printed));
    line.map_or("no message".into(), |line| symptom(&line[1]))
}

/// One line as a symptom.
pub fn symptom(line: &str) -> String {
    clip(&normalise(line), LONGEST_SYMPTOM)
}

/// What the failures of one bug have in common, though their symptoms may differ: where a crash
/// happens, and why a program is refused, without the operator or the type that the message names.
pub fn gist(Failure { signature, detail }: &Failure) -> String {
    /// Matches a word of a sentence, and no name from a compiler's source or the program.
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[a-z][a-z'-]*[.,:]?$"));
    let symptom = signature.symptom.as_str();
    match signature.kind {
        Kind::Crash if let site @ [_, ..] = &site(detail)[..] => crash_at(symptom, site),
        Kind::Invalid if let Some((_, flaw)) = FLAWS.iter().find(|it| it.0.is_match(symptom)) => {
            (*flaw).into()
        }
        Kind::Invalid | Kind::Rejected => {
            // A sentence starts with a capital. A word before an opcode is a name, though, as in
            // `Uniform OpVariable`.
            let mut sentence = symptom.to_owned();
            let is_name = symptom.split(' ').nth(1).is_some_and(|next| next.starts_with("Op"));
            if let Some(first) = sentence.get_mut(..1).filter(|_| !is_name) {
                first.make_ascii_lowercase();
            }
            let words =
                Vec::from_iter(sentence.split_whitespace().filter(|word| PLAIN.is_match(word)));
            if words.len() < 2 { symptom.into() } else { words.join(" ") }
        }
        _ => symptom.into(),
    }
}

/// The [gist] of a failure whose guilty pass is known. That narrows the bug down so far that two frames
/// tell a crash from others.
pub fn gist_in_a_pass(failure: &Failure) -> String {
    match site(&failure.detail)[..] {
        [inner, outer, ..] => crash_at(&failure.signature.symptom, &[inner, outer]),
        _ => gist(failure),
    }
}

/// The wrong value or the undefined behaviour of a miscompile, without the position of an instruction,
/// which any edit changes.
pub fn wrong_result(failure: &Failure) -> &str {
    let line = failure.detail.lines().next().unwrap_or_default();
    line.split_once(", at ").map_or(line, |(what, _)| what)
}

/// What a Rust panic says, without the file that it is in. `None` for any other failure.
pub fn panic_words(signature: &Signature) -> Option<&str> {
    let (_, words) = signature.symptom.split_once(".rs: ")?;
    (signature.kind == Kind::Crash).then_some(words)
}

fn crash_at(symptom: &str, site: &[&str]) -> String {
    // Which signal a wild pointer raises is chance.
    let message = Some(symptom).filter(|symptom| !symptom.starts_with("SIG"));
    Vec::from_iter(message.into_iter().chain(site.iter().copied())).join(" in ")
}

/// As much of a message as a report can show: its ends, and the errors between them.
pub fn excerpt(printed: &str) -> String {
    let lines: Vec<_> = printed.trim_end().lines().collect();
    let (mut kept, mut errors) = (Vec::new(), 0);
    for (index, line) in lines.iter().enumerate() {
        let at_an_end = index < EXCERPT_LINES || lines.len() - index <= EXCERPT_LINES;
        let error = line.contains("error") && errors < EXCERPT_LINES;
        errors += usize::from(error);
        if at_an_end || error {
            kept.push(clip(line, LONGEST_LINE));
        } else if kept.last().is_some_and(|last| last != "...") {
            kept.push("...".into());
        }
    }
    kept.join("\n")
}
