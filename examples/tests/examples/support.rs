//! Starting the examples, and looking at what they did.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use cosy::Engine;
use rustix::process::{Resource, Rlimit, setrlimit};
use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};
use tempfile::TempDir;

/// Only a hang takes this long, also on the debug kernel.
pub const PATIENCE: Duration = Duration::from_secs(180);

pub fn in_guest() -> bool {
    std::env::var_os("COSY_GUEST").is_some()
}

/// The stock engines on the host and the kernel engine in the guest, or the one that `COSY_ENGINE` names. A failing test's output
/// ends with the one that it was on.
pub fn engines() -> impl Iterator<Item = Engine> {
    let named = std::env::var("COSY_ENGINE")
        .ok()
        .filter(|name| !name.is_empty());
    let named = named.map(|name| name.parse::<Engine>().unwrap());
    let required = move |&engine: &Engine| match named {
        Some(named) => engine == named,
        None => (engine == Engine::Kernel) == in_guest(),
    };
    let engines = Engine::ALL.iter().copied().filter(required);
    engines.inspect(|engine| println!("on the {engine} engine"))
}

pub fn is_full_size() -> bool {
    std::env::var_os("COSY_FULL_SIZE").is_some()
}

/// `small`, unless `COSY_FULL_SIZE` is set.
pub fn size(full: usize, small: usize) -> usize {
    if is_full_size() { full } else { small }
}

/// `count`, or a tenth of it on the debug kernel, which is that much slower.
pub fn scaled(count: usize) -> usize {
    match std::env::var_os("COSY_GUEST_DEBUG") {
        Some(_) => count / 10,
        None => count,
    }
}

/// `len` bytes that depend on `len` alone.
pub fn noise(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
    bytes
}

pub fn name(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

pub fn make_fifo(path: &Path) {
    rustix::fs::mkfifoat(rustix::fs::CWD, path, 0o600.into()).unwrap();
}

/// A folder on the disk and one on tmpfs.
pub fn folders() -> [TempDir; 2] {
    [
        TempDir::new().unwrap(),
        TempDir::new_in("/dev/shm").unwrap(),
    ]
}

/// Takes the file's data out of the page cache.
pub fn chill(path: &Path) {
    fs::File::open(path).unwrap().sync_data().unwrap();
    evict(path);
}

/// As [`chill`], for a file that is clean.
pub fn evict(path: &Path) {
    let file = fs::File::open(path).unwrap();
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
}

pub fn binary(name: &str) -> PathBuf {
    let test = std::env::current_exe().unwrap();
    let path = test.ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(
        path.exists(),
        "build {path:?} with `cargo build --examples`"
    );
    path
}

/// The example `name`, to be run in `dir`.
pub fn example(name: &str, engine: Engine, dir: impl AsRef<Path>) -> Command {
    let mut command = Command::new(binary(name));
    command
        .env("COSY_ENGINE", engine.to_string())
        .current_dir(dir);
    command
}

/// A program of the system, to compare with.
pub fn system(name: &str, dir: impl AsRef<Path>) -> Command {
    let mut command = Command::new(name);
    command.env("LC_ALL", "C").current_dir(dir);
    command
}

pub trait Run {
    /// Runs it to its end, with `input` on its standard input.
    fn feed(&mut self, input: &[u8]) -> Output;
    /// Sets both of its limits on `resource`.
    fn limit(&mut self, resource: Resource, value: u64) -> &mut Self;
    /// Makes file modes and the limit on locked memory apply to it, also as root.
    fn unprivileged(&mut self) -> &mut Self;

    fn run(&mut self) -> Output {
        self.feed(b"")
    }
}

impl Run for Command {
    fn feed(&mut self, input: &[u8]) -> Output {
        let pipes = self.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = pipes.stderr(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        })
    }

    fn limit(&mut self, resource: Resource, value: u64) -> &mut Self {
        let (current, maximum) = (Some(value), Some(value));
        // SAFETY: the closure makes one syscall, and takes no lock.
        unsafe { self.pre_exec(move || Ok(setrlimit(resource, Rlimit { current, maximum })?)) }
    }

    fn unprivileged(&mut self) -> &mut Self {
        use CapabilitySet as Set;
        let give_up = || match rustix::process::geteuid().is_root() {
            true => Ok([Set::IPC_LOCK, Set::DAC_OVERRIDE, Set::DAC_READ_SEARCH]
                .into_iter()
                .try_for_each(remove_capability_from_bounding_set)?),
            false => Ok(()),
        };
        // SAFETY: the closure makes only syscalls, and takes no lock.
        unsafe { self.pre_exec(give_up) }
    }
}

pub trait Outcome {
    /// Asserts success, and gives the standard output.
    fn printed(self) -> Vec<u8>;
    /// Asserts status 1 with exactly these failures, and gives the standard output.
    fn failed_with(self, failures: &str) -> Vec<u8>;
}

impl Outcome for Output {
    #[track_caller]
    fn printed(self) -> Vec<u8> {
        let stderr = String::from_utf8_lossy(&self.stderr);
        assert!(self.status.success(), "{}: {stderr}", self.status);
        self.stdout
    }

    #[track_caller]
    fn failed_with(self, failures: &str) -> Vec<u8> {
        assert_eq!(String::from_utf8_lossy(&self.stderr).trim_end(), failures);
        assert_eq!(self.status.code(), Some(1));
        self.stdout
    }
}

pub fn sorted_lines(text: &[u8]) -> Vec<String> {
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    let mut lines: Vec<_> = lines.map(|line| line.escape_ascii().to_string()).collect();
    lines.sort();
    lines
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "never true: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
