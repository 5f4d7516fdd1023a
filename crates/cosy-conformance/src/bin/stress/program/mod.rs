//! Random programs that do I/O on a [`World`].
//!
//! Only a program that is left as it was built names a path or an address, so nothing outside the world is reached.

mod actions;
mod attributes;
mod together;

use crate::world::{FILE_BYTES, Slot, World};
use cosy_conformance::{R1, R2, R3, R4, build};
use cosy_isa::{
    Builder, Catch, Cond, Instruction, Operand, Span, Sqe, Step, Type, shared_address, view_address,
};
use cosy_sys as sys;
use fastrand::Rng;
use io_uring::opcode;
use std::mem::offset_of;

const PAGE: u64 = 4096;
/// As a chain it must fit in the submission queue.
const MAX_SQES: usize = 1000;
const AREA_BYTES: u64 = 18 * PAGE;
/// The window's bytes that these programs use: two areas, which views may cover.
pub const MEMORY_BYTES: u64 = 2 * AREA_BYTES;
/// The room for a run's counts, between its marks and its frame.
pub const COUNTS_BYTES: usize = 16384;
pub const WINDOW_BYTES: usize = (MEMORY_BYTES + PAGE) as usize + COUNTS_BYTES;
/// Addresses of bytes that a program sets to [`MARK`] when it gets somewhere.
pub const UNDONE: u64 = MEMORY_BYTES;
pub const TIMED_OUT: u64 = MEMORY_BYTES + 1;
pub const DIRECT: u64 = MEMORY_BYTES + 2;
pub const JOINED: u64 = MEMORY_BYTES + 3;
pub const STOPPED: u64 = MEMORY_BYTES + 4;
pub const LOCKED: u64 = MEMORY_BYTES + 5;
/// It has found another in a mutex that it held.
pub const BROKEN: u64 = MEMORY_BYTES + 6;
pub const MARK: u8 = 0xc5;

/// A program, and whether it is as it was built. Any other may be invalid.
pub fn random(rng: &mut Rng, world: &World) -> (Vec<Sqe>, bool) {
    if rng.u8(..4) > 0 {
        return (generate(rng, Some(world)), true);
    }
    loop {
        let sqes = if rng.u8(..4) == 0 {
            let dice = Vec::from_iter((0..400).map(|_| rng.u8(..)));
            cosy_fuzz::generate(&dice, PAGE as usize).sqes
        } else {
            let mut sqes = generate(rng, None);
            for _ in 0..rng.u8(1..3) {
                let at = rng.usize(..sqes.len());
                sqes[at].0[rng.usize(..Sqe::BYTES)] = rng.u8(..) >> rng.u8(..8);
            }
            sqes
        };
        if sqes.iter().all(is_contained) {
            return (sqes, false);
        }
    }
}

/// Whether `sqe`, whatever its operands, names nothing, fills no disk and returns no witness.
fn is_contained(sqe: &Sqe) -> bool {
    let unbounded = [
        opcode::OpenAt::CODE,
        opcode::OpenAt2::CODE,
        opcode::RenameAt::CODE,
        opcode::UnlinkAt::CODE,
        opcode::MkDirAt::CODE,
        opcode::Socket::CODE,
        opcode::Connect::CODE,
        opcode::Fallocate::CODE,
        opcode::LinkAt::CODE,
        opcode::SymlinkAt::CODE,
        opcode::Bind::CODE,
        opcode::Listen::CODE,
        sys::COSY_OP_SEND_TO as u8,
        sys::COSY_OP_CHMOD as u8,
        sys::COSY_OP_FCHMOD as u8,
    ];
    let (reg, imm) = (
        offset_of!(sys::cosy_insn, reg_b),
        offset_of!(sys::cosy_insn, imm_b),
    );
    if u32::from(sqe.opcode()) == sys::COSY_OP_EXIT {
        return [sqe.0[reg], sqe.0[imm], sqe.0[imm + 1]] == [0; 3];
    }
    !unbounded.contains(&sqe.opcode())
}

fn generate(rng: &mut Rng, world: Option<&World>) -> Vec<Sqe> {
    loop {
        let (has_strands, depth, held, is_undoing) = (rng.bool(), 0, 0, false);
        let sqes = build(|b| {
            Generator {
                rng,
                b,
                world,
                has_strands,
                depth,
                held,
                is_undoing,
            }
            .program()
        });
        if sqes.len() <= MAX_SQES {
            return sqes;
        }
    }
}

struct Generator<'a> {
    rng: &'a mut Rng,
    b: &'a mut Builder,
    /// Without it there are no steps that take a name.
    world: Option<&'a World>,
    has_strands: bool,
    /// How many scopes and critical sections are open.
    depth: u8,
    held: u8,
    is_undoing: bool,
}

