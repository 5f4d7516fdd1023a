//! A round is the life of one ring, with a submitter and a meddler, and one of the ways in which that can end.

use crate::meddler::{Handle, Meddler};
use crate::submitter::{LANES, Submitter};
use crate::tally::{Seen, Tally};
use crate::world::World;
use cosy_conformance::Mode;
use fastrand::Rng;
use io_uring::IoUring;
use rustix::process::{Signal, getppid, kill_process};
use std::fs::File;
use std::io::PipeReader;
use std::sync::mpsc;
use std::time::Duration;
use std::{process, thread};

const QUEUE_ENTRIES: u32 = 1024;
const COUNTERS: [(Seen, &str); 4] = [
    (Seen::Steps, "CosySteps"),
    (Seen::SharedReads, "CosySharedReads"),
    (Seen::Parks, "CosyParks"),
    (Seen::WorkerMoves, "CosyWorkerMoves"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    Drain,
    CloseRing,
    EndThread,
    Exit,
    Exec,
    Kill,
}

/// The life of child `number`. Successive children go through all pairs of a mode and a fate.
pub fn play_to_the_end(mut rng: Rng, number: usize, witness: &PipeReader, tally: &Tally) {
    let last = [Fate::Kill, Fate::Exec, Fate::Exit][number % 3];
    for (index, fate) in [Fate::Drain, Fate::CloseRing, Fate::EndThread, last]
        .into_iter()
        .enumerate()
    {
        let (world, mut peers) = World::new(witness);
        let mode = Mode::ALL[(number + index) % Mode::ALL.len()];
        Round {
            mode,
            fate,
            world: &world,
            tally,
        }
        .play(rng.fork(), &mut peers);
        world.finish();
    }
    unreachable!("the process outlived its last round");
}

#[derive(Clone, Copy)]
struct Round<'a> {
    mode: Mode,
    fate: Fate,
    world: &'a World,
    tally: &'a Tally,
}

impl<'a> Round<'a> {
    fn play(self, rng: Rng, peers: &mut Vec<File>) {
        if self.fate == Fate::EndThread {
            let mut submitter =
                thread::scope(|scope| scope.spawn(|| self.submit(rng, peers)).join()).unwrap();
            self.tally.add(Seen::AtThreadExit, submitter.in_flight());
            // No other thread can enter a ring that has a single issuer.
            if self.mode != Mode::DeferTaskrun {
                submitter.drain();
            }
            return;
        }
        let mut submitter = self.submit(rng, peers);
        if self.fate == Fate::Drain {
            return submitter.drain();
        }
        self.tally.add(Seen::AtRingClose, submitter.in_flight());
        thread::scope(|scope| _ = scope.spawn(|| drop(submitter)));
    }

    fn ring(self) -> IoUring {
        self.tally.note(match self.mode {
            Mode::Plain => Seen::Plain,
            Mode::SqPoll(_) => Seen::Polled,
            Mode::CoopTaskrun => Seen::Cooperative,
            Mode::DeferTaskrun => Seen::Deferred,
        });
        self.mode.builder().build(QUEUE_ENTRIES).unwrap()
    }

    /// Returns with runs in flight, unless the process ends.
    fn submit(self, mut rng: Rng, peers: &mut Vec<File>) -> Submitter<'a> {
        let (world, tally) = (self.world, self.tally);
        let mut submitter = Submitter::new(self.ring(), rng.fork(), world, tally);
        // SAFETY: both handles end in this function, and the window outlives it.
        let [ours, handle] = [(); 2].map(|()| unsafe { Handle::new(&submitter.rig) });
        ours.register(tally);
        // With few workers, runs queue for one, and endless runs leave more of the processor to the others.
        let mut workers = [0, [1, 1, 2, 0][rng.usize(..4)]];
        submitter
            .rig
            .ring
            .submitter()
            .register_iowq_max_workers(&mut workers)
            .unwrap();
        let meddler = Meddler {
            handle,
            peers,
            rng: rng.fork(),
            world,
            tally,
        };
        let (stop, stopped) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(move || meddler.meddle_until(&stopped));
            for _ in 0..rng.u32(20..200) {
                submitter.turn();
                if rng.u8(..64) == 0 {
                    ours.register(tally);
                }
            }
            for (seen, name) in COUNTERS {
                tally.add(seen, submitter.rig.counter(name));
            }
            if matches!(self.fate, Fate::Exit | Fate::Exec | Fate::Kill) {
                match rng.u8(..3) {
                    0 => self.end_process(),
                    _ => _ = scope.spawn(move || self.end_process()),
                }
                loop {
                    submitter.turn();
                }
            }
            stop.send(()).unwrap();
        });
        (0..LANES).for_each(|_| submitter.turn());
        submitter
    }

    fn end_process(self) {
        match self.fate {
            Fate::Exit => {
                self.tally.note(Seen::Exits);
                process::exit(0);
            }
            Fate::Exec => {
                self.tally.note(Seen::Execs);
                // `Command` would first stop ignoring SIGPIPE, which runs still raise.
                let arguments = [c"/bin/true".as_ptr(), std::ptr::null()];
                // SAFETY: the list holds a C string and ends with a null.
                unsafe { libc::execv(arguments[0], arguments.as_ptr()) };
                panic!("{}", std::io::Error::last_os_error());
            }
            _ => {
                self.tally.note(Seen::Kills);
                // Two such signals can merge into one.
                loop {
                    kill_process(getppid().unwrap(), Signal::USR2).unwrap();
                    thread::sleep(Duration::from_millis(100));
                }
            }
        }
    }
}
