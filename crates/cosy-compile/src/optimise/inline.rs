//! Inlines helpers that are small or called once.

use super::simplify;
use crate::ir::{Block, Function, Inst, Module, Op, Var};

/// A helper of at most this many instructions costs about as much to call as to inline.
const SMALL: usize = 12;
/// How many instructions the further copies of one helper may add.
const MAX_GROWTH: usize = 192;

pub(super) fn inline_and_simplify(module: &mut Module) {
    let order = module.callees_first();
    let mut calls = vec![0usize; module.functions.len()];
    for inst in order
        .iter()
        .flat_map(|&index| module.functions[index].insts())
    {
        if let Op::Call(callee) = inst.op {
            calls[callee.0 as usize] += 1;
        }
    }
    let mut chosen = vec![false; module.functions.len()];
    for index in order {
        let mut function = std::mem::take(&mut module.functions[index]);
        inline_calls(&mut function, &module.functions, &chosen);
        if calls[index] > 1 {
            simplify(&mut function, &module.objects);
            let size = function.size();
            chosen[index] = size <= SMALL || size * (calls[index] - 1) <= MAX_GROWTH;
        } else {
            chosen[index] = true;
        }
        module.functions[index] = function;
    }
}

fn inline_calls(caller: &mut Function, functions: &[Function], chosen: &[bool]) {
    let count = caller.blocks.len();
    for index in 0..count {
        // From the end, so that each instruction moves to a new block only once.
        for position in (0..caller.blocks[index].insts.len()).rev() {
            if let Op::Call(callee) = caller.blocks[index].insts[position].op
                && chosen[callee.0 as usize]
            {
                inline_call(caller, index, position, &functions[callee.0 as usize]);
            }
        }
    }
    if caller.blocks.len() > count {
        caller.tidy();
    }
}

fn inline_call(caller: &mut Function, index: usize, position: usize, callee: &Function) {
    let (after, start) = (caller.blocks.len(), caller.blocks.len() + 1);
    let first_var = caller.types.len() as u32;
    let rename = |var: Var| {
        if var == Var::ZERO {
            var
        } else {
            Var(var.0 + first_var)
        }
    };
    caller.types.extend_from_slice(&callee.types);

    let head = &mut caller.blocks[index];
    let rest = Block {
        insts: head.insts.split_off(position + 1),
        next: std::mem::take(&mut head.next),
    };
    let call = head.end_with_jump(start);
    let arguments = callee.parameters.iter().zip(&call.args);
    head.append(arguments.map(|(&to, &from)| Inst::assign(rename(to), from, call.location)));
    caller.blocks.push(rest);

    for block in &callee.blocks {
        let mut block = block.clone();
        for inst in &mut block.insts {
            for def in &mut inst.defs {
                *def = rename(*def);
            }
            for arg in &mut inst.args {
                arg.var = rename(arg.var);
            }
        }
        for next in &mut block.next {
            *next += start;
        }
        if matches!(block.terminator().op, Op::Return) {
            let end = block.end_with_jump(after);
            let results = call.defs.iter().zip(end.args);
            block.append(results.map(|(&to, from)| Inst::assign(to, from, end.location)));
        }
        caller.blocks.push(block);
    }
}
