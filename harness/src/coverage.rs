//! Edge coverage from steps that were built with AFL++'s compilers.
//!
//! Such a program carries AFL++'s runtime. If `__AFL_SHM_ID` names a System V shared memory segment,
//! the runtime attaches to it, sets its first byte, and counts each edge of the control flow in a
//! byte of its own. With no fork server to talk to, the program then runs as usual. So each step is
//! offered a map, and those that take it are the instrumented ones. That also works through a
//! wrapper script, and for an instrumented library.

use std::io;

/// A set of edges, over all the steps of one target.
pub type Edges = roaring::RoaringBitmap;

/// The size of a map, which is what `afl-fuzz` starts with. `AFL_MAP_SIZE` can raise it.
const USUAL_SIZE: usize = 8 << 20;
/// The largest map. Each step's edges are numbered from a multiple of this.
const MOST_SIZE: u32 = 1 << 26;
const SIZE_VARIABLE: &str = "AFL_MAP_SIZE";

/// The maps of a target's steps, and what they have shown since [`Self::start`].
#[derive(Default)]
pub(crate) struct Coverage {
    /// One for each step that has been measured. A step that is not instrumented has no map.
    maps: Vec<Option<Map>>,
    /// `None` while nothing is being measured.
    reached: Option<Edges>,
}

impl Coverage {
    pub fn start(&mut self) {
        // Only Linux lets a program attach a segment that is marked for removal.
        self.reached = cfg!(target_os = "linux").then(Edges::new);
    }

    pub fn finish(&mut self) -> Edges {
        self.reached.take().unwrap_or_default()
    }

    /// Calls `run` with the variables that step number `index` needs, and notes the edges that it reaches.
    pub fn step<T>(
        &mut self,
        index: usize,
        run: impl FnOnce(&[(&str, String)]) -> crate::Result<T>,
    ) -> crate::Result<T> {
        let first_edge = u32::try_from(index).ok().and_then(|index| index.checked_mul(MOST_SIZE));
        let (Some(reached), Some(first_edge)) = (&mut self.reached, first_edge) else {
            return run(&[]);
        };
        if index == self.maps.len() {
            let map =
                Map::new().inspect_err(|error| log::warn!("cannot measure coverage: {error}"));
            self.maps.push(map.ok());
        }
        let Some(map) = &mut self.maps[index] else { return run(&[]) };
        let variables =
            [("__AFL_SHM_ID", map.id.to_string()), (SIZE_VARIABLE, map.size.to_string())];
        let result = run(&variables);
        reached.extend(map.drain().into_iter().map(|edge| first_edge + edge));
        // A program that cannot attach the map, as in a sandbox, exits with an error. Without the
        // map it works, so that failure does not repeat.
        if result.is_ok() && !map.was_attached {
            self.maps[index] = None;
        }
        result
    }
}

/// A shared memory segment, with a counter for each edge.
struct Map {
    id: i32,
    start: *mut u8,
    size: usize,
    /// Whether any program has used it.
    was_attached: bool,
}

// SAFETY: the segment belongs to the process and not to a thread, and is reached only through `&mut`.
unsafe impl Send for Map {}
// SAFETY: as above.
unsafe impl Sync for Map {}

impl Map {
    fn new() -> io::Result<Self> {
        let asked = std::env::var(SIZE_VARIABLE).ok().and_then(|size| size.parse().ok());
        let size = asked.unwrap_or(0).clamp(USUAL_SIZE, MOST_SIZE as usize);
        // SAFETY: these calls make and attach a new segment, and touch no memory of ours.
        unsafe {
            let id = libc::shmget(libc::IPC_PRIVATE, size, libc::IPC_CREAT | 0o600);
            if id == -1 {
                return Err(io::Error::last_os_error());
            }
            let start = libc::shmat(id, std::ptr::null(), 0);
            let error = io::Error::last_os_error();
            // The segment now goes when its last user does, even after `kill -9`.
            libc::shmctl(id, libc::IPC_RMID, std::ptr::null_mut());
            if start as isize == -1 {
                return Err(error);
            }
            Ok(Self { id, start: start.cast(), size, was_attached: false })
        }
    }

    /// Gives the edges that were counted, and clears the map.
    fn drain(&mut self) -> Vec<u32> {
        const CHUNK: usize = 1024;
        // SAFETY: the segment has this size, and the step that wrote to it has ended.
        let counters = unsafe { std::slice::from_raw_parts_mut(self.start, self.size) };
        self.was_attached |= std::mem::take(&mut counters[0]) != 0;
        let mut edges = Vec::new();
        if !self.was_attached {
            return edges;
        }
        for (number, chunk) in counters.chunks_mut(CHUNK).enumerate() {
            if *chunk == [0; CHUNK] {
                continue;
            }
            for (offset, counter) in chunk.iter_mut().enumerate() {
                if std::mem::take(counter) != 0 {
                    edges.push((number * CHUNK + offset) as u32);
                }
            }
        }
        edges
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        // SAFETY: the segment is attached here, and nothing borrows it.
        unsafe { libc::shmdt(self.start.cast()) };
    }
}
