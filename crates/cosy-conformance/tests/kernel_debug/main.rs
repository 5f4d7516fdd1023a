//! Tests that need the debug kernel, or the whole machine: its counters, its limits or its sysctls.

mod access;
mod allocations;
mod audit;
mod charges;
mod compiling;
mod denials;
mod folios;
mod ledger;
mod stalls;
mod threadless;
mod tour;
mod tracing;

use cosy_conformance::*;
use cosy_isa::{Builder, Instruction, Operand, Path, Reason, Span, Sqe, Step, Type};
use rustix::thread::{Gid, Uid, set_thread_groups, set_thread_res_gid, set_thread_res_uid};
use std::fs::{self, File};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Every test holds this.
fn alone() -> MutexGuard<'static, ()> {
    static MACHINE: Mutex<()> = Mutex::new(());
    MACHINE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A file of `/proc` or `/sys` that has another value until this is dropped.
struct Setting(&'static str, String);

impl Setting {
    fn new(path: &'static str, value: impl ToString) -> Self {
        let before = fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}"));
        fs::write(path, value.to_string()).unwrap();
        Self(path, before)
    }
}

impl Drop for Setting {
    fn drop(&mut self) {
        fs::write(self.0, &self.1).unwrap();
    }
}

const WHO: &str = "/proc/sys/kernel/io_uring_cosy";
const WHICH_GROUP: &str = "/proc/sys/kernel/io_uring_cosy_group";
const GROUP: u32 = 4243;

/// Makes this thread an ordinary user's for good.
fn become_user(groups: &[u32]) {
    let (uid, gid) = (Uid::from_raw(4244), Gid::from_raw(4244));
    set_thread_groups(&Vec::from_iter(
        groups.iter().map(|&group| Gid::from_raw(group)),
    ))
    .unwrap();
    set_thread_res_gid(gid, gid, gid).unwrap();
    set_thread_res_uid(uid, uid, uid).unwrap();
}

/// For what changes a thread for good.
fn in_own_thread<T: Send>(body: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(body).join().unwrap())
}

/// `name` in the directory in slot `dir`.
fn name_in(b: &mut Builder, dir: u16, name: &str) -> Path {
    Path::at(dir, b.data(name.as_bytes()))
}

#[test]
fn a_short_stress_test_finds_nothing() {
    let _alone = alone();
    let stress = Command::new(env!("CARGO_BIN_EXE_stress"))
        .args(["1", "10"])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&stress.stdout) + String::from_utf8_lossy(&stress.stderr);
    assert!(stress.status.success(), "{report}");
}
