//! Counts a process's syscalls with ptrace, which every kernel has. A process cannot trace itself,
//! so the tracer is a child.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{self, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs, ptr, thread};

use anyhow::{Context, Result};
use rustix::process::{PTracer, Pid, set_ptracer};

const READY: &str = "ready";
const SYSCALL_STOP: i32 = libc::SIGTRAP | 0x80;

/// Runs `work` and counts the syscalls of process `pid` meanwhile, to within the two that talk to
/// the tracer. Without permission to trace it runs nothing and gives `None`.
pub fn count(pid: u32, work: impl FnOnce() -> Result<()>) -> Result<Option<u64>> {
    let mut tracer = Command::new(env::current_exe()?)
        .args(["count-syscalls", &pid.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .context("cannot start the syscall counter")?;
    let input = tracer.stdin.take();
    let mut lines = BufReader::new(tracer.stdout.take().expect("stdout is piped")).lines();
    let attached = matches!(lines.next(), Some(Ok(line)) if line == READY);
    let outcome = if attached { work() } else { Ok(()) };
    drop(input);
    let count = lines.next().and_then(|line| line.ok()?.parse().ok());
    tracer.wait()?;
    outcome.map(|()| count)
}

/// Lets the descendants of `ancestor` trace this process, where Yama would forbid it.
pub fn allow(ancestor: Option<Pid>) {
    // It fails on kernels without Yama, which need no permission.
    let _ = set_ptracer(ancestor.map_or(PTracer::None, PTracer::ProcessID));
}

/// The tracer. It prints the count when its input ends; its exit lets the threads go.
pub fn trace(pid: i32) -> Result<()> {
    static STOPS: AtomicU64 = AtomicU64::new(0);

    for entry in fs::read_dir(format!("/proc/{pid}/task"))? {
        let entry = entry?;
        // A thread may have ended by now, and io_uring's workers make no syscalls.
        let name = fs::read_to_string(entry.path().join("comm"));
        if name.is_ok_and(|name| !name.starts_with("iou-")) {
            match attach(entry.file_name().to_string_lossy().parse()?) {
                Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
                attached => attached?,
            }
        }
    }
    println!("{READY}");
    let reporter = thread::spawn(|| {
        let _ = io::stdin().read_to_end(&mut Vec::new());
        // A syscall stops its thread on entry and on exit.
        println!("{}", STOPS.load(Ordering::Relaxed) / 2);
        process::exit(0);
    });
    while let Ok((thread, status)) = wait(-1) {
        if libc::WIFSTOPPED(status) {
            let is_syscall = libc::WSTOPSIG(status) == SYSCALL_STOP;
            STOPS.fetch_add(is_syscall.into(), Ordering::Relaxed);
            // It fails only if the thread has been killed.
            let _ = resume(thread, status);
        }
    }
    let _ = reporter.join();
    Ok(())
}

fn attach(thread: i32) -> io::Result<()> {
    let options = libc::PTRACE_O_TRACESYSGOOD | libc::PTRACE_O_TRACECLONE;
    request(libc::PTRACE_SEIZE.into(), thread, options)?;
    request(libc::PTRACE_INTERRUPT.into(), thread, 0)?;
    resume(thread, wait(thread)?.1)
}

/// Lets a stopped thread go to its next syscall, with the signal that stopped it if one did.
fn resume(thread: i32, status: i32) -> io::Result<()> {
    let is_event = status >> 16 != 0;
    let signal = match libc::WSTOPSIG(status) {
        signal if is_event || signal == SYSCALL_STOP => 0,
        signal => signal,
    };
    request(libc::PTRACE_SYSCALL.into(), thread, signal)
}

fn request(request: i64, thread: i32, data: i32) -> io::Result<()> {
    let address = ptr::null_mut::<libc::c_void>();
    // SAFETY: the three requests used here ignore the address and take an integer as data.
    match unsafe { libc::ptrace(request as _, thread, address, data as usize) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

fn wait(thread: i32) -> io::Result<(i32, i32)> {
    let mut status = 0;
    // SAFETY: the pointer is to a local of the right type.
    match unsafe { libc::waitpid(thread, &mut status, libc::__WALL) } {
        -1 => Err(io::Error::last_os_error()),
        thread => Ok((thread, status)),
    }
}
