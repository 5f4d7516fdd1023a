//! Runs a command on the patched kernel, in QEMU.

mod channel;
mod disk;
mod initramfs;
mod log;
mod qemu;
pub mod root;
mod shares;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use crate::cache::Nameless;
use crate::case::{Arch, Case};
use crate::tools::Run;
use crate::{files, packages};
use channel::Verdict;
pub use disk::Disk;

const DEFAULT_CPUS: u8 = 2;
const DEFAULT_MEMORY_MIB: u32 = 3072;
/// The leak scan takes time in proportion to memory.
const DEFAULT_DEBUG_MEMORY_MIB: u32 = 1024;
pub const DEFAULT_TIMEOUT_S: u64 = 1800;

/// How long the guest goes on after a report in the kernel's log.
const GRACE: Duration = Duration::from_secs(10);

/// The status of a process that `SIGPIPE` ended.
const READER_GONE: u8 = 128 + libc::SIGPIPE as u8;

/// The virtual machine.
#[derive(clap::Args)]
pub struct Machine {
    /// Make the guest's clock tick 1 ns per instruction, on one CPU
    #[arg(long, conflicts_with_all = ["kvm", "cpus"])]
    icount: bool,
    /// Use hardware virtualisation instead of emulation
    #[arg(long)]
    kvm: bool,
    /// The number of CPUs
    #[arg(long, default_value_t = DEFAULT_CPUS, value_parser = clap::value_parser!(u8).range(1..=8))]
    cpus: u8,
    /// The size of memory [default: 3072, or 1024 with --debug]
    #[arg(long = "memory", value_name = "MIB")]
    memory_mib: Option<u32>,
    /// Fail after this long on the host's clock; 0 for never
    #[arg(long = "timeout", value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT_S)]
    timeout_s: u64,
    /// Print the kernel's whole log at the end
    #[arg(long)]
    log: bool,
    /// Make the kernel interpret programs instead of compiling them
    #[arg(long)]
    no_jit: bool,
}

impl Machine {
    /// The machine that no option has changed, but for `--no-jit` and `--timeout`.
    pub fn usual(no_jit: bool, timeout_s: u64) -> Self {
        Self {
            icount: false,
            kvm: false,
            cpus: DEFAULT_CPUS,
            memory_mib: None,
            timeout_s,
            log: false,
            no_jit,
        }
    }

    /// Fails if this machine cannot be had for `case`.
    pub fn check(&self, case: Case) -> Result<()> {
        ensure!(
            !(self.kvm && case.arch == Arch::Arm64),
            "--kvm cannot run an arm64 guest on an x86-64 host"
        );
        Ok(())
    }

    fn memory_mib(&self, case: Case) -> u32 {
        self.memory_mib.unwrap_or(match case.debug {
            false => DEFAULT_MEMORY_MIB,
            true => DEFAULT_DEBUG_MEMORY_MIB,
        })
    }
}

/// What the guest is to run.
pub struct Job {
    /// The program and its arguments.
    pub args: Vec<OsString>,
    /// The folder to run it in.
    pub dir: PathBuf,
    /// Further paths that must be visible even if they lie under `/tmp`.
    pub shares: Vec<PathBuf>,
}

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
