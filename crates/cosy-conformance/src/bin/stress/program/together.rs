//! What a random program does with strands, shared memory and mutexes.

use super::{BROKEN, Generator, JOINED, LOCKED, STOPPED, UNDONE};
use crate::world::MUTEXES;
use cosy_conformance::{R0, R1, R4};
use cosy_isa::{AtomicOp, Cond, Instruction, Intrinsic, Operand, Reg, Step, Type, shared_address};
use cosy_sys::COSY_ERROR_STOPPED;

const MAX_DEPTH: u8 = 2;

impl Generator<'_> {
    /// Spawns a few strands, may stop some, and mostly joins all.
    pub(super) fn scope(&mut self) {
        if self.depth == MAX_DEPTH {
            return;
        }
        self.depth += 1;
        let count = self.pick(&[1, 2, 2, 3, 4]);
        (0..count).for_each(|tag| self.strand(tag));
        (0..self.rng.u8(..2)).for_each(|_| self.action());
        let races = self.rng.bool();
        if races {
            self.step(Step::Join);
        }
        for tag in (0..count).filter(|_| races) {
            self.b.push(Instruction::Stop { tag: tag.into() });
        }
        if !self.one_in(16) {
            let (again, done) = (self.b.here(), self.b.label());
            self.b.try_step(R0, Step::Join, done);
            self.mark(JOINED);
            self.b.jump(again);
            self.b.bind(done);
        }
        self.depth -= 1;
    }

    fn strand(&mut self, tag: u8) {
        let [target, after, undo, end] = [(); 4].map(|()| self.b.label());
        for _ in 0..self.pick(&[1, 1, 1, 1, 1, 1, 2, 20]) {
            let tag = tag.into();
            self.b.push(Instruction::Spawn { tag, target });
        }
        self.b.jump(after);
        self.b.bind(target);
        let undoes = self.one_in(3);
        if undoes {
            self.b.push(Instruction::Arm { target: undo });
        }
        let top = self.b.here();
        for _ in 0..self.rng.u8(1..4) {
            let is_stoppable = !self.one_in(4);
            self.b.stoppable(is_stoppable);
            self.action();
            self.b.stoppable(false);
            let (stopped, next) = (-i64::from(COSY_ERROR_STOPPED), self.b.label());
            self.b.branch(Cond::Ne, Type::I64, R1, stopped, next);
            self.mark(STOPPED);
            self.b.jump(end);
            self.b.bind(next);
        }
        let turns = self.pick(&[1, 1, 1, 2, 10, u64::MAX]);
        self.b.repeat(R4, turns, top);
        self.b.bind(end);
        self.b.push(Instruction::Return);
        self.b.bind(undo);
        if undoes {
            self.mark(UNDONE);
            self.undo_block(2);
        }
        self.b.bind(after);
    }

    fn atomic(&mut self, dst: Reg, op: AtomicOp, ty: Type, address: Operand, value: Operand) {
        let value = if op == AtomicOp::Load {
            0.into()
        } else {
            value
        };
        let expected = Operand::ZERO;
        self.b.intrinsic(Intrinsic::Atomic {
            dst,
            op,
            ty,
            address,
            value,
            expected,
        });
    }

    /// Uses one of a few words, which anything else may overwrite.
    pub(super) fn word(&mut self) {
        let base = self.pick(&[0, 1, shared_address(0), shared_address(0)]);
        let address = (base + 8 * self.rng.u64(..2)).into();
        let step = match self.rng.u8(..6) {
            0 => Step::Lock {
                address,
                waits: self.rng.bool(),
            },
            1 => Step::Unlock {
                address,
                poison: R4.into(),
            },
            2 => Step::Wake {
                address,
                count: self.rng.u8(..3).into(),
            },
            3 => {
                self.atomic(R1, AtomicOp::Load, Type::U32, address, R0.into());
                Step::Wait {
                    address,
                    value: R1.into(),
                }
            }
            _ => {
                let (op, ty) = (self.pick(AtomicOp::ALL), self.pick(Type::ALL));
                return self.atomic(R1, op, ty, address, R4.into());
            }
        };
        self.step(step);
    }

    /// Does something under a mutex that all runs share, and checks that nobody else had it meanwhile.
    pub(super) fn critical_section(&mut self) {
        if self.held == MAX_DEPTH {
            return;
        }
        self.held += 1;
        let mutex = shared_address(1) + 16 * self.rng.u64(..MUTEXES);
        let (address, owner, tickets) = (mutex.into(), (mutex + 4).into(), (mutex + 8).into());
        let (ticket, last) = (Reg::new(10 + self.held), Reg::new(10));
        let (alone, end, waits) = (self.b.label(), self.b.label(), !self.one_in(8));
        self.step(Step::Lock { address, waits });
        self.b.branch(Cond::Lt, Type::I64, R1, 0, end);
        self.mark(LOCKED);
        self.atomic(ticket, AtomicOp::Add, Type::U32, tickets, 1.into());
        self.atomic(R0, AtomicOp::Swap, Type::U32, owner, ticket.into());
        self.action();
        // An undo block can take its run's mutex again.
        if !self.is_undoing {
            self.atomic(last, AtomicOp::Load, Type::U32, owner, R0.into());
            self.b.branch(Cond::Eq, Type::U32, last, ticket, alone);
            self.mark(BROKEN);
        }
        self.b.bind(alone);
        self.b.stoppable(false);
        let poison = R4.into();
        self.b.step(R0, Step::Unlock { address, poison });
        self.b.bind(end);
        self.held -= 1;
    }
}
