//! The text of one block: its statements, and the jump, step or call that ends it.

use std::fmt::Write;

use cosy_isa::{Cond, Instruction, Intrinsic, Operand, Step, Type};

use super::fuel::Payment;
use super::function::Function;
use super::operands::{Set, numbers};
use super::text::put;

impl Function<'_> {
    /// `following` is the block that comes next in the text.
    pub fn block(&mut self, index: usize, following: Option<usize>) -> String {
        self.out.state = *self.whole.constants.at_start(index);
        let (graph, block) = (self.graph, &self.graph.blocks[index]);
        let (last, body) = graph
            .instructions(index)
            .split_last()
            .expect("no block is empty");
        body.iter().for_each(|placed| self.out.plain(placed));
        let (pc, mut onward) = (last.pc, block.onward);
        match last.instruction {
            Instruction::Jump { .. } => onward = block.taken,
            Instruction::Branch { cond, ty, a, b, .. } => {
                self.branch(index, (cond, ty, a.into(), b))
            }
            Instruction::Loop {
                ty, counter, limit, ..
            } => {
                let next = self.out.value(counter + 1);
                self.out.assign(counter, &next);
                self.out.state.pass(last);
                self.branch(index, (Cond::Lt, ty, counter.into(), limit));
            }
            Instruction::Alu { .. } if block.taken.is_some() => {
                let overflows = self.out.begin_arithmetic(last).unwrap_or_default();
                self.jump_if(index, &overflows);
                self.out.end_arithmetic(last);
            }
            Instruction::Intrinsic(Intrinsic::Parse { dst, ty, text, .. }) => {
                self.out.check_text(text.len, pc);
                let text = self.out.span(text);
                put!(self.out.text, "let (t,is_bad)=m.parse({ty:?},{text});");
                self.jump_if(index, "is_bad");
                self.out.assign(dst, "t");
            }
            Instruction::Step {
                timeout: Some(_), ..
            }
            | Instruction::Step {
                step: Step::Join, ..
            }
            | Instruction::Spawn { .. }
            | Instruction::Stop { .. }
            | Instruction::Exit { .. }
            | Instruction::Fail { .. } => {
                self.leave(index, 0);
                onward = None;
            }
            Instruction::Step { step, dst, .. } => {
                let saved = self.attempt(index, step);
                self.out.text.push_str("if not_done(t){");
                self.leave(index, saved);
                self.out.text.push('}');
                if dst.number() != 0 {
                    self.out.assign(dst, "t");
                }
            }
            Instruction::Call { target } => {
                self.out
                    .save(self.whole.liveness.before_last(graph, index) & self.assigned);
                let helper = block.callee.map_or(0, |callee| self.whole.piece_of[callee]);
                let restore = onward.map(|next| self.reload(next)).unwrap_or_default();
                put!(
                    self.out.text,
                    "if let Some(stop)=m.call(f{helper},s,{pc},{target}){{return stop;}}{restore}"
                );
            }
            Instruction::Return => {
                self.out
                    .save(self.whole.liveness.before_last(graph, index) & self.assigned);
                self.charge(self.fuel.through(graph, index));
                put!(self.out.text, "return m.back({pc});");
            }
            _ => self.out.plain(last),
        }
        if let Some(next) = onward {
            self.jump(index, next, following);
        }
        std::mem::take(&mut self.out.text)
    }

    /// Fills the variables that `block` needs after a call, for which memory has them all.
    fn reload(&mut self, block: usize) -> String {
        let mut text = String::new();
        let needed = self.whole.liveness.at_start(block) & self.named;
        numbers(needed).for_each(|number| put!(text, "r{number}=s.r{number};"));
        text
    }

    fn branch(&mut self, block: usize, (cond, ty, a, b): (Cond, Type, Operand, Operand)) {
        let mut ways = self.graph.blocks[block].successors();
        if let Some(scope) = ways.find_map(|next| self.nest.repeated(block, next))
            && let Payment::Afterwards(stretch) = &self.fuel.payments[scope]
        {
            stretch.end_turn(&mut self.out, scope);
        }
        let holds = self.out.condition(cond, ty, a, b);
        self.jump_if(block, &holds);
    }

    fn jump_if(&mut self, block: usize, condition: &str) {
        put!(self.out.text, "if {condition}{{");
        if let Some(target) = self.graph.blocks[block].taken {
            self.jump(block, target, None);
        }
        self.out.text.push('}');
    }

    /// Tries a step, and puts its result in `t`. Gives the registers that it has saved for that.
    fn attempt(&mut self, block: usize, step: Step) -> Set {
        let (Step::Read {
            file,
            buffer,
            offset,
            all,
        }
        | Step::Write {
            file,
            buffer,
            offset,
            all,
        }) = step
        else {
            let operands = self.graph.last(block).effect.reads & self.assigned;
            self.out.save(operands);
            let index = self.graph.blocks[block].range.end - 1;
            put!(
                self.out.text,
                "let t=m.step::<Os>(s,{index},{});",
                step.is_io()
            );
            return operands;
        };
        let name = if matches!(step, Step::Read { .. }) {
            "read"
        } else {
            "write"
        };
        let offset = offset.map_or("None".into(), |it| format!("Some({})", self.out.value(it)));
        let (file, buffer) = (self.out.value(file), self.out.span(buffer));
        put!(
            self.out.text,
            "let t=m.{name}::<Os>({file},{buffer},{offset},{all});"
        );
        0
    }

    /// Leaves the last instruction of a block to the machine.
    fn leave(&mut self, index: usize, saved: Set) {
        let (block, last) = (&self.graph.blocks[index], self.graph.last(index));
        let after =
            |next: Option<usize>, assigned: Set| next.map_or(0, |it| self.restored(it) & !assigned);
        let needed = after(block.onward, last.effect.assigns)
            | after(block.taken, last.effect.assigns_if_taken);
        self.out
            .save((needed | last.effect.reads) & self.assigned & !saved);
        put!(
            self.out.text,
            "return m.leave({},{});",
            last.pc,
            block.range.end - 1
        );
    }
}
