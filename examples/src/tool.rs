//! The manners of a command-line tool: arguments, output, failures and the exit status.

use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::io::{self, BufRead, Read, Write};
use std::net::TcpListener;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::process::ExitCode;
use std::str::FromStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use cosy::Engine;

/// How failures name the standard input.
pub const STDIN: &str = "standard input";
/// How failures name the standard output.
pub const STDOUT: &str = "standard output";

static NAME: OnceLock<&str> = OnceLock::new();
static FAILED: AtomicBool = AtomicBool::new(false);

/// The result of a tool's work.
pub type Result<T> = std::result::Result<T, Failure>;

/// Why a tool stops early.
#[derive(Debug)]
pub enum Failure {
    /// The arguments are wrong.
    Usage,
    /// Nobody reads the standard output any more.
    OutputClosed,
    /// One line that names the subject and the cause.
    Message(String),
}

impl Failure {
    /// A failure of `subject`, which is usually a file.
    pub fn new(subject: impl AsRef<OsStr>, cause: impl Into<io::Error>) -> Failure {
        let (subject, cause) = (subject.as_ref(), plain(cause.into()));
        if subject == STDOUT && cause.kind() == io::ErrorKind::BrokenPipe {
            return Failure::OutputClosed;
        }
        let cause = cause.to_string();
        let cause = cause.split(" (os error").next().unwrap_or_default();
        // Quoting keeps any name on one line.
        match subject.to_str() {
            Some(name) if !name.is_empty() && !name.contains(char::is_control) => {
                Failure::Message(format!("{name}: {cause}"))
            }
            _ => Failure::Message(format!("{subject:?}: {cause}")),
        }
    }

    /// As [`new`](Self::new), with the cause in words.
    pub fn because(subject: impl AsRef<OsStr>, cause: impl Into<String>) -> Failure {
        Failure::new(subject, io::Error::other(cause.into()))
    }

    /// Prints the failure and lets the tool go on. Its exit status will be 1.
    pub fn report(self) {
        if let Failure::Message(message) = self {
            say(&message);
            fail();
        }
    }
}

impl From<cosy::Error> for Failure {
    fn from(error: cosy::Error) -> Failure {
        Failure::Message(error.to_string())
    }
}

/// Takes the source location off a failed step, which tells the tool's user nothing.
fn plain(error: io::Error) -> io::Error {
    match error.downcast::<cosy::Error>() {
        Ok(run) if run.io_kind() == io::ErrorKind::InvalidData => {
            io::Error::other(run.operation().unwrap_or("invalid data"))
        }
        Ok(run) if run.kind() == cosy::ErrorKind::Io => io::Error::from_raw_os_error(run.errno()),
        Ok(run) => run.into(),
        Err(error) => error,
    }
}

/// Names the subject of an error.
pub trait About<T> {
    /// Turns an error into a [`Failure`] of `subject`.
    fn about(self, subject: impl AsRef<OsStr>) -> Result<T>;
}

impl<T, E: Into<io::Error>> About<T> for std::result::Result<T, E> {
    fn about(self, subject: impl AsRef<OsStr>) -> Result<T> {
        self.map_err(|cause| Failure::new(subject, cause))
    }
}

/// Runs `work` on the arguments. It returns the engine that it used. `usage` starts with the
/// tool's name.
pub fn main(usage: &'static str, work: impl FnOnce(&[OsString]) -> Result<Engine>) -> ExitCode {
    NAME.get_or_init(|| usage.split(' ').next().unwrap_or_default());
    // A write past `ulimit -f` is then a failure like any other.
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    if arguments == ["--help"] || arguments == ["-h"] {
        let _ = writeln!(io::stdout(), "usage: {usage}");
        return ExitCode::SUCCESS;
    }
    match work(&arguments) {
        Ok(engine) if !FAILED.load(Ordering::Relaxed) => name_engine(engine),
        Ok(_) => {}
        Err(Failure::Usage) => {
            let _ = writeln!(io::stderr(), "usage: {usage}");
            return ExitCode::from(2);
        }
        Err(failure) => failure.report(),
    }
    ExitCode::from(u8::from(FAILED.load(Ordering::Relaxed)))
}

/// Makes the exit status 1.
pub fn fail() {
    FAILED.store(true, Ordering::Relaxed);
}

/// Prints the address of a server that is ready. It serves even if nobody reads that.
pub fn announce(listener: &TcpListener, engine: Engine) {
    name_engine(engine);
    if let Ok(address) = listener.local_addr() {
        let _ = writeln!(io::stdout(), "listening on {address}");
    }
}

fn name_engine(engine: Engine) {
    say(&format!("on the {engine} engine"));
}

/// Prints a line on the standard error.
pub fn say(message: &str) {
    let line = format!("{}: {message}\n", NAME.get().unwrap_or(&"cosy"));
    let _ = io::stderr().write_all(line.as_bytes());
}

/// Writes `parts` and a newline to `out`, which is the standard output.
pub fn print_line(out: &mut impl Write, parts: &[&[u8]]) -> Result<()> {
    let mut parts = parts.iter().copied().chain([b"\n".as_slice()]);
    parts.try_for_each(|part| out.write_all(part)).about(STDOUT)
}

/// Reads a line, without its newline. One of more than `limit` bytes is cut to `limit + 1`.
pub fn read_line(input: &mut impl BufRead, limit: usize) -> Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    let read = input.take(limit as u64 + 1).read_until(b'\n', &mut line);
    if read.about(STDIN)? == 0 {
        return Ok(None);
    }
    if line.pop_if(|last| *last == b'\n').is_none() && line.len() > limit {
        input.skip_until(b'\n').about(STDIN)?;
    }
    Ok(Some(line))
}

/// Parses a decimal number in `range`.
pub fn number<T>(text: &OsStr, range: std::ops::RangeInclusive<T>) -> Result<T>
where
    T: FromStr + PartialOrd + std::fmt::Display,
{
    let parsed = str::from_utf8(text.as_bytes()).ok().map(str::parse);
    match parsed {
        Some(Ok(number)) if range.contains(&number) => Ok(number),
        _ => {
            let cause = format!("not a number from {} to {}", range.start(), range.end());
            Err(Failure::because(text, cause))
        }
    }
}

/// Whether both describe one file.
pub fn same_file(a: &Metadata, b: &Metadata) -> bool {
    (a.dev(), a.ino()) == (b.dev(), b.ino())
}
