//! Keeps a ring full of random runs, and accounts for every CQE.

use crate::program::{
    self, BROKEN, COUNTS_BYTES, DIRECT, JOINED, LOCKED, MARK, STOPPED, TIMED_OUT, UNDONE,
    WINDOW_BYTES,
};
use crate::tally::{Seen, Tally};
use crate::world::{SHARED_BYTES, World};
use cosy_conformance::{PATIENCE, Rig, Run, Window, raw};
use cosy_isa::{Reason, Sqe};
use cosy_sys::{COSY_RUN_COUNTED, cosy_count, cosy_head};
use fastrand::Rng;
use io_uring::types::{CancelBuilder, SubmitArgs, Timespec};
use io_uring::{IoUring, opcode, squeue::Flags};
use std::mem::offset_of;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Instant;

/// A lane is one run's window, with its frame at the end, and then a page that no run may touch.
pub const LANES: usize = 12;
pub const LANE_BYTES: usize = WINDOW_BYTES + GUARD.len();
pub const BUFFER_BYTES: usize = LANES * LANE_BYTES;
const GUARD: [u8; 4096] = [b'g'; 4096];

const MAX_PROGRAMS: usize = 16;
/// The user data of cancels and link timeouts.
const HELPER: u64 = u64::MAX;
static SOON: Timespec = Timespec::new().nsec(3_000_000);

struct Known {
    sqes: Vec<Sqe>,
    /// `None` if it is invalid.
    fd: Option<OwnedFd>,
    /// It keeps to the rules of the world's mutexes.
    is_tame: bool,
}

pub struct Submitter<'a> {
    pub rig: Rig,
    rng: Rng,
    world: &'a World,
    tally: &'a Tally,
    programs: Vec<Known>,
    shared: [OwnedFd; 2],
    /// The run in each lane, and whether its program is valid. Only a tame one has both memories.
    lanes: [Option<(Run, bool)>; LANES],
    next_user_data: u64,
}

fn share(rig: &Rig, world: &World) -> [OwnedFd; 2] {
    [0, 1].map(|index| rig.share(&world.shared[index], SHARED_BYTES[index]))
}

impl<'a> Submitter<'a> {
    pub fn new(ring: IoUring, rng: Rng, world: &'a World, tally: &'a Tally) -> Self {
        let window = Window::new(BUFFER_BYTES);
        (0..LANES).for_each(|lane| window.write(lane * LANE_BYTES + WINDOW_BYTES, &GUARD));
        let rig = Rig {
            ring,
            window,
            blocking: false,
        };
        Self {
            shared: share(&rig, world),
            rig,
            rng,
            world,
            tally,
            programs: Vec::new(),
            lanes: Default::default(),
            next_user_data: 0,
        }
    }

    pub fn in_flight(&self) -> u64 {
        self.lanes.iter().flatten().count() as u64
    }

    /// Starts a run, or cancels the one that is in its way.
    pub fn turn(&mut self) {
        let free = self.lanes.iter().position(Option::is_none);
        match free {
            Some(lane) => self.start(lane),
            None => {
                let (run, _) = self.lanes[self.rng.usize(..LANES)].as_ref().unwrap();
                self.cancel(CancelBuilder::user_data(run.user_data));
            }
        }
        self.enter(usize::from(free.is_none()));
        self.reap();
    }

    fn cancel(&mut self, which: CancelBuilder) {
        let flags = if self.rng.u8(..8) == 0 {
            Flags::ASYNC
        } else {
            Flags::empty()
        };
        self.push(&[raw(opcode::AsyncCancel2::new(which)
            .build()
            .flags(flags)
            .user_data(HELPER))]);
    }

    /// Cancels all runs, and waits for their CQEs.
    pub fn drain(&mut self) {
        let start = Instant::now();
        while self.in_flight() > 0 {
            assert!(
                start.elapsed() < PATIENCE,
                "no CQE came for {:?}",
                self.lanes
            );
            self.cancel(CancelBuilder::any());
            self.enter(2);
            self.reap();
        }
        assert_eq!(
            ["CosyActive", "CosyFiles"].map(|name| self.rig.counter(name)),
            [0, 0]
        );
        self.enter(0);
        self.reap();
    }

