//! Runs job files in a temporary folder, and picks from the JSON.

#![allow(dead_code, reason = "each test target uses a part")]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

/// `cosy-jobs`, or `cosy-bench` for that crate's tests.
pub const HARNESS: &str = env!(concat!("CARGO_BIN_EXE_", env!("CARGO_PKG_NAME")));

/// A job's name and group, the bytes and count of its reads and of its writes, and its fsyncs.
pub type Counts = (String, [u64; 6]);

pub fn counts(report: &Value) -> Vec<Counts> {
    let keys = "groupid read/io_bytes read/total_ios write/io_bytes write/total_ios sync/total_ios";
    let of = |job: &Value| {
        let numbers = Vec::from_iter(keys.split(' ').map(|key| number(job, key)));
        let name = job["jobname"].as_str().unwrap().into();
        (name, numbers.try_into().unwrap())
    };
    report["jobs"].as_array().unwrap().iter().map(of).collect()
}

/// The whole number at `path`, whose parts a `/` separates.
pub fn number(value: &Value, path: &str) -> u64 {
    let found = value.pointer(&format!("/{path}")).and_then(Value::as_u64);
    found.unwrap_or_else(|| panic!("no number at {path} in {value}"))
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// The JSON in an output. fio puts its notes before it.
pub fn parse(output: &Output) -> Value {
    let all = text(&output.stdout);
    let report = serde_json::from_str(&all[all.find("\n{").unwrap_or(0)..]);
    report.unwrap_or_else(|_| panic!("{all}{}", text(&output.stderr)))
}

pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap();
    let complaint = text(&output.stderr);
    assert!(output.status.success(), "{command:?}: {complaint}");
    output
}

pub fn report(command: &mut Command) -> Value {
    parse(&succeed(command))
}

/// Checks that `command` fails, and that its message has all of `parts`.
pub fn fail(command: &mut Command, parts: &[&str]) -> Output {
    let output = command.output().unwrap();
    let message = text(&output.stderr);
    let status = output.status.code();
    assert!(matches!(status, Some(1 | 2)), "{command:?}: {message}");
    for part in parts {
        assert!(message.contains(part), "no {part:?} in {message:?}");
    }
    output
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The name and size of each file, in order.
    pub fn listing(&self) -> Vec<(String, u64)> {
        let entries = self.0.path().read_dir().unwrap().map(Result::unwrap);
        let mut listing = Vec::from_iter(entries.map(|entry| {
            let name = entry.file_name().into_string().unwrap();
            (name, entry.metadata().unwrap().len())
        }));
        listing.sort();
        listing
    }

    /// `program` in this folder, with `arguments` split at spaces.
    pub fn command(&self, program: impl AsRef<Path>, arguments: &str) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments.split_whitespace());
        command.current_dir(&self.0).env_remove("COSY_ENGINE");
        command
    }

    /// The harness, asked for JSON.
    pub fn harness(&self, arguments: &str) -> Command {
        self.command(HARNESS, &format!("--output-format=json {arguments}"))
    }
}
