//! Which variables cannot share a register, and which would like to.

use super::places::{Allocation, Place, Registers};
use crate::ir::dominators::Dominators;
use crate::ir::liveness::{Liveness, group_and_bit};
use crate::ir::loops::Loops;
use crate::ir::{Function, Inst, Op, Var};

/// With more live variables than this, the least used is spilled at once. That keeps the graph's
/// size linear in the function's.
const MAX_LIVE: usize = 40;

#[derive(Clone, Default)]
pub(super) struct Node {
    /// How often the variable is read or assigned, by guess.
    pub weight: u64,
    /// Those that are live where it is assigned, or the other way round. There may be repeats.
    pub neighbours: Vec<u32>,
    /// The registers that calls change while it is live.
    pub forbidden: Registers,
    /// A register in which it would save a move.
    pub wish: Registers,
    pub spilled: bool,
}

pub(super) struct Interference {
    /// Indexed by variable.
    pub nodes: Vec<Node>,
    /// Moves between variables, each with its weight.
    pub moves: Vec<(u64, u32, u32)>,
    /// The same for results and the inputs whose register it would save a move to take over.
    pub updates: Vec<(u64, u32, u32)>,
    live: Vec<u32>,
    /// Per variable, its index in `live`, which is only valid if that entry is the variable.
    position: Vec<usize>,
    /// Per group of variables, those that are not spilled.
    unspilled: Vec<u64>,
}

impl Interference {
    pub fn new(function: &Function, callees: &[Allocation]) -> Interference {
        let dominators = Dominators::new(function);
        let loops = Loops::new(&dominators);
        let liveness = Liveness::new(function, &dominators.predecessors);
        let count = function.types.len();
        let mut graph = Interference {
            nodes: vec![Node::default(); count],
            moves: Vec::new(),
            updates: Vec::new(),
            live: Vec::new(),
            position: vec![0; count],
            unspilled: vec![u64::MAX; count.div_ceil(64)],
        };
        for (index, block) in function.blocks.iter().enumerate() {
            let weight = loops.weight(index);
            for inst in &block.insts {
                graph.weigh(inst, weight, callees);
            }
        }
        for (index, block) in function.blocks.iter().enumerate().rev() {
            graph.live.clear();
            for &(group, bits) in liveness.groups(index) {
                let mut bits = bits & graph.unspilled[group];
                while bits != 0 {
                    graph.insert(group as u32 * 64 + bits.trailing_zeros());
                    bits &= bits - 1;
                }
            }
            for inst in block.insts.iter().rev() {
                graph.step_back(inst, callees);
            }
        }
        graph.assign(&function.parameters, Var::ZERO);
        graph
    }

    fn weigh(&mut self, inst: &Inst, weight: u64, callees: &[Allocation]) {
        // The kernel's own code reads registers from memory, and gains nothing from hot ones.
        let gain = if inst.calls_kernel() { 1 } else { weight };
        for var in inst.variables() {
            self.nodes[var.0 as usize].weight += gain;
        }
        let vars = inst.args.iter().map(|arg| arg.var);
        match inst.op {
            Op::Move if inst.args[0].as_var().is_some() => {
                self.moves
                    .push((weight, inst.defs[0].0, inst.args[0].var.0));
            }
            Op::Move | Op::Cast(_) | Op::Alu(..) if inst.defs[0] != Var::ZERO => {
                let inputs = vars.take(1 + usize::from(inst.can_swap()));
                let inputs = inputs.filter(|&input| input != Var::ZERO);
                (self.updates).extend(inputs.map(|input| (weight, inst.defs[0].0, input.0)));
            }
            Op::Exit => self.wish(vars.skip(1), (1..).map(Place::Register)),
            Op::Call(callee) => {
                let callee = &callees[callee.0 as usize];
                self.wish(vars, callee.parameters.iter().copied());
                self.wish(inst.defs.iter().copied(), callee.results.iter().copied());
            }
            _ => {}
        }
    }

    pub fn wish(&mut self, vars: impl Iterator<Item = Var>, places: impl Iterator<Item = Place>) {
        for (var, place) in vars.zip(places) {
            self.nodes[var.0 as usize].wish |= place.registers();
        }
    }

    fn step_back(&mut self, inst: &Inst, callees: &[Allocation]) {
        match inst.op {
            // It may hold whatever another variable has left in the register.
            Op::Undefined => self.remove(inst.defs[0].0),
            Op::Move => self.assign(&inst.defs, inst.args[0].as_var().unwrap_or(Var::ZERO)),
            _ => self.assign(&inst.defs, Var::ZERO),
        }
        if let Op::Call(callee) = inst.op {
            for &var in &self.live {
                self.nodes[var as usize].forbidden |= callees[callee.0 as usize].changed;
            }
        }
        for arg in &inst.args {
            self.insert(arg.var.0);
        }
    }

    /// Sets `defs` apart from each other and from all that is live, except the one they copy.
    fn assign(&mut self, defs: &[Var], copied: Var) {
        if defs.len() > 1 {
            defs.iter().for_each(|def| self.insert(def.0));
        }
        for &Var(def) in defs {
            self.remove(def);
            if def == 0 || self.nodes[def as usize].spilled {
                continue;
            }
            let mut neighbours = std::mem::take(&mut self.nodes[def as usize].neighbours);
            for &other in &self.live {
                if other != copied.0 {
                    neighbours.push(other);
                    self.nodes[other as usize].neighbours.push(def);
                }
            }
            self.nodes[def as usize].neighbours = neighbours;
        }
    }

    fn contains(&self, var: u32) -> bool {
        let position = self.position[var as usize];
        position < self.live.len() && self.live[position] == var
    }

    fn insert(&mut self, var: u32) {
        if var == 0 || self.contains(var) || self.nodes[var as usize].spilled {
            return;
        }
        self.position[var as usize] = self.live.len();
        self.live.push(var);
        if self.live.len() > MAX_LIVE {
            let weight = |var: &u32| self.nodes[*var as usize].weight;
            let least = self.live.iter().copied().min_by_key(weight).unwrap_or(var);
            let (group, bit) = group_and_bit(Var(least));
            self.unspilled[group] &= !bit;
            self.nodes[least as usize].spilled = true;
            self.remove(least);
        }
    }

    fn remove(&mut self, var: u32) {
        if self.contains(var) {
            let position = self.position[var as usize];
            self.live.swap_remove(position);
            if let Some(&moved) = self.live.get(position) {
                self.position[moved as usize] = position;
            }
        }
    }
}
