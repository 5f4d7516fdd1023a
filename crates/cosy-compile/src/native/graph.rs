//! The basic blocks of a program.

use std::ops::Range;

use cosy_isa::{Cond, Instruction, Operand, Reg, Verified};

use super::latches;
use super::operands::{Effect, Placed, effect};
use crate::emit::Hints;

/// A longer run of straight code is divided, so that functions can be cut into pieces.
const MAX_BLOCK: usize = 256;

pub(super) struct Block {
    /// Of [`Graph::code`].
    pub range: Range<usize>,
    /// Where it leads unless its last instruction jumps. That of a call is where the helper returns to.
    pub onward: Option<usize>,
    /// Where it leads if that jumps, or for a step if it fails.
    pub taken: Option<usize>,
    /// The start of the helper that it calls.
    pub callee: Option<usize>,
    /// For a `RETURN`, the blocks that it may return to.
    pub returns_to: Vec<usize>,
}

impl Block {
    /// Those in its own function.
    pub fn successors(&self) -> impl Iterator<Item = usize> {
        self.onward.into_iter().chain(self.taken)
    }
}

pub(super) struct Graph {
    pub code: Vec<Placed>,
    pub blocks: Vec<Block>,
    /// The blocks that can be reached of the entry, then of each helper, undo block and strand.
    pub functions: Vec<Vec<usize>>,
    /// The starts of the program and of its undo blocks.
    pub roots: Vec<usize>,
    /// The starts of its strands.
    pub strands: Vec<usize>,
    /// The SQEs at which the machine may enter the code, each with the block that it leads to.
    pub entries: Vec<(u32, usize)>,
    /// The parts of the window in which the program notes what it writes to its slices.
    pub cells: Vec<Range<u64>>,
}

/// Whether it is an assertion that never holds.
pub(super) fn always_traps(instruction: &Instruction<u32>) -> bool {
    matches!(
        instruction,
        Instruction::Assert {
            cond: Cond::Ne,
            a: Reg::ZERO,
            b: Operand::ZERO,
            ..
        }
    )
}

fn goes_on(instruction: &Instruction<u32>) -> bool {
    use Instruction::{Exit, Fail, Jump, Return};
    !matches!(
        instruction,
        Jump { .. } | Return | Exit { .. } | Fail { .. }
    ) && !always_traps(instruction)
}

fn ends_block(instruction: &Instruction<u32>) -> bool {
    match instruction {
        Instruction::Arm { .. } => false,
        Instruction::Step { .. } | Instruction::Spawn { .. } | Instruction::Stop { .. } => true,
        _ => instruction.target().is_some() || !goes_on(instruction),
    }
}