    fn push(&mut self, sqes: &[Sqe]) {
        let capacity = self.rig.ring.params().sq_entries() as usize;
        while self.rig.ring.submission().len() + sqes.len() > capacity {
            self.enter(1);
        }
        self.rig.push(sqes);
    }

    fn enter(&mut self, wanted: usize) {
        let arguments = SubmitArgs::new().timespec(&SOON);
        if let Err(error) = self
            .rig
            .ring
            .submitter()
            .submit_with_args(wanted, &arguments)
        {
            assert!(
                matches!(error.raw_os_error(), Some(libc::ETIME | libc::EINTR)),
                "{error}"
            );
        }
    }

    /// Returns its index. A program that it replaces is closed under its runs.
    fn choose_program(&mut self) -> usize {
        if !self.programs.is_empty() && self.rng.u8(..3) > 0 {
            return self.rng.usize(..self.programs.len());
        }
        let (sqes, is_tame) = program::random(&mut self.rng, self.world);
        let fd = self.rig.try_load(&sqes).ok();
        assert_eq!(fd.is_some(), cosy_isa::verify(&sqes).is_ok(), "{sqes:?}");
        if self.programs.len() == MAX_PROGRAMS {
            self.programs.remove(0);
        }
        self.programs.push(Known { sqes, fd, is_tame });
        self.programs.len() - 1
    }

    fn new_run(&mut self, lane: usize, is_tame: bool) -> Run {
        self.next_user_data += 1;
        let rng = &mut self.rng;
        // Nothing else would end an endless blocking run on a ring that has a single issuer.
        let deadlines = [100_000, 3_000_000, 30_000_000, 100_000_000, 0, 0, 0, 0];
        let deadline_ns = deadlines[rng.usize(..if self.rig.blocking { 4 } else { 8 })];
        let files = if rng.u8(..16) == 0 { 4 } else { usize::MAX };
        Run {
            user_data: self.next_user_data,
            window_bytes: WINDOW_BYTES as u32,
            reach: 0,
            frame: (lane * LANE_BYTES + WINDOW_BYTES) as u32 - Run::FRAME_ROOM,
            values: Vec::new(),
            files: self
                .world
                .arguments
                .iter()
                .take(files)
                .map(AsRawFd::as_raw_fd)
                .collect(),
            shared: self.shared[..1 + usize::from(is_tame)]
                .iter()
                .map(AsRawFd::as_raw_fd)
                .collect(),
            deadline_ns,
            budget: [0, u64::MAX, 50_000, 1_000_000][rng.usize(..4)],
        }
    }

    fn start(&mut self, lane: usize) {
        self.rig.blocking = self.rng.u8(..6) == 0;
        if self.rng.u8(..64) == 0 {
            // The old fds are closed under their runs.
            self.shared = share(&self.rig, self.world);
            self.tally.note(Seen::Reshared);
        }
        let (index, base) = (self.choose_program(), lane * LANE_BYTES);
        let run = self.new_run(lane, self.programs[index].is_tame);
        let Known { sqes, fd, .. } = &self.programs[index];
        self.rig.window.write(base + UNDONE as usize, &[0; 8]);
        let counts_fit = sqes.len() < COUNTS_BYTES / size_of::<cosy_count>();
        let mut sqes = match fd {
            Some(fd) if self.rng.u8(..3) > 0 => vec![self.rig.head(&run, fd)],
            _ => self.rig.chain(&run, sqes),
        };
        self.tally.note(Seen::Submitted);
        self.tally.add(Seen::Inline, sqes.len() > 1);
        self.tally.add(
            Seen::Blocking,
            self.rig.blocking && !self.rig.ring.params().is_setup_sqpoll(),
        );

        // The rig's heads have the start of the buffer for their window.
        let (addr, frame) = (
            self.rig.window.pointer(base, 0) as u64,
            run.frame - base as u32,
        );
        sqes[0].0[offset_of!(cosy_head, addr)..][..8].copy_from_slice(&addr.to_ne_bytes());
        sqes[0].0[offset_of!(cosy_head, frame)..][..4].copy_from_slice(&frame.to_ne_bytes());
        if counts_fit && self.rng.u8(..4) == 0 {
            sqes[0].0[offset_of!(cosy_head, run_flags)] |= COSY_RUN_COUNTED as u8;
            self.tally.note(Seen::Counted);
        }
        let flags = offset_of!(cosy_head, flags);
        if self.rng.u8(..8) == 0 {
            sqes[0].0[flags] |= Flags::ASYNC.bits();
        }
        if self.rng.u8(..8) == 0 {
            sqes.last_mut().unwrap().0[flags] |= Flags::IO_LINK.bits();
            sqes.push(raw(opcode::LinkTimeout::new(&SOON)
                .build()
                .user_data(HELPER)));
        }
        if self.rng.u8(..16) == 0 {
            sqes.insert(
                0,
                raw(opcode::Timeout::new(&SOON)
                    .build()
                    .flags(Flags::IO_HARDLINK)
                    .user_data(HELPER)),
            );
        }
        self.lanes[lane] = Some((run, fd.is_some()));
        self.push(&sqes);
    }

