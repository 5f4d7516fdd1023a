//! Adds the instructions that note a function's writes to a slice.
//!
//! Before a write, the `End` of the extent must be its address, or else [`seek`](super::seek) makes
//! it so. The `End` moves on only after the write, so that it is true wherever the run ends.

use cosy_isa::Cell;

use super::appends::Sum;
use super::plan::{Nest, Plan};
use crate::ir::{
    Alu, Block, Cond, Endian, Function, FunctionId, Inst, Intrinsic, Op, Operand, Overflow, Slices,
    Symbol, Type, Var, field,
};

/// A slice whose writes are noted.
#[derive(Clone, Copy)]
pub(super) struct Noted {
    pub bit: Slices,
    pub cells: Symbol,
    pub seek: FunctionId,
}

/// `written` gives the slices that an instruction may write to.
pub(super) fn add(
    function: &mut Function,
    nest: &Nest,
    plans: &[(Noted, Plan)],
    written: &dyn Fn(&Inst) -> Slices,
) {
    let count = function.blocks.len();
    for (slice, plan) in plans {
        for (header, cursor) in &plan.appending {
            test_on_the_way_in(function, nest, *header, *slice, cursor);
        }
    }
    for block in 0..count {
        if !(function.blocks[block].insts.iter()).any(|inst| written(inst) != 0) {
            continue;
        }
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let next = std::mem::take(&mut function.blocks[block].next);
        let mut code = Code::new(function, block, 0);
        let (last, mut ends_in_step) = (insts.len() - 1, None);
        for (position, mut inst) in insts.into_iter().enumerate() {
            let slices = written(&inst);
            let plans = plans.iter().filter(|(slice, _)| slices & slice.bit != 0);
            let slices = Vec::from_iter(plans.clone().map(|&(slice, _)| slice));
            if slices.is_empty() {
                code.push(inst);
                continue;
            }
            code.location = inst.location;
            let address = code.prepare(&mut inst, &slices);
            for (slice, _) in plans.filter(|(_, plan)| !plan.appends[block]) {
                let address = code.compute(Alu::Add, address[0], address[1]);
                code.test(*slice, address);
            }
            code.push(inst.clone());
            match position == last {
                true => ends_in_step = Some((inst, address, slices)),
                false => code.commit(&inst, address, &slices, true),
            }
        }
        let block = code.block;
        function.blocks[block].next = next;
        if let Some((step, address, slices)) = ends_in_step {
            for edge in [0, 1] {
                Code::on_edge(function, block, edge, |code| {
                    code.commit(&step, address, &slices, edge == 0);
                });
            }
        }
    }
    function.tidy();
}

fn test_on_the_way_in(
    function: &mut Function,
    nest: &Nest,
    header: usize,
    slice: Noted,
    cursor: &Sum,
) {
    for &(before, edge) in &nest.entrances[header] {
        Code::on_edge(function, before, edge, |code| {
            let mut address = Operand::constant(cursor.constant);
            for &(var, factor) in &cursor.terms {
                let term = match factor {
                    1 => Var(var).into(),
                    _ => code.compute(Alu::Mul, Var(var).into(), factor.into()),
                };
                address = code.compute(Alu::Add, term, address);
            }
            code.test(slice, address);
        });
    }
}

/// Adds to a block that has no terminator yet.
struct Code<'a> {
    function: &'a mut Function,
    block: usize,
    location: u32,
}

