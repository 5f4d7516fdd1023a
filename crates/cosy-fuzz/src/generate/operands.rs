//! Random operands, which favour the edges of types, pages and regions.

use cosy_isa::{
    AluOp, DATA_ADDRESS, Endian, Label, Operand, Reg, Span, Type, shared_address, view_address,
};
use cosy_sys as sys;

use super::generator::Generator;

impl Generator<'_> {
    pub(super) fn ty(&mut self) -> Type {
        if self.dice.one_in(4) {
            Type::U64
        } else {
            self.dice.pick(Type::ALL)
        }
    }

    pub(super) fn endian(&mut self) -> Endian {
        self.dice
            .pick(&[Endian::Little, Endian::Little, Endian::Big])
    }

    /// Mostly forward, so that most programs end.
    pub(super) fn target(&mut self) -> Label {
        let first = if self.dice.one_in(8) { 0 } else { self.at + 1 };
        self.dice.pick(&self.labels[first..])
    }

    pub(super) fn reg(&mut self) -> Reg {
        let limit = if self.dice.one_in(16) {
            Reg::COUNT
        } else {
            self.busy_regs.into()
        };
        Reg::new(self.dice.below(limit) as u8)
    }

    pub(super) fn constant(&mut self) -> u64 {
        let (ty, bit) = (self.dice.pick(Type::ALL), self.dice.below(64));
        match self.dice.below(8) {
            0..3 => bit as u64,
            3 => self.dice.word(),
            4 => self.dice.near(1 << bit),
            5 => self.dice.near(ty.min_value()),
            6 => self.dice.near(ty.max_value()),
            _ => ty.fit(self.dice.word()),
        }
    }

    pub(super) fn operand(&mut self) -> Operand {
        match self.dice.below(5) {
            0..2 => self.constant().into(),
            2..4 => self.reg().into(),
            _ => Operand {
                reg: self.reg(),
                imm: self.constant(),
            },
        }
    }

    /// At most three pages, and often next to a page's edge.
    pub(super) fn offset(&mut self) -> u64 {
        let page = self.page as usize;
        match self.dice.below(3) {
            0 => self.dice.below(24) as u64,
            1 => self.dice.below(3 * page) as u64,
            _ => ((1 + self.dice.below(3)) * page - self.dice.below(10)) as u64,
        }
    }

    /// Like [`Self::offset`], but perhaps computed. A wild one may be anything.
    pub(super) fn amount(&mut self) -> Operand {
        match self.dice.below(12) {
            0..9 => self.offset().into(),
            9 if !self.tame => self.operand(),
            10 if !self.tame => {
                let edge = self
                    .dice
                    .pick(&[self.end, self.end / 2, sys::COSY_MAX_TEXT.into()]);
                self.dice.near(edge).into()
            }
            _ => {
                self.scratch += 1;
                let (masked, any) = (Reg::new(Reg::COUNT as u8 - self.scratch), self.reg());
                self.b
                    .wrapping(AluOp::And, Type::U64, masked, any, 2 * self.page - 1);
                masked.into()
            }
        }
    }

    pub(super) fn address(&mut self) -> Operand {
        if !self.shared.is_empty() && self.dice.one_in(3) {
            return self.shared_address();
        }
        let base = match self.dice.below(32) {
            31 => view_address(self.dice.below(8) as u8),
            28..31 => return (DATA_ADDRESS + self.dice.below(64) as u64).into(),
            8..28 if self.tame => view_address(self.dice.pick(&self.tame_views)),
            26..28 => view_address(0),
            _ => 0,
        };
        self.amount() + base as i64
    }

    /// In a shared memory, often at its end, and seldom in the region after the last.
    pub(super) fn shared_address(&mut self) -> Operand {
        let which = self.dice.below(self.shared.len());
        let offset = match self.dice.below(4) {
            0 => self.dice.near(self.shared[which]).into(),
            1 => self.amount(),
            _ => (8 * self.dice.below(3)).into(),
        };
        let stray = which < 5 && self.dice.one_in(32);
        offset + shared_address(which as u8 + u8::from(stray)) as i64
    }

    /// The two parts of an address in a load or a store.
    pub(super) fn access(&mut self) -> (Reg, Operand) {
        let address = self.address();
        match self.dice.below(8) {
            7 if !self.tame => (self.reg(), address),
            0..4 => (address.reg, address.imm.into()),
            _ => (Reg::ZERO, address),
        }
    }

    pub(super) fn span(&mut self) -> Span {
        Span {
            addr: self.address(),
            len: self.amount(),
        }
    }
}
