//! What the tests of the raw kernel ABI share. Nothing here uses `cosy-uring`, so a fault that they find is the
//! kernel's.

mod file_system;
mod lending;
mod mapping;
mod mount;
mod outside;
mod parts;
mod random;
mod rig;
mod run;
mod spans;
mod threadless;
mod window;

pub use file_system::{FileSystem, Overlay};
pub use lending::{assert_lent, with_loans};
pub use mapping::Mapping;
pub use mount::Mount;
pub use outside::*;
pub use parts::*;
pub use random::{Trials, Way};
pub use rig::{Mode, PATIENCE, Rig, raw, usual_execution};
pub use run::{Ending, Outcome, Run};
pub use spans::{Pages, SPAN_BYTES, scan_span};
pub use threadless::check_without_workers;
pub use window::Window;

use cosy_isa::{Builder, Reg, Sqe};

pub const R0: Reg = Reg::ZERO;
pub const R1: Reg = Reg::new(1);
pub const R2: Reg = Reg::new(2);
pub const R3: Reg = Reg::new(3);
pub const R4: Reg = Reg::new(4);

/// The SQEs of the program that `body` builds.
pub fn build(body: impl FnOnce(&mut Builder)) -> Vec<Sqe> {
    let mut b = Builder::new("test");
    body(&mut b);
    b.finish().unwrap().sqes().to_vec()
}

/// The major and minor version of the running kernel.
pub fn kernel_version() -> (u32, u32) {
    let release = std::fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let mut numbers = release.split('.').map(|number| number.parse().unwrap());
    (numbers.next().unwrap(), numbers.next().unwrap())
}

/// Lets the process hold `files` files.
pub fn allow_files(files: u64) {
    let limit = libc::rlimit {
        rlim_cur: files,
        rlim_max: files,
    };
    // SAFETY: `limit` outlives the call.
    let result = unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) };
    assert_eq!(result, 0, "{}", std::io::Error::last_os_error());
}

/// The number behind `key:` in a file of `/proc`.
pub fn proc_number(path: &str, key: &str) -> u64 {
    let text = std::fs::read_to_string(path).unwrap();
    number_behind(&text, key).unwrap_or_else(|| panic!("no {key} in {path}:\n{text}"))
}

fn number_behind(text: &str, key: &str) -> Option<u64> {
    let number = |line: &str| {
        line.trim()
            .strip_prefix(key)?
            .strip_prefix(':')?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    };
    text.lines().find_map(number)
}
