//! Code for functions, jumps and calls, and the order of blocks.

use cosy_isa::{self as isa, Instruction, Label, Reg};

use super::instructions::reason;
use super::moves::UNTOUCHED;
use super::places::{Place, scratch};
use super::writer::Writer;
use crate::ir::dominators::Dominators;
use crate::ir::graph::{NONE, reverse_postorder};
use crate::ir::loops::Loops;
use crate::ir::{Alu, Block, Cond, Function, Inst, Object, Op, Operand, Type, mirrored, word};

/// An order in which loops have no gaps and failures come last.
fn layout(function: &Function, dominators: &Dominators) -> Vec<usize> {
    let blocks = &function.blocks;
    let loops = Loops::new(dominators);
    let depth = &loops.depth;
    let order = reverse_postorder(blocks, 0, |block| {
        matches!(blocks[block].terminator().op, Op::Branch(..))
            && depth[blocks[block].next[1]] > depth[blocks[block].next[0]]
    });
    let mut order = loops.close_gaps(&order);
    let panicking = crate::ir::panicking(blocks);
    order[1..].sort_by_key(|&block| {
        panicking[block] || matches!(blocks[block].terminator().op, Op::Fail | Op::Trap(_))
    });
    order
}

/// The labels of a function's blocks, and the block that comes after the current one.
struct Targets {
    labels: Vec<Label>,
    following: usize,
}

