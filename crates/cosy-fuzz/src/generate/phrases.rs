//! Instructions that depend on each other, from which compiled code concludes that it needs no check.

use cosy_isa::{AluOp, Cond, DATA_ADDRESS, Instruction, Operand, Overflow, Reason, Reg, Type};

use super::generator::Generator;

impl Generator<'_> {
    /// Makes `reg` small, in one of the ways that can be known. Returns about how small.
    fn bound(&mut self, reg: Reg) -> u64 {
        let (from, small) = (self.reg(), self.dice.below(64) as u64);
        match self.dice.below(8) {
            0..2 => self.b.wrapping(AluOp::And, Type::U64, reg, from, small),
            2 => self.b.wrapping(AluOp::Rem, Type::U64, reg, from, small + 1),
            3 => {
                let ty = self.ty();
                self.b.wrapping(AluOp::Shr, ty, reg, from, 58 + small % 6);
                return 63 >> (small % 6);
            }
            4 => {
                let ty = self.dice.pick(&[Type::U8, Type::U8, Type::I8]);
                self.b.load(ty, reg, small);
                return 255;
            }
            5 => self
                .b
                .wrapping(AluOp::Mov, Type::U64, reg, Reg::ZERO, small),
            way => {
                let (cond, ty, b) = (self.dice.pick(Cond::ALL), self.ty(), small.into());
                let (a, target, reason) = (reg, self.target(), Reason::BadIndex);
                self.b.push(match way {
                    6 => Instruction::Assert {
                        cond,
                        ty,
                        a,
                        b,
                        reason,
                    },
                    _ => Instruction::Branch {
                        cond,
                        ty,
                        a,
                        b,
                        target,
                    },
                });
            }
        }
        small
    }

    /// Any arithmetic on `reg`, in place or not.
    fn sum_of(&mut self, reg: Reg, ty: Type) -> Instruction {
        let mut sum = self.alu(ty);
        if let Instruction::Alu { op, dst, a, b, .. } = &mut sum {
            if *op == AluOp::Mov || (!op.is_unary() && self.dice.one_in(4)) {
                b.reg = reg;
            } else {
                *a = reg;
            }
            if !self.dice.one_in(4) {
                *dst = reg;
            }
        }
        sum
    }

    fn load_or_store(&mut self, ty: Type, base: Reg, offset: Operand) -> Instruction {
        let (endian, dst, value) = (self.endian(), self.reg(), self.reg());
        match self.dice.one_in(3) {
            true => Instruction::Store {
                ty,
                endian,
                base,
                offset,
                value,
            },
            false => Instruction::Load {
                ty,
                endian,
                dst,
                base,
                offset,
            },
        }
    }

    pub(super) fn chained_sums(&mut self, ty: Type) -> Instruction {
        let (reg, other) = (self.reg(), self.reg());
        self.bound(other);
        self.bound(reg);
        let first_ty = self.ty();
        let first = self.sum_of(reg, first_ty);
        self.b.push(first);
        self.sum_of(reg, ty)
    }

    /// Checked arithmetic on values at the edges of its type or of 64 bits, of which nothing is known.
    pub(super) fn extreme_sum(&mut self, ty: Type) -> Instruction {
        let [a, b] = [(); 2].map(|()| {
            let (reg, edges) = (self.reg(), self.dice.pick(&[ty, ty, Type::I64]));
            let edge = self.dice.pick(&[edges.min_value(), edges.max_value()]);
            let value = self.dice.near(edge) >> self.dice.pick(&[0, 0, 0, 1, edges.bits() / 2]);
            self.b
                .wrapping(AluOp::Mov, Type::U64, reg, Reg::ZERO, value);
            reg
        });
        let next = self.b.label();
        self.b.jump(next);
        self.b.bind(next);
        Instruction::Alu {
            op: self
                .dice
                .pick(&[AluOp::Add, AluOp::Sub, AluOp::Mul, AluOp::Div, AluOp::Rem]),
            ty,
            overflow: Overflow::Jump(self.target()),
            dst: self.reg(),
            a,
            b: b.into(),
        }
    }

    /// An access whose largest index is next to the end of its region.
    pub(super) fn bounded_access(&mut self, ty: Type) -> Instruction {
        if self.tame {
            return self.neighbours(ty);
        }
        let index = self.reg();
        let mut most = self.bound(index);
        match self.dice.below(4) {
            0 => {
                let (op, sum_ty) = (self.dice.pick(&[AluOp::Shl, AluOp::Mul]), self.ty());
                let overflow = self.dice.pick(&[Overflow::Wrap, Overflow::Trap]);
                let (dst, a, b) = (index, index, 2.into());
                self.b.push(Instruction::Alu {
                    op,
                    ty: sum_ty,
                    overflow,
                    dst,
                    a,
                    b,
                });
                most *= if op == AluOp::Shl { 4 } else { 2 };
            }
            1 => {
                let sum_ty = self.ty();
                let sum = self.sum_of(index, sum_ty);
                self.b.push(sum);
            }
            _ => {}
        }
        let end = self
            .dice
            .pick(&[self.end, self.end, DATA_ADDRESS + super::data_bytes()]);
        let offset = end.wrapping_sub(most + self.dice.below(10) as u64);
        self.load_or_store(ty, index, offset.into())
    }

    /// Accesses through one register, some of them behind a branch or a change to it.
    pub(super) fn neighbours(&mut self, ty: Type) -> Instruction {
        let (base, mut offset) = self.access();
        if !self.tame && self.dice.one_in(4) {
            let edge = self.dice.pick(&[self.end, self.end, 1 << 14, 1 << 15]);
            offset.imm = edge - self.dice.below(24) as u64;
        }
        for _ in 0..=self.dice.below(3) {
            let (join, access_ty) = (self.b.label(), self.ty());
            if self.dice.one_in(3) {
                let (cond, a, b) = (self.dice.pick(Cond::ALL), self.reg(), self.operand());
                self.b.push(Instruction::Branch {
                    cond,
                    ty,
                    a,
                    b,
                    target: join,
                });
            }
            let mut access = self.load_or_store(access_ty, base, offset);
            if !self.tame && self.dice.one_in(6) {
                access = self.sum_of(base, ty);
            }
            self.b.push(access);
            if self.dice.one_in(3) {
                let (base, offset) = self.access();
                let between = self.load_or_store(access_ty, base, offset);
                self.b.push(between);
            }
            self.b.bind(join);
            offset = offset + self.dice.pick(&[0, 1, 1, 2, 4, 8, 8, 24]);
            if !self.tame && self.dice.one_in(8) {
                offset = offset + self.dice.pick(&[-9, 300, i16::MAX.into()]);
            }
        }
        self.load_or_store(ty, base, offset)
    }
}
