//! What the integration tests share: every engine that must work here, and every way to run on it.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::pin::pin;
use std::process::Command;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use cosy::{Compound, Engine, Error, LocalRing, Ring, RingBuilder};
use tokio::runtime::{self, Runtime};
use tokio::task::LocalSet;

/// Whether the tests run on the patched kernel.
pub fn in_guest() -> bool {
    std::env::var_os("COSY_GUEST").is_some()
}

/// The engines that must work here. The guest must have the kernel engine too.
pub fn engines() -> &'static [Engine] {
    match in_guest() {
        true => Engine::ALL,
        false => &[Engine::Uring, Engine::Syscall],
    }
}

fn on_debug_kernel() -> bool {
    std::env::var_os("COSY_GUEST_DEBUG").is_some()
}

/// The host has run these long targets on the other engines already.
fn is_for_kernel_alone() -> bool {
    let is_long = matches!(
        env!("CARGO_CRATE_NAME"),
        "language" | "library" | "numbers" | "readers" | "scopes" | "stats" | "sync" | "threads"
    );
    on_debug_kernel() || in_guest() && is_long
}

/// The required engines, or only the one that the guest is there for. `COSY_ENGINE` chooses one anywhere.
pub fn exercised() -> &'static [Engine] {
    if let Some(name) = std::env::var("COSY_ENGINE")
        .ok()
        .filter(|name| !name.is_empty())
    {
        let chosen: Engine = name.parse().unwrap();
        return std::slice::from_ref(Engine::ALL.iter().find(|&&each| each == chosen).unwrap());
    }
    match is_for_kernel_alone() {
        true => &[Engine::Kernel],
        false => engines(),
    }
}

/// `count`, or a tenth of it on the debug kernel, which is that much slower.
pub fn scaled(count: usize) -> usize {
    if on_debug_kernel() { count / 10 } else { count }
}

/// A ring on each required engine. A failing test's output ends with the one that it was on.
pub fn rings() -> impl Iterator<Item = Ring> {
    exercised().iter().map(|&engine| {
        println!("on the {engine} engine");
        Ring::builder().engine(engine).build().unwrap()
    })
}

/// The ways in which a ring can run a compound. The user-space engines do steps differently in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Blocking,
    Batch,
    Async,
    Local,
}

/// Each required engine in each way.
pub fn runners() -> impl Iterator<Item = Runner> {
    runners_with(
        Ring::builder(),
        &[Way::Blocking, Way::Batch, Way::Async, Way::Local],
    )
}

/// Each required engine in the two async ways.
pub fn async_runners() -> impl Iterator<Item = Runner> {
    runners_with(Ring::builder(), &[Way::Async, Way::Local])
}

pub fn runners_with(builder: RingBuilder, ways: &[Way]) -> impl Iterator<Item = Runner> {
    let pairs = exercised()
        .iter()
        .flat_map(move |&engine| ways.iter().map(move |&way| (engine, way)));
    pairs.map(move |(engine, way)| Runner::new(builder.clone().engine(engine), way))
}

enum AnyRing {
    Shared(Ring),
    Local(LocalRing),
}

/// A ring, a way to use it, and a tokio runtime for this thread.
pub struct Runner {
    pub way: Way,
    ring: AnyRing,
    tasks: LocalSet,
    runtime: Runtime,
}

impl Runner {
    pub fn new(builder: RingBuilder, way: Way) -> Runner {
        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        let tasks = LocalSet::new();
        let ring = match way {
            Way::Local => {
                AnyRing::Local(tasks.block_on(&runtime, async { builder.build_local().unwrap() }))
            }
            _ => AnyRing::Shared(builder.build().unwrap()),
        };
        let runner = Runner {
            way,
            ring,
            tasks,
            runtime,
        };
        println!("on the {} engine, {way:?}", runner.engine());
        runner
    }

    pub fn engine(&self) -> Engine {
        match &self.ring {
            AnyRing::Shared(ring) => ring.engine(),
            AnyRing::Local(ring) => ring.engine(),
        }
    }

    pub fn waiting_for_memory(&self) -> usize {
        match &self.ring {
            AnyRing::Shared(ring) => ring.waiting_for_memory(),
            AnyRing::Local(ring) => ring.waiting_for_memory(),
        }
    }

    pub fn stats(&self) -> cosy::Stats {
        match &self.ring {
            AnyRing::Shared(ring) => ring.stats(),
            AnyRing::Local(ring) => ring.stats(),
        }
    }

    pub fn stop_stats(&self) -> cosy::Stats {
        match &self.ring {
            AnyRing::Shared(ring) => ring.stop_stats(),
            AnyRing::Local(ring) => ring.stop_stats(),
        }
    }

    pub fn run<T>(&self, compound: Compound<'_, T>) -> Result<T, Error> {
        match (&self.ring, self.way) {
            (AnyRing::Shared(ring), Way::Blocking) => ring.run_blocking(compound),
            _ => self.run_all(vec![compound]).remove(0),
        }
    }

