//! Does several turns at once of a short loop that only counts its turns, such as `for _ in 0..256`.

use crate::ir::{Alu, Cond, Function, Inst, Op, Operand, Var};

const FACTOR: u64 = 4;
/// The longest body, beside which the count is still worth saving.
const MAX_BODY: usize = 6;

pub(super) fn unroll(function: &mut Function) {
    let entries = function.predecessors();
    let mut uses = vec![0u32; function.types.len()];
    for arg in function.insts().flat_map(|inst| &inst.args) {
        uses[arg.var.0 as usize] += 1;
    }
    for (header, predecessors) in entries.iter().enumerate() {
        let &[before, body] = &predecessors[..] else {
            continue;
        };
        let [test] = &function.blocks[header].insts[..] else {
            continue;
        };
        let block = &function.blocks[body];
        if matches!(test.op, Op::Branch(Cond::Lt, _))
            && function.blocks[header].next[0] == body
            && entries[body] == [header]
            && block.next == [header]
            && function.blocks[before].next == [header]
            && let (Some(counter), Some(end)) = (test.args[0].as_var(), test.args[1].as_constant())
            && uses[counter.0 as usize] == 2
            && end.is_multiple_of(FACTOR)
            && end as i64 > 0
            && starts_at_zero(&function.blocks[before].insts, counter)
            && let Some((step, work)) = block.body().split_last()
            && work.len() <= MAX_BODY
            && adds_one(step, counter)
            && work.iter().all(|inst| !inst.defs.contains(&counter))
        {
            let copies: Vec<Inst> = (1..FACTOR).flat_map(|_| work).cloned().collect();
            function.blocks[body].insts.splice(..0, copies);
            function.blocks[header].insts[0].args[1] = Operand::constant(end / FACTOR);
        }
    }
}

fn starts_at_zero(insts: &[Inst], counter: Var) -> bool {
    let start = insts.iter().rfind(|inst| inst.defs.contains(&counter));
    start.is_some_and(|inst| matches!(inst.op, Op::Move) && inst.args[0] == Operand::ZERO)
}

fn adds_one(inst: &Inst, counter: Var) -> bool {
    matches!(inst.op, Op::Alu(Alu::Add, ..))
        && inst.defs == [counter]
        && inst.args == [counter.into(), Operand::constant(1)]
}
