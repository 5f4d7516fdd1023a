//! Code for the instructions that compute.

use cosy_isa::{self as isa, AluOp, Instruction, Label, Reason, Reg, Span};

use super::writer::Writer;
use crate::ir::{Cond, Inst, Intrinsic, Op, Operand, Overflow, Trap, Type, mirrored, word};

impl Writer<'_> {
    /// Writes any instruction but one that only directs control. It may jump to `otherwise`.
    pub fn instruction(&mut self, inst: &Inst, otherwise: Option<Label>) {
        self.begin(inst.location);
        let dst = inst
            .defs
            .first()
            .map_or(Reg::ZERO, |&def| self.destination(def));
        let args = &inst.args[..];
        let instruction = match inst.op {
            Op::Undefined => return,
            Op::Move | Op::Part => {
                let from = self.source(args[0]);
                return self.move_one(self.place(inst.defs[0]), from);
            }
            Op::Call(callee) => return self.call(inst, callee.0 as usize),
            Op::Spawn(function) => return self.spawn(inst, function.0 as usize),
            Op::Strand(op) => return self.on_strand(inst, op),
            Op::Step(kind) => return self.step(inst, kind, otherwise),
            Op::Release => return self.release(args[0]),
            Op::Cast(ty) => wrapping(AluOp::Mov, ty, dst, Reg::ZERO, self.operand(args[0])),
            Op::Alu(op @ (AluOp::Add | AluOp::Sub), ..) if inst.is_modular() => {
                self.modular(op, dst, args)
            }
            Op::Alu(op, ty, overflow) => {
                let swap = inst.can_swap() && args[0].as_var().is_none();
                let a = self.register(args[usize::from(swap)]);
                let b = self.operand(if op.is_unary() {
                    Operand::ZERO
                } else {
                    args[usize::from(!swap)]
                });
                let overflow = match (overflow, otherwise) {
                    (Overflow::Trap, _) if op.can_overflow() => isa::Overflow::Trap,
                    (Overflow::Jump, Some(label)) if op.can_overflow() => {
                        isa::Overflow::Jump(label)
                    }
                    _ => isa::Overflow::Wrap,
                };
                Instruction::Alu {
                    op,
                    ty,
                    overflow,
                    dst,
                    a,
                    b,
                }
            }
            Op::Compare(cond, signed) => {
                let (cond, a, b) = self.comparison(cond, args);
                wrapping(comparing(cond), word(signed), dst, a, b)
            }
            Op::Assert(cond, signed, trap) => {
                let (cond, a, b) = self.comparison(cond, args);
                if let Trap::Bounds(mut check) = trap {
                    check.is_swapped ^= turns_round(args);
                    self.builder.describe(check);
                }
                Instruction::Assert {
                    cond,
                    ty: word(signed),
                    a,
                    b,
                    reason: reason(trap),
                }
            }
            Op::Load(ty, endian) => {
                let (base, offset) = self.sum(args);
                Instruction::Load {
                    ty,
                    endian,
                    dst,
                    base,
                    offset,
                }
            }
            Op::Store(ty, endian) => {
                let (base, offset) = self.sum(args);
                Instruction::Store {
                    ty,
                    endian,
                    base,
                    offset,
                    value: self.register(args[2]),
                }
            }
            Op::Zero => {
                let bytes = self.module.objects[args[0].symbol.0 as usize].bytes();
                let to = Span::new(self.operand(args[0]), bytes);
                Instruction::Intrinsic(isa::Intrinsic::Fill {
                    to,
                    byte: isa::Operand::ZERO,
                })
            }
            Op::Bind => {
                let mut views = self.addresses.views.iter().zip(0..);
                let Some((&(_, range), view)) =
                    views.find(|((array, _), _)| *array == args[0].symbol)
                else {
                    unreachable!("only views are bound")
                };
                Instruction::View { view, range }
            }
            Op::Intrinsic(intrinsic) => {
                Instruction::Intrinsic(self.intrinsic(intrinsic, dst, args, otherwise))
            }
            Op::Arm(body) => Instruction::Arm {
                target: self.functions[body.0 as usize],
            },
            Op::Disarm => Instruction::Disarm,
            op => unreachable!("{op:?} directs control"),
        };
        if matches!(inst.op, Op::Load(..) | Op::Store(..)) {
            self.hint(self.regions.of_sum(self.current, args[0], args[1]));
        }
        self.builder.push(instruction);
        if let Some(&def) = inst.defs.first() {
            self.save(def);
        }
    }

    /// `a cond b`, turned round if that puts a register alone on the left.
    pub fn comparison(&mut self, cond: Cond, args: &[Operand]) -> (Cond, Reg, isa::Operand) {
        if turns_round(args) {
            (
                mirrored(cond),
                self.register(args[1]),
                self.operand(args[0]),
            )
        } else {
            (cond, self.register(args[0]), self.operand(args[1]))
        }
    }

    /// A register and an operand whose sum is that of the first two arguments.
    fn sum(&mut self, args: &[Operand]) -> (Reg, isa::Operand) {
        let (a, b) = (self.operand(args[0]), self.operand(args[1]));
        (
            a.reg,
            isa::Operand {
                imm: b.imm.wrapping_add(a.imm),
                ..b
            },
        )
    }

    /// Addition or subtraction in 64 bits, where both immediates can go to one side.
    fn modular(&mut self, op: AluOp, dst: Reg, args: &[Operand]) -> Instruction {
        let (a, b) = (self.operand(args[0]), self.operand(args[1]));
        let moved = |reg, imm| {
            wrapping(
                AluOp::Mov,
                Type::U64,
                dst,
                Reg::ZERO,
                isa::Operand { reg, imm },
            )
        };
        let (sum, difference) = (a.imm.wrapping_add(b.imm), a.imm.wrapping_sub(b.imm));
        match op {
            AluOp::Add if b.reg == Reg::ZERO => moved(a.reg, sum),
            AluOp::Add => wrapping(op, Type::U64, dst, a.reg, isa::Operand { imm: sum, ..b }),
            _ if b.reg == Reg::ZERO => moved(a.reg, difference),
            _ => wrapping(
                op,
                Type::U64,
                dst,
                a.reg,
                isa::Operand {
                    imm: difference.wrapping_neg(),
                    ..b
                },
            ),
        }
    }

    fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        dst: Reg,
        args: &[Operand],
        otherwise: Option<Label>,
    ) -> isa::Intrinsic {
        let [a, b, c, d] =
            [0, 1, 2, 3].map(|index| self.operand(*args.get(index).unwrap_or(&Operand::ZERO)));
        let (first, second) = (Span::new(a, b), Span::new(c, d));
        match intrinsic {
            Intrinsic::Copy => isa::Intrinsic::Copy { to: first, from: c },
            Intrinsic::Fill => isa::Intrinsic::Fill { to: first, byte: c },
            Intrinsic::Compare => isa::Intrinsic::Compare {
                dst,
                left: first,
                right: second,
            },
            Intrinsic::FindByte => isa::Intrinsic::FindByte {
                dst,
                haystack: first,
                byte: c,
            },
            Intrinsic::Find => isa::Intrinsic::Find {
                dst,
                haystack: first,
                needle: second,
            },
            Intrinsic::Search(ty, endian, inclusive) => isa::Intrinsic::Search {
                dst,
                ty,
                endian,
                inclusive,
                keys: a,
                count: b,
                stride: c,
                key: d,
            },
            Intrinsic::Crc32c => isa::Intrinsic::Crc32c {
                dst,
                bytes: first,
                seed: c,
            },
            Intrinsic::Format(ty) => isa::Intrinsic::Format {
                dst,
                ty,
                to: first,
                value: c,
            },
            Intrinsic::Atomic(op, ty) => isa::Intrinsic::Atomic {
                dst,
                op,
                ty,
                address: a,
                value: b,
                expected: c,
            },
            Intrinsic::Parse(ty) => {
                let invalid = otherwise.unwrap_or_else(|| unreachable!("parsing ends a block"));
                isa::Intrinsic::Parse {
                    dst,
                    ty,
                    text: first,
                    invalid,
                }
            }
        }
    }
}

fn turns_round(args: &[Operand]) -> bool {
    args[0].as_var().is_none() && args[1].as_var().is_some()
}

fn wrapping(op: AluOp, ty: Type, dst: Reg, a: Reg, b: isa::Operand) -> Instruction {
    Instruction::Alu {
        op,
        ty,
        overflow: isa::Overflow::Wrap,
        dst,
        a,
        b,
    }
}

fn comparing(cond: Cond) -> AluOp {
    match cond {
        Cond::Eq => AluOp::Eq,
        Cond::Ne => AluOp::Ne,
        Cond::Lt => AluOp::Lt,
        Cond::Le => AluOp::Le,
        Cond::Gt => AluOp::Gt,
        Cond::Ge => AluOp::Ge,
    }
}

pub(super) fn reason(trap: Trap) -> Reason {
    match trap {
        Trap::Overflow => Reason::Overflow,
        Trap::BadIndex | Trap::Bounds(_) => Reason::BadIndex,
        Trap::Panic => Reason::Panic,
    }
}
