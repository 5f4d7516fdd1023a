//! Pieces of programs with strands.

use std::fs::File;
use std::io::{PipeReader, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::time::Duration;

use cosy::build::{AluOp, Builder, Cond, Instruction, Label, Operand, Reg, Span, Step, Type};
use rustix::fs::{CWD, Mode, mkfifoat};
use tempfile::TempDir;

use crate::kit::{NONE, pattern, sleep};

pub const FOREVER: Duration = Duration::from_secs(3600);
/// The helpers here may change it.
const SPARE: Reg = Reg::new(20);

/// Spawns a strand that is `body` and a `RETURN`.
pub fn spawn(b: &mut Builder, tag: impl Into<Operand>, body: impl FnOnce(&mut Builder)) {
    let (target, tag) = (aside(b, body), tag.into());
    b.push(Instruction::Spawn { tag, target });
}

/// Arms an undo block that is `body` and a `RETURN`.
pub fn arm(b: &mut Builder, body: impl FnOnce(&mut Builder)) {
    let target = aside(b, body);
    b.push(Instruction::Arm { target });
}

fn aside(b: &mut Builder, body: impl FnOnce(&mut Builder)) -> Label {
    let after = b.label();
    b.jump(after);
    let start = b.here();
    body(b);
    b.push(Instruction::Return);
    b.bind(after);
    start
}

pub fn stop(b: &mut Builder, tag: i32) {
    b.push(Instruction::Stop { tag: tag.into() });
}

pub fn join(b: &mut Builder, count: usize) {
    (0..count).for_each(|_| b.step(NONE, Step::Join));
}

pub fn fail(b: &mut Builder, errno: i32) {
    let (errno, detail) = (errno.into(), Operand::ZERO);
    b.push(Instruction::Fail { errno, detail });
}

/// A step whose result, or negative errno, goes to `dst`.
pub fn caught(b: &mut Builder, dst: Reg, step: Step) {
    let next = b.label();
    b.try_step(dst, step, next);
    b.bind(next);
}

/// As [`caught`], for a stoppable step.
pub fn stoppable(b: &mut Builder, dst: Reg, step: Step) {
    b.stoppable(true);
    caught(b, dst, step);
    b.stoppable(false);
}

/// A word of memory that is `0` from here on.
pub fn cell(b: &mut Builder) -> Operand {
    let address = b.reserve(8, 8).addr;
    b.store(Type::U64, address, NONE);
    address
}

pub fn increment(b: &mut Builder, cell: Operand) {
    b.load(Type::U64, SPARE, cell);
    b.alu(AluOp::Add, Type::U64, SPARE, SPARE, 1);
    b.store(Type::U64, cell, SPARE);
}

/// Sleeps until `cell` has `count`. A strand that counts just before a step is then at that step.
pub fn await_count(b: &mut Builder, cell: Operand, count: i32) {
    let again = b.here();
    b.step(NONE, sleep(Duration::from_millis(1)));
    b.load(Type::U64, SPARE, cell);
    b.branch(Cond::Ne, Type::U64, SPARE, count, again);
}

/// Appends a digit to the decimal number in `cell`.
pub fn append(b: &mut Builder, cell: Operand, digit: impl Into<Operand>) {
    b.load(Type::U64, SPARE, cell);
    b.alu(AluOp::Mul, Type::U64, SPARE, SPARE, 10);
    b.alu(AluOp::Add, Type::U64, SPARE, SPARE, digit);
    b.store(Type::U64, cell, SPARE);
}

pub fn exit_with(b: &mut Builder, cell: Operand) {
    b.load(Type::U64, Reg::new(1), cell);
    b.exit(1);
}

pub fn say(b: &mut Builder, slot: i32, text: &str) {
    let text = b.data(text.as_bytes());
    b.step(NONE, Step::write_all(slot, text));
}

pub fn bytes(b: &mut Builder, len: u32) -> Span {
    b.reserve(len, 8)
}

pub fn negative(errno: i32) -> u64 {
    -i64::from(errno) as u64
}

/// What is in a pipe now.
pub fn heard(mut pipe: &PipeReader) -> String {
    let mut text = vec![0; rustix::io::ioctl_fionread(pipe.as_fd()).unwrap() as usize];
    pipe.read_exact(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

pub fn fifo() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("fifo");
    mkfifoat(CWD, &path, Mode::RWXU).unwrap();
    (folder, path)
}

/// A file with `O_DIRECT` that holds a [`pattern`].
pub fn direct_file(len: usize) -> File {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, pattern(len)).unwrap();
    let mut options = File::options();
    options.read(true).write(true).custom_flags(libc::O_DIRECT);
    options.open(&file).unwrap()
}
