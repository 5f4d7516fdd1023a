//! Loops that pay afterwards.
//!
//! Such a loop works out how many turns its fuel allows, and pays once it has made that **stretch**
//! of them. The turns have no way out but the counter's test and traps, so rustc can unroll and
//! vectorise them as it does the source.

use std::fmt::Write;

use cosy_isa::{AluOp, Cond, Instruction, Operand, Overflow, Reg, Type};

use super::counters::Counter;
use super::graph::Graph;
use super::operands::{Placed, Set, bit};
use super::statements::{Statements, comparison, module};
use super::text::put;

/// `Cpu::reach` allows fewer turns than this.
const MAX_TURNS: u64 = 1 << 19;

pub(super) struct Stretch {
    pub blocks: Vec<usize>,
    counter: Counter,
    /// The fuel of a turn.
    cost: usize,
    sums: Vec<Sum>,
    /// Totals that wrap in a narrow type. rustc vectorises them only if they have it between turns.
    narrow: Vec<(Reg, Type)>,
    /// The cell that each turn tells how far an output is written. It is stored on the ways out.
    note: Option<u64>,
}

/// A register to which the loop only adds small amounts. If it has room for a whole stretch of
/// them, their checks for overflow fall away.
struct Sum {
    reg: Reg,
    ty: Type,
    /// The most that a turn adds.
    amount: u64,
}

impl Stretch {
    pub fn new(graph: &Graph, blocks: &[usize], counter: Counter, cost: usize) -> Stretch {
        let (mut sums, mut others) = (Vec::<Sum>::new(), 0);
        for code in blocks.iter().map(|&block| graph.instructions(block)) {
            for (position, placed) in code.iter().enumerate() {
                match addition(placed, &code[..position]) {
                    None => others |= placed.effect.assigns,
                    Some(new) => match sums.iter_mut().find(|sum| sum.reg == new.reg) {
                        Some(sum) if sum.ty == new.ty => sum.amount += new.amount,
                        Some(_) => others |= bit(new.reg),
                        None => sums.push(new),
                    },
                }
            }
        }
        sums.retain(|sum| {
            bit(sum.reg) & others == 0 && sum.amount <= sum.ty.max_value() / MAX_TURNS
        });
        let (narrow, note) = match *blocks {
            [only] => (
                narrow_totals(graph.instructions(only)),
                note(graph, graph.instructions(only)),
            ),
            _ => Default::default(),
        };
        Stretch {
            blocks: blocks.to_vec(),
            counter,
            cost,
            sums,
            narrow,
            note,
        }
    }

    /// A unit of fuel lasts for about `2^ahead / 2^behind` of the counter.
    fn shifts(&self) -> [u32; 2] {
        let ahead = self.counter.step.unsigned_abs().next_power_of_two().ilog2();
        [ahead, self.cost.ilog2()]
    }

    /// The text up to the first turn, which starts with `header`.
    pub fn start(&self, out: &mut Statements<'_>, scope: usize, header: &[Placed]) -> String {
        let (counter, [ahead, behind]) = (self.counter, self.shifts());
        let (value, limit) = (out.value(counter.value), out.value(counter.limit));
        // Under this mask the counter has no sign, and rises.
        let sign = u64::from(counter.ty.is_signed() && counter.cond != Cond::Ne) << 63;
        let reach = match sign ^ (counter.step >> 63) as u64 {
            0 => format!("m.reach(from,{limit},{ahead},{behind})"),
            mask => format!(
                "u64_::xor(m.reach(u64_::xor(from,{mask}),u64_::xor({limit},{mask}),{ahead},{behind}),{mask})"
            ),
        };
        let mut text = format!("let from={value};let to={reach};");
        for Sum { reg, ty, amount } in &self.sums {
            let most = ty.max_value() - amount * MAX_TURNS;
            let is_tight = out.condition(Cond::Gt, *ty, *reg, most.into());
            put!(text, "let tight{}={is_tight};", reg.number());
        }
        out.roomy = self.sums.iter().fold(0, |set: Set, sum| set | bit(sum.reg));
        // With the first turn's address checked out here, rustc can see that the others' need no check.
        if let Instruction::Load {
            ty, base, offset, ..
        } = header[0].instruction
            && let (region, address) = out.place(header[0].hint, base, offset, false)
            && region != "m"
        {
            put!(text, "{region}.load{}({address});", ty.bits());
        }
        for (reg, ty) in &self.narrow {
            put!(text, "let mut n{0}=r{0} as u{1};", reg.number(), ty.bits());
        }
        if let Some(cell) = self.note {
            put!(text, "let mut note=w.load64({cell},0);");
        }
        out.note = self.note;
        put!(text, "'t{scope}:loop{{");
        for (reg, _) in &self.narrow {
            put!(text, "r{0}=n{0} as u64;", reg.number());
        }
        text
    }

