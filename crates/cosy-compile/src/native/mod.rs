//! Writes a program as Rust, which rustc compiles for the engines in user space.
//!
//! It starts from the SQEs, so indices, source lines and undo blocks are those of the other engines.
//! The result is safe Rust over `cosy_isa::machine::compiled`, and is text, since rustc's lexer is far
//! quicker than a macro that is built without optimisation.

mod blocks;
mod constants;
mod counters;
mod fuel;
mod function;
mod graph;
mod latches;
mod liveness;
mod memory;
mod nest;
mod operands;
mod replay;
mod statements;
mod stretch;
mod text;

use std::fmt::Write;

use cosy_isa::{Cell, Program, Writes};

use self::constants::Constants;
use self::fuel::Fuel;
use self::function::{Function, Whole};
use self::graph::Graph;
use self::liveness::Liveness;
use self::nest::Nest;
use self::operands::numbers;
use crate::emit::Hints;

/// The most instructions in one Rust function. rustc takes more than linear time for a long one, and
/// in a debug build its frame grows with it.
const MAX_PIECE: usize = 1500;

/// The inside of a block whose value is `program` as a function.
pub fn write(program: &Program, hints: &Hints) -> String {
    let verified = cosy_isa::verify(program.sqes()).expect("the builder has verified it");
    let cells = numbers(program.noted_slices().into()).filter_map(|index| {
        match program.slice_use(index).writes {
            Writes::Noted(start) => {
                Some(u64::from(start)..u64::from(start) + 8 * Cell::COUNT as u64)
            }
            _ => None,
        }
    });
    let graph = Graph::new(&verified, hints, cells.collect());
    let (liveness, constants) = (Liveness::new(&graph), Constants::new(&graph, hints.slices));
    let pieces = Vec::from_iter(graph.functions.iter().flat_map(|it| cut(&graph, it)));
    let mut piece_of = vec![usize::MAX; graph.blocks.len()];
    for (number, piece) in pieces.iter().enumerate() {
        piece.iter().for_each(|&block| piece_of[block] = number);
    }
    let mut entries = vec![Vec::new(); pieces.len()];
    let mut enter = |pc: u32, block: usize| entries[piece_of[block]].push((block, pc));
    graph
        .entries
        .iter()
        .for_each(|&(pc, block)| enter(pc, block));
    let mut is_entered = vec![false; graph.blocks.len()];
    for &block in pieces.iter().flatten() {
        for next in graph.blocks[block].successors() {
            if piece_of[next] != piece_of[block] {
                is_entered[next] = true;
                enter(graph.pc(next), next);
            }
        }
    }
    let mut plans = Vec::new();
    for piece in &pieces {
        let nest = Nest::new(&graph, piece);
        let fuel = Fuel::new(&graph, &constants, &nest, &is_entered);
        fuel.pauses()
            .for_each(|header| enter(graph.pc(header), header));
        plans.push((nest, fuel));
    }
    let whole = Whole {
        graph: &graph,
        liveness: &liveness,
        constants: &constants,
        piece_of: &piece_of,
        views: &graph.views(),
        memory_bytes: program.memory_bytes(),
        data_bytes: verified.data().len(),
    };
    let (mut text, mut arms) = (String::new(), String::new());
    for (number, ((nest, fuel), entries)) in plans.iter().zip(&mut entries).enumerate() {
        entries.sort_unstable();
        entries.dedup();
        let body = Function::write(&whole, nest, fuel, entries);
        let name = if pieces.len() == 1 {
            "code".into()
        } else {
            format!("f{number}")
        };
        let _ = write!(text, "fn {name}{SIGNATURE}{{{body}}}");
        let pcs = Vec::from_iter(entries.iter().map(|(_, pc)| pc.to_string()));
        let _ = write!(arms, "{}=>{name}(run,s,pc),", pcs.join("|"));
    }
    if pieces.len() != 1 {
        let _ = write!(
            text,
            "fn code{SIGNATURE}{{match pc{{{arms}_=>run.cpu().lost()}}}}"
        );
    }
    text + "code"
}

const SIGNATURE: &str = "(run:&mut Run<'_,'_>,s:&mut Named,pc:u32)->Stop";

/// Divides the blocks of a function into pieces, where the fewest loops are cut.
fn cut(graph: &Graph, function: &[usize]) -> Vec<Vec<usize>> {
    let size = |block: usize| graph.blocks[block].range.len();
    if function.iter().map(|&block| size(block)).sum::<usize>() <= MAX_PIECE {
        return vec![function.to_vec()];
    }
    let order = Nest::new(graph, function).flattened(0);
    let (mut rest, mut pieces) = (&order[..], Vec::new());
    while !rest.is_empty() {
        let (mut total, mut best) = (0, (usize::MAX, rest.len()));
        let end = rest
            .iter()
            .enumerate()
            .position(|(position, &(block, depth))| {
                if total >= MAX_PIECE / 2 && depth <= best.0 {
                    best = (depth, position);
                }
                total += size(block);
                total > MAX_PIECE && best.0 != usize::MAX
            });
        let (piece, later) = rest.split_at(end.map_or(rest.len(), |_| best.1));
        pieces.push(piece.iter().map(|&(block, _)| block).collect());
        rest = later;
    }
    pieces
}
