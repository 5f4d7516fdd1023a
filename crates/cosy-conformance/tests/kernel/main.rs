//! The patched kernel against `docs/abi.md`. The tests need the patch.

mod bad_operands;
mod blocking;
mod buffers;
mod cancel;
mod chains;
mod closing;
mod compiled;
mod crowds;
mod differential;
mod fairness;
mod file_systems;
mod herds;
mod layers;
mod limits;
mod loading;
mod loans;
mod names;
mod observing;
mod odd_files;
mod opening;
mod queueing;
mod reach;
mod restrictions;
mod reuse;
mod rights;
mod scale;
mod shared;
mod short_ways;
mod signals;
mod sockets;
mod spans;
mod strands;
mod strangers;
mod undo;
mod views;
mod whole_calls;

use cosy_conformance::*;
use cosy_isa::{AluOp, Builder, Cond, Instruction, Operand, Path, Reason, Span, Sqe, Step, Type};
use io_uring::{opcode, squeue::Flags};
use libc::{EBADF, ECANCELED, EFAULT, EINVAL};
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::{fs::FileExt, net::UnixStream, process::ExitStatusExt};
use std::process::{Command, Stdio};

/// A run that fails, rather than hangs, if it waits for ever.
fn patient(number: u64) -> Run {
    Run {
        deadline_ns: PATIENCE.as_nanos() as u64 / 4,
        ..Run::new(number)
    }
}

/// Runs this test again in a process of its own, where it does `body`.
fn in_own_process(body: impl FnOnce()) {
    const ALONE: &str = "COSY_ALONE";
    if std::env::var_os(ALONE).is_some() {
        return body();
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    child.args(["--exact", std::thread::current().name().unwrap()]);
    let report = String::from_utf8(child.env(ALONE, "1").output().unwrap().stdout).unwrap();
    assert!(report.contains("ok. 1 passed"), "{report}");
}

fn set_limit(resource: rustix::process::Resource, limit: u64) {
    let (current, maximum) = (Some(limit), Some(limit));
    rustix::process::setrlimit(resource, rustix::process::Rlimit { current, maximum }).unwrap();
}

/// Starts `body` behind an undo block that says "undone", and returns once the run has reached `body`.
fn start_undoable(rig: &mut Rig, run: &Run, peer: &mut UnixStream, body: Body) {
    let program = build(|b| {
        arm(b, |b| say(b, "undone"));
        say(b, "!");
        body(b);
    });
    rig.start(run, &program);
    peer.read_exact(&mut [0]).unwrap();
}

/// Runs `test` again for each case, where it plays `victim` with a socket as standard input. The victim is killed
/// once it writes to that, and must then die and let go of it.
fn kill_each(cases: usize, test: &str, victim: impl FnOnce(usize) -> Outcome) {
    const CASE: &str = "COSY_VICTIM";
    if let Ok(case) = std::env::var(CASE) {
        panic!("{:?}", victim(case.parse().unwrap()));
    }
    for case in 0..cases {
        let (ours, mut peer) = socket_pair();
        let mut victim = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", test])
            .env(CASE, case.to_string())
            .stdin(std::os::fd::OwnedFd::from(ours))
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let started = peer.read_exact(&mut [0]);
        victim.kill().unwrap();
        let signal = victim.wait().unwrap().signal();
        assert_eq!(signal, Some(libc::SIGKILL), "case {case}");
        started.unwrap();
        assert_eq!(peer.read(&mut [0]).unwrap(), 0, "case {case}");
    }
}

/// A limit on open files that is enough for all tests at once.
const FILES: u64 = 65_536;

/// How many io-wq workers serve this thread.
fn workers() -> usize {
    // SAFETY: `gettid` cannot fail.
    let name = format!("iou-wrk-{}\n", unsafe { libc::gettid() });
    let threads = std::fs::read_dir("/proc/self/task").unwrap();
    let names =
        threads.flat_map(|thread| std::fs::read_to_string(thread.unwrap().path().join("comm")));
    names.filter(|comm| *comm == name).count()
}

fn on_debug_kernel() -> bool {
    std::env::var_os("COSY_GUEST_DEBUG").is_some()
}

/// `count`, or a tenth of it on the debug kernel, which is that much slower.
fn scaled(count: u64) -> u64 {
    if on_debug_kernel() { count / 10 } else { count }
}
