//! The function that a program calls before it writes elsewhere than behind its latest write.

use cosy_isa::Cell;

use crate::ir::{Alu, Builder, Cond, Endian, Function, Operand, Symbol, Type, Var};

const WORD: Type = Type::U64;

/// Takes an address, and makes that the `End` in `cells`. If it lies outside the extent, that goes
/// to the map and a new one starts. The run may be ended at any instruction.
pub(super) fn function(cells: Symbol, location: u32) -> Function {
    let mut code = Code {
        builder: Builder::new("", &[WORD]),
        cells,
    };
    code.seek();
    let mut function = code.builder.finish().functions.swap_remove(0);
    function.tidy();
    for block in &mut function.blocks {
        for inst in &mut block.insts {
            inst.location = location;
        }
    }
    function
}

struct Code {
    builder: Builder,
    cells: Symbol,
}

impl Code {
    fn get(&mut self, cell: Cell) -> Var {
        let address = Operand::from(self.cells).plus(cell.offset());
        self.builder.load(WORD, Endian::Little, address)
    }

    fn set(&mut self, cell: Cell, value: impl Into<Operand>) {
        let address = Operand::from(self.cells).plus(cell.offset());
        (self.builder).store(WORD, Endian::Little, address, value.into());
    }

    fn compute(&mut self, op: Alu, a: impl Into<Operand>, b: impl Into<Operand>) -> Var {
        self.builder.wrapping(op, WORD, a.into(), b.into())
    }

    /// Adds the code of `then`, which runs if `a cond b`.
    fn when(&mut self, cond: Cond, a: Var, b: Var, then: impl FnOnce(&mut Code)) {
        let [taken, onward] = [(); 2].map(|()| self.builder.block());
        self.builder.branch(cond, WORD, a, b, taken, onward);
        self.builder.switch_to(taken);
        then(self);
        self.builder.jump(onward);
        self.builder.switch_to(onward);
    }

    fn seek(&mut self) {
        let address = self.builder.parameters(Builder::ENTRY)[0];
        let [end, high] = [Cell::End, Cell::High].map(|cell| self.get(cell));
        let (end, start) = (self.compute(Alu::Max, end, high), self.get(Cell::Start));
        self.when(Cond::Le, start, address, |code| {
            code.when(Cond::Le, address, end, |code| {
                code.set(Cell::High, end);
                code.set(Cell::End, address);
                code.builder.ret(&[]);
            });
        });
        let (limit, base) = (self.get(Cell::Limit), self.get(Cell::Base));
        let end = self.compute(Alu::Min, end, limit);
        let start = self.compute(Alu::Max, start, base);
        self.when(Cond::Lt, start, end, |code| {
            let first = code.compute(Alu::Sub, start, base);
            let last = code.compute(Alu::Sub, end, Operand::from(base).plus(1));
            code.mark(first, last);
        });
        // The extent is empty until it is in its new place.
        self.set(Cell::High, 0);
        self.set(Cell::End, 0);
        self.set(Cell::Start, address);
        self.set(Cell::End, address);
        self.builder.ret(&[]);
    }

    /// Sets the bits of the map from `first` to `last`.
    fn mark(&mut self, first: Var, last: Var) {
        let (map, used) = (self.get(Cell::Map), self.get(Cell::MapBytes));
        let last_word = self.word_of(last);
        self.when(Cond::Ge, last_word, used, |code| {
            let needed = Operand::from(last_word).plus(8);
            let at = code.compute(Alu::Add, map, used);
            let len = code.compute(Alu::Sub, needed, used);
            code.builder.fill(at, len, 0);
            code.set(Cell::MapBytes, needed);
        });
        let last_word = self.compute(Alu::Add, last_word, map);
        let first_word = self.word_of(first);
        let first_word = self.compute(Alu::Add, first_word, map);
        // Shifts are modulo 64.
        let bits = self.compute(Alu::Shl, u64::MAX, first);
        self.when(Cond::Ne, first_word, last_word, |code| {
            code.add_bits(first_word, bits);
            let between = Operand::from(first_word).plus(8);
            let len = code.compute(Alu::Sub, last_word, between);
            code.builder.fill(between, len, 0xff);
            code.builder.assign(bits, u64::MAX);
        });
        let spare = self.compute(Alu::Xor, last, 63);
        let up_to_last = self.compute(Alu::Shr, u64::MAX, spare);
        let bits = self.compute(Alu::And, bits, up_to_last);
        self.add_bits(last_word, bits);
    }

    /// Where in the map the word with a bit is.
    fn word_of(&mut self, bit: Var) -> Var {
        let byte = self.compute(Alu::Shr, bit, 3);
        self.compute(Alu::And, byte, !7)
    }

    fn add_bits(&mut self, address: Var, bits: Var) {
        let old = self.builder.load(WORD, Endian::Little, address);
        let new = self.compute(Alu::Or, old, bits);
        self.builder.store(WORD, Endian::Little, address, new);
    }
}