    /// Runs the compounds at the same time, or in the blocking way one after the other.
    pub fn run_all<T>(&self, compounds: Vec<Compound<'_, T>>) -> Vec<Result<T, Error>> {
        let mut results: Vec<_> = compounds.iter().map(|_| None).collect();
        match (&self.ring, self.way) {
            (_, Way::Blocking) => {
                return compounds.into_iter().map(|each| self.run(each)).collect();
            }
            (AnyRing::Shared(ring), Way::Batch) => {
                let keep = |index: usize, result| results[index] = Some(result);
                ring.run_batch(compounds, usize::MAX, keep).unwrap();
            }
            _ => {
                let runs = compounds.into_iter().map(|each| self.start(each));
                return self.block_on(futures_util::future::join_all(runs));
            }
        }
        results.into_iter().map(Option::unwrap).collect()
    }

    /// The future of an async run.
    pub fn start<'a, T>(&'a self, compound: Compound<'a, T>) -> AnyRun<'a, T> {
        match &self.ring {
            AnyRing::Shared(ring) => AnyRun::Shared(ring.run(compound)),
            AnyRing::Local(ring) => AnyRun::Local(ring.run(compound)),
        }
    }

    /// Waits for a lease from the ring.
    pub async fn lease(&self, len: usize) -> Result<cosy::Lease, Error> {
        match &self.ring {
            AnyRing::Shared(ring) => ring.lease(len).await,
            AnyRing::Local(ring) => ring.lease(len).await,
        }
    }

    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.tasks.block_on(&self.runtime, future)
    }

    /// Keeps the ring going until `condition` holds, and fails if that takes too long.
    #[track_caller]
    pub fn wait_until(&self, mut condition: impl FnMut() -> bool) {
        let start = Instant::now();
        while !condition() {
            assert!(start.elapsed() < PATIENCE, "the condition never held");
            self.block_on(async { tokio::time::sleep(Duration::from_millis(1)).await });
        }
    }
}

/// Far longer than anything takes, also on the debug kernel.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub enum AnyRun<'a, T> {
    Shared(cosy::Run<'a, T>),
    Local(cosy::LocalRun<'a, T>),
}

impl<T> AnyRun<'_, T> {
    pub async fn cancel(self) -> Result<T, Error> {
        match self {
            AnyRun::Shared(run) => run.cancel().await,
            AnyRun::Local(run) => run.cancel().await,
        }
    }

    pub async fn detach(self) -> Result<(), Error> {
        match self {
            AnyRun::Shared(run) => run.detach().await,
            AnyRun::Local(run) => run.detach().await,
        }
    }
}

impl<T> Future for AnyRun<'_, T> {
    type Output = Result<T, Error>;

    fn poll(self: std::pin::Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        match self.get_mut() {
            AnyRun::Shared(run) => pin!(run).poll(cx),
            AnyRun::Local(run) => pin!(run).poll(cx),
        }
    }
}

/// Polls a future once, which starts a run.
pub fn poll_once<F: Future + Unpin>(future: &mut F) -> Poll<F::Output> {
    pin!(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// An executor that is not tokio.
pub fn block_on<F: Future>(future: F) -> F::Output {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut future = pin!(future);
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

/// Runs `test`, a closure in a test function, in a process of its own. That is for tests that count
/// fds or change limits, credentials or signals.
pub fn in_own_process<F: FnOnce()>(test: F) {
    const MARK: &str = "COSY_TEST_IN_OWN_PROCESS";
    if std::env::var_os(MARK).is_some() {
        return test();
    }
    let closure = std::any::type_name::<F>().split_once("::").unwrap().1;
    let name = closure.trim_end_matches("::{{closure}}");
    let mut command = Command::new(std::env::current_exe().unwrap());
    let output = command
        .args(["--exact", name])
        .env(MARK, "1")
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && text.contains(" 1 passed"),
        "{}\n{text}",
        output.status
    );
}

/// How many fds the process has open, but for eventfds. A run has none, and a worker can hold
/// that of a dropped ring until it next gets the processor.
pub fn open_fds() -> usize {
    let fds = std::fs::read_dir("/proc/self/fd").unwrap();
    fds.filter_map(|fd| std::fs::read_link(fd.unwrap().path()).ok())
        .filter(|target| target.as_os_str() != "anon_inode:[eventfd]")
        .count()
}

/// Leaves root, for a user id that no other process has, since locked memory is counted by user.
pub fn become_unprivileged() {
    if rustix::process::getuid().is_root() {
        let id = 1_000_000 + std::process::id();
        // SAFETY: the calls read no memory.
        let results = unsafe {
            [
                libc::setgroups(0, std::ptr::null()),
                libc::setgid(id),
                libc::setuid(id),
            ]
        };
        assert_eq!(results, [0; 3]);
    }
}

/// Gives `signal` a handler that does nothing.
pub fn handle_signal(signal: i32, flags: i32) {
    extern "C" fn ignore(_: i32) {}
    // SAFETY: all zeros is a `sigaction`, and the handler is safe wherever it interrupts.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = ignore as *const () as usize;
        action.sa_flags = flags;
        assert_eq!(libc::sigaction(signal, &action, std::ptr::null_mut()), 0);
    }
}

/// Sends `signal` to each thread of this process.
pub fn signal_every_thread(signal: i32) {
    for entry in std::fs::read_dir("/proc/self/task").unwrap().flatten() {
        let thread: i32 = entry.file_name().to_str().unwrap().parse().unwrap();
        // SAFETY: the call reads no memory. It fails for a thread that has ended since.
        unsafe { libc::syscall(libc::SYS_tgkill, std::process::id(), thread, signal) };
    }
}
