//! The rings: what takes a compound to an engine and its result back to the caller.

mod batch;
mod blocking;
mod builder;
mod client;
mod desks;
mod host;
mod hub;
mod hubs;
mod inner;
mod local;
mod run;
mod server;
mod setup;
mod streak;
mod supply;
#[cfg(feature = "tokio")]
mod tokio;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;

pub use self::builder::RingBuilder;
pub use self::client::Run;
pub use self::local::{LocalRing, LocalRun};

use self::blocking::Lanes;
use self::hubs::Hubs;
use self::inner::Inner;
use self::setup::Setup;
use crate::compound::Compound;
use crate::engine::Engine;
use crate::error::Error;
use crate::execution::Execution;
use crate::lease::Lease;
use crate::os::queue::Queue;
use crate::program::Program;
use crate::stats::report::Stats;
use crate::trace::Trace;

/// Runs compounds, from any thread, blocking or async.
///
/// Clones share one ring. Dropping the last cancels the runs that are still in flight and waits
/// for them. In a forked child every run fails; make a new ring there.
///
/// ```
/// use cosy::{Ring, Shared, cosy};
///
/// cosy! {
///     fn byte_at(file: &File, offset: u64) -> Result<u8> {
///         let mut byte = [0u8; 1];
///         file.read_exact_at(&mut byte, offset)?;
///         Ok(byte[0])
///     }
/// }
///
/// # #[tokio::main]
/// # async fn main() -> std::io::Result<()> {
/// let (ring, file) = (Ring::new()?, Shared::new(std::fs::File::open("/proc/self/exe")?));
/// let task = tokio::spawn(async move { ring.run(byte_at(&file, 1)).await });
/// assert_eq!(task.await??, b'E');
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Ring(Arc<Inner>);

impl Ring {
    /// A ring on the best engine that is available, or on the one that `COSY_ENGINE` names.
    ///
    /// # Errors
    ///
    /// `COSY_ENGINE` is not `kernel`, `uring` or `syscall`, or names an engine that is missing.
    pub fn new() -> Result<Ring, Error> {
        Ring::builder().build()
    }

    /// A builder with the default settings.
    pub fn builder() -> RingBuilder {
        RingBuilder::default()
    }

    fn with(setup: Setup, queue: Option<Queue>) -> Result<Ring, Error> {
        Ok(Ring(Arc::new(Inner {
            lanes: Lanes::new(&setup, queue)?,
            hubs: Hubs::new(&setup),
            setup,
        })))
    }

    /// The engine that runs this ring's compounds. It changes once the ring finds that the process
    /// has dropped the privileges that the kernel engine needs.
    pub fn engine(&self) -> Engine {
        self.0.setup.engine()
    }

    /// Why the ring has no better engine. It is `None` for the kernel engine, and for one that was
    /// asked for.
    pub fn fallback_reason(&self) -> Option<&Error> {
        self.0.setup.fallback_reason()
    }

    /// Whether this ring runs `program` as machine code, and why not. It loads the program if no
    /// run has yet. The kernel decides once for each program and process.
    ///
    /// ```
    /// cosy::cosy! {
    ///     fn square(x: u64) -> u64 {
    ///         x * x
    ///     }
    /// }
    ///
    /// println!("{}", cosy::Ring::new()?.execution(square(0).program())?);
    /// # Ok::<(), cosy::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The program was refused, or could not be loaded.
    pub fn execution(&self, program: &Program) -> Result<Execution, Error> {
        let Inner { setup, lanes, .. } = &*self.0;
        lanes.with(setup, |lane| lane.pool.execution(program))
    }

    /// How many runs and leases now wait for a pool that [`pool_bytes`](RingBuilder::pool_bytes) caps.
    pub fn waiting_for_memory(&self) -> usize {
        let Inner { setup, hubs, .. } = &*self.0;
        hubs.waiting_for_memory() + setup.batches_waiting.load(Ordering::Relaxed)
    }

    /// What the runs have done that started after the first call of this, and have ended.
    ///
    /// The first call has the ring begin to count, and so gives zeros. Counting makes runs slower,
    /// until [`stop_stats`](Self::stop_stats).
    ///
    /// ```
    /// cosy::cosy! {
    ///     fn size(path: &Path) -> Result<u64> {
    ///         Ok(fs::metadata(path)?.len())
    ///     }
    /// }
    ///
    /// let ring = cosy::Ring::new()?;
    /// ring.stats();
    /// ring.run_blocking(size("/dev/null".as_ref()))?;
    /// let stats = ring.stats();
    /// assert_eq!((stats.runs, stats.counts.steps), (1, 1));
    /// println!("{stats}");
    /// # Ok::<(), cosy::Error>(())
    /// ```
    pub fn stats(&self) -> Stats {
        self.0.setup.ledger.read()
    }

