//! Proves that each write of a loop to a slice starts where the one before it has ended.
//!
//! One turn is run on sums of unknowns. The address of its first write, as a sum of the variables
//! at the header, is the loop's **cursor**. A second such turn checks that the latest write always
//! ends at the cursor.

use std::collections::BTreeMap;

use crate::ir::{Alu, Function, Inst, Intrinsic, Op, Operand, Overflow, Var};

/// The most instructions of a loop that is looked at.
const MAX_INSTRUCTIONS: usize = 512;
/// The most unknowns in a sum.
const MAX_TERMS: usize = 6;

/// Multiples of unknowns plus a constant, modulo 2^64. The first unknowns are the variables, as
/// they are at the loop's header.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Sum {
    /// In order of the unknowns, and with no factor of 0.
    pub terms: Vec<(u32, u64)>,
    pub constant: u64,
}

impl Sum {
    fn of(unknown: u32) -> Sum {
        Sum {
            terms: vec![(unknown, 1)],
            constant: 0,
        }
    }

    /// `self + factor * other`.
    fn plus(mut self, factor: u64, other: &Sum) -> Sum {
        for &(unknown, times) in &other.terms {
            let added = factor.wrapping_mul(times);
            match self.terms.binary_search_by_key(&unknown, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(added),
                Err(at) => self.terms.insert(at, (unknown, added)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self.constant = (self.constant).wrapping_add(factor.wrapping_mul(other.constant));
        self
    }

    fn minus(self, other: &Sum) -> Sum {
        self.plus(u64::MAX, other)
    }
}

/// What is known at one place in a turn.
#[derive(Clone, Default)]
struct State {
    /// The variables that have been assigned.
    variables: BTreeMap<Var, Sum>,
    /// Where the latest write has ended.
    end: Option<Sum>,
}

impl State {
    fn variable(&self, var: Var) -> Sum {
        match self.variables.get(&var) {
            _ if var == Var::ZERO => Sum::default(),
            Some(sum) => sum.clone(),
            None => Sum::of(var.0),
        }
    }

    /// How far the end is from `cursor`, whose unknowns are the variables as they are here.
    fn lead(&self, cursor: &Sum) -> Option<u64> {
        let mut lead = self.end.clone()?;
        for &(var, factor) in &cursor.terms {
            lead = lead.plus(factor.wrapping_neg(), &self.variable(Var(var)));
        }
        (lead.terms.is_empty()).then_some(lead.constant.wrapping_sub(cursor.constant))
    }
}

/// The cursor of the loop of `blocks`, which are in order, if all that `writes` accepts appends.
pub(super) fn cursor(
    function: &Function,
    blocks: &[usize],
    writes: &dyn Fn(&Inst) -> bool,
) -> Option<Sum> {
    let sizes = blocks.iter().map(|&at| function.blocks[at].insts.len());
    if sizes.sum::<usize>() > MAX_INSTRUCTIONS {
        return None;
    }
    let mut turn = Turn {
        function,
        blocks,
        writes,
        cursor: None,
        unknowns: function.types.len() as u32,
    };
    turn.run();
    let cursor = turn.cursor.clone()?;
    let is_variable = |term: &(u32, u64)| (term.0 as usize) < function.types.len();
    (cursor.terms.iter().all(is_variable) && turn.run().is_some()).then_some(cursor)
}

struct Turn<'a> {
    function: &'a Function,
    blocks: &'a [usize],
    writes: &'a dyn Fn(&Inst) -> bool,
    /// While there is none, a turn only looks for it.
    cursor: Option<Sum>,
    unknowns: u32,
}

impl Turn<'_> {
    fn unknown(&mut self) -> Sum {
        self.unknowns += 1;
        Sum::of(self.unknowns - 1)
    }

    /// Gives `None` at the first write that is not known to append.
    fn run(&mut self) -> Option<()> {
        let (function, blocks) = (self.function, self.blocks);
        let successors = |position: usize| {
            let next = function.blocks[blocks[position]].next.iter();
            next.filter_map(|next| blocks.binary_search(next).ok())
        };
        let mut is_header = vec![false; blocks.len()];
        for position in 0..blocks.len() {
            for to in successors(position).filter(|&to| to <= position) {
                is_header[to] = true;
            }
        }
        let mut arrivals = vec![Vec::new(); blocks.len()];
        arrivals[0].push(State {
            variables: BTreeMap::new(),
            end: self.cursor.clone(),
        });
        // For each header: how far the end is taken to be from the cursor there.
        let mut leads = vec![None; blocks.len()];
        leads[0] = Some(0);
        for position in 0..blocks.len() {
            let mut state = self.join(std::mem::take(&mut arrivals[position]))?;
            if position != 0 && is_header[position] && self.cursor.is_some() {
                leads[position] = self.enter_loop(&mut state, position);
            }
            for inst in &function.blocks[blocks[position]].insts {
                self.execute(inst, &mut state)?;
            }
            for to in successors(position) {
                if to > position {
                    arrivals[to].push(state.clone());
                } else if let (Some(cursor), Some(lead)) = (&self.cursor, leads[to]) {
                    (state.lead(cursor)? == lead).then_some(())?;
                }
            }
        }
        Some(())
    }

    /// Forgets what may change on the way back to the block at `header`, and gives the lead.
    fn enter_loop(&mut self, state: &mut State, header: usize) -> Option<u64> {
        let cursor = self.cursor.clone()?;
        let lead = state.lead(&cursor);
        for block in self.on_cycles(header) {
            for inst in &self.function.blocks[block].insts {
                for &def in &inst.defs {
                    state.variables.insert(def, self.unknown());
                }
            }
        }
        state.end = lead.map(|lead| {
            let start = Sum {
                terms: Vec::new(),
                constant: cursor.constant.wrapping_add(lead),
            };
            let terms = cursor.terms.iter();
            terms.fold(start, |end, &(var, factor)| {
                end.plus(factor, &state.variable(Var(var)))
            })
        });
        lead
    }

    /// The blocks of the inner loop at `header`: those that lead back to it without passing it.
    /// If it can be entered elsewhere, these are all the blocks that lead to such an entrance.
    fn on_cycles(&self, header: usize) -> Vec<usize> {
        let next = |block: usize| &self.function.blocks[block].next;
        let header = self.blocks[header];
        let is_latch = |&block: &usize| block >= header && next(block).contains(&header);
        let mut found = Vec::from_iter(self.blocks.iter().copied().filter(is_latch));
        let mut done = 0;
        while let Some(&block) = found.get(done) {
            done += 1;
            for &before in self.blocks {
                if block != header && next(before).contains(&block) && !found.contains(&before) {
                    found.push(before);
                }
            }
        }
        found
    }

    fn join(&mut self, mut states: Vec<State>) -> Option<State> {
        let mut joined = states.pop()?;
        for other in states {
            let assigned = joined.variables.keys().chain(other.variables.keys());
            let mut differing = Vec::from_iter(assigned.copied());
            differing.sort_unstable();
            differing.dedup();
            differing.retain(|&var| joined.variable(var) != other.variable(var));
            let mut end = joined.end.clone().filter(|_| joined.end == other.end);
            for var in differing {
                let value = self.unknown();
                // The ends differ by as much as a variable does, counted in elements.
                for &(_, factor) in self.cursor.iter().flat_map(|cursor| &cursor.terms) {
                    if end.is_none()
                        && let [Some(a), Some(b)] = [&joined, &other].map(|state| {
                            let end = state.end.clone()?;
                            Some(end.plus(factor.wrapping_neg(), &state.variable(var)))
                        })
                        && a == b
                    {
                        end = Some(a.plus(factor, &value));
                    }
                }
                joined.variables.insert(var, value);
            }
            joined.end = end;
        }
        Some(joined)
    }

    fn operand(&mut self, operand: Operand, state: &State) -> Sum {
        if operand.symbol.0 != 0 {
            return self.unknown();
        }
        let mut sum = state.variable(operand.var);
        sum.constant = sum.constant.wrapping_add(operand.offset);
        sum
    }

    fn execute(&mut self, inst: &Inst, state: &mut State) -> Option<()> {
        if (self.writes)(inst) {
            self.write(inst, state)?;
        } else if matches!(inst.op, Op::Call(_)) {
            state.end = None;
        }
        let mut result = self.result(inst, state);
        for &def in &inst.defs {
            let known = result.take().filter(|sum| sum.terms.len() <= MAX_TERMS);
            let value = known.unwrap_or_else(|| self.unknown());
            state.variables.insert(def, value);
        }
        Some(())
    }

    fn write(&mut self, inst: &Inst, state: &mut State) -> Option<()> {
        let [first, second] = [0, 1].map(|at| self.operand(inst.args[at], state));
        let (address, len) = match inst.op {
            Op::Store(ty, _) => {
                let len = self.operand(u64::from(ty.bytes()).into(), state);
                (first.plus(1, &second), len)
            }
            Op::Intrinsic(Intrinsic::Copy | Intrinsic::Fill) => (first, second),
            _ => return None,
        };
        if self.cursor.is_none() {
            self.cursor = Some(address);
            return None;
        }
        let appends = state.end.take()?.minus(&address) == Sum::default();
        appends.then(|| state.end = Some(address.plus(1, &len)))
    }

    fn result(&mut self, inst: &Inst, state: &State) -> Option<Sum> {
        let (op, ty, overflow) = match inst.op {
            Op::Move => return Some(self.operand(inst.args[0], state)),
            Op::Alu(op, ty, overflow) => (op, ty, overflow),
            _ => return None,
        };
        if !inst.is_modular() && overflow != Overflow::Trap {
            return None;
        }
        let [a, b] = [0, 1].map(|at| self.operand(inst.args[at], state));
        match (op, inst.args[1].as_constant()) {
            (Alu::Add, _) => Some(a.plus(1, &b)),
            (Alu::Sub, _) => Some(a.minus(&b)),
            (Alu::Mul, Some(factor)) => Some(Sum::default().plus(factor, &a)),
            (Alu::Shl, Some(bits @ 0..64)) if ty.bits() == 64 => {
                Some(Sum::default().plus(1 << bits, &a))
            }
            _ => None,
        }
    }
}
