//! The pool of windows. It grows on demand, in chunks that each hold windows of one size.

mod classes;
pub(crate) mod pinning;

use std::io;
use std::os::fd::{AsFd, RawFd};
use std::sync::Arc;

use rustix::process::{Resource, getrlimit};
use slab::Slab;

use self::classes::{CLASSES, PAGE, class_of};
use self::pinning::Pinning;
use crate::engine::job::Job;
use crate::engine::origin::Origin;
use crate::error::{Error, ErrorKind};
use crate::execution::Execution;
use crate::heap::{self, Need};
use crate::os::clock::now;
use crate::os::fork::Process;
use crate::os::register;
use crate::os::window::Mapping;
use crate::program::{Loaded, Program};
use crate::sync::pages::Lendable;

/// How long a refusal to lock memory stands, while nothing else changes. Asking takes as long as pinning.
const REFUSAL_NS: u64 = 100_000_000;
const SMALLEST_CHUNK: usize = 4 * PAGE;
const LARGEST_SHARE: usize = 64 << 20;
/// A chunk is about this fraction of the pool, so that their number grows with its logarithm.
const GROWTH_DIVISOR: usize = 32;
const MAX_WINDOWS_PER_CHUNK: usize = 1024;
/// When the free windows of one size come to more than this, their unused chunks are released.
const IDLE_LIMIT: usize = 8 << 20;

struct Chunk {
    bytes: usize,
    windows: u32,
    pinned: bool,
}

/// The windows of one size.
#[derive(Default)]
struct Class {
    #[expect(clippy::vec_box, reason = "a job is moved from owner to owner")]
    free: Vec<Box<Job>>,
    /// With more free windows than this, it is time to look for unused chunks.
    plenty: usize,
    /// The windows that were released and then needed again. A load that repeats keeps them.
    regrown: usize,
    trimmed: bool,
}

pub(crate) struct Pool {
    classes: Vec<Class>,
    chunks: Slab<Chunk>,
    limit_bytes: usize,
    mapped_bytes: usize,
    /// The class that could not grow and `mapped_bytes` at the time, and when to ask again.
    refusal: ((usize, usize), u64),
    pinning: Option<Pinning>,
    process: Process,
}

impl Pool {
    pub(crate) fn new(limit_bytes: usize, pinning: Option<Pinning>) -> Pool {
        Pool {
            classes: (0..2 * CLASSES).map(|_| Class::default()).collect(),
            chunks: Slab::new(),
            limit_bytes,
            mapped_bytes: 0,
            refusal: Default::default(),
            pinning,
            process: Process::current(),
        }
    }

    /// The kernel's fd for `program`, if its runs in this pool's windows can go to the kernel.
    #[inline]
    pub(crate) fn kernel_fd(&self, program: &Loaded) -> Result<Option<RawFd>, Error> {
        (self.pinning.as_ref()).map_or(Ok(None), |pinning| pinning.kernel_fd(program))
    }

    /// Whether a run with `memories`, whose heap can grow to `reach`, is to go to the kernel.
    /// Gives the kernel those of them that it lacks.
    #[inline(never)]
    pub(crate) fn admit(
        &self,
        reach: usize,
        memories: &[Arc<dyn Lendable>],
    ) -> Result<bool, Error> {
        (self.pinning.as_ref()).map_or(Ok(false), |pinning| pinning.admit(reach, memories))
    }

    /// Loads `program` if its runs in this pool's windows would.
    pub(crate) fn execution(&self, program: &Program) -> Result<Execution, Error> {
        let loaded = program.loaded()?;
        let here = Execution::in_process(program.compiled.is_some());
        Ok(loaded.execution(self.kernel_fd(loaded)?).unwrap_or(here))
    }

    /// A job with a window that meets `need`, or `None` if another must come back first.
    #[inline]
    pub(crate) fn lease(&mut self, need: Need) -> Result<Option<Box<Job>>, Error> {
        let (mut class, capacity) = class_of(need.bytes);
        if need.reach > capacity {
            class += CLASSES;
            self.drop_if_short(class, need.reach);
        }
        match self.classes[class].free.pop() {
            None => self
                .grow(class, capacity, need.reach.saturating_sub(capacity))
                .map(|()| self.classes[class].free.pop()),
            job => Ok(job),
        }
    }

    /// Leaves a class of windows with heaps so that the next has room for `reach`.
    fn drop_if_short(&mut self, class: usize, reach: usize) {
        while let Some(job) = self.classes[class]
            .free
            .pop_if(|job| job.window.capacity() < reach)
        {
            self.release(job.origin.chunk as usize);
        }
    }

    #[inline(always)]
    pub(crate) fn give_back(&mut self, mut job: Box<Job>) {
        Pool::clear(&mut job);
        self.put_away(job);
    }

    /// The first half of [`give_back`](Self::give_back). It closes files, and needs no pool.
    #[inline(always)]
    pub(crate) fn clear(job: &mut Job) {
        if job.origin.has_heap
            && let Some(cells) = job.program.as_ref().and_then(|it| it.code.heap)
        {
            job.origin.passing |= heap::has_swollen(job.window.contents(), cells);
        }
        job.clear();
    }

    /// The second half.
    #[inline(always)]
    pub(crate) fn put_away(&mut self, job: Box<Job>) {
        let origin = job.origin;
        let class = &mut self.classes[usize::from(origin.class)];
        class.free.push(job);
        if origin.passing || class.free.len() > class.plenty {
            self.trim(origin);
        }
    }

