//! Finds the loops that can be copied, and their counters.

use crate::ir::dominators::Dominators;
use crate::ir::graph::NONE;
use crate::ir::liveness::Liveness;
use crate::ir::loops::Loops;
use crate::ir::{Alu, Block, Function, Inst, Op, Symbol, Var, panicking};

/// The most counters that are followed in one loop.
const MAX_COUNTERS: usize = 8;

/// A variable to which a loop only adds constants, the same on every way to a place.
pub(super) struct Counter {
    pub var: Var,
    /// What a whole turn adds.
    pub step: u64,
    /// Per block of the loop, what has been added in this turn when it starts.
    pub added: Vec<u64>,
}

/// An innermost loop that only computes.
pub(super) struct Shape {
    /// The header comes first. Every edge among them goes to it, or to a later one.
    pub blocks: Vec<usize>,
    /// Per block, the position in `blocks` of each successor that is there.
    pub edges: Vec<Vec<Option<usize>>>,
    /// Per block, whether it is an assertion: its way out leads to a panic.
    pub asserts: Vec<bool>,
    pub depth: u32,
    /// In instructions.
    pub size: usize,
    pub counters: Vec<Counter>,
    /// The variables that it assigns, in order.
    pub assigned: Vec<Var>,
    /// Those of them that matter only within one turn.
    pub temporaries: Vec<Var>,
}

/// What an instruction adds to its variable, if that is all that it does.
pub(super) fn increment(inst: &Inst) -> Option<u64> {
    let (&[def], Some(from)) = (&inst.defs[..], inst.args.first()) else {
        return None;
    };
    let added = match inst.op {
        _ if from.var != def || from.symbol != Symbol::NONE || def == Var::ZERO => return None,
        Op::Move => 0,
        Op::Alu(Alu::Add, ..) if inst.is_modular() => inst.args[1].as_constant()?,
        Op::Alu(Alu::Sub, ..) if inst.is_modular() => inst.args[1].as_constant()?.wrapping_neg(),
        _ => return None,
    };
    Some(from.offset.wrapping_add(added))
}

/// The loops of at most `max_size` instructions.
pub(super) fn innermost(function: &Function, max_size: usize) -> Vec<Shape> {
    let dominators = Dominators::new(function);
    let loops = Loops::new(&dominators);
    let panicking = panicking(&function.blocks);
    let mut lists = loops.that_only_compute(function);
    lists.retain(|blocks| !panicking[blocks[0]]);
    let mut shapes = Vec::from_iter(
        lists
            .into_iter()
            .filter_map(|blocks| Shape::new(function, loops.depth[blocks[0]], blocks, max_size)),
    );
    if shapes.is_empty() {
        return shapes;
    }
    let (liveness, homes) = (
        Liveness::new(function, &dominators.predecessors),
        homes(function, &loops),
    );
    for shape in &mut shapes {
        let header = shape.blocks[0];
        let asserts = |&at: &usize| function.blocks[at].next.iter().any(|&next| panicking[next]);
        shape.asserts = shape.blocks.iter().map(asserts).collect();
        let is_temporary = |&var: &Var| {
            homes[var.0 as usize] == Some(header) && !liveness.at_start(function, header, var)
        };
        shape.temporaries = shape
            .assigned
            .iter()
            .copied()
            .filter(is_temporary)
            .collect();
    }
    shapes
}

/// Per variable, the header of the one loop that names it, or [`NONE`].
fn homes(function: &Function, loops: &Loops) -> Vec<Option<usize>> {
    let mut homes = vec![None; function.types.len()];
    for (block, &header) in function.blocks.iter().zip(&loops.header) {
        for var in block.insts.iter().flat_map(Inst::variables) {
            let home = homes[var.0 as usize].get_or_insert(header);
            if *home != header {
                *home = NONE;
            }
        }
    }
    homes
}

