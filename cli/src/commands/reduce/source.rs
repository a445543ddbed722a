//! Reducing GLSL, HLSL, Slang or WGSL under the user's test.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use shadersmith_reducer::source::{self, Candidate, Language, Options};

use super::Args;
use super::module::ModuleOptions;
use super::session::{Session, Snapshot};
use crate::console::{printable, remark};
use crate::files::{Format, output};

#[derive(clap::Args)]
#[group(requires = "test", multiple = true)]
pub struct SourceOptions {
    /// Look for headers here too, after the folders that the test names with -I
    #[arg(short = 'I', long, value_name = "FOLDER")]
    include_dir: Vec<PathBuf>,
}

fn language_of(path: &Path) -> Option<Language> {
    Language::of_extension(&path.extension()?.to_string_lossy().to_lowercase())
}

/// Whether a file is named as source, or else is text and not named as anything that we know.
pub(super) fn is_source(path: &Path) -> bool {
    let is_text = || read(path).is_ok_and(|text| !text.is_empty() && !text.contains('\0'));
    language_of(path).is_some() || (Format::of_path(path).is_none() && path.is_file() && is_text())
}

pub(super) fn is_named_so(path: &Path) -> bool {
    language_of(path).is_some()
}

/// A file's text, in the encoding that its byte-order mark names or else in UTF-8.
fn read(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(source::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > source::MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", source::MAX_BYTES >> 20)));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into())
}

pub(super) fn read_text(path: &Path) -> Result<String> {
    read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The values of an option among the test's words, whether as `-Ivalue` or as `-I value`.
fn values_of(option: &str, words: &[OsString]) -> Vec<String> {
    let texts = words.iter().map(|word| word.to_string_lossy());
    // A word may be a whole command for a shell.
    let split = |word: &str| {
        shell_words::split(word)
            .ok()
            .filter(|parts| parts.iter().skip(1).any(|part| part.starts_with(option)))
    };
    let mut words = texts.flat_map(|word| split(&word).unwrap_or_else(|| vec![word.into()]));
    let mut values = Vec::new();
    while let Some(word) = words.next() {
        match word.strip_prefix(option) {
            Some("") => values.extend(words.next()),
            value => values.extend(value.map(String::from)),
        }
    }
    values
}

/// The input's extension. glslang takes the stage from a double one, such as `frag.hlsl`.
fn extension(path: &Path) -> String {
    let last = path.extension().map_or("txt".into(), |extension| extension.to_string_lossy());
    let stem = path.with_extension("");
    match stem.extension().filter(|_| is_named_so(&stem)) {
        Some(stage) => format!("{}.{last}", stage.to_string_lossy()),
        None => last.into(),
    }
}

pub(super) fn run(args: &Args) -> Result<()> {
    ensure!(
        args.module == ModuleOptions::default(),
        "an option for SPIR-V input was given with a source file"
    );
    let mut folders: Vec<_> = values_of("-I", &args.test).into_iter().map(PathBuf::from).collect();
    folders.extend(args.source.include_dir.iter().cloned());
    let mut files = Vec::new();
    let text = source::with_includes(&args.input, &folders, &mut |path| {
        files.push(path.to_owned());
        read(path)
    })?;
    output::ensure_distinct(files, args.output.as_deref())?;
    ensure!(
        !text.contains('\0'),
        "{} is not text; name a SPIR-V module .spv",
        args.input.display()
    );
    run_on_text(args, text)
}

pub(super) fn run_on_text(args: &Args, text: String) -> Result<()> {
    ensure!(args.testing.format.is_none(), "--format is for .shir input");
    let language = language_of(&args.input).unwrap_or(Language::Glsl).of_text(&text);
    if let Some(output) =
        args.output.as_deref().filter(|output| output.extension() != args.input.extension())
    {
        let is_fit = match language_of(output) {
            Some(named) => named == language,
            None => matches!(Format::for_output(Some(output), None), Ok(None)),
        };
        ensure!(
            is_fit,
            "{} is named as another format; end it in .{}",
            output.display(),
            extension(&args.input)
        );
    }
    let options = Options { definitions: values_of("-D", &args.test) };
    let input = || Candidate::new(text.clone(), language);
    let session = Session::start(args, &extension(&args.input), snapshot(&input()), |old| {
        Some(old.to_vec())
    })?;
    let best = session.reduce(
        |best| Ok(snapshot(best)),
        |best, limits, watch| {
            let is_interesting =
                |candidate: &Candidate| session.is_interesting(candidate.text().as_bytes());
            source::reduce(best.unwrap_or_else(input), &options, limits, is_interesting, watch)
        },
    )?;
    drop(session);
    let names = best.original_names();
    if !best.is_formatted() {
        remark!(
            "note: the result still has text of the input as it was written, which may include comments"
        );
    } else if !names.is_empty() {
        remark!(
            "note: the result keeps these names of the input: {:.200}",
            printable(&names.join(", "))
        );
    }
    if !args.testing.crash {
        remark!(
            "note: reducing source may add undefined behaviour. For a wrong result, reduce the \
             compiled module instead: `shadersmith reduce app.spv --target NAME`"
        );
    }
    Ok(())
}

fn snapshot(candidate: &Candidate) -> Snapshot {
    let size = candidate.token_count();
    Snapshot {
        size,
        unit: "token",
        is_blank: size == 0,
        tested: candidate.text().into(),
        saved: None,
    }
}
