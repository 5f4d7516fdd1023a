//! What an AppArmor profile forbids a thread, it forbids that thread's compounds, wherever they execute.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;

use cosy::{Engine, Error, Ring, cosy};
use tempfile::TempDir;

use crate::audit_log::AuditLog;
use crate::support::{Runner, Way};

cosy! {
    fn read(path: &Path) -> Result<u8> {
        first_byte(File::open(path)?)
    }

    fn read_in(folder: &File, name: &Path) -> Result<u8> {
        first_byte(folder.open_at(name)?)
    }

    /// An open that may create the file never executes inline.
    fn read_or_create(path: &Path) -> Result<u8> {
        first_byte(OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?)
    }

    fn first_byte(mut file: File) -> Result<u8> {
        let mut byte = [0u8; 1];
        file.read_exact(&mut byte)?;
        Ok(byte[0])
    }
}

const ALLOWED: &str = "allowed";
const FORBIDDEN: &str = "forbidden";
const CONTENT: u8 = b'x';

/// A folder with two files, and a loaded profile that forbids only the one.
struct Profile {
    dir: TempDir,
    name: String,
}

impl Profile {
    fn load() -> Self {
        // Nowhere but in the guest may a test load a profile.
        let config = std::env::var("COSY_GUEST_CONFIG");
        assert_eq!(config.as_deref(), Ok("debian"), "run with --config debian");
        let dir = tempfile::tempdir().unwrap();
        for name in [ALLOWED, FORBIDDEN] {
            fs::write(dir.path().join(name), [CONTENT]).unwrap();
        }
        let name = format!("cosy{}", dir.path().file_name().unwrap().display());
        let profile = Self { dir, name };
        let text = format!(
            "profile {} flags=(attach_disconnected) {{
                capability, file, network, ptrace, signal, unix,
                audit deny {} rw,
            }}",
            profile.name,
            profile.path(FORBIDDEN).display()
        );
        let mut parser = Command::new("apparmor_parser");
        parser.args(["--add", "--skip-cache", "--quiet"]);
        let mut parser = parser.stdin(Stdio::piped()).spawn().unwrap();
        let mut input = parser.stdin.take().unwrap();
        input.write_all(text.as_bytes()).unwrap();
        drop(input);
        assert!(parser.wait().unwrap().success());
        profile
    }

    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Confines the calling thread for good.
    fn enter(&self) {
        let order = format!("changeprofile {}", self.name);
        fs::write("/proc/thread-self/attr/apparmor/current", order).unwrap();
    }

    /// Waits for the record of a denial, which names the thread that tried.
    fn denied_thread(&self, log: &mut AuditLog) -> String {
        let record = log.next_with(&format!("name={:?}", self.path(FORBIDDEN)));
        let by_profile = record.contains(&format!("profile={:?}", self.name));
        assert!(
            by_profile && record.contains(r#"apparmor="DENIED""#),
            "{record}"
        );
        let (_, rest) = record.split_once("comm=\"").unwrap();
        rest.split('"').next().unwrap().into()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Open {
    ByPath,
    InFolder,
    Creating,
}

const OPENS: [Open; 3] = [Open::ByPath, Open::InFolder, Open::Creating];

impl Open {
    fn run(self, runner: &Runner, profile: &Profile, name: &str) -> Result<u8, Error> {
        let path = profile.path(name);
        let folder = File::open(profile.dir.path()).unwrap();
        let compound = match self {
            Self::ByPath => read(&path),
            Self::InFolder => read_in(&folder, name.as_ref()),
            Self::Creating => read_or_create(&path),
        };
        runner.run(compound)
    }
}

fn runner(way: Way) -> Runner {
    Runner::new(Ring::builder().engine(Engine::Kernel), way)
}

fn in_own_thread(work: impl FnOnce() + Send) {
    thread::scope(|scope| _ = scope.spawn(work));
}

/// Tries both files in each manner from a confined thread, and checks where the denied open executed.
fn check_confined(runner: &Runner, profile: &Profile, log: &mut AuditLog) {
    let plain = File::open(profile.path(FORBIDDEN)).unwrap_err();
    assert_eq!(plain.raw_os_error(), Some(libc::EACCES));
    profile.denied_thread(log);

    for open in OPENS {
        println!("{open:?}");
        assert_eq!(open.run(runner, profile, ALLOWED).unwrap(), CONTENT);
        let error = open.run(runner, profile, FORBIDDEN).unwrap_err();
        assert_eq!(error.errno(), libc::EACCES, "{error}");
        let thread = profile.denied_thread(log);
        // A whole path begins in the guest's root, whose names 9p must confirm, and that may block.
        let on_worker = open != Open::InFolder && runner.way != Way::Blocking;
        assert_eq!(thread.starts_with("iou-wrk"), on_worker, "on {thread}");
    }
}

#[test]
fn a_forbidden_open_is_denied_and_audited_inline_on_a_worker_and_in_a_blocking_run() {
    let profile = Profile::load();
    for way in [Way::Blocking, Way::Async, Way::Local] {
        in_own_thread(|| {
            let mut log = AuditLog::open();
            profile.enter();
            check_confined(&runner(way), &profile, &mut log);
        });
    }
}

#[test]
fn a_profile_binds_a_ring_and_a_worker_that_are_older() {
    let profile = Profile::load();
    for way in [Way::Blocking, Way::Local] {
        in_own_thread(|| {
            let (runner, mut log) = (runner(way), AuditLog::open());
            for open in OPENS {
                assert_eq!(open.run(&runner, &profile, FORBIDDEN).unwrap(), CONTENT);
            }
            profile.enter();
            check_confined(&runner, &profile, &mut log);
        });
    }
}
