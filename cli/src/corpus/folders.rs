//! A corpus on disk. Files are only ever added, each whole or not at all, so campaigns can share it.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use shadersmith::text;

use crate::files::passes::{self, SavedPasses};
use crate::files::{Format, digest, input, launch, output};
use crate::finding;
use crate::worker::{Entry, ModuleEntry};

/// The least time between two looks for files that others have added.
const LEAST_PAUSE: Duration = Duration::from_secs(1);
/// A pause is also this many times as long as the look took, so that a large corpus costs no more.
const PAUSE_FACTOR: u32 = 200;

pub(super) struct Folders {
    folders: Vec<PathBuf>,
    /// Every file that has been listed or written.
    seen: HashSet<PathBuf>,
    unread: VecDeque<PathBuf>,
    next_look: Instant,
}

/// The files under a folder that hold entries.
pub fn files(folder: &Path) -> Result<Vec<PathBuf>> {
    ensure!(folder.is_dir(), "{} is not a folder", folder.display());
    let is_entry = |file: &Path| matches!(Format::of_path(file), Some(Format::Shir | Format::Spv));
    let mut files = finding::files(folder, is_entry)?;
    files.retain(|file| file.is_file());
    Ok(files)
}

/// The entry in one of the [`files`].
pub fn read(file: &Path) -> Result<Entry> {
    if Format::of_path(file) != Some(Format::Spv) {
        return Ok(Entry::Case(text::decode(&input::read(file)?)?.into_owned()));
    }
    let inputs = Some(launch::path_beside(file)).filter(|inputs| inputs.is_file());
    Ok(Entry::Module(ModuleEntry {
        binary: input::read_module(file)?.to_bytes(),
        passes: finding::passes_of(file)?,
        inputs: inputs.map(|inputs| input::read(&inputs)).transpose()?,
    }))
}

/// Writes an entry as the file `wanted`, or under a numbered name beside it if that holds another.
pub fn store(wanted: &Path, entry: &Entry) -> Result<PathBuf> {
    let ModuleEntry { binary, passes, inputs } = match entry {
        Entry::Case(text) => return output::add(wanted, text.as_bytes()),
        Entry::Module(module) => module,
    };
    let passes = passes.as_ref().map(SavedPasses::render).transpose()?;
    for path in output::numbered(wanted) {
        // The module goes last, so that nobody finds it without its passes and inputs.
        let files = [
            (passes::path_beside(&path), passes.as_ref()),
            (launch::path_beside(&path), inputs.as_ref()),
            (path.clone(), Some(binary)),
        ];
        // A file that is put beside someone's own module would change how that is checked.
        let is_taken = path.symlink_metadata().is_ok();
        let fits = |(file, bytes): &(PathBuf, Option<&Vec<u8>>)| match file.symlink_metadata() {
            Ok(_) => bytes.is_some() && file.is_file() && fs::read(file).ok().as_ref() == *bytes,
            Err(_) => bytes.is_none() || !is_taken,
        };
        if files.iter().all(fits) {
            for (file, bytes) in files {
                bytes.map(|bytes| output::add(&file, bytes)).transpose()?;
            }
            return Ok(path);
        }
    }
    unreachable!("the names are endless")
}

impl Folders {
    pub fn open(folders: &[PathBuf]) -> Result<Self> {
        let (seen, unread) = Default::default();
        let mut this = Self { folders: folders.into(), seen, unread, next_look: Instant::now() };
        this.look()?;
        Ok(this)
    }

    fn look(&mut self) -> Result<()> {
        let start = Instant::now();
        self.next_look = start + LEAST_PAUSE;
        for (index, folder) in self.folders.iter().enumerate() {
            // The first folder is made when the first entry is written.
            if index > 0 || folder.symlink_metadata().is_ok() {
                let files = files(folder)?.into_iter();
                self.unread.extend(files.filter(|file| self.seen.insert(file.clone())));
            }
        }
        self.next_look = self.next_look.max(start + start.elapsed() * PAUSE_FACTOR);
        Ok(())
    }

    pub fn next_unread(&mut self) -> Option<PathBuf> {
        if self.unread.is_empty()
            && Instant::now() >= self.next_look
            && let Err(error) = self.look()
        {
            // Someone may be moving files about, which is no reason to end a campaign.
            log::debug!("cannot list the corpus: {error:#}");
        }
        self.unread.pop_front()
    }

    pub fn unread(&self) -> usize {
        self.unread.len()
    }

    pub fn write(&mut self, entry: &Entry) -> Result<()> {
        let name = match entry {
            Entry::Case(text) => digest([text.as_bytes()]) + ".shir",
            Entry::Module(ModuleEntry { binary, passes, .. }) => {
                let passes = passes.iter().flat_map(|saved| &saved.passes);
                digest([&binary[..]].into_iter().chain(passes.map(String::as_bytes))) + ".spv"
            }
        };
        self.seen.insert(store(&self.folders[0].join(name), entry)?);
        Ok(())
    }
}
