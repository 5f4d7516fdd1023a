//! Strands and atomic operations.
//!
//! All strands run the same instructions, each from its own start. At the end each joins its children, and all but the
//! first mix their registers into the window, so that the order of their ends shows.

use cosy_isa::{
    AluOp, AtomicOp, Catch, Cond, Instruction, Intrinsic, Label, Operand, Reg, Span, Step, Type,
};
use cosy_sys as sys;

use super::generator::Generator;

/// These are past the busy registers and the checksums of the views, and in front of the scratch registers.
const IS_FIRST: Reg = Reg::new(13);
const SPARE: Reg = Reg::new(14);

impl Generator<'_> {
    pub(super) fn mark_first_strand(&mut self) {
        self.b
            .wrapping(AluOp::Mov, Type::U64, IS_FIRST, Reg::ZERO, 1);
    }

    pub(super) fn mix_in(&mut self, reg: Reg) {
        let place = 8 * u64::from(reg.number());
        self.b.load(Type::U64, SPARE, place);
        self.b.wrapping(AluOp::Mul, Type::U64, SPARE, SPARE, 31);
        self.b.wrapping(AluOp::Add, Type::U64, SPARE, SPARE, reg);
        self.b.store(Type::U64, place, SPARE);
    }

    /// Only the first strand gets past this.
    pub(super) fn end_strands(&mut self, dump: Label) {
        let [again, joined, first] = [(); 3].map(|()| self.b.label());
        self.b.bind(again);
        if !self.dice.one_in(16) {
            self.b.push(Instruction::Step {
                step: Step::Join,
                timeout: None,
                dst: Reg::new(15),
                catch: Some(Catch {
                    progress: Reg::ZERO,
                    target: joined,
                }),
            });
            self.mix_in(Reg::new(15));
            self.b.jump(again);
        }
        self.b.bind(joined);
        self.b.push(Instruction::Branch {
            cond: Cond::Ne,
            ty: Type::U64,
            a: IS_FIRST,
            b: Operand::ZERO,
            target: first,
        });
        (1..4).for_each(|number| self.mix_in(Reg::new(number)));
        self.b.push(Instruction::Return);
        for (entry, start) in std::mem::take(&mut self.entries) {
            self.b.bind(entry);
            self.b.push(Instruction::Arm { target: dump });
            self.b.jump(start);
        }
        self.b.bind(first);
    }

    fn tag(&mut self) -> Operand {
        match self.dice.below(8) {
            0..6 => self.dice.below(2).into(),
            6 => (1u64 << 32).into(),
            _ => self.operand(),
        }
    }

    fn spawn(&mut self) -> Instruction {
        let mut target = self.target();
        if self.dice.one_in(2) {
            let entry = self.b.label();
            self.entries
                .push((entry, std::mem::replace(&mut target, entry)));
        }
        Instruction::Spawn {
            tag: self.tag(),
            target,
        }
    }

    /// As many strands as a run may have. They are four to a turn of the loop, which is within the budget.
    fn crowd(&mut self) {
        let (spawn, again) = (self.spawn(), self.b.label());
        self.b.wrapping(AluOp::Mov, Type::U64, SPARE, Reg::ZERO, 0);
        self.b.bind(again);
        (0..4).for_each(|_| self.b.push(spawn));
        let limit = u64::from(sys::COSY_MAX_STRANDS / 4 - self.dice.below(2) as u32);
        self.b.push(Instruction::Loop {
            ty: Type::U64,
            counter: SPARE,
            limit: limit.into(),
            target: again,
        });
    }

    /// A step within a call, so that strands switch with something on their call stacks.
    fn step_in_call(&mut self) -> Instruction {
        let [routine, past] = [(); 2].map(|()| self.b.label());
        self.b.jump(past);
        self.b.bind(routine);
        let step = if self.dice.one_in(2) {
            self.with_parts(Step::Join)
        } else {
            self.with_parts(Step::read(0, Span::new(0, 1)))
        };
        self.b.push(step);
        self.b.stoppable(false);
        self.b.push(Instruction::Return);
        self.b.bind(past);
        Instruction::Call { target: routine }
    }

    pub(super) fn about_strands(&mut self) -> Instruction {
        match self.dice.below(16) {
            0..6 => {
                if self.dice.one_in(1024) {
                    self.crowd();
                }
                self.spawn()
            }
            6..9 => Instruction::Stop { tag: self.tag() },
            9..11 => {
                let spawn = self.spawn();
                self.b.push(spawn);
                self.with_parts(Step::Join)
            }
            11 => self.with_parts(Step::Join),
            12 if self.dice.one_in(2) => Instruction::Return,
            12 => Instruction::Arm {
                target: self.target(),
            },
            13 | 14 => self.step_in_call(),
            _ => self.step(),
        }
    }

    pub(super) fn atomic(&mut self, ty: Type) -> Instruction {
        let address = match self.dice.below(8) {
            0..5 if !self.shared.is_empty() => self.shared_address(),
            7 => self.address(),
            _ => self.amount(),
        };
        let op = self.dice.pick(AtomicOp::ALL);
        let value = if op == AtomicOp::Load {
            Operand::ZERO
        } else {
            self.operand()
        };
        let expected = match op {
            AtomicOp::Exchange if self.dice.one_in(4) => self.operand(),
            AtomicOp::Exchange => {
                // What is there, perhaps with other bits above the type's.
                let read_as = if self.dice.one_in(4) { self.ty() } else { ty };
                self.b.load(read_as, SPARE, address);
                SPARE.into()
            }
            _ => Operand::ZERO,
        };
        Instruction::Intrinsic(Intrinsic::Atomic {
            dst: self.reg(),
            op,
            ty,
            address,
            value,
            expected,
        })
    }
}