impl Graph {
    pub fn new(program: &Verified, hints: &Hints, cells: Vec<Range<u64>>) -> Self {
        let mut code = Vec::from_iter(program.instructions().map(|(pc, &instruction)| Placed {
            pc,
            instruction,
            hint: hints.get(pc),
            effect: effect(&instruction, hints.get(pc)),
        }));
        let mut position = vec![0; code.last().map_or(0, |last| last.pc as usize + 1)];
        (code.iter().enumerate()).for_each(|(index, it)| position[it.pc as usize] = index);
        // Of two that start at one SQE, the first leads around the second.
        for &(pc, target) in hints.detours.iter().rev() {
            let placed = &mut code[position[pc as usize]];
            (placed.instruction, placed.effect) = (Instruction::Jump { target }, Effect::default());
        }
        latches::merge(&mut code, &position);
        let mut starts = vec![false; code.len() + 1];
        for (index, placed) in code.iter().enumerate() {
            starts[index + 1] |= ends_block(&placed.instruction);
            if let Some(target) = placed.instruction.target() {
                starts[position[target as usize]] = true;
            }
        }
        let (mut ranges, mut block_at) = (Vec::<Range<usize>>::new(), vec![0; code.len()]);
        for index in 0..code.len() {
            match ranges.last_mut() {
                Some(last) if !starts[index] && last.len() < MAX_BLOCK => last.end += 1,
                _ => ranges.push(index..index + 1),
            }
            block_at[index] = ranges.len() - 1;
        }
        // A block that only jumps is passed over, unless it is a loop of such blocks.
        let landing = |start: usize| {
            let hops = std::iter::successors(Some(start), |&index| match code[index].instruction {
                Instruction::Jump { target } => Some(position[target as usize]),
                _ => None,
            });
            block_at[hops.take(4).last().unwrap_or(start)]
        };
        let block_of = |pc: u32| landing(position[pc as usize]);
        let blocks = ranges.into_iter().map(|range| {
            let last = &code[range.end - 1].instruction;
            let jumps = ends_block(last) && !matches!(last, Instruction::Spawn { .. });
            let target = last.target().filter(|_| jumps).map(block_of);
            let is_call = matches!(last, Instruction::Call { .. });
            Block {
                onward: (goes_on(last) && range.end < code.len()).then(|| landing(range.end)),
                taken: target.filter(|_| !is_call),
                callee: target.filter(|_| is_call),
                returns_to: Vec::new(),
                range,
            }
        });
        let mut blocks = Vec::from_iter(blocks);
        let (mut roots, mut entries) = (vec![block_of(0)], vec![(0, block_of(0))]);
        let (mut functions, mut function_of) = (Vec::new(), vec![usize::MAX; blocks.len()]);
        let (mut waiting, mut strands) = (roots.clone(), Vec::new());
        while let Some(start) = waiting.pop() {
            if function_of[start] != usize::MAX {
                continue;
            }
            let (mut members, mut stack) = (Vec::new(), vec![start]);
            while let Some(index) = stack.pop() {
                if std::mem::replace(&mut function_of[index], functions.len()) != usize::MAX {
                    continue;
                }
                let block = &blocks[index];
                members.push(index);
                stack.extend(block.successors());
                for placed in &code[block.range.clone()] {
                    let target = placed.instruction.target().map(|pc| (pc, block_of(pc)));
                    let after = block.onward.map(|next| (code[block.range.end].pc, next));
                    match placed.instruction {
                        Instruction::Arm { .. } => {
                            entries.extend(target);
                            roots.extend(target.map(|it| it.1));
                            waiting.extend(target.map(|it| it.1));
                        }
                        Instruction::Call { .. } => {
                            entries.extend(target.into_iter().chain(after));
                            waiting.extend(block.callee);
                        }
                        Instruction::Spawn { .. } => {
                            entries.extend(target.into_iter().chain(after));
                            strands.extend(target.map(|it| it.1));
                            waiting.extend(target.map(|it| it.1));
                        }
                        Instruction::Step { .. } | Instruction::Stop { .. } => {
                            entries.extend(target.into_iter().chain(after))
                        }
                        _ => {}
                    }
                }
            }
            members.sort_unstable();
            functions.push(members);
        }
        link_returns(&code, &mut blocks, &functions, &function_of);
        Graph {
            code,
            blocks,
            functions,
            roots,
            strands,
            entries,
            cells,
        }
    }

    pub fn instructions(&self, block: usize) -> &[Placed] {
        &self.code[self.blocks[block].range.clone()]
    }

    pub fn last(&self, block: usize) -> &Placed {
        &self.code[self.blocks[block].range.end - 1]
    }

    /// For each view, the first SQE that binds it, and where it starts in the window.
    pub fn views(&self) -> Vec<(u32, u64)> {
        let mut views = Vec::new();
        for placed in &self.code {
            // The program begins by binding them in order, and never gives one another range.
            if let Instruction::View { view, range } = placed.instruction
                && usize::from(view) == views.len()
            {
                views.push((placed.pc, range.addr.imm));
            }
        }
        views
    }

    pub fn pc(&self, block: usize) -> u32 {
        self.code[self.blocks[block].range.start].pc
    }
}

fn link_returns(
    code: &[Placed],
    blocks: &mut [Block],
    functions: &[Vec<usize>],
    function_of: &[usize],
) {
    let mut sites = vec![Vec::new(); functions.len()];
    for &block in functions.iter().flatten() {
        if let Some(callee) = blocks[block].callee {
            sites[function_of[callee]].extend(blocks[block].onward);
        }
    }
    for (members, sites) in functions.iter().zip(sites) {
        for &block in members {
            if code[blocks[block].range.end - 1].instruction == Instruction::Return {
                blocks[block].returns_to.clone_from(&sites);
            }
        }
    }
}
