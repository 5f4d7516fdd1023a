//! Parts of programs and of submissions.

use cosy_isa::{AluOp, Builder, Instruction, Reg, Span, Sqe, Step, Type};
use io_uring::{opcode, squeue::Flags, types::CancelBuilder};

use crate::rig::raw;

/// A part of a program.
pub type Body = fn(&mut Builder);

pub const MILLISECOND: u64 = 1_000_000;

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

pub fn with_flags(mut sqe: Sqe, flags: Flags) -> Sqe {
    sqe.0[1] |= flags.bits();
    sqe
}

pub fn with_personality(mut head: Sqe, personality: u16) -> Sqe {
    let at = std::mem::offset_of!(cosy_sys::cosy_head, personality);
    head.0[at..][..2].copy_from_slice(&personality.to_ne_bytes());
    head
}

/// The user data of [`cancel`].
pub const CANCEL: u64 = 100;

pub fn cancel(which: CancelBuilder) -> Sqe {
    raw(opcode::AsyncCancel2::new(which).build().user_data(CANCEL))
}

pub fn nop(user_data: u64) -> Sqe {
    raw(opcode::Nop::new().build().user_data(user_data))
}

/// Writes `text` to slot 0.
pub fn say(b: &mut Builder, text: &str) {
    let text = b.data(text.as_bytes());
    b.step(R0, Step::write_all(0, text));
}

/// Waits for a byte from slot 0.
pub fn listen(b: &mut Builder) {
    b.step(R0, Step::read(0, Span::new(0, 1)));
}

/// Receives from slot 0.
pub fn recv(buffer: Span, flags: i32, all: bool) -> Step {
    let (file, flags) = (0.into(), flags as u32);
    Step::Recv {
        file,
        buffer,
        flags,
        all,
    }
}

/// Accepts from slot 0.
pub fn accept() -> Step {
    let (file, peer, slot) = (0.into(), 0.into(), None);
    Step::Accept { file, peer, slot }
}

/// This takes an asynchronous run to a worker.
pub fn fsync(b: &mut Builder, slot: u16) {
    let (file, data_only) = (slot.into(), false);
    b.step(R0, Step::Fsync { file, data_only });
}

pub fn spin(b: &mut Builder) {
    let top = b.here();
    b.jump(top);
}

/// Passes a byte through a pipe for ever.
pub fn ping_pong(b: &mut Builder) {
    b.step(R1, Step::Pipe);
    b.wrapping(AluOp::Shr, Type::U64, R2, R1, 32);
    b.wrapping(AluOp::Mov, Type::U32, R1, R0, R1);
    let top = b.here();
    b.step(R0, Step::write_all(R2, Span::new(0, 1)));
    b.step(R0, Step::read(R1, Span::new(0, 1)));
    b.jump(top);
}

pub fn sleep_long(b: &mut Builder) {
    sleep(b, u64::MAX);
}

pub fn poll(b: &mut Builder) {
    b.step(
        R0,
        Step::Poll {
            file: 0.into(),
            events: libc::POLLIN as u32,
        },
    );
}

/// Each way never to end, given a silent socket in slot 0.
pub const ENDLESS: [Body; 5] = [listen, poll, sleep_long, spin, ping_pong];

/// Arms an undo block.
pub fn arm(b: &mut Builder, block: impl FnOnce(&mut Builder)) {
    let (after, target) = (b.label(), b.label());
    b.jump(after);
    b.bind(target);
    block(b);
    b.push(Instruction::Return);
    b.bind(after);
    b.push(Instruction::Arm { target });
}

pub fn sleep(b: &mut Builder, nanoseconds: u64) {
    let nanoseconds = nanoseconds.into();
    b.step(R0, Step::Sleep { nanoseconds });
}

/// Spawns a strand that does `body`.
pub fn spawn(b: &mut Builder, tag: u8, body: impl FnOnce(&mut Builder)) {
    let (target, after) = (b.label(), b.label());
    let tag = tag.into();
    b.push(Instruction::Spawn { tag, target });
    b.jump(after);
    b.bind(target);
    body(b);
    b.push(Instruction::Return);
    b.bind(after);
}

pub fn join(b: &mut Builder, count: usize) {
    (0..count).for_each(|_| b.step(R0, Step::Join));
}

/// Panics unless `a cond value`.
pub fn expect(b: &mut Builder, cond: cosy_isa::Cond, a: cosy_isa::Reg, value: u64) {
    let (ty, reason) = (Type::U64, cosy_isa::Reason::Panic);
    b.push(Instruction::Assert {
        cond,
        ty,
        a,
        b: value.into(),
        reason,
    });
}
