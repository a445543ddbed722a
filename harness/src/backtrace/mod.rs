//! Where a compiler or a driver crashed.
//!
//! A small library, `preload.c`, is loaded into the compiler and writes down its stack when it dies.
//! That needs no debugger, costs about a millisecond, and works behind a wrapper script.

mod symbols;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::process::Log;
use symbols::Symbols;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/preload.so"));
const PRELOAD: &str = "LD_PRELOAD";
const HEADING: &str = "\nbacktrace:";
/// What stands for a function that has no name, as in a stripped library.
const UNNAMED: &str = "??";

/// The library stops after this many frames.
const MOST_FRAMES: usize = 64;
/// How many frames a report shows.
const SHOWN_FRAMES: usize = 16;
/// How many of the compiler's own frames say where a crash is. The innermost alone is often a helper
/// that many bugs die in.
const SITE_FRAMES: usize = 3;

/// Gets the stacks of crashing children.
pub(crate) struct Tracer {
    library: File,
    stacks: Log,
    symbols: Symbols,
}

impl Tracer {
    /// `None` on a system that the library cannot be built for.
    pub fn new() -> io::Result<Option<Self>> {
        let Some(mut library) = executable_file()?.filter(|_| !LIBRARY.is_empty()) else {
            return Ok(None);
        };
        library.write_all(LIBRARY)?;
        Ok(Some(Self { library, stacks: Log::new()?, symbols: Symbols::default() }))
    }

    /// The variables that a child needs beside `env`. Both files are named through `/proc`, so nothing
    /// is left behind after a kill.
    pub fn variables(&self, env: &BTreeMap<String, String>) -> [(String, String); 2] {
        let path = |file: &dyn AsFd| {
            format!("/proc/{}/fd/{}", std::process::id(), file.as_fd().as_raw_fd())
        };
        let others = env.get(PRELOAD).cloned().or(std::env::var(PRELOAD).ok()).unwrap_or_default();
        [
            (PRELOAD.into(), format!("{others} {}", path(&self.library))),
            ("SHADERSMITH_STACK".into(), path(&self.stacks)),
        ]
    }

    /// The first stack that was written since the last call, as text to add to a failure's detail.
    pub fn take(&mut self) -> io::Result<String> {
        let written = self.stacks.take()?;
        let lines = written.lines().take_while(|line| !line.is_empty());
        let mut frames = Vec::from_iter(lines.filter_map(|line| line.split_once(' ')));
        let mut text = String::from(HEADING);
        // Where a stack overflows is chance, so only the functions that recur are kept, in one order.
        let recurs = |frame: &&(&str, &str)| frames.iter().filter(|it| it == frame).count() > 8;
        if frames.len() == MOST_FRAMES && frames.iter().any(|frame| recurs(&frame)) {
            frames = frames.iter().filter(recurs).copied().collect();
            frames.sort_unstable();
            frames.dedup();
            text += " these frames recur";
        }
        for (number, (address, module)) in frames.iter().take(SHOWN_FRAMES).enumerate() {
            let Some(file) = Path::new(module).file_name() else {
                text += &format!("\n#{number} in generated code");
                break;
            };
            let name = u64::from_str_radix(address, 16).ok();
            let name = name.and_then(|address| self.symbols.function(module, address));
            let name = name.as_deref().unwrap_or(UNNAMED);
            text += &format!("\n#{number} {name} ({}+0x{address})", file.display());
        }
        Ok(if frames.is_empty() { String::new() } else { text })
    }
}

/// A file with no name, from which code can be loaded even if the temporary folder forbids that.
#[cfg(target_os = "linux")]
fn executable_file() -> io::Result<Option<File>> {
    use rustix::fs::{MemfdFlags, memfd_create};
    Ok(Some(memfd_create("shadersmith-preload", MemfdFlags::CLOEXEC)?.into()))
}

#[cfg(not(target_os = "linux"))]
fn executable_file() -> io::Result<Option<File>> {
    Ok(None)
}

/// Where the crash that a failure's detail describes happened, innermost first: the place of a Rust
/// panic, or the first few functions of the backtrace that are the compiler's own. It is empty if the
/// detail does not say.
pub fn site(detail: &str) -> Vec<&str> {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
        [
            r"panicked at (?:[^\n]*/src/)?([^\n:]+:\d+):\d+:",
            r"(?m)^#\d+ (.+) \((\S+\+0x[0-9a-f]+)\)$",
            // A lambda is inlined into the `std::function` that holds it. It counts as the function around it.
            r"^std::_Function_handler<.*?\), ((?:\(anonymous namespace\)|[^(])+)\(.*\{lambda",
            // The libraries of C and C++, whether they were linked or inlined.
            r"^(lib(c|m|pthread|stdc\+\+|c\+\+|c\+\+abi|gcc_s)\.so|ld-linux|linux-vdso|std::|__gnu_cxx::)",
        ]
        .map(crate::message::pattern)
    });
    let [panic, frame, lambda, runtime] = &*PATTERNS;
    if let Some(found) = panic.captures(detail) {
        return found.extract::<1>().1.into();
    }
    let (_, stack) = detail.rsplit_once(HEADING).unwrap_or_default();
    let frames = frame.captures_iter(stack).map(|found| found.extract().1);
    let frames = frames.map(|[name, place]| match lambda.captures(name) {
        Some(found) => [found.extract::<1>().1[0], place],
        None => [name, place],
    });
    let own = frames.filter(|[name, place]| !runtime.is_match(name) && !runtime.is_match(place));
    own.map(|[name, place]| if name == UNNAMED { place } else { name }).take(SITE_FRAMES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lambda_in_a_std_function_is_the_compilers_own_frame() {
        let detail = "\nbacktrace:\n#0 std::vector<int>::at (cc+0x1)\n\
            #1 std::_Function_handler<bool (Inst*, int), (anonymous namespace)::Fold(Rule const&)::\
            {lambda(Inst*, int)#1}>::_M_invoke (cc+0x2)\n#2 main (cc+0x3)";
        assert_eq!(site(detail), ["(anonymous namespace)::Fold", "main"]);
    }
}
