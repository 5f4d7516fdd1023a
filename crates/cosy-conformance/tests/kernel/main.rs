//! The patched kernel against `docs/abi.md`. Every test fails on a stock kernel.

mod blocking;
mod cancel;
mod chains;
mod differential;
mod limits;
mod loading;
mod observing;
mod scale;
mod undo;
mod views;

use cosy_conformance::*;
use cosy_isa::{AluOp, Builder, Cond, Instruction, Operand, Path, Reason, Span, Sqe, Step, Type};
use io_uring::{opcode, squeue::Flags};
use libc::{EBADF, ECANCELED, EFAULT, EINVAL};
use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::{fs::FileExt, net::UnixStream};

/// A part of a program.
type Body = fn(&mut Builder);

const MILLISECOND: u64 = 1_000_000;

/// An unnamed file on ext4.
fn file_with(bytes: &[u8]) -> File {
    let file = tempfile::tempfile_in("/tmp").unwrap();
    file.write_all_at(bytes, 0).unwrap();
    file
}

fn contents(file: &File) -> Vec<u8> {
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).unwrap();
    bytes
}

/// Bytes in which no page repeats another.
fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|i| (i % 251 + 1) as u8).collect()
}

fn socket_pair() -> (UnixStream, UnixStream) {
    let (ours, peer) = UnixStream::pair().unwrap();
    peer.set_read_timeout(Some(std::time::Duration::from_secs(180)))
        .unwrap();
    (ours, peer)
}

/// Closes `ours`, and gives all that `peer` receives. It fails if a run still holds the socket.
fn received(ours: UnixStream, mut peer: UnixStream) -> Vec<u8> {
    drop(ours);
    let mut bytes = Vec::new();
    peer.read_to_end(&mut bytes).unwrap();
    bytes
}

fn with_flags(mut sqe: Sqe, flags: Flags) -> Sqe {
    sqe.0[1] |= flags.bits();
    sqe
}

fn nop(user_data: u64) -> Sqe {
    raw(opcode::Nop::new().build().user_data(user_data))
}

/// Writes `text` to slot 0.
fn say(b: &mut Builder, text: &str) {
    let text = b.data(text.as_bytes());
    b.step(R0, Step::write_all(0, text));
}

/// Waits for a byte from slot 0.
fn listen(b: &mut Builder) {
    b.step(R0, Step::read(0, Span::new(0, 1)));
}

fn spin(b: &mut Builder) {
    let top = b.here();
    b.jump(top);
}

/// Passes a byte through a pipe for ever.
fn ping_pong(b: &mut Builder) {
    b.step(R1, Step::Pipe);
    b.wrapping(AluOp::Shr, Type::U64, R2, R1, 32);
    b.wrapping(AluOp::Mov, Type::U32, R1, R0, R1);
    let top = b.here();
    b.step(R0, Step::write_all(R2, Span::new(0, 1)));
    b.step(R0, Step::read(R1, Span::new(0, 1)));
    b.jump(top);
}

fn sleep_long(b: &mut Builder) {
    b.step(
        R0,
        Step::Sleep {
            nanoseconds: u64::MAX.into(),
        },
    );
}

fn poll(b: &mut Builder) {
    b.step(
        R0,
        Step::Poll {
            file: 0.into(),
            events: libc::POLLIN as u32,
        },
    );
}

/// Each way never to end, given an unlimited budget and a silent socket in slot 0.
const ENDLESS: [Body; 5] = [listen, poll, sleep_long, spin, ping_pong];

fn unlimited(number: u64, socket: &UnixStream) -> Run {
    Run {
        budget: u64::MAX,
        ..Run::new(number).file(socket)
    }
}

/// Arms an undo block.
fn arm(b: &mut Builder, block: impl FnOnce(&mut Builder)) {
    let (after, target) = (b.label(), b.label());
    b.jump(after);
    b.bind(target);
    block(b);
    b.push(Instruction::Return);
    b.bind(after);
    b.push(Instruction::Arm { target });
}

/// Starts `body` behind an undo block that says "undone", and returns once the run has reached `body`.
fn start_undoable(rig: &mut Rig, run: &Run, peer: &mut UnixStream, body: Body) {
    let program = build(|b| {
        arm(b, |b| say(b, "undone"));
        say(b, "!");
        body(b);
    });
    rig.start(run, &program);
    peer.read_exact(&mut [0]).unwrap();
}

/// A limit on open files that is enough for all tests at once.
const FILES: u64 = 65_536;

/// How many io-wq workers serve this thread.
fn workers() -> usize {
    // SAFETY: `gettid` cannot fail.
    let name = format!("iou-wrk-{}\n", unsafe { libc::gettid() });
    let threads = std::fs::read_dir("/proc/self/task").unwrap();
    let names =
        threads.flat_map(|thread| std::fs::read_to_string(thread.unwrap().path().join("comm")));
    names.filter(|comm| *comm == name).count()
}

fn on_debug_kernel() -> bool {
    std::env::var_os("COSY_GUEST_DEBUG").is_some()
}

/// `count`, or a tenth of it on the debug kernel, which is that much slower.
fn scaled(count: u64) -> u64 {
    if on_debug_kernel() { count / 10 } else { count }
}