impl Generator<'_> {
    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }

    fn program(&mut self) {
        (0..2).for_each(|view| self.bind(view));
        let undos = Vec::from_iter((0..self.rng.u8(..3)).map(|_| self.b.label()));
        undos
            .iter()
            .for_each(|&target| self.b.push(Instruction::Arm { target }));
        let top = self.b.here();
        (0..self.rng.u8(1..10)).for_each(|_| self.action());
        let turns = self.pick(&[1, 1, 2, 3, 10, 100, u64::MAX]);
        self.b.repeat(R4, turns, top);
        let files = self.world.is_some() && self.one_in(8);
        self.b.mov(R1, Slot::Own as u8);
        self.b.push(Instruction::Exit {
            results: 1,
            files: u8::from(files).into(),
        });
        for undo in undos {
            self.b.bind(undo);
            self.mark(UNDONE);
            self.undo_block(4);
        }
    }

    fn undo_block(&mut self, limit: u8) {
        let outer = std::mem::replace(&mut self.is_undoing, true);
        (0..self.rng.u8(..limit)).for_each(|_| self.action());
        self.b.push(Instruction::Return);
        self.is_undoing = outer;
    }

    fn mark(&mut self, address: u64) {
        self.b.mov(R3, MARK);
        self.b.store(Type::U8, address, R3);
    }

    /// Views may overlap.
    fn bind(&mut self, view: u8) {
        let range = Span::new(self.pick(&[0, AREA_BYTES]), AREA_BYTES);
        self.b.push(Instruction::View { view, range });
    }

    fn action(&mut self) {
        let scopes = if self.has_strands {
            12 >> (2 * self.depth)
        } else {
            0
        };
        match (self.rng.u8(..40 + scopes), self.world) {
            (0..9, _) => self.storage(),
            (9..17, _) => self.stream(),
            (17..22, _) => self.compute(),
            (22..24, _) => self.pipe(),
            (24..26, Some(_)) => self.path(),
            (26..28, Some(world)) => self.connection(world),
            (32..34, _) => self.word(),
            (34..37, Some(_)) => self.critical_section(),
            (37, _) => self.vectored(),
            (38..40, Some(_)) => self.attribute(),
            (40.., _) => self.scope(),
            _ => self.other(),
        }
    }

    /// Most steps have a timeout and are caught, so that runs get far.
    fn step(&mut self, step: Step) {
        self.marked_step(step, None);
    }

    fn marked_step(&mut self, step: Step, mark: Option<u64>) {
        let (target, after) = (self.b.label(), self.b.label());
        let timeout = self.pick(&[0, 1, 50_000, 500_000, 3_000_000]).into();
        let catch = (!self.one_in(12)).then_some(Catch {
            progress: R2,
            target,
        });
        self.b.push(Instruction::Step {
            step,
            timeout: Some(timeout),
            dst: R1,
            catch,
        });
        if let Some(address) = mark {
            self.mark(address);
        }
        self.b.bind(target);
        self.b
            .branch(Cond::Ne, Type::I64, R1, -libc::ETIMEDOUT, after);
        self.mark(TIMED_OUT);
        self.b.bind(after);
    }

    fn slot(&mut self, slots: &[Slot]) -> Operand {
        match self.pick(slots) {
            Slot::Own => (Slot::Own as u8 + self.pick(&[0, 0, 1, 2])).into(),
            slot => (slot as u8).into(),
        }
    }

    fn amount(&mut self, limit: u64) -> u64 {
        match self.rng.u8(..4) {
            0 => self.rng.u64(..=limit),
            1 => self.rng.u64(..200),
            2 => PAGE,
            _ => PAGE * self.rng.u64(..=limit / PAGE),
        }
    }

    fn span(&mut self) -> Span {
        let base = self.pick(&[
            0,
            view_address(0),
            view_address(0),
            view_address(1),
            shared_address(0),
        ]);
        let offset = if self.one_in(4) {
            self.amount(AREA_BYTES / 2)
        } else {
            0
        };
        match self.rng.u8(..100) {
            0 => Span::new(base + offset, self.rng.u32(..1 << 20)),
            1 => Span::new(WINDOW_BYTES as u64 - self.rng.u64(..16), self.rng.u32(..32)),
            _ => Span::new(base + offset, self.amount(AREA_BYTES - offset)),
        }
    }

    fn source(&mut self) -> Span {
        if self.one_in(8) {
            self.b.data(b"a line\n\0")
        } else {
            self.span()
        }
    }

    fn offset(&mut self) -> Operand {
        self.amount(FILE_BYTES as u64).into()
    }

    fn position(&mut self) -> Option<Operand> {
        (!self.one_in(4)).then(|| self.offset())
    }
}
