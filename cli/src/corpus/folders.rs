//! A corpus on disk. Files are only ever added, each whole or not at all, so campaigns can share it.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use shadersmith::text;

use crate::files::{Format, digest, input, output};
use crate::finding;
use crate::worker::Entry;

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
    let mut files = finding::cases(folder)?;
    files.retain(|file| Format::of_path(file) == Some(Format::Shir) && file.is_file());
    Ok(files)
}

/// The entry in one of the [`files`].
pub fn read(file: &Path) -> Result<Entry> {
    Ok(Entry::Case(text::decode(&input::read(file)?)?.into_owned()))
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
        let wanted =
            self.folders[0].join(digest([entry.bytes()])).with_extension(entry.extension());
        self.seen.insert(output::add(&wanted, entry.bytes())?);
        Ok(())
    }
}