impl Code<'_> {
    fn new(function: &mut Function, block: usize, location: u32) -> Code<'_> {
        Code {
            function,
            block,
            location,
        }
    }

    /// Puts code on the way from `block` to its successor `edge`, ahead of any that is there.
    fn on_edge(
        function: &mut Function,
        block: usize,
        edge: usize,
        write: impl FnOnce(&mut Code<'_>),
    ) {
        let added = function.split_edge(block, edge, Vec::new());
        let Block { insts, next, .. } = std::mem::take(&mut function.blocks[added]);
        let mut code = Code::new(function, added, insts[0].location);
        write(&mut code);
        let last = &mut code.function.blocks[code.block];
        last.insts.extend(insts);
        last.next = next;
    }

    fn push(&mut self, inst: Inst) {
        self.function.blocks[self.block].insts.push(inst);
    }

    fn value(&mut self, op: Op, args: Vec<Operand>) -> Operand {
        let result = self.function.variable(Type::U64);
        self.push(Inst::new(op, vec![result], args, self.location));
        result.into()
    }

    fn compute(&mut self, op: Alu, a: Operand, b: Operand) -> Operand {
        match (op, b.as_constant()) {
            (Alu::Add, Some(constant)) => a.plus(constant),
            (Alu::Add, _) if a == Operand::ZERO => b,
            _ => self.value(Op::Alu(op, Type::U64, Overflow::Wrap), vec![a, b]),
        }
    }

    fn set(&mut self, slice: Noted, cell: Cell, value: Operand) {
        let cell = Operand::from(slice.cells).plus(cell.offset());
        let (op, args) = (
            Op::Store(Type::U64, Endian::Little),
            vec![Operand::ZERO, cell, value],
        );
        self.push(Inst::new(op, Vec::new(), args, self.location));
    }

    /// Gives the address of a write, as two operands to add up that outlast it, and has it keep its results.
    fn prepare(&mut self, write: &mut Inst, slices: &[Noted]) -> [Operand; 2] {
        let address = match &mut write.op {
            Op::Store(..) => return [write.args[0], write.args[1]],
            Op::Step(kind) => {
                kind.fills = slices.iter().fold(0, |bits, slice| bits | slice.bit);
                write.args[field::ADDR]
            }
            _ => write.args[0],
        };
        // The result, and of a step that fails the detail.
        for def in write.defs.iter_mut().step_by(2) {
            if *def == Var::ZERO {
                *def = self.function.variable(Type::U64);
            }
        }
        match write.defs.contains(&address.var) {
            true => [self.value(Op::Move, vec![address]), Operand::ZERO],
            false => [address, Operand::ZERO],
        }
    }

    /// Makes `address` the slice's `End`.
    fn test(&mut self, slice: Noted, address: Operand) {
        let cell = Operand::from(slice.cells).plus(Cell::End.offset());
        let end = self.value(
            Op::Load(Type::U64, Endian::Little),
            vec![Operand::ZERO, cell],
        );
        let (location, seek) = (self.location, self.function.blocks.len());
        let branch = Op::Branch(Cond::Ne, false);
        self.push(Inst::new(branch, Vec::new(), vec![end, address], location));
        let call = Inst::new(Op::Call(slice.seek), Vec::new(), vec![address], location);
        let blocks = &mut self.function.blocks;
        blocks[self.block].next = vec![seek, seek + 1];
        blocks.push(Block::new(vec![call, Inst::jump(location)], vec![seek + 1]));
        blocks.push(Block::default());
        self.block = seek + 1;
    }

    /// Moves the `End` behind what `write` has written, once it has `succeeded` or not.
    fn commit(&mut self, write: &Inst, address: [Operand; 2], slices: &[Noted], succeeded: bool) {
        let len = match write.op {
            Op::Store(ty, _) => u64::from(ty.bytes()).into(),
            Op::Step(_) if succeeded => write.defs[0].into(),
            Op::Step(_) => self.value(Op::Cast(Type::U32), vec![write.defs[2].into()]),
            // Its "none" is -1.
            Op::Intrinsic(Intrinsic::Format(_)) => {
                let op = Op::Alu(Alu::Max, Type::I64, Overflow::Wrap);
                self.value(op, vec![write.defs[0].into(), Operand::ZERO])
            }
            _ => write.args[1],
        };
        let rest = self.compute(Alu::Add, address[1], len);
        let end = self.compute(Alu::Add, address[0], rest);
        for &slice in slices {
            self.set(slice, Cell::End, end);
            if let Op::Step(_) = write.op {
                self.set(slice, Cell::Step, Operand::ZERO);
            }
        }
    }
}
