//! Propagates constants, copies, offsets and ranges, and removes the checks that they decide.
//!
//! This is value numbering over the dominator tree. The code never changes to SSA form: where that
//! would have a phi function, the variable just gets a new value.
//!
//! What comes back to the header of a loop is not known when the header is reached. It is noted in
//! [`Block::ranges`] for the next run.

mod arithmetic;
mod joins;
mod memory;
mod rewrite;

use super::knowledge::{Knowledge, Linear};
use super::prefixes::{Join, Watch};
use crate::ir::dominators::Dominators;
use crate::ir::range::Range;
use crate::ir::{Block, Function, Inst, Object, Op, Type, Var};
use joins::{Joins, Trend};

/// Nothing is carried into a block with more ways in than this.
const MAX_MERGED: usize = 16;

/// What a variable holds on the ways into a join that have been seen so far.
#[derive(Clone, Copy)]
struct Merged {
    /// Its value, if that is the same on all of them.
    same: Option<Linear>,
    /// `None` while it has been undefined on all of them.
    range: Option<Range>,
}

struct Walk<'a, 'w> {
    objects: &'a [Object],
    types: &'a [Type],
    watch: Option<&'a mut Watch<'w>>,
    knowledge: Knowledge,
    dominators: Dominators,
    joins: Joins,
    /// Per block, once an edge to it has been found to be possible.
    merged: Vec<Option<Vec<Merged>>>,
    /// Per header of a loop, the values that its variables were given there.
    carried: Vec<Vec<Linear>>,
    /// Per block that forks, the values of its terminator's arguments.
    forks: Vec<Vec<Linear>>,
}

pub(super) fn propagate(function: &mut Function, objects: &[Object], watch: Option<&mut Watch>) {
    let dominators = Dominators::new(function);
    let count = function.blocks.len();
    let mut walk = Walk {
        objects,
        types: &function.types,
        watch,
        knowledge: Knowledge::new(2 * function.types.len() + 1),
        joins: Joins::new(function, &dominators),
        dominators,
        merged: vec![None; count],
        carried: vec![Vec::new(); count],
        forks: vec![Vec::new(); count],
    };
    walk.forget_memory();
    for &parameter in &function.parameters {
        let value = walk.forget(parameter);
        walk.note_start(parameter, value);
    }
    if let Some(watch) = &mut walk.watch {
        watch.start(&mut walk.knowledge);
    }
    let mut open: Vec<(usize, usize)> = Vec::new();
    for index in walk.dominators.preorder() {
        while let Some(&(block, mark)) = open.last()
            && !walk.dominators.dominates(block, index)
        {
            walk.knowledge.roll_back(mark);
            open.pop();
        }
        let has_dominator = open
            .last()
            .is_some_and(|top| top.0 == walk.dominators.parent[index]);
        if index == 0 || has_dominator && walk.may_be_reached(index) {
            open.push((index, walk.knowledge.mark()));
            walk.enter(index, &function.blocks);
            walk.rewrite_block(index, &mut function.blocks[index]);
            walk.leave(index, &function.blocks[index]);
        }
    }
    for (index, block) in function.blocks.iter_mut().enumerate() {
        block.ranges = walk.ranges_at(index);
    }
    function.tidy();
}

fn join<'a>(block: usize, dominators: &Dominators, joins: &'a Joins) -> Join<'a> {
    Join {
        block,
        dominator: dominators.parent[block],
        variables: &joins.variables[block],
    }
}

impl Walk<'_, '_> {
    fn may_be_reached(&self, block: usize) -> bool {
        let enters_from_behind =
            |&from: &usize| from > block && !self.dominators.dominates(block, from);
        self.merged[block].is_some()
            || self.dominators.predecessors[block]
                .iter()
                .any(enters_from_behind)
    }

    /// Gives a variable a new value, of which only the type is known.
    fn forget(&mut self, var: Var) -> Linear {
        let value = self.knowledge.fresh(Range::of(self.types[var.0 as usize]));
        self.knowledge.assign(var, value);
        value
    }

    fn enter(&mut self, index: usize, blocks: &[Block]) {
        let predecessors = &self.dominators.predecessors[index];
        if let [only] = predecessors[..] {
            let edge = usize::from(blocks[only].next[0] != index);
            return self.take_edge(only, &blocks[only], edge);
        }
        let has_all = predecessors.last().is_some_and(|&last| last < index);
        // This way is shown last, since the others have the better guesses.
        let dominator = self.dominators.parent[index];
        for (edge, &next) in blocks[dominator].next.iter().enumerate() {
            if next == index {
                self.show_edge(dominator, &blocks[dominator], edge);
            }
        }
        let merged = self.merged[index].take_if(|_| has_all).unwrap_or_default();
        if self.joins.memory[index] {
            self.forget_memory();
        }
        for position in 0..self.joins.variables[index].len() {
            let var = self.joins.variables[index][position];
            let whole = Range::of(self.types[var.0 as usize]);
            let value = match merged.get(position) {
                Some(&Merged {
                    same: Some(same), ..
                }) => {
                    self.knowledge.poke(var, same);
                    continue;
                }
                Some(&Merged {
                    range: Some(range), ..
                }) => self.knowledge.fresh(range.intersect(whole)),
                _ => {
                    let ranges = &blocks[index].ranges;
                    let found = ranges.binary_search_by_key(&var, |&(var, _)| var);
                    let range = found.map_or(whole, |at| ranges[at].1.intersect(whole));
                    self.knowledge.fresh(range)
                }
            };
            if !has_all {
                self.carried[index].push(value);
            }
            self.knowledge.assign(var, value);
            self.follow_trend(var, value);
        }
        if let Some(watch) = &mut self.watch {
            let join = join(index, &self.dominators, &self.joins);
            watch.enter(join, !has_all, &mut self.knowledge);
        }
    }

