//! Runs a command on the patched kernel, in QEMU.

mod channel;
mod disk;
mod initramfs;
mod log;
mod machine;
mod qemu;
pub mod root;
mod shares;

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;
use std::process::Child;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::case::{Arch, Case};
use crate::nameless::Nameless;
use crate::tools::Run;
use crate::{files, packages};
use channel::Verdict;
pub use disk::Disk;
pub use initramfs::Job;
pub use machine::{DEFAULT_TIMEOUT_S, Machine};

/// How long the guest goes on after a report in the kernel's log.
const GRACE: Duration = Duration::from_secs(10);

/// The status of a process that `SIGPIPE` ended.
const READER_GONE: u8 = 128 + libc::SIGPIPE as u8;

/// Boots `image`, runs `job` and returns its exit status. Any trouble in the kernel is an error.
pub fn run(
    machine: &Machine,
    (image, case): (&Path, Case),
    job: &Job,
    stdin: impl Read + Send + 'static,
    stdout: &mut (dyn Write + Send),
) -> Result<u8> {
    run_on(
        machine,
        (image, case),
        &Disk::create(case.fs)?,
        job,
        stdin,
        stdout,
    )
}

/// As [`run`], with a disk that keeps what the job has synced.
pub fn run_on(
    machine: &Machine,
    (image, case): (&Path, Case),
    disk: &Disk,
    job: &Job,
    stdin: impl Read + Send + 'static,
    stdout: &mut (dyn Write + Send),
) -> Result<u8> {
    match case.arch {
        Arch::X86_64 => packages::require(packages::VM)?,
        Arch::Arm64 => packages::require(&[packages::CROSS, packages::VM_ARM64].concat())?,
    }
    let kernel = File::open(image).with_context(|| format!("cannot read {}", image.display()))?;
    let files = qemu::Files::create(kernel, &initramfs::build(machine, job, case)?)?;
    let qemu = qemu::command(machine, case, disk, &files)?.start()?;
    let verdict = supervise(qemu, &files.console, machine.timeout_s, stdin, stdout);

    let console = text_of(&files.console)?;
    if machine.log {
        eprint!("{console}");
    }
    if let Some(report) = log::first_report(&console) {
        bail!("the kernel reported a problem:\n{report}");
    }
    match verdict {
        Ok(Verdict::Exited(status)) => Ok(status),
        Ok(Verdict::Leaked(report)) => bail!("the kernel leaked memory:\n{}", report.trim_end()),
        Ok(Verdict::Broken(reason)) => bail!("the guest {reason}"),
        Err(error) if error.is::<io::Error>() => match error.downcast_ref().map(io::Error::kind) {
            Some(io::ErrorKind::BrokenPipe) => Ok(READER_GONE),
            _ => Err(error),
        },
        Err(error) => {
            let last_words = log::tail(&(console + &text_of(&files.complaints)?));
            bail!("{}", format!("{error}\n{last_words}").trim_end())
        }
    }
}

/// Relays the command's streams until the verdict or the timeout, then ends QEMU.
fn supervise(
    mut qemu: Child,
    console: &Nameless,
    timeout_s: u64,
    stdin: impl Read + Send + 'static,
    stdout: &mut (dyn Write + Send),
) -> Result<Verdict> {
    let to_guest = qemu.stdin.take().expect("stdin is piped");
    let from_guest = BufReader::new(qemu.stdout.take().expect("stdout is piped"));
    // QEMU disconnects the port when its input closes, so one handle stays open to the end.
    let to_guest = Arc::new(to_guest);
    let sender = to_guest.clone();
    // Never joined, since the input may never end.
    thread::spawn(move || channel::send(stdin, &*sender));

    let (done, finished) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || done.send(channel::receive(from_guest, stdout, &mut io::stderr())));
        let outcome = wait(&finished, console, timeout_s);
        qemu.kill()?;
        qemu.wait()?;
        outcome?
            .context("cannot pass on the guest's output")?
            .context("the guest stopped without a verdict")
    })
}

/// Waits for a message, but not for long once the kernel has reported a problem: it may be stuck.
fn wait<T>(messages: &Receiver<T>, console: &Nameless, timeout_s: u64) -> Result<T> {
    let start = Instant::now();
    let mut reported: Option<Instant> = None;
    loop {
        match messages.recv_timeout(Duration::from_secs(1)) {
            Err(RecvTimeoutError::Timeout) => {}
            message => return Ok(message?),
        }
        ensure!(
            timeout_s == 0 || start.elapsed().as_secs() < timeout_s,
            "the guest gave no verdict within {timeout_s} s; --timeout allows more"
        );
        match reported {
            Some(time) => ensure!(time.elapsed() < GRACE, "the kernel reported a problem"),
            None => reported = log::first_report(&text_of(console)?).map(|_| Instant::now()),
        }
    }
}

fn text_of(file: &Nameless) -> Result<String> {
    Ok(String::from_utf8_lossy(&files::read(file.path().as_ref())?).into_owned())
}

/// Our standard input, unless reading it would stop this process as a background job.
pub fn stdin() -> Box<dyn Read + Send> {
    // SAFETY: neither call takes a pointer.
    let (foreground, ours) = unsafe { (libc::tcgetpgrp(libc::STDIN_FILENO), libc::getpgrp()) };
    if foreground == -1 || foreground == ours {
        Box::new(io::stdin())
    } else {
        Box::new(io::empty())
    }
}
