//! Random instructions and steps.

use cosy_isa::{
    AluOp, Catch, Cond, Endian, Instruction, Intrinsic, Operand, Overflow, Reason, Reg, Span, Step,
    Type, view_address,
};
use cosy_sys::{self as sys};

use super::generator::{Generator, TAME_VIEWS};
use super::texts::{RARE_BYTE, TEXTS};

pub(super) const MAX_INSTRUCTIONS: usize = 24;

impl Generator<'_> {
    pub(super) fn program(&mut self) {
        TEXTS.iter().for_each(|text| _ = self.b.data(text));
        self.labels = (0..=1 + self.dice.below(MAX_INSTRUCTIONS))
            .map(|_| self.b.label())
            .collect();
        let dump = self.b.label();
        if !self.dice.one_in(4) {
            self.b.push(Instruction::Arm { target: dump });
        }
        if self.has_strands {
            self.mark_first_strand();
        }
        if self.tame {
            (0..TAME_VIEWS).for_each(|which| self.bind_tame(which));
        }
        for at in 0..self.labels.len() - 1 {
            (self.at, self.scratch) = (at, 0);
            self.b.bind(self.labels[at]);
            let instruction = self.instruction();
            self.b.push(instruction);
            self.b.stoppable(false);
        }
        self.b.bind(self.labels[self.at + 1]);
        if self.has_strands {
            self.end_strands(dump);
        }
        if self.tame {
            for (dst, view) in (self.busy_regs..).map(Reg::new).zip(self.tame_views) {
                let bytes = Span::new(view_address(view), 4 * self.page);
                self.b.intrinsic(Intrinsic::Crc32c {
                    dst,
                    bytes,
                    seed: Operand::ZERO,
                });
            }
        }
        self.b.exit(sys::COSY_MAX_VALUES as u8);
        // This shows the registers of a run that fails.
        self.b.bind(dump);
        for number in 1..self.busy_regs {
            match self.has_strands {
                true => self.mix_in(Reg::new(number)),
                false => self.b.store(Type::U64, 8 * number, Reg::new(number)),
            }
        }
    }

    fn bind_tame(&mut self, which: usize) {
        let range = Span::new((6 + 4 * which as u64) * self.page, 4 * self.page);
        self.b.push(Instruction::View {
            view: self.tame_views[which],
            range,
        });
    }

    fn instruction(&mut self) -> Instruction {
        let (ty, endian) = (self.ty(), self.endian());
        if self.has_strands && self.dice.one_in(2) {
            return self.about_strands();
        }
        match self
            .dice
            .below(if self.shared.is_empty() { 43 } else { 52 })
        {
            42.. => self.atomic(ty),
            32..36 => self.bounded_access(ty),
            36..38 => self.neighbours(ty),
            38..40 => self.chained_sums(ty),
            40..42 => self.extreme_sum(ty),
            0..9 => self.alu(ty),
            9..11 => Instruction::Branch {
                cond: self.dice.pick(Cond::ALL),
                ty,
                a: self.reg(),
                b: self.operand(),
                target: self.target(),
            },
            11 => {
                let counter = Reg::new(self.reg().number().max(1));
                let target = self.labels[self.dice.below(self.at + 1)];
                Instruction::Loop {
                    ty,
                    counter,
                    limit: self.operand(),
                    target,
                }
            }
            12..15 => {
                let (base, offset) = self.access();
                Instruction::Load {
                    ty,
                    endian,
                    dst: self.reg(),
                    base,
                    offset,
                }
            }
            15..17 => {
                let (base, offset) = self.access();
                Instruction::Store {
                    ty,
                    endian,
                    base,
                    offset,
                    value: self.reg(),
                }
            }
            17..24 => Instruction::Intrinsic(self.intrinsic(ty, endian)),
            24..29 => self.step(),
            29 if self.tame => {
                let which = self.dice.below(TAME_VIEWS);
                self.bind_tame(which);
                let to = Span::new(view_address(self.tame_views[which]), 4 * self.page);
                Instruction::Intrinsic(Intrinsic::Fill {
                    to,
                    byte: self.operand(),
                })
            }
            29 => Instruction::View {
                view: self.dice.pick(&[0, 0, 1, 4, 5]),
                range: self.span(),
            },
            _ => self.control(ty),
        }
    }

    pub(super) fn alu(&mut self, ty: Type) -> Instruction {
        let op = self.dice.pick(AluOp::ALL);
        let overflow = match self.dice.below(if op.can_overflow() { 4 } else { 1 }) {
            2 => Overflow::Trap,
            3 => Overflow::Jump(self.target()),
            _ => Overflow::Wrap,
        };
        let a = if op == AluOp::Mov {
            Reg::ZERO
        } else {
            self.reg()
        };
        let b = if op.is_unary() {
            Operand::ZERO
        } else {
            self.operand()
        };
        Instruction::Alu {
            op,
            ty,
            overflow,
            dst: self.reg(),
            a,
            b,
        }
    }

    fn control(&mut self, ty: Type) -> Instruction {
        match self.dice.below(12) {
            0 => Instruction::Jump {
                target: self.target(),
            },
            1..3 => Instruction::Call {
                target: self.target(),
            },
            3 => Instruction::Return,
            4..6 => Instruction::Arm {
                target: self.target(),
            },
            6 => Instruction::Disarm,
            7 => Instruction::Exit {
                results: self.dice.below(17) as u8,
                files: self.dice.pick(&[0, 1 << 16]).into(),
            },
            8 => Instruction::Fail {
                errno: self.operand(),
                detail: self.operand(),
            },
            _ => {
                let reason = self.dice.pick(&[
                    Reason::Overflow,
                    Reason::DivideByZero,
                    Reason::BadIndex,
                    Reason::Panic,
                ]);
                Instruction::Assert {
                    cond: self.dice.pick(Cond::ALL),
                    ty,
                    a: self.reg(),
                    b: self.operand(),
                    reason,
                }
            }
        }
    }

    fn intrinsic(&mut self, ty: Type, endian: Endian) -> Intrinsic {
        let (dst, range) = (self.reg(), self.span());
        match self.dice.below(10) {
            0 => Intrinsic::Copy {
                to: range,
                from: self.address(),
            },
            1 => Intrinsic::Fill {
                to: range,
                byte: self.operand(),
            },
            2 => Intrinsic::Compare {
                dst,
                left: range,
                right: self.span(),
            },
            3 => Intrinsic::FindByte {
                dst,
                haystack: range,
                byte: self.dice.pick(&[b'1', b'a', 0, RARE_BYTE]).into(),
            },
            4..6 => Intrinsic::Find {
                dst,
                haystack: range,
                needle: self.span(),
            },
            6 => {
                let (count, stride) = match self.tame || !self.dice.one_in(4) {
                    true => (
                        self.dice.below(self.page as usize / 4).into(),
                        self.dice.below(12).into(),
                    ),
                    false => (range.len, self.operand()),
                };
                Intrinsic::Search {
                    dst,
                    ty,
                    endian,
                    inclusive: self.dice.one_in(2),
                    keys: range.addr,
                    count,
                    stride,
                    key: self.operand(),
                }
            }
            7 => Intrinsic::Crc32c {
                dst,
                bytes: range,
                seed: self.operand(),
            },
            8 => Intrinsic::Format {
                dst,
                ty,
                to: range,
                value: self.operand(),
            },
            _ => {
                let text = if self.dice.one_in(2) {
                    range
                } else {
                    self.b.data(self.dice.pick(&TEXTS))
                };
                Intrinsic::Parse {
                    dst,
                    ty,
                    text,
                    invalid: self.target(),
                }
            }
        }
    }

    pub(super) fn step(&mut self) -> Instruction {
        let file = if self.dice.one_in(16) {
            self.reg().into()
        } else {
            Operand::ZERO
        };
        let mut buffer = self.span();
        buffer.len.imm &= u64::from(u32::MAX);
        if self.tame && !self.dice.one_in(3) {
            buffer.addr = view_address(self.dice.pick(&self.tame_views)).into();
        }
        let offset = match self.dice.below(8) {
            0..2 => None,
            2 => Some(self.operand()),
            _ => Some(self.offset().into()),
        };
        let all = self.dice.one_in(4);
        let step = match self.dice.below(16) {
            0..10 => Step::Read {
                file,
                buffer,
                offset,
                all,
            },
            10..14 => Step::Write {
                file,
                buffer,
                offset,
                all,
            },
            14 => Step::Nop,
            _ => self.dice.pick(&[Step::Getpid, Step::Close { file }]),
        };
        self.with_parts(step)
    }

    pub(super) fn with_parts(&mut self, step: Step) -> Instruction {
        let timeout = self.dice.one_in(8).then(|| self.operand());
        let catch = self.dice.one_in(2).then(|| Catch {
            progress: self.reg(),
            target: self.target(),
        });
        let is_stoppable = step.is_io() && self.dice.one_in(if self.has_strands { 2 } else { 16 });
        self.b.stoppable(is_stoppable);
        Instruction::Step {
            step,
            timeout,
            dst: self.reg(),
            catch,
        }
    }
}