    /// Shows the watch a way into a join.
    fn show_edge(&mut self, index: usize, block: &Block, edge: usize) {
        let next = block.next[edge];
        if !self.watch.as_ref().is_some_and(|watch| watch.awaits(next)) {
            return;
        }
        let mark = self.knowledge.mark();
        self.take_edge(index, block, edge);
        if let Some(watch) = &mut self.watch {
            watch.arrive(join(next, &self.dominators, &self.joins), &self.knowledge);
        }
        self.knowledge.roll_back(mark);
    }

    /// What the variables of a loop hold on all ways to its header, in their order.
    fn ranges_at(&self, header: usize) -> Vec<(Var, Range)> {
        let merged = self.merged[header].iter().flatten();
        let variables = self.joins.variables[header].iter().zip(merged);
        let ranges = variables.filter_map(|(&var, merged)| Some((var, merged.range?)));
        ranges.filter(|&(_, range)| range != Range::FULL).collect()
    }

    /// A variable of the analysis alone, which gets a new value whenever memory may have changed.
    fn memory(&self) -> Var {
        Var(2 * self.types.len() as u32)
    }

    /// A variable of the analysis alone, which holds the value from which `var` rises or falls.
    fn start_of(&self, var: Var) -> Var {
        Var(var.0 + self.types.len() as u32)
    }

    fn note_start(&mut self, var: Var, value: Linear) {
        if matches!(
            self.joins.trends[var.0 as usize],
            Trend::Rising(_) | Trend::Falling(_)
        ) {
            self.knowledge.poke(self.start_of(var), value);
        }
    }

    fn follow_trend(&mut self, var: Var, now: Linear) {
        let start = self.knowledge.peek(self.start_of(var));
        let (low, high, signed) = match self.joins.trends[var.0 as usize] {
            Trend::Rising(signed) => (start, now, signed),
            Trend::Falling(signed) => (now, start, signed),
            _ => return,
        };
        if !start.is_undefined() {
            self.knowledge.order(low, 0, high, signed);
        }
    }

    /// Learns what it means that a block went to its successor `edge`.
    fn take_edge(&mut self, index: usize, block: &Block, edge: usize) {
        if block.next.len() < 2 {
            return;
        }
        let (inst, args) = (block.terminator(), std::mem::take(&mut self.forks[index]));
        match (inst.op, edge) {
            (Op::Branch(..), _) => self.assume(inst, &args, edge == 0),
            (_, 0) => self.execute(inst, &args),
            _ => {}
        }
        self.forks[index] = args;
    }

    /// Hands what the variables hold on to the joins that follow.
    fn leave(&mut self, index: usize, block: &Block) {
        if let Some(watch) = &mut self.watch {
            watch.end_block(index, &self.knowledge);
        }
        for (edge, &next) in block.next.iter().enumerate() {
            if self.dominators.parent[next] != index {
                self.show_edge(index, block, edge);
            }
            let count = self.joins.variables[next].len();
            if count == 0 || self.dominators.predecessors[next].len() > MAX_MERGED {
                self.merged[next] = Some(Vec::new());
                continue;
            }
            let mark = self.knowledge.mark();
            self.take_edge(index, block, edge);
            let earlier = self.merged[next].take();
            let merged = (0..count).map(|position| {
                let held = self.knowledge.peek(self.joins.variables[next][position]);
                match earlier.as_ref().map(|earlier| earlier[position]) {
                    // What a turn leaves as it was brings nothing new.
                    Some(earlier) if self.carried[next].get(position) == Some(&held) => earlier,
                    earlier => self.merge(earlier, held),
                }
            });
            self.merged[next] = Some(merged.collect());
            self.knowledge.roll_back(mark);
        }
    }

    fn merge(&self, earlier: Option<Merged>, held: Linear) -> Merged {
        let held = self.knowledge.settle(held);
        let range = (!held.is_undefined()).then(|| self.knowledge.range(held));
        let Some(earlier) = earlier else {
            return Merged {
                same: Some(held),
                range,
            };
        };
        // An undefined variable may as well hold any constant, but not a value that its path lacks.
        let same = match earlier.same {
            Some(same) if same == held || (same.value == 0 && held.is_undefined()) => Some(same),
            Some(same) if same.is_undefined() && held.value == 0 => Some(held),
            _ => None,
        };
        let range = match (earlier.range, range) {
            (Some(a), Some(b)) => Some(a.hull(b)),
            (a, b) => a.or(b),
        };
        Merged { same, range }
    }

    fn rewrite_block(&mut self, index: usize, block: &mut Block) {
        let mut args = Vec::new();
        let mut insts = std::mem::take(&mut block.insts);
        let terminator = insts.pop();
        block.insts.reserve(insts.len() + 1);
        for mut inst in insts {
            if self.rewrite(&mut inst, &mut args) {
                self.execute(&inst, &args);
                block.insts.push(inst);
            }
        }
        let Some(mut inst) = terminator else { return };
        self.rewrite(&mut inst, &mut args);
        let jump = Inst::jump(inst.location);
        if block.next.len() == 2 {
            match self.certain_edge(&inst, &args) {
                Some(edge) => {
                    block.next = vec![block.next[edge]];
                    if !inst.defs.is_empty() {
                        self.execute(&inst, &args);
                        block.insts.push(inst);
                    }
                    inst = jump;
                }
                None => {
                    for &def in &inst.defs {
                        self.forget(def);
                    }
                    if joins::writes(&inst) {
                        self.forget_memory();
                    }
                    self.forks[index] = args;
                }
            }
        }
        block.insts.push(inst);
    }
}
