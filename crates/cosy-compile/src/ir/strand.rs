//! Makes the function of each strand, and finds the memory that it owns.
//!
//! A strand's code is written among the blocks of its parent, and reads the parent's variables. Those
//! become the parameters of its function. It names arrays as any function does; `emit/frames.rs`
//! then gives each strand of a pool its own.

use std::collections::HashMap;

use cosy_isa::Type;

use super::code::{Block, Function, Mark, Module, Object};
use super::inst::{Inst, Op};
use super::operand::{Symbol, Var};

impl Module {
    /// The innermost strand with a pool that a strand is, or is started within. Its frames have the strand's arrays.
    pub(crate) fn home(&self, strand: Option<usize>) -> Option<usize> {
        std::iter::successors(strand, |&it| self.strands[it].parent)
            .find(|&it| self.strands[it].pool.is_some())
    }

    /// The strand whose frames have an array, unless that exists once.
    pub(crate) fn home_of(&self, array: Symbol) -> Option<usize> {
        self.home(self.owners.get(&array).copied())
    }

    /// Lengthens the head of a strand's frame, and gives where the new bytes start.
    pub(crate) fn extend_head(&mut self, strand: usize, more: u64, least_align: u64) -> u64 {
        let head = &mut self.objects[self.strands[strand].head.0 as usize];
        let Object::Array { bytes, align } = head else {
            unreachable!("a head is an array")
        };
        let start = bytes.next_multiple_of(least_align);
        (*bytes, *align) = (start + more, least_align.max(*align));
        start
    }

    /// Makes the function of each strand, the inner ones first.
    pub(super) fn outline_strands(&mut self) {
        for strand in (0..self.strands.len()).rev() {
            let Some((start, mark)) = self.strands[strand].start.take() else {
                continue;
            };
            let (id, parent) = (self.strands[strand].function, mark.function);
            let (mut function, captured) = outline(&mut self.functions[parent], start, mark);
            let blocks = self.functions[parent].blocks.iter_mut();
            let mut insts = blocks.flat_map(|block| &mut block.insts);
            if let Some(spawn) = insts.find(|inst| inst.op == Op::Spawn(id)) {
                spawn.args.extend(
                    captured
                        .iter()
                        .map(|&it| it.into())
                        .collect::<Vec<super::Operand>>(),
                );
            }
            self.strands[strand].arguments = self.extend_head(strand, 8 * captured.len() as u64, 8);
            function.strand = Some(strand);
            self.functions[id.0 as usize] = function;
        }
    }
}

/// Moves the blocks from `start` on, and their undo blocks, into a function. Gives that, and the
/// variables of `parent` that are its parameters.
fn outline(parent: &mut Function, start: usize, mark: Mark) -> (Function, Vec<Var>) {
    let location = parent.blocks[start].insts[0].location;
    let mut function = Function {
        types: vec![Type::U8],
        blocks: vec![Block::new(vec![Inst::jump(location)], vec![1])],
        ..Function::default()
    };
    let (mut order, mut position) = (vec![start], HashMap::from([(start, 1)]));
    let (mut renamed, mut captured) = (HashMap::from([(Var::ZERO, Var::ZERO)]), Vec::new());
    while let Some(&index) = order.get(function.blocks.len() - 1) {
        let mut block = std::mem::take(&mut parent.blocks[index]);
        let mut renumber = |block: &mut usize| {
            *block = *position.entry(*block).or_insert_with(|| {
                order.push(*block);
                order.len()
            });
        };
        block.next.iter_mut().for_each(&mut renumber);
        for inst in &mut block.insts {
            if let Op::ArmBlock(body) = &mut inst.op {
                renumber(body);
            }
            let is_parents = |var: &Var| (1..mark.variables).contains(&var.0);
            assert!(
                !inst.defs.iter().any(is_parents),
                "a strand assigns a variable of its parent"
            );
            let read = inst.args.iter_mut().map(|arg| &mut arg.var);
            for var in read.chain(&mut inst.defs) {
                *var = *renamed.entry(*var).or_insert_with(|| {
                    let new = function.variable(parent.types[var.0 as usize]);
                    if is_parents(var) {
                        captured.push(*var);
                        function.parameters.push(new);
                    }
                    new
                });
            }
        }
        function.blocks.push(block);
    }
    (function, captured)
}
