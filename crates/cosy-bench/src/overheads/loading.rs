//! What it costs to load a program, which includes compiling it where the engine does that.

use anyhow::{Result, ensure};
use cosy::build::{AluOp, Builder, Cond, Intrinsic, Operand, Reg, Span, Step, Type};
use cosy::{Arguments, Compound, Program, Ring};

use super::timing::{ROUNDS, time_ns};

/// The SQEs of one [`routine`].
const ROUTINE_LENGTH: usize = 25;
const PAGE_BYTES: u32 = 4096;

/// Reads a page and parses a field of it, much as a compiled block does: a step, a search, a loop
/// over bytes, checked arithmetic, branches and a store. `turn` varies the registers.
fn routine(builder: &mut Builder, page: Span, turn: usize) {
    let (file, offset) = (Reg::new(1), Reg::new(2));
    let [len, at, byte, value, total] = [0, 1, 2, 3, 4].map(|n| Reg::new(3 + n + turn as u8 % 8));
    let (digits, done, end) = (builder.label(), builder.label(), builder.label());
    let in_page = |reg| Operand { reg, ..page.addr };
    builder.step(len, Step::read_at(file, page, offset));
    builder.alu(AluOp::Add, Type::U64, offset, offset, len);
    builder.branch(Cond::Lt, Type::U64, len, 16, end);
    builder.intrinsic(Intrinsic::FindByte {
        dst: at,
        haystack: Span::new(page.addr, len),
        byte: u64::from(b' ').into(),
    });
    builder.branch(Cond::Ge, Type::U64, at, len, end);
    builder.mov(value, 0);
    builder.bind(digits);
    builder.load(Type::U8, byte, in_page(at));
    builder.wrapping(AluOp::Sub, Type::U8, byte, byte, u64::from(b'0'));
    builder.branch(Cond::Gt, Type::U64, byte, 9, done);
    builder.alu(AluOp::Mul, Type::U64, value, value, 10);
    builder.alu(AluOp::Add, Type::U64, value, value, byte);
    builder.repeat(at, len, digits);
    builder.bind(done);
    builder.load(Type::U32, total, page.addr);
    builder.wrapping(AluOp::Shr, Type::U64, byte, total, 8);
    builder.wrapping(AluOp::And, Type::U64, byte, byte, 0x7ff);
    builder.load(Type::U16, at, in_page(byte));
    builder.wrapping(AluOp::Xor, Type::U64, total, total, at);
    builder.branch(Cond::Eq, Type::U64, total, value, end);
    builder.alu(AluOp::Sub, Type::U64, len, len, 8);
    builder.wrapping(AluOp::Min, Type::U64, at, at, len);
    builder.alu(AluOp::Add, Type::U64, total, total, value);
    builder.store(Type::U64, in_page(at), total);
    builder.mov(value, total);
    builder.bind(end);
}

/// A program of `length` SQEs and two more, which ends at once unless its file is in slot 1.
fn program(length: usize) -> Result<Program> {
    let mut builder = Builder::new("routines");
    let (page, end) = (builder.reserve(PAGE_BYTES, PAGE_BYTES), builder.label());
    builder.branch(Cond::Ne, Type::U64, Reg::new(1), 1, end);
    (0..length / ROUTINE_LENGTH).for_each(|turn| routine(&mut builder, page, turn));
    builder.bind(end);
    builder.exit(0);
    let program = builder.finish()?;
    let made = program.sqes().len() - 2;
    ensure!(made == length, "the program has {made} SQEs, not {length}");
    Ok(Program::new(program)?)
}

/// A program's first run is the one that loads it.
pub fn first_run_ns(ring: &Ring, length: usize) -> Result<f64> {
    let programs = (0..=ROUNDS).map(|_| program(length));
    let programs = programs.collect::<Result<Vec<_>>>()?;
    let mut unused = programs.iter();
    time_ns(|| {
        let program = unused.next().expect("one for each round");
        Ok(ring.run_blocking(Compound::new(program, Arguments::new(), |_| ()))?)
    })
}
