//! Chooses a register for each variable, by coalescing and colouring the interference graph.
//!
//! The kernel keeps only the few most used registers of a program in the processor's. So the
//! variables of all loops are steered into the same few.

use std::cmp::Reverse;

use super::interference::{Interference, Node};
use super::places::Registers;
use crate::ir::loops::LOOP_WEIGHT;

/// How many registers the kernel keeps in the processor's.
const HOT_REGISTERS: u32 = 7;

/// The registers that a function may have.
#[derive(Clone, Copy)]
pub(super) struct Palette {
    pub usable: Registers,
    /// Those that loops use already.
    pub hot: Registers,
    /// The entry counts from the first register, where its arguments are, and helpers from the last.
    pub upwards: bool,
}

/// An interference graph in which some variables have been merged.
pub(super) struct Merged {
    pub nodes: Vec<Node>,
    /// For each variable, the one that stands for it.
    pub leaders: Vec<usize>,
    /// Per leader, those that it is moved to or from, with the weights of the moves, greatest first.
    partners: Vec<Vec<(u64, usize)>>,
}

pub(super) struct Colouring {
    /// Per leader its register, or none.
    pub colours: Vec<Registers>,
    pub hot: Registers,
    pub spills: bool,
    /// Whether a variable of a loop has no hot register.
    pub is_crowded: bool,
    /// A guess at the instructions that moves and other registers than the hot ones add.
    pub cost: u64,
}

impl Merged {
    /// Merges the two sides of moves where they do not interfere, the most used first, and then
    /// results with the inputs that they replace. Variables from `first_apart` on are merged only
    /// with each other.
    pub fn new(graph: Interference, first_apart: usize) -> Merged {
        let Interference {
            mut nodes,
            mut moves,
            mut updates,
            ..
        } = graph;
        let mut leaders: Vec<usize> = (0..nodes.len()).collect();
        moves.sort_by_key(|&(weight, ..)| Reverse(weight));
        updates.sort_by_key(|&(weight, ..)| Reverse(weight));
        for &(_, to, from) in moves.iter().chain(&updates) {
            if (to as usize >= first_apart) == (from as usize >= first_apart) {
                merge(&mut nodes, &mut leaders, to, from);
            }
        }
        let leaders = Vec::from_iter((0..nodes.len()).map(|var| find(&leaders, var as u32)));
        let mut partners = vec![Vec::new(); nodes.len()];
        for (weight, to, from) in moves {
            let (to, from) = (leaders[to as usize], leaders[from as usize]);
            if to != from {
                partners[to].push((weight, from));
                partners[from].push((weight, to));
            }
        }
        Merged {
            nodes,
            leaders,
            partners,
        }
    }

    /// The `free` register that a partner has, or else a partner's partner.
    fn hint(&self, var: usize, colours: &[Registers], free: Registers) -> Registers {
        const MAX_PARTNERS: usize = 8;
        let partners = |var: usize| self.partners[var].iter().take(MAX_PARTNERS).map(|it| it.1);
        let near = partners(var).chain(partners(var).flat_map(partners));
        let mut colours = near.map(|other| colours[other] & free);
        colours.find(|&colour| colour != 0).unwrap_or(0)
    }

    /// Gives each leader a register, or none, the most used first.
    pub fn colour(&self, palette: Palette) -> Colouring {
        let nodes = &self.nodes;
        let mut order = Vec::from_iter((1..nodes.len()).filter(|&var| nodes[var].weight != 0));
        order.sort_by_key(|&var| Reverse(nodes[var].weight));
        let mut result = Colouring {
            colours: vec![0; nodes.len()],
            hot: palette.hot,
            spills: false,
            is_crowded: false,
            cost: 0,
        };
        for var in order {
            let (node, colours) = (&nodes[var], &mut result.colours);
            let (mut taken, mut wanted) = (node.forbidden, 0);
            for &other in &node.neighbours {
                let other = self.leaders[other as usize];
                taken |= colours[other];
                wanted |= nodes[other].wish;
            }
            let free = if node.spilled {
                0
            } else {
                palette.usable & !taken
            };
            let is_in_loop = node.weight >= LOOP_WEIGHT;
            let pool = match free & result.hot {
                hot if hot != 0 && is_in_loop => hot,
                _ => free,
            };
            let choices = [
                self.hint(var, colours, pool),
                pool & node.wish,
                pool & !wanted & result.hot,
                pool & !wanted,
                pool,
            ];
            let colour = match choices.into_iter().find(|&choice| choice != 0) {
                Some(choice) if palette.upwards => 1 << choice.trailing_zeros(),
                Some(choice) => 1 << choice.ilog2(),
                None => 0,
            };
            colours[var] = colour;
            result.spills |= colour == 0;
            if is_in_loop && result.hot.count_ones() < HOT_REGISTERS {
                result.hot |= colour;
            }
            if colour & result.hot == 0 {
                result.is_crowded |= is_in_loop;
                result.cost += node.weight;
            }
            let is_apart = |(_, other): &&(u64, usize)| colours[*other] & !colour != 0;
            let moves = self.partners[var].iter().filter(is_apart);
            result.cost += moves.map(|(weight, _)| weight).sum::<u64>();
        }
        result
    }
}

fn find(leaders: &[usize], var: u32) -> usize {
    let mut var = var as usize;
    while leaders[var] != var {
        var = leaders[var];
    }
    var
}

fn merge(nodes: &mut [Node], leaders: &mut [usize], a: u32, b: u32) {
    let (mut small, mut large) = (find(leaders, a), find(leaders, b));
    if small == large || small == 0 || nodes[small].spilled || nodes[large].spilled {
        return;
    }
    if nodes[small].neighbours.len() > nodes[large].neighbours.len() {
        (small, large) = (large, small);
    }
    let mut neighbours = nodes[small].neighbours.iter();
    if neighbours.all(|&other| find(leaders, other) != large) {
        let mut merged = std::mem::take(&mut nodes[small]);
        let node = &mut nodes[large];
        node.neighbours.append(&mut merged.neighbours);
        node.weight += merged.weight;
        node.forbidden |= merged.forbidden;
        node.wish |= merged.wish;
        leaders[small] = large;
    }
}