impl Writer<'_> {
    pub fn function(&mut self, index: usize) {
        let function = &self.module.functions[index];
        (self.current, self.allocation) = (index, &self.allocations[index]);
        self.builder.bind(self.functions[index]);
        if index == 0 {
            self.begin(function.blocks[0].insts[0].location);
            let registers = (1..).map(|number| Place::Register(number).into());
            self.move_all(
                self.allocation
                    .parameters
                    .iter()
                    .copied()
                    .zip(registers)
                    .collect(),
            );
        }
        self.take_arguments();
        let labels = function
            .blocks
            .iter()
            .map(|_| self.builder.label())
            .collect();
        let mut targets = Targets {
            labels,
            following: NONE,
        };
        let dominators = Dominators::new(function);
        let order = layout(function, &dominators);
        let (mut starts, mut detours) = (vec![0; function.blocks.len()], Vec::new());
        for (position, &block) in order.iter().enumerate() {
            targets.following = *order.get(position + 1).unwrap_or(&NONE);
            self.builder.bind(targets.labels[block]);
            starts[block] = self.builder.next_index();
            let Block { insts, next, .. } = &function.blocks[block];
            if let Some((
                Inst {
                    op: Op::Fork,
                    location,
                    ..
                },
                body,
            )) = insts.split_last()
            {
                body.iter().for_each(|inst| self.instruction(inst, None));
                detours.push((self.builder.next_index(), next[1]));
                // The SQE that follows must be one that only the kernel's way leads to.
                let mut others = dominators.predecessors[next[0]].iter();
                let is_private = others.all(|&it| it == block || dominators.dominates(next[0], it));
                let has_code = |inst: &Inst| !matches!(inst.op, Op::Move | Op::Jump | Op::Fork);
                let is_private = is_private && function.blocks[next[0]].insts.iter().any(has_code);
                if next[0] != targets.following || next[0] == next[1] || !is_private {
                    self.begin(*location);
                    self.builder.jump(targets.labels[next[0]]);
                }
            } else {
                self.block(&function.blocks[block], &targets);
            }
        }
        let detours = detours.into_iter().map(|(at, block)| (at, starts[block]));
        self.hints.detours.extend(detours);
        for handler in std::mem::take(&mut self.handlers) {
            self.handler(handler);
        }
    }

    fn block(&mut self, block: &Block, targets: &Targets) {
        let counted = self.counted_loop(block, targets);
        for (position, inst) in block.body().iter().enumerate() {
            if !matches!(counted, Some((increment, ..)) if increment == position) {
                self.instruction(inst, None);
            }
        }
        let end = block.terminator();
        self.begin(end.location);
        let onward = match (end.op, counted) {
            (_, Some((_, instruction, exit))) => {
                self.builder.push(instruction);
                exit
            }
            (Op::Jump, _) => block.next[0],
            (Op::Branch(cond, signed), _) => {
                // Where both ways need a jump, the likelier gets the first: two values seldom are equal.
                let is_second_likelier = cond == Cond::Eq && block.next[1] != targets.following;
                let taken = usize::from(block.next[0] == targets.following || is_second_likelier);
                let cond = if taken == 0 { cond } else { cond.negated() };
                let (cond, a, b) = self.comparison(cond, &end.args);
                self.builder
                    .branch(cond, word(signed), a, b, targets.labels[block.next[taken]]);
                block.next[1 - taken]
            }
            _ if end.op.is_final() => return self.leave(end),
            _ => {
                self.instruction(end, Some(targets.labels[block.next[1]]));
                block.next[0]
            }
        };
        if onward != targets.following {
            self.builder.jump(targets.labels[onward]);
        }
    }

    /// If a block adds 1 to a counter and branches on its being below a limit: the position of the
    /// addition, the instruction that does both, and the block to go to at the limit.
    fn counted_loop(
        &self,
        block: &Block,
        targets: &Targets,
    ) -> Option<(usize, Instruction, usize)> {
        let end = block.terminator();
        let Op::Branch(cond, signed) = end.op else {
            return None;
        };
        let ways = [
            (0, 0, cond),
            (0, 1, cond.negated()),
            (1, 0, mirrored(cond)),
            (1, 1, mirrored(cond).negated()),
        ];
        ways.into_iter().find_map(|(side, edge, cond)| {
            let limit = end.args[1 - side];
            let limit = match (cond, limit.as_constant()) {
                (Cond::Lt, _) if limit.symbol.0 == 0 => limit,
                (Cond::Le, Some(last)) if last != word(signed).max_value() => limit.plus(1),
                _ => return None,
            };
            let place = self.place(end.args[side].as_var()?);
            let (Place::Register(counter @ 1..), Place::Register(bound)) =
                (place, self.place(limit.var))
            else {
                return None;
            };
            if counter == bound || block.next[edge] == targets.following {
                return None;
            }
            let instruction = Instruction::Loop {
                ty: word(signed),
                counter: Reg::new(counter),
                limit: isa::Operand {
                    reg: Reg::new(bound),
                    imm: limit.offset,
                },
                target: targets.labels[block.next[edge]],
            };
            Some((
                self.last_increment(block, place)?,
                instruction,
                block.next[1 - edge],
            ))
        })
    }

    /// The position of the last instruction that has to do with `place`, if it adds 1 to it.
    fn last_increment(&self, block: &Block, place: Place) -> Option<usize> {
        let position = block.body().iter().rposition(|inst| {
            let mut vars = inst.args.iter().map(|arg| &arg.var).chain(&inst.defs);
            matches!(inst.op, Op::Call(_)) || vars.any(|&var| self.place(var) == place)
        })?;
        let inst = &block.insts[position];
        let value = match inst.op {
            Op::Move => inst.args[0],
            Op::Alu(Alu::Add, ..) if inst.is_modular() => {
                inst.args[0].plus(inst.args[1].as_constant()?)
            }
            _ => return None,
        };
        let from = value.plus(u64::MAX).as_var()?;
        (self.place(from) == place && self.place(inst.defs[0]) == place).then_some(position)
    }

    fn move_arguments(&mut self, places: impl Iterator<Item = Place>, args: &[Operand]) {
        let moves = places
            .zip(args)
            .map(|(to, &from)| (to, self.source(from)))
            .collect();
        self.move_all(moves);
    }

    pub fn call(&mut self, inst: &Inst, index: usize) {
        let callee = &self.allocations[index];
        self.move_arguments(callee.parameters.iter().copied(), &inst.args);
        self.builder.push(Instruction::Call {
            target: self.functions[index],
        });
        let results = inst.defs.iter().zip(&callee.results);
        self.move_all(
            results
                .map(|(&to, &from)| (self.place(to), from.into()))
                .collect(),
        );
    }

    /// Writes a terminator that has no successor.
    fn leave(&mut self, end: &Inst) {
        let instruction = match end.op {
            Op::Return => {
                self.move_arguments(self.allocation.results.iter().copied(), &end.args);
                Instruction::Return
            }
            Op::Exit => {
                let files = end.args[0]
                    .as_constant()
                    .map(isa::Operand::from)
                    .unwrap_or_else(|| {
                        let (reg, source) =
                            (Reg::new(scratch(UNTOUCHED)), self.source(end.args[0]));
                        self.load(reg, source);
                        reg.into()
                    });
                self.move_arguments((1..).map(Place::Register), &end.args[1..]);
                Instruction::Exit {
                    results: end.args.len() as u8 - 1,
                    files,
                }
            }
            Op::Trap(trap) => {
                let (cond, ty, b) = (Cond::Ne, Type::U64, isa::Operand::ZERO);
                Instruction::Assert {
                    cond,
                    ty,
                    a: Reg::ZERO,
                    b,
                    reason: reason(trap),
                }
            }
            _ => {
                let mut detail = end.args[1];
                if let Object::Blame(location) = self.module.objects[detail.symbol.0 as usize] {
                    self.begin(location);
                    detail.symbol.0 = 0;
                }
                Instruction::Fail {
                    errno: self.operand(end.args[0]),
                    detail: self.operand(detail),
                }
            }
        };
        self.builder.push(instruction);
    }
}
