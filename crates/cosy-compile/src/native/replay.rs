//! Finds the operands of a failed bounds check again, from the start of a stretch.
//!
//! rustc moves the check of a counter out of a loop, and can then vectorise that, only if the way
//! out needs no variable of that loop or of one around it. So that way takes the stretch's first
//! registers from memory, and counts once more by itself until the check fails.

use std::fmt::Write;
use std::ops::RangeInclusive;

use cosy_isa::{Instruction, Reason, Reg};

use super::constants::State;
use super::counters::step;
use super::graph::Graph;
use super::operands::{Placed, Set, numbers};
use super::text::put;

/// What is known within the first block of a loop, which every turn runs.
pub(super) struct Replay {
    block: RangeInclusive<u32>,
    /// The numbers of the registers to which each turn adds a constant, and those constants.
    counters: Vec<(usize, i64)>,
    /// The registers that follow from those and from what the loop leaves alone.
    derived: Set,
    /// The assignments that have derived them: what each assigns and reads, and its value.
    assignments: Vec<(Set, Set, String)>,
    /// The registers whose values are in the text.
    known: Set,
    /// The registers that memory must have from before the first turn.
    pub kept: Set,
}

impl Replay {
    /// `None` if the first of the loop's `blocks` has no bounds check. `state` is that at its start,
    /// and `undone` the registers whose every value goes to memory.
    pub fn new(graph: &Graph, blocks: &[usize], state: &State, undone: Set) -> Option<Replay> {
        let header = graph.instructions(blocks[0]);
        let checks = |placed: &Placed| match placed.instruction {
            Instruction::Assert { reason, .. } => reason == Reason::BadIndex,
            _ => false,
        };
        let last = header.iter().rfind(|it| checks(it))?;
        let code = blocks.iter().flat_map(|&block| graph.instructions(block));
        let assigned = code.fold(0, |set, placed| set | placed.effect.assigns);
        let counter = |number| {
            let reg = Reg::new(number as u8);
            Some((number, step(graph, blocks, reg)?))
        };
        let counters = Vec::from_iter(numbers(assigned & !undone).filter_map(counter));
        let known = numbers(!assigned & !1).filter(|&number| state.get(number).is_some());
        Some(Replay {
            block: header[0].pc..=last.pc,
            derived: counters.iter().fold(!assigned, |set, it| set | 1 << it.0),
            counters,
            assignments: Vec::new(),
            known: known.fold(0, |set, number| set | 1 << number),
            kept: 0,
        })
    }

    /// Whether all that an instruction reads can be found again.
    pub fn covers(&self, placed: &Placed) -> bool {
        self.block.contains(&placed.pc) && placed.effect.reads & !self.derived == 0
    }

    /// Goes past an instruction. It has a `value` if it is covered, and only computes.
    pub fn pass(&mut self, placed: &Placed, value: Option<String>) {
        let (assigns, reads) = (placed.effect.assigns, placed.effect.reads);
        self.derived &= !assigns;
        if let Some(value) = value {
            self.derived |= assigns;
            self.assignments.push((assigns, reads, value));
        }
    }

    /// The text that runs `found` with the registers of the first turn in which a check `fails`.
    pub fn search(&mut self, check: &Placed, fails: &str, found: &str) -> String {
        let (mut needed, mut turn) = (check.effect.reads, String::new());
        for (assigns, reads, value) in self.assignments.iter().rev() {
            if needed & assigns != 0 {
                needed = needed & !assigns | reads;
                turn = format!("let r{}={value};{turn}", assigns.ilog2());
            }
        }
        needed &= !self.known;
        self.kept |= needed;
        let (mut text, mut first) = ("::core::hint::black_box(&mut*s);".to_owned(), String::new());
        for number in numbers(needed) {
            put!(text, "let mut c{number}=s.r{number};");
            put!(first, "let r{number}=c{number};");
            if let Some(&(_, step)) = self.counters.iter().find(|it| it.0 == number) {
                put!(first, "c{number}=add(c{number},{});", step as u64);
            }
        }
        format!("{text}loop{{{first}{turn}if {fails}{{{found}break;}}}}")
    }
}