    fn reap(&mut self) {
        let cqes = Vec::from_iter(self.rig.ring.completion());
        for cqe in cqes.iter().filter(|cqe| cqe.user_data() != HELPER) {
            let is_its = |lane: &Option<(Run, _)>| {
                lane.as_ref()
                    .is_some_and(|(run, _)| run.user_data == cqe.user_data())
            };
            let Some(lane) = self.lanes.iter().position(is_its) else {
                panic!("no run is waiting for {cqe:?}");
            };
            let ((run, valid), base) = (self.lanes[lane].take().unwrap(), lane * LANE_BYTES);
            let ending = self.ending(&run, cqe.result());
            assert!(
                ending == Seen::Unstarted || valid != (ending == Seen::Refused),
                "{ending:?}"
            );
            self.tally.note(ending);
            self.tally.note(Seen::Completed);
            for (seen, mark) in [
                (Seen::Undone, UNDONE),
                (Seen::TimedOut, TIMED_OUT),
                (Seen::Direct, DIRECT),
                (Seen::Joined, JOINED),
                (Seen::Stopped, STOPPED),
                (Seen::Locked, LOCKED),
            ] {
                self.tally.add(
                    seen,
                    self.rig.window.read(base + mark as usize, 1) == [MARK],
                );
            }
            let is_broken = self.rig.window.read(base + BROKEN as usize, 1) == [MARK];
            assert!(
                run.shared.len() < 2 || !is_broken,
                "two runs held one mutex"
            );
            let guard = self.rig.window.read(base + WINDOW_BYTES, GUARD.len());
            assert!(guard == GUARD, "a run wrote past its window");
        }
    }

    fn ending(&self, run: &Run, res: i32) -> Seen {
        let window = &self.rig.window;
        if run.is_untouched(window) {
            // Its buffer or its program was gone, or a link in front of it failed.
            assert!(
                matches!(-res, libc::EFAULT | libc::EBADF | libc::ECANCELED),
                "{res}"
            );
            return Seen::Unstarted;
        }
        let failure = match run.outcome(window, res) {
            Ok(values) => {
                if run.detail(window) == 1 {
                    // SAFETY: the kernel made this fd for us.
                    drop(unsafe { OwnedFd::from_raw_fd(values[0] as i32) });
                }
                return Seen::Succeeded;
            }
            Err(failure) => failure,
        };
        match failure.reason {
            Reason::Step | Reason::BadFile => Seen::StepFailed,
            Reason::OutOfFuel => Seen::OutOfFuel,
            Reason::Deadline => Seen::Deadline,
            Reason::Canceled => Seen::Canceled,
            reason if (reason as u32) < cosy_sys::COSY_REASON_STEP => Seen::Refused,
            _ => Seen::Trapped,
        }
    }
}
