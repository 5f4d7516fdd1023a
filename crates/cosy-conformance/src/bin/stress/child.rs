//! The processes in which rounds are played, and their signals.

use crate::round;
use crate::tally::{Seen, Tally};
use cosy_conformance::{PATIENCE, Witness};
use fastrand::Rng;
use rustix::process::{
    Pid, Signal, WaitOptions, WaitStatus, kill_process, set_parent_process_death_signal, waitpid,
};
use std::time::{Duration, Instant};
use std::{fs, io, panic, thread};

/// A process that plays rounds until it meets its fate.
pub struct Child {
    pid: Pid,
    number: usize,
    tally: &'static Tally,
    witness: Witness,
    _folder: tempfile::TempDir,
}

impl Child {
    pub fn start(seed: u64, number: usize, tally: &'static Tally) -> Self {
        let (witness, held) = Witness::pair();
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let body = || {
            std::env::set_current_dir(&folder).unwrap();
            round::play_to_the_end(Rng::with_seed(seed), number, &held, tally);
        };
        // SAFETY: only the children start threads.
        let pid = unsafe { fork(body) };
        Self {
            pid,
            number,
            tally,
            witness,
            _folder: folder,
        }
    }

    pub fn finish(self) {
        let status = wait_for_child(&self);
        let killed = status.terminating_signal() == Some(libc::SIGKILL);
        assert!(
            killed || status.exit_status() == Some(0),
            "child {} ended with {status:?}",
            self.number
        );
        self.witness.assert_released();
    }
}

/// How a child asks to be killed at whatever it is doing by then.
extern "C" fn kill_sender(_: i32, info: &libc::siginfo_t, _: usize) {
    // SAFETY: a signal from kill() has a pid.
    if let Some(pid) = Pid::from_raw(unsafe { info.si_pid() }) {
        _ = kill_process(pid, Signal::KILL);
    }
}

extern "C" fn interrupt(_: i32) {}

pub fn set_up_signals() {
    let handlers = [
        // One that is still pending after exec is ignored.
        (libc::SIGURG, interrupt as *const () as usize),
        (libc::SIGUSR2, kill_sender as *const () as usize),
        (libc::SIGXFSZ, libc::SIG_IGN),
    ];
    for (signal, handler) in handlers {
        // SAFETY: zeros are a valid `sigaction`, and the handlers only make a syscall.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_SIGINFO | libc::SA_RESTART);
            assert_eq!(libc::sigaction(signal, &action, std::ptr::null_mut()), 0);
        }
    }
}

/// Runs `body` in a child process, which ends with status 0, or with 1 as soon as any of its threads panics.
///
/// # Safety
/// The process must have no other thread.
unsafe fn fork(body: impl FnOnce()) -> Pid {
    // SAFETY: with one thread, the child inherits no lock that is held.
    let pid = unsafe { libc::fork() };
    assert!(pid >= 0, "{}", io::Error::last_os_error());
    if let Some(pid) = Pid::from_raw(pid) {
        return pid;
    }
    set_parent_process_death_signal(Some(Signal::KILL)).unwrap();
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        report(info);
        std::process::exit(1)
    }));
    body();
    std::process::exit(0)
}

/// Reaps a child. If it hangs, this fails and tells where its threads are. One that still submits
/// runs gets longer, since a busy host slows the debug kernel by several times.
#[track_caller]
fn wait_for_child(child: &Child) -> WaitStatus {
    let &Child {
        pid, number, tally, ..
    } = child;
    let start = Instant::now();
    let (mut runs, mut progress) = (0, start);
    // A child that can still tell why it is stuck gets to do that first.
    while progress.elapsed() < 2 * PATIENCE && start.elapsed() < 8 * PATIENCE {
        if tally.get(Seen::Submitted) > runs {
            (runs, progress) = (tally.get(Seen::Submitted), Instant::now());
        }
        if let Some((_, status)) = waitpid(Some(pid), WaitOptions::NOHANG).unwrap() {
            return status;
        }
        thread::sleep(Duration::from_millis(10));
    }
    for task in fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten() {
        let read = |name| fs::read_to_string(task.path().join(name)).unwrap_or_default();
        eprintln!("{}{}\n{}", read("comm"), read("wchan"), read("stack"));
    }
    let idle = progress.elapsed();
    panic!("child {number} hangs, and the last run was submitted {idle:.0?} ago");
}