    /// Takes another turn if the stretch has one, and otherwise pays.
    pub fn end_turn(&self, out: &mut Statements<'_>, scope: usize) {
        let (counter, [ahead, behind]) = (self.counter, self.shifts());
        let (cond, ty) = match counter.cond {
            Cond::Ne if counter.step > 0 => (Cond::Lt, Type::U64),
            Cond::Ne => (Cond::Gt, Type::U64),
            cond => (cond, counter.ty),
        };
        let value = out.value(counter.value);
        let (low, high) = if counter.step > 0 {
            ("from", &*value)
        } else {
            (&*value, "from")
        };
        for (reg, ty) in &self.narrow {
            put!(out.text, "n{0}=r{0} as u{1};", reg.number(), ty.bits());
        }
        put!(
            out.text,
            "if {}::{}({value},to){{continue 't{scope};}}",
            module(ty),
            comparison(cond)
        );
        out.store_note();
        put!(out.text, "m.settle({low},{high},{ahead},{behind});");
    }
}

/// The registers of a turn that one instruction alone names, and of which it needs only the low bits.
fn narrow_totals(turn: &[Placed]) -> Vec<(Reg, Type)> {
    let names = |reg| {
        turn.iter()
            .filter(|it| (it.effect.reads | it.effect.assigns) & bit(reg) != 0)
            .count()
    };
    let totals = turn.iter().filter_map(|placed| match placed.instruction {
        Instruction::Alu {
            op: AluOp::Add | AluOp::Sub | AluOp::Mul,
            ty,
            overflow: Overflow::Wrap,
            dst,
            a,
            ..
        } => (dst == a && ty.bits() < 64 && names(dst) == 1).then_some((dst, ty)),
        _ => None,
    });
    totals.collect()
}

/// The one cell of an output that a turn stores to, if it does nothing else with cells.
fn note(graph: &Graph, turn: &[Placed]) -> Option<u64> {
    let mut accesses = turn.iter().filter_map(|placed| match placed.instruction {
        Instruction::Load { base, offset, .. } | Instruction::Store { base, offset, .. }
            if base == Reg::ZERO && offset.reg == Reg::ZERO =>
        {
            let is_cell = graph.cells.iter().any(|cells| cells.contains(&offset.imm));
            is_cell.then_some((offset.imm, placed.instruction))
        }
        _ => None,
    });
    match (accesses.next()?, accesses.next()) {
        ((cell, Instruction::Store { ty: Type::U64, .. }), None) => Some(cell),
        _ => None,
    }
}

/// What `placed` does to a register, if that is to add a small amount to it with a check.
fn addition(placed: &Placed, before: &[Placed]) -> Option<Sum> {
    let Instruction::Alu {
        op: AluOp::Add,
        ty,
        overflow: Overflow::Trap,
        dst,
        a,
        b,
    } = placed.instruction
    else {
        return None;
    };
    let amount = greatest(b, before).filter(|&amount| amount <= u32::MAX.into())?;
    (a == dst && dst != Reg::ZERO).then_some(Sum {
        reg: dst,
        ty,
        amount,
    })
}

/// The greatest value of an operand, without a sign, as far as the instructions `before` it show.
fn greatest(operand: Operand, before: &[Placed]) -> Option<u64> {
    if operand.reg == Reg::ZERO {
        return Some(operand.imm);
    }
    let source = before
        .iter()
        .rfind(|it| it.effect.assigns == bit(operand.reg))?;
    let most = match source.instruction {
        Instruction::Alu { op, ty, b, .. } => {
            use AluOp::{And, Clz, Ctz, Eq, Ge, Gt, Le, Lt, Ne, Popcount};
            match op {
                Eq | Ne | Lt | Le | Gt | Ge => 1,
                Clz | Ctz | Popcount => 64,
                _ if ty.is_signed() => return None,
                And if b.reg == Reg::ZERO => b.imm,
                _ => ty.max_value(),
            }
        }
        Instruction::Load { ty, .. } if !ty.is_signed() => ty.max_value(),
        _ => return None,
    };
    most.checked_add(operand.imm)
}
