//! Writing files, without ever leaving half of one or replacing an input.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use same_file::Handle;

use super::input;

/// Writes to a file, which is replaced whole or not at all; or else to standard output.
pub fn write(path: Option<&Path>, bytes: &[u8]) -> Result<()> {
    match path.filter(|path| !is_stdout(path)) {
        Some(path) => {
            replace(path, bytes).with_context(|| format!("cannot write {}", path.display()))
        }
        None => Ok(io::stdout().write_all(bytes)?),
    }
}

/// Writes to `wanted`, or to a numbered name beside it if that file exists with other contents.
pub fn add(wanted: &Path, bytes: &[u8]) -> Result<PathBuf> {
    let folder = wanted.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
    for path in numbered(wanted) {
        if path.symlink_metadata().is_err() {
            write(Some(&path), bytes)?;
        } else if !path.is_file() || input::read(&path)? != bytes {
            continue;
        }
        return Ok(path);
    }
    unreachable!("the names are endless")
}

/// A path such as `a.spv`, and then `a-2.spv`, `a-3.spv` and so on.
pub fn numbered(wanted: &Path) -> impl Iterator<Item = PathBuf> {
    let others = (2u64..).map(|number| {
        let mut name = wanted.file_stem().unwrap_or_default().to_owned();
        name.push(format!("-{number}"));
        wanted.with_file_name(name).with_added_extension(wanted.extension().unwrap_or_default())
    });
    [wanted.to_owned()].into_iter().chain(others)
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if is_stream(path) || names_folder(path) {
        return fs::OpenOptions::new().append(true).open(path)?.write_all(bytes);
    }
    // Renaming over a link would replace the link, and not what it stands for.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let mut file = atomic_write_file::AtomicWriteFile::open(path)?;
    file.write_all(bytes)?;
    file.commit()
}

/// Whether a path is the file that standard output goes to, as `/dev/stdout` is after `>> log`.
fn is_stdout(path: &Path) -> bool {
    let is_same = || io::Result::Ok(Handle::from_path(path)? == Handle::stdout()?);
    path.is_file() && is_same().unwrap_or(false)
}

/// Whether a path is a pipe, a device or an open descriptor, where nothing can be taken back.
pub fn is_stream(path: &Path) -> bool {
    let descriptors = ["/dev/fd", "/dev/stderr", "/proc/self/fd"];
    descriptors.iter().any(|prefix| path.starts_with(prefix))
        || is_stdout(path)
        || fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

/// Whether a path is an existing folder, or ends in a slash and so names a folder to create.
pub fn names_folder(path: &Path) -> bool {
    path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/")
}

/// Refuses to let a command write over a file that it reads or runs.
pub fn ensure_distinct(
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    output: Option<&Path>,
) -> Result<()> {
    let Some(output) = output.filter(|path| path.is_file()) else { return Ok(()) };
    for input in inputs {
        let input = input.as_ref();
        let is_same = input.is_file() && same_file::is_same_file(input, output).unwrap_or(false);
        ensure!(!is_same, "the output is the input, {}; name another file", input.display());
    }
    Ok(())
}
