//! Jump threading: sends an edge straight to where the values just assigned will lead it.
//!
//! This is what makes the tags of `Option` and `Result` vanish, and with them the cost of `?`.

use crate::ir::{Block, Cond, Function, Inst, Op, Operand, Var, word};

/// How many instructions an edge may copy on its way.
const MAX_COPIED: usize = 24;
/// How many instructions are followed from a caught error to its `Fail`.
const MAX_FOLLOWED: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    /// Never past a loop's header, whose test tells other passes about the body.
    WithinLoops,
    AcrossLoops,
}

#[derive(Clone, Copy, PartialEq)]
enum Known {
    Nothing,
    Constant(u64),
    Not(u64),
    /// The result of a comparison, which a branch can absorb.
    Flag,
    Errno,
    Detail,
}

/// The variables of which something is known on one path.
#[derive(Default)]
struct Path(Vec<(Var, Known)>);

impl Path {
    fn get(&self, operand: Operand) -> Known {
        if let Some(value) = operand.as_constant() {
            return Known::Constant(value);
        }
        for &(var, known) in &self.0 {
            if var.0 == operand.var.0 && operand.symbol.0 == 0 {
                return match known {
                    Known::Constant(value) => Known::Constant(value.wrapping_add(operand.offset)),
                    _ if operand.offset == 0 => known,
                    _ => Known::Nothing,
                };
            }
        }
        Known::Nothing
    }

    fn execute(&mut self, inst: &Inst) {
        let known = match inst.op {
            Op::Move => self.get(inst.args[0]),
            Op::Compare(..) => match self.decide(inst) {
                Some(holds) => Known::Constant(holds.into()),
                None => Known::Flag,
            },
            _ => Known::Nothing,
        };
        for &def in &inst.defs {
            if !self.0.is_empty() {
                self.0.retain(|&(var, _)| var.0 != def.0);
            }
            if !matches!(known, Known::Nothing) {
                self.0.push((def, known));
            }
        }
    }

    fn decide(&self, inst: &Inst) -> Option<bool> {
        let (Op::Compare(cond, signed) | Op::Branch(cond, signed)) = inst.op else {
            return None;
        };
        match (self.get(inst.args[0]), self.get(inst.args[1])) {
            (Known::Constant(a), Known::Constant(b)) => Some(cond.holds(word(signed), a, b)),
            (Known::Not(a), Known::Constant(b))
                if a == b && matches!(cond, Cond::Eq | Cond::Ne) =>
            {
                Some(cond == Cond::Ne)
            }
            _ => None,
        }
    }

    /// Learns from the way that a test for equality with a constant has gone.
    fn take_edge(&mut self, branch: &Inst, edge: usize) {
        if let Op::Branch(cond @ (Cond::Eq | Cond::Ne), _) = branch.op
            && let (Some(var), Some(value)) =
                (branch.args[0].as_var(), branch.args[1].as_constant())
            && self.0.iter().all(|&(other, _)| other != var)
        {
            let is_equal = (cond == Cond::Eq) == (edge == 0);
            let known = if is_equal {
                Known::Constant
            } else {
                Known::Not
            };
            self.0.push((var, known(value)));
        }
    }

    /// Where a block leads on this path, if that is certain.
    fn successor(&self, block: &Block) -> Option<usize> {
        match block.next[..] {
            [next] => Some(next),
            [a, b] => Some(if self.decide(block.terminator())? {
                a
            } else {
                b
            }),
            _ => None,
        }
    }
}

pub(super) fn thread(function: &mut Function, scope: Scope) {
    let count = function.blocks.len();
    let mut barrier = vec![false; count];
    if scope == Scope::WithinLoops {
        for (index, block) in function.blocks.iter().enumerate() {
            for &next in &block.next {
                barrier[next] |= next <= index;
            }
        }
    }
    let mut changed = false;
    for index in 0..count {
        if only_raises_again(function, index) {
            let block = &mut function.blocks[index];
            let mut step = block.end_with_jump(block.next[0]);
            step.defs.truncate(1);
            block.append([step]);
            changed = true;
        }
        for edge in 0..function.blocks[index].next.len() {
            if let Some(detour) = follow(function, index, edge, &barrier) {
                function.blocks[index].next[edge] = function.blocks.len();
                function.blocks.push(detour);
                changed = true;
            }
        }
    }
    if changed {
        function.tidy();
    }
}

/// Whether a block is short and does so little that a path may copy it.
fn can_copy(block: &Block, room: usize) -> bool {
    block.insts.len() <= room
        && matches!(block.terminator().op, Op::Jump | Op::Branch(..))
        && block
            .body()
            .iter()
            .all(|inst| inst.is_pure() || matches!(inst.op, Op::Release | Op::Look(_)))
}

/// A block that does the work of an edge up to the last branch that its values decide.
fn follow(function: &Function, from: usize, edge: usize, barrier: &[bool]) -> Option<Block> {
    let origin = &function.blocks[from];
    let open =
        |at: usize, room| barrier.get(at) != Some(&true) && can_copy(&function.blocks[at], room);
    let mut at = origin.next[edge];
    if !open(at, MAX_COPIED) {
        return None;
    }
    let mut path = Path::default();
    for inst in &origin.insts[origin.insts.len().saturating_sub(MAX_COPIED)..] {
        path.execute(inst);
    }
    path.take_edge(origin.terminator(), edge);
    let mut passed = Vec::new();
    let mut best = None;
    let mut room = MAX_COPIED;
    while !path.0.is_empty() && open(at, room) {
        let block = &function.blocks[at];
        room -= block.insts.len();
        passed.push(block);
        for inst in block.body() {
            path.execute(inst);
        }
        let Some(next) = path.successor(block) else {
            let branch = block.terminator();
            if origin.next.len() == 1 && path.get(branch.args[0]) == Known::Flag {
                best = Some((passed.len(), branch.clone(), block.next.clone()));
            }
            break;
        };
        if block.next.len() == 2 {
            best = Some((
                passed.len(),
                Inst::jump(block.terminator().location),
                vec![next],
            ));
        }
        at = next;
    }
    let (count, terminator, next) = best?;
    let copied = passed[..count].iter().flat_map(|block| block.body());
    Some(Block::new(
        copied.cloned().chain([terminator]).collect(),
        next,
    ))
}

/// Whether a block ends in a step whose caught error does nothing but end the run with it.
fn only_raises_again(function: &Function, index: usize) -> bool {
    let step = function.blocks[index].terminator();
    let (Op::Step(_), &[_, errno, detail]) = (step.op, &step.defs[..]) else {
        return false;
    };
    let mut path = Path(vec![(errno, Known::Errno), (detail, Known::Detail)]);
    let mut at = function.blocks[index].next[1];
    let mut room = MAX_FOLLOWED;
    while let block = &function.blocks[at]
        && block.insts.len() <= room
    {
        room -= block.insts.len();
        for inst in block.body() {
            if !inst.is_pure() && !matches!(inst.op, Op::Release) {
                return false;
            }
            path.execute(inst);
        }
        let end = block.terminator();
        if matches!(end.op, Op::Fail) {
            return path.get(end.args[0]) == Known::Errno && path.get(end.args[1]) == Known::Detail;
        }
        let Some(next) = path.successor(block) else {
            break;
        };
        at = next;
    }
    false
}