    /// Adds windows of `capacity`, or one with `spare` address space behind that, unless that has to wait.
    #[cold]
    fn grow(&mut self, class: usize, capacity: usize, spare: usize) -> Result<(), Error> {
        if self.refusal.0 == (class, self.mapped_bytes)
            && now() < self.refusal.1
            && self.classes.iter().all(|class| class.free.is_empty())
        {
            return Ok(());
        }
        let least = capacity.max(PAGE);
        let share = (self.mapped_bytes / GROWTH_DIVISOR).clamp(SMALLEST_CHUNK, LARGEST_SHARE);
        let usual = (share / least * least).clamp(least, capacity * MAX_WINDOWS_PER_CHUNK);
        let fits = |pool: &Pool, bytes| pool.mapped_bytes + bytes <= pool.limit_bytes;
        let usual = if spare == 0 { usual } else { least };
        if fits(self, usual)
            && self
                .add_chunk(class, capacity, (usual, spare), true)
                .is_ok()
        {
            return Ok(());
        }

        (0..self.classes.len()).for_each(|class| self.release_unused(class));
        // A window that is larger than the whole pool would wait for ever.
        if !fits(self, least) && least <= self.limit_bytes {
            return Ok(());
        }
        let Err(cause) = self.add_chunk(class, capacity, (least, spare), true) else {
            return Ok(());
        };
        let memlock = getrlimit(Resource::Memlock).current;
        let unavailable = format!("cannot allocate {} bytes for the run", least + spare);
        let message = match &self.pinning {
            Some(pinning) if pinning.permit.optional => {
                match self.add_chunk(class, capacity, (least, spare), false) {
                    Ok(()) => return Ok(()),
                    Err(_) => unavailable,
                }
            }
            _ if self.mapped_bytes != 0 && memlock.is_none_or(|l| least as u64 <= l) => {
                self.refusal = ((class, self.mapped_bytes), now() + REFUSAL_NS);
                return Ok(());
            }
            Some(_) => format!(
                "the run needs {least} bytes of locked memory, and RLIMIT_MEMLOCK is {} for all of \
                 this user's processes (see ulimit -l)",
                memlock.map_or("unlimited".into(), |limit| format!("{limit} bytes")),
            ),
            None => unavailable,
        };
        Err(Error::from_io(ErrorKind::OutOfMemory, &message, &cause))
    }

    fn add_chunk(
        &mut self,
        class: usize,
        capacity: usize,
        (bytes, spare): (usize, usize),
        pin: bool,
    ) -> io::Result<()> {
        let index = self.chunks.vacant_key();
        let mapping = Mapping::new(bytes, spare)?;
        let mut buffer = None;
        if let Some(pinning) = self.pinning.as_ref().filter(|_| pin) {
            if index >= pinning.entries as usize {
                return Err(io::Error::from_raw_os_error(libc::ENOBUFS));
            }
            mapping.avoid_huge_pages();
            register::set_buffer(pinning.ring.as_fd(), index as u16, Some(&mapping))?;
            buffer = Some(index as u16);
        }
        let origin = Origin {
            class: class as u8,
            chunk: index as u32,
            passing: !pin || bytes > self.limit_bytes,
            has_heap: spare != 0,
            buffer,
        };
        let count = if origin.passing || origin.has_heap {
            1
        } else {
            bytes / capacity
        };
        let windows = mapping.into_windows(capacity).take(count);
        let class = &mut self.classes[class];
        class
            .free
            .extend(windows.map(|window| Job::new(window, origin)));
        class.regrown += if class.trimmed { count } else { 0 };
        let kept = capacity + spare.min(heap::KEPT_BYTES as usize);
        class.plenty = (IDLE_LIMIT / kept).max(1) + class.regrown;
        self.mapped_bytes += bytes;
        self.chunks.insert(Chunk {
            bytes,
            windows: count as u32,
            pinned: buffer.is_some(),
        });
        Ok(())
    }

    /// Follows the return of a window from `origin`.
    #[cold]
    fn trim(&mut self, origin: Origin) {
        let class = usize::from(origin.class);
        if origin.passing {
            self.classes[class].free.pop();
            return self.release(origin.chunk as usize);
        }
        self.release_unused(class);
        // What is left is in chunks that are in use, so looking again soon would be wasted.
        let Class {
            free,
            plenty,
            trimmed,
            ..
        } = &mut self.classes[class];
        *trimmed = true;
        *plenty = (*plenty).max(free.len() + free.len() / 8);
    }

    fn release_unused(&mut self, class: usize) {
        if self.classes[class].free.is_empty() {
            return;
        }
        let mut idle = vec![0; self.chunks.capacity()];
        let free = &mut self.classes[class].free;
        free.iter()
            .for_each(|job| idle[job.origin.chunk as usize] += 1);
        let is_unused = |index: usize| {
            self.chunks
                .get(index)
                .is_some_and(|chunk| chunk.windows == idle[index])
        };
        free.retain(|job| !is_unused(job.origin.chunk as usize));
        let unused: Vec<usize> = (0..idle.len()).filter(|&index| is_unused(index)).collect();
        unused.into_iter().for_each(|index| self.release(index));
    }

    /// The chunk's memory goes with its last window.
    fn release(&mut self, index: usize) {
        let chunk = self.chunks.remove(index);
        if let Some(pinning) = self.pinning.as_ref().filter(|_| chunk.pinned) {
            // If this fails, the pages stay pinned until the entry is used again.
            let _ = register::set_buffer(pinning.ring.as_fd(), index as u16, None);
        }
        self.mapped_bytes -= chunk.bytes;
    }
}

impl Drop for Pool {
    /// A closed ring gives its locked memory back only later, and the next ring may need it now.
    fn drop(&mut self) {
        if self.process.is_current() {
            let all: Vec<usize> = self.chunks.iter().map(|(index, _)| index).collect();
            all.into_iter().for_each(|index| self.release(index));
        }
    }
}