    /// Gives the last [`stats`](Self::stats), forgets them and stops counting.
    pub fn stop_stats(&self) -> Stats {
        self.0.setup.ledger.close()
    }

    /// Runs `compound` in this thread.
    ///
    /// # Errors
    ///
    /// The run failed, or could not start.
    #[inline]
    pub fn run_blocking<T>(&self, mut compound: Compound<'_, T>) -> Result<T, Error> {
        let Inner { setup, lanes, .. } = &*self.0;
        lanes.with(setup, |lane| lane.run(setup, &mut compound, None))
    }

    /// Runs `compounds` from this thread, up to `in_flight` at a time, and returns when all have
    /// ended. `each` gets every result as it arrives, with the position of its compound.
    ///
    /// This is the cheapest way to do many short runs: they share submissions, and their files need
    /// not be [`Shared`](crate::Shared).
    ///
    /// ```
    /// cosy::cosy! {
    ///     fn exists(path: &Path) -> bool {
    ///         fs::metadata(path).is_ok()
    ///     }
    /// }
    ///
    /// let (paths, mut found) = (["/dev/null", "/no/such/file"], [None; 2]);
    /// let compounds = paths.iter().map(|path| exists(path.as_ref()));
    /// cosy::Ring::new()?.run_batch(compounds, 32, |position, result| found[position] = result.ok())?;
    /// assert_eq!(found, [Some(true), Some(false)]);
    /// # Ok::<(), cosy::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The ring cannot be used. No compound was then taken from the iterator, unless the
    /// process has forked during the call.
    pub fn run_batch<'a, T>(
        &self,
        compounds: impl IntoIterator<Item = Compound<'a, T>>,
        in_flight: usize,
        each: impl FnMut(usize, Result<T, Error>),
    ) -> Result<(), Error> {
        let Inner { setup, lanes, .. } = &*self.0;
        let compounds = compounds.into_iter();
        lanes.with(setup, |lane| {
            lane.run_batch(setup, compounds, in_flight, each)
        })
    }

    /// As [`run_blocking`](Self::run_blocking), and shows `each` every step when it is done. The
    /// run is interpreted in this thread on every engine.
    ///
    /// ```
    /// cosy::cosy! {
    ///     fn open(path: &Path) -> Result<File> {
    ///         File::open(path)
    ///     }
    /// }
    ///
    /// let mut lines = Vec::new();
    /// cosy::Ring::new()?.trace(open("/dev/null".as_ref()), |step| lines.push(step.to_string()))?;
    /// assert!(lines[0].contains("Open"));
    /// # Ok::<(), cosy::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// The run failed, or could not start.
    pub fn trace<T>(
        &self,
        mut compound: Compound<'_, T>,
        mut each: impl FnMut(&Trace<'_>),
    ) -> Result<T, Error> {
        let Inner { setup, lanes, .. } = &*self.0;
        lanes.with(setup, |lane| {
            lane.run(setup, &mut compound, Some(&mut each))
        })
    }

    /// Runs `compound` without blocking. The run starts when the future is first polled.
    ///
    /// The future is `Send` and works on any executor. A thread of the ring's own drives the run,
    /// so it does not depend on the thread that polled it. `LocalRing` avoids that hand-off.
    #[inline]
    pub fn run<'a, T>(&'a self, compound: Compound<'a, T>) -> Run<'a, T> {
        Run::new(&self.0, compound)
    }

    /// Takes a buffer of `len` bytes from the pool of [`run`](Self::run), and waits if that is capped
    /// and used up. It takes 4,096 bytes more than `len` from the pool.
    ///
    /// # Errors
    ///
    /// `len` is over 1 GiB less 4,096, or there is no memory for it.
    pub async fn lease(&self, len: usize) -> Result<Lease, Error> {
        self.0.lease(len).await
    }
}

impl RingBuilder {
    /// Makes the ring.
    ///
    /// # Errors
    ///
    /// A setting is invalid, or the engine that was asked for is not available.
    pub fn build(self) -> Result<Ring, Error> {
        let (setup, queue) = Setup::choose(self)?;
        Ring::with(setup, queue)
    }
}

impl fmt::Debug for Ring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut ring = f.debug_struct("Ring");
        ring.field("engine", &self.engine()).finish_non_exhaustive()
    }
}