impl Shape {
    fn new(function: &Function, depth: u32, blocks: Vec<usize>, max_size: usize) -> Option<Shape> {
        let insts = || blocks.iter().flat_map(|&at| &function.blocks[at].insts);
        let size = insts().filter(|inst| inst.op != Op::Jump).count();
        if size == 0 || size > max_size || insts().any(Inst::calls_kernel) {
            return None;
        }
        let mut edges = Vec::new();
        for (position, &block) in blocks.iter().enumerate() {
            let next = function.blocks[block].next.iter();
            let inside = Vec::from_iter(next.map(|next| blocks.binary_search(next).ok()));
            if inside
                .iter()
                .flatten()
                .any(|to| (1..=position).contains(to))
            {
                return None;
            }
            edges.push(inside);
        }
        let mut assigned = Vec::from_iter(insts().flat_map(|inst| inst.defs.iter().copied()));
        assigned.retain(|&var| var != Var::ZERO);
        assigned.sort_unstable();
        assigned.dedup();
        let mut stepped = Vec::new();
        for inst in insts().filter(|inst| increment(inst).is_some()) {
            if stepped.len() < MAX_COUNTERS && !stepped.contains(&inst.defs[0]) {
                stepped.push(inst.defs[0]);
            }
        }
        let mut shape = Shape {
            blocks,
            edges,
            asserts: Vec::new(),
            depth,
            size,
            counters: Vec::new(),
            assigned,
            temporaries: Vec::new(),
        };
        let counters = stepped.into_iter();
        shape.counters = Vec::from_iter(counters.filter_map(|var| shape.counter(function, var)));
        Some(shape)
    }

    fn counter(&self, function: &Function, var: Var) -> Option<Counter> {
        // The header's entry is for the end of the turn.
        let mut added = vec![None; self.blocks.len()];
        for (position, &block) in self.blocks.iter().enumerate() {
            let mut sum: u64 = if position == 0 { 0 } else { added[position]? };
            for inst in &function.blocks[block].insts {
                if inst.defs.contains(&var) {
                    sum = sum.wrapping_add(increment(inst)?);
                }
            }
            for &to in self.edges[position].iter().flatten() {
                if *added[to].get_or_insert(sum) != sum {
                    return None;
                }
            }
        }
        let step = added[0].replace(0).filter(|&step| step != 0)?;
        let added = added.into_iter().collect::<Option<_>>()?;
        Some(Counter { var, step, added })
    }

    /// The most times that the header can run in a row, if the range of a counter shows that.
    pub fn most_turns(&self, function: &Function) -> Option<usize> {
        let ranges = &function.blocks[self.blocks[0]].ranges;
        let turns = self.counters.iter().filter_map(|counter| {
            let (_, range) = ranges.iter().find(|(var, _)| *var == counter.var)?;
            usize::try_from(range.span() / counter.stride())
                .ok()?
                .checked_add(1)
        });
        turns.min()
    }

    /// How many ways out it has, apart from panics.
    pub fn exits(&self) -> usize {
        let blocks = self.edges.iter().zip(&self.asserts);
        blocks
            .filter(|(_, asserts)| !**asserts)
            .flat_map(|(edges, _)| edges)
            .filter(|to| to.is_none())
            .count()
    }

    pub fn insts<'a>(&self, function: &'a Function) -> impl Iterator<Item = &'a Inst> {
        self.blocks
            .iter()
            .flat_map(|&at| &function.blocks[at].insts)
    }

    pub fn accesses<'a>(&self, function: &'a Function) -> impl Iterator<Item = &'a Inst> {
        let insts = self.insts(function);
        insts.filter(|inst| matches!(inst.op, Op::Load(..) | Op::Store(..)))
    }

    /// Moves the header to a new place. The old one, which this gives, becomes a jump that only
    /// the ways into the loop take, and whose target is yet to be set.
    pub fn detach(&mut self, function: &mut Function) -> usize {
        let entrance = self.blocks[0];
        let location = function.blocks[entrance].terminator().location;
        self.blocks[0] = add_block(function, Vec::new(), location);
        function.blocks.swap(entrance, self.blocks[0]);
        for &block in &self.blocks {
            for next in &mut function.blocks[block].next {
                if *next == entrance {
                    *next = self.blocks[0];
                }
            }
        }
        entrance
    }

    /// As [`detach`](Self::detach), and only the kernel gets to the jump. rustc does better with the
    /// loop as it is written.
    pub fn fork(&mut self, function: &mut Function) -> usize {
        let entrance = self.detach(function);
        let location = function.blocks[entrance].terminator().location;
        let jump = add_block(function, Vec::new(), location);
        function.blocks[entrance].insts[0].op = Op::Fork;
        function.blocks[entrance].next = vec![jump, self.blocks[0]];
        jump
    }
}

impl Counter {
    pub fn rises(&self) -> bool {
        self.step as i64 > 0
    }

    /// The size of its step.
    pub fn stride(&self) -> u64 {
        (self.step as i64).unsigned_abs()
    }
}

/// Adds a block that ends in a jump, whose target is yet to be set.
pub(super) fn add_block(function: &mut Function, mut insts: Vec<Inst>, location: u32) -> usize {
    insts.push(Inst::jump(location));
    function.blocks.push(Block::new(insts, Vec::new()));
    function.blocks.len() - 1
}
