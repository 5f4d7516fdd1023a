//! A ring with one registered buffer, driven by raw SQEs.

use std::mem::transmute;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::{Duration, Instant};
use std::{io, thread};

use cosy_isa::{Reason, Sqe};
use cosy_sys as sys;
use io_uring::squeue::{Entry, Flags};
use io_uring::types::{SubmitArgs, Timespec};
use io_uring::{IoUring, opcode};

use crate::run::{Outcome, Run};
use crate::system::number_behind;
use crate::window::Window;

/// How long to wait before calling a test hung. It is far above what the emulated debug kernel needs.
pub const PATIENCE: Duration = Duration::from_secs(180);
const BARRIER: u64 = u64::MAX;

/// How a ring is set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Plain,
    /// The poller goes to sleep after this many idle milliseconds.
    SqPoll(u32),
    CoopTaskrun,
    DeferTaskrun,
}

impl Mode {
    pub const ALL: [Self; 4] = [
        Self::Plain,
        Self::SqPoll(1),
        Self::CoopTaskrun,
        Self::DeferTaskrun,
    ];

    pub fn builder(self) -> io_uring::Builder {
        let mut builder = IoUring::builder();
        match self {
            Self::Plain => &mut builder,
            Self::SqPoll(idle_ms) => builder.setup_sqpoll(idle_ms),
            Self::CoopTaskrun => builder.setup_coop_taskrun(),
            Self::DeferTaskrun => builder.setup_single_issuer().setup_defer_taskrun(),
        };
        builder
    }
}

/// The `enum cosy_execution` of a program of ordinary size, as the sysctl now stands.
pub fn usual_execution() -> u32 {
    match std::fs::read("/proc/sys/kernel/io_uring_cosy_jit").unwrap()[0] {
        b'0' => sys::COSY_INTERPRETED_DISABLED,
        _ => sys::COSY_COMPILED,
    }
}

/// An ordinary SQE as bytes.
pub fn raw(entry: Entry) -> Sqe {
    // SAFETY: an `Entry` is an `io_uring_sqe` that started out zeroed.
    unsafe { transmute::<Entry, Sqe>(entry) }
}

pub struct Rig {
    pub ring: IoUring,
    pub window: Window,
    /// Whether heads carry `COSY_RUN_BLOCKING`.
    pub blocking: bool,
}

impl Rig {
    /// A ring with 256 SQEs, for runs numbered below `runs`. It fails on a kernel without the patch.
    pub fn new(mode: Mode, runs: u32) -> Self {
        println!("in mode {mode:?}");
        let ring = mode.builder().setup_cqsize(runs.max(512)).build(256);
        Self::around(ring.unwrap(), runs)
    }

    /// The same, but its heads ask for a blocking run.
    pub fn new_blocking(mode: Mode, runs: u32) -> Self {
        print!("blocking ");
        Self {
            blocking: true,
            ..Self::new(mode, runs)
        }
    }

    /// The same around a ring that the caller has set up.
    pub fn around(ring: IoUring, runs: u32) -> Self {
        let rig = Self::unproven(ring, runs);
        rig.handshake().expect("this kernel has no compounds");
        rig
    }

    /// The same without the handshake.
    pub fn unproven(ring: IoUring, runs: u32) -> Self {
        let len = (Run::MEMORY_BYTES + runs * Run::FRAME_ROOM) as usize;
        let rig = Self {
            ring,
            window: Window::new(len),
            blocking: false,
        };
        let buffer = libc::iovec {
            iov_base: rig.window.pointer(0, len).cast(),
            iov_len: len,
        };
        // SAFETY: the kernel pins the pages, and `Window` allows for writes at any time.
        unsafe { rig.ring.submitter().register_buffers(&[buffer]) }.unwrap();
        rig
    }

    /// One rig in each mode.
    pub fn asynchronous() -> impl Iterator<Item = Self> {
        Mode::ALL.into_iter().map(|mode| Self::new(mode, 64))
    }

    /// One rig in each mode in which a run can block its submitter.
    pub fn blocking() -> impl Iterator<Item = Self> {
        [Mode::Plain, Mode::DeferTaskrun]
            .into_iter()
            .map(|mode| Self::new_blocking(mode, 64))
    }

    /// Both kinds.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::asynchronous().chain(Self::blocking())
    }

    /// # Safety
    /// `argument` must be what `opcode` takes, with valid pointers.
    unsafe fn register<T>(&self, opcode: u32, argument: &mut T) -> Result<i32, i32> {
        let (ring, argument) = (self.ring.as_raw_fd(), std::ptr::from_mut(argument));
        // SAFETY: the caller's duty.
        match unsafe { libc::syscall(libc::SYS_io_uring_register, ring, opcode, argument, 1) } {
            -1 => Err(io::Error::last_os_error().raw_os_error().unwrap()),
            result => Ok(result as i32),
        }
    }

    /// The handshake. An error is an errno.
    pub fn info(&self, info: &mut sys::cosy_info) -> Result<i32, i32> {
        // SAFETY: the types match.
        unsafe { self.register(sys::IORING_REGISTER_COSY_INFO, info) }
    }

    /// The handshake as a caller makes it.
    pub fn handshake(&self) -> Result<(), i32> {
        let mut info = sys::cosy_info {
            magic: sys::COSY_MAGIC,
            ..Default::default()
        };
        self.info(&mut info)
            .map(|_| assert_eq!(info.magic, !sys::COSY_MAGIC))
    }

    fn load_record(&self, sqes: &[Sqe], window_len: u32) -> (Result<OwnedFd, i32>, sys::cosy_load) {
        let (nr_insns, insns) = (sqes.len() as u32, sqes.as_ptr() as u64);
        let mut load = sys::cosy_load {
            magic: sys::COSY_MAGIC,
            nr_insns,
            insns,
            window_len,
            ..Default::default()
        };
        // SAFETY: the types match, `sqes` outlives the call, and the result is a new fd.
        let loaded = unsafe {
            self.register(sys::IORING_REGISTER_COSY_LOAD, &mut load)
                .map(|fd| OwnedFd::from_raw_fd(fd))
        };
        (loaded, load)
    }

    /// Loads a program. An error is the errno, and the index and reason of a refusal.
    pub fn try_load(&self, sqes: &[Sqe]) -> Result<OwnedFd, (i32, u32, Option<Reason>)> {
        let (loaded, load) = self.load_record(sqes, 0);
        loaded.map_err(|errno| (errno, load.insn, Reason::from_code(load.reason)))
    }

    /// Loads a program for windows of at least `window_len`, and gives its `enum cosy_execution` too.
    #[track_caller]
    pub fn load_for(&self, sqes: &[Sqe], window_len: u32) -> (OwnedFd, u32) {
        let (loaded, load) = self.load_record(sqes, window_len);
        (loaded.unwrap(), load.execution)
    }

    #[track_caller]
    pub fn load(&self, sqes: &[Sqe]) -> OwnedFd {
        self.try_load(sqes).unwrap()
    }

    /// Registers shared memory. An error is an errno.
    pub fn try_share(&self, addr: u64, len: u32) -> Result<OwnedFd, i32> {
        let (magic, resv) = (sys::COSY_MAGIC, [0; 2]);
        let mut share = sys::cosy_share {
            magic,
            len,
            addr,
            resv,
        };
        // SAFETY: the types match, nothing is written before a run is, and the result is a new fd.
        unsafe {
            self.register(sys::IORING_REGISTER_COSY_SHARE, &mut share)
                .map(|fd| OwnedFd::from_raw_fd(fd))
        }
    }

    /// Shares the first `len` bytes of `memory`.
    #[track_caller]
    pub fn share(&self, memory: &Window, len: usize) -> OwnedFd {
        self.try_share(memory.pointer(0, len) as u64, len as u32)
            .unwrap()
    }

    fn any_head(&self, run: &Run, opcode: u32, program: u32) -> Sqe {
        run.head(
            &self.window,
            opcode,
            program,
            if self.blocking {
                sys::COSY_RUN_BLOCKING
            } else {
                0
            },
        )
    }

    /// Writes the frame, and makes the SQE that runs a loaded program.
    pub fn head(&self, run: &Run, program: &impl AsRawFd) -> Sqe {
        self.any_head(run, sys::IORING_OP_COSY_RUN, program.as_raw_fd() as u32)
    }

    /// Writes the frame, and makes a linked chain of a head and `members`.
    pub fn chain(&self, run: &Run, members: &[Sqe]) -> Vec<Sqe> {
        let mut chain = [
            &[self.any_head(run, sys::IORING_OP_COSY_CHAIN, members.len() as u32)],
            members,
        ]
        .concat();
        for sqe in &mut chain[..members.len()] {
            sqe.0[1] |= Flags::IO_LINK.bits();
        }
        chain
    }

    /// Queues `sqes` without a syscall. What they point to must live until they complete.
    pub fn push(&mut self, sqes: &[Sqe]) {
        // SAFETY: any 64 bytes are an `Entry`.
        let entries: Vec<_> = sqes
            .iter()
            .map(|&sqe| unsafe { transmute::<Sqe, Entry>(sqe) })
            .collect();
        // SAFETY: the tests point only at the window and at statics.
        unsafe { self.ring.submission().push_multiple(&entries) }.unwrap();
    }

    /// Submits `sqes`, and returns when the kernel has taken them all.
    pub fn submit(&mut self, sqes: &[Sqe]) {
        self.push(sqes);
        self.until("the submission queue is empty", |rig| {
            rig.ring.submission().is_empty()
        });
    }

    /// Keeps the ring going until `condition` holds.
    #[track_caller]
    pub fn until(&mut self, what: &str, mut condition: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        loop {
            let queued = self.ring.submission().len() as u32;
            let flags = io_uring::EnterFlags::GETEVENTS | io_uring::EnterFlags::SQ_WAKEUP;
            // SAFETY: there is no argument.
            unsafe {
                self.ring
                    .submitter()
                    .enter::<()>(queued, 0, flags.bits(), None)
            }
            .unwrap();
            if condition(self) {
                return;
            }
            assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
            thread::sleep(Duration::from_micros(200));
        }
    }

    /// The user data and result of the next CQE.
    #[track_caller]
    pub fn wait(&mut self) -> (u64, i32) {
        let patience = Timespec::from(PATIENCE);
        loop {
            if let Some(cqe) = self.ring.completion().next() {
                return (cqe.user_data(), cqe.result());
            }
            if let Err(error) = self
                .ring
                .submitter()
                .submit_with_args(1, &SubmitArgs::new().timespec(&patience))
            {
                assert_eq!(error.kind(), io::ErrorKind::Interrupted, "no CQE: {error}");
            }
        }
    }

    /// The next `count` CQEs in order of user data. No other may be due.
    #[track_caller]
    pub fn wait_for(&mut self, count: usize) -> Vec<(u64, i32)> {
        let mut cqes: Vec<_> = (0..count).map(|_| self.wait()).collect();
        self.assert_quiet();
        cqes.sort_unstable();
        cqes
    }

    /// Checks that ordinary requests complete, and that no other CQE is due.
    #[track_caller]
    pub fn assert_quiet(&mut self) {
        self.submit(&[raw(opcode::Nop::new().build().user_data(BARRIER))]);
        assert_eq!(self.wait(), (BARRIER, 0));
        assert_eq!(self.ring.completion().len(), 0);
    }

    /// Waits for the one CQE of `run`.
    #[track_caller]
    pub fn finish(&mut self, run: &Run) -> Outcome {
        let (user_data, res) = self.wait_for(1)[0];
        assert_eq!(user_data, run.user_data);
        run.outcome(&self.window, res)
    }

    /// Loads a program, starts it, and closes its fd.
    #[track_caller]
    pub fn start(&mut self, run: &Run, sqes: &[Sqe]) {
        let program = self.load(sqes);
        self.submit(&[self.head(run, &program)]);
    }

    /// Runs a loaded program to its end.
    #[track_caller]
    pub fn run(&mut self, run: &Run, sqes: &[Sqe]) -> Outcome {
        self.start(run, sqes);
        self.finish(run)
    }

    /// Runs an inline chain to its end.
    #[track_caller]
    pub fn run_inline(&mut self, run: &Run, members: &[Sqe]) -> Outcome {
        self.submit(&self.chain(run, members));
        self.finish(run)
    }

    /// A counter in the ring's fdinfo.
    pub fn counter(&self, name: &str) -> u64 {
        let (path, start) = (
            format!("/proc/self/fdinfo/{}", self.ring.as_raw_fd()),
            Instant::now(),
        );
        // The kernel leaves the counters out while another thread has the ring's lock.
        loop {
            if let Some(number) = number_behind(&std::fs::read_to_string(&path).unwrap(), name) {
                return number;
            }
            assert!(start.elapsed() < PATIENCE, "no {name} in {path}");
            thread::yield_now();
        }
    }
}
