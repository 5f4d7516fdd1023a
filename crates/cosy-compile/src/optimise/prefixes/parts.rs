//! Finds the reads that stay within a part of a buffer, such as `&page[..count]`.
//!
//! Whatever is derived from a slice stays within it. So if a part has been written by the time that
//! it is taken, so has all that is read through it, however the code walks it.

use super::super::access::{Access, access};
use crate::ir::{Function, Inst, Op, Operand, Var};

/// A bit for each of a function's parts that are followed.
pub(super) type Marks = u64;

pub(in crate::optimise) struct Parts {
    /// Indexed by [`Inst::within`], and then by argument: the parts within which it lies.
    within: Vec<Vec<Marks>>,
    /// Those through which something may be written.
    pub(super) written: Marks,
}

/// The parts that an address into a buffer has been derived from.
#[derive(Clone, Copy, PartialEq)]
struct Derivation {
    always: Marks,
    sometimes: Marks,
    /// It may point into a buffer whose parts are to be followed.
    is_worthwhile: bool,
}

impl Derivation {
    fn direct(is_worthwhile: bool) -> Derivation {
        Derivation {
            always: 0,
            sometimes: 0,
            is_worthwhile,
        }
    }
}

/// Per variable that may point into a buffer, how it came to.
struct Derivations<'a> {
    arrays: &'a [Option<bool>],
    of_var: Vec<Option<Derivation>>,
}

impl Derivations<'_> {
    fn of(&self, operand: Operand) -> Option<Derivation> {
        let array = self.arrays[operand.symbol.0 as usize];
        array
            .map(Derivation::direct)
            .or(self.of_var[operand.var.0 as usize])
    }

    /// Says whether anything has changed.
    fn merge(&mut self, var: Var, from: Derivation) -> bool {
        let old = self.of_var[var.0 as usize];
        let new = old.map_or(from, |old| Derivation {
            always: old.always & from.always,
            sometimes: old.sometimes | from.sometimes,
            is_worthwhile: old.is_worthwhile | from.is_worthwhile,
        });
        var != Var::ZERO && self.of_var[var.0 as usize].replace(new) != Some(new)
    }

    /// Follows the addresses of the buffers, and gives the mark of each instruction.
    fn spread(&mut self, insts: &[&Inst]) -> Vec<Marks> {
        let passes_on = |inst: &Inst| {
            matches!(
                inst.op,
                Op::Move | Op::Part | Op::Cast(_) | Op::Alu(..) | Op::Call(_)
            )
        };
        let (mut users, mut due) = (vec![Vec::new(); self.of_var.len()], Vec::new());
        for (index, inst) in insts.iter().enumerate().rev().filter(|it| passes_on(it.1)) {
            for arg in inst.args.iter().filter(|arg| arg.var != Var::ZERO) {
                users[arg.var.0 as usize].push(index);
            }
            due.push(index);
        }
        let (mut marks, mut next_mark) = (vec![0; insts.len()], 1 as Marks);
        while let Some(index) = due.pop() {
            let inst = insts[index];
            let inputs = if inst.op == Op::Part {
                &inst.args[..1]
            } else {
                &inst.args
            };
            for &arg in inputs {
                let Some(mut from) = self.of(arg) else {
                    continue;
                };
                if inst.op == Op::Part && marks[index] == 0 && from.is_worthwhile {
                    (marks[index], next_mark) = (next_mark, next_mark << 1);
                }
                from.always |= marks[index];
                from.sometimes |= marks[index];
                for &def in &inst.defs {
                    if self.merge(def, from) {
                        due.extend(&users[def.0 as usize]);
                    }
                }
            }
        }
        marks
    }
}

impl Parts {
    /// Turns each [`Op::Part`] into a move. One that reads rely on gets an [`Op::Look`] too, and
    /// those reads say so. Of each object that is a buffer, and of each of the `slices`, the flag says
    /// whether its parts are to be followed.
    pub fn find(function: &mut Function, arrays: &[Option<bool>], slices: &[(Var, bool)]) -> Parts {
        let mut parts = Parts {
            within: vec![Vec::new()],
            written: 0,
        };
        if !function.insts().any(|inst| inst.op == Op::Part) {
            return parts;
        }
        let mut derivations = Derivations {
            arrays,
            of_var: vec![None; function.types.len()],
        };
        for &(slice, is_worthwhile) in slices {
            derivations.merge(slice, Derivation::direct(is_worthwhile));
        }
        let mut marks = derivations
            .spread(&Vec::from_iter(function.insts()))
            .into_iter();
        let mut relied_on = 0;
        for inst in function
            .blocks
            .iter_mut()
            .flat_map(|block| &mut block.insts)
        {
            relied_on |= parts.tag(inst, &derivations);
        }
        for block in &mut function.blocks {
            let count = block.insts.len();
            for mut inst in std::mem::replace(&mut block.insts, Vec::with_capacity(count)) {
                let mark = marks.next().unwrap_or(0) & relied_on;
                if mark != 0 {
                    let look = Op::Look(mark.trailing_zeros());
                    let args = inst.args.clone();
                    block
                        .insts
                        .push(Inst::new(look, Vec::new(), args, inst.location));
                }
                if inst.op == Op::Part {
                    inst.op = Op::Move;
                    inst.args.truncate(1);
                }
                block.insts.push(inst);
            }
        }
        parts
    }

    /// Gives the parts within which `inst` reads.
    fn tag(&mut self, inst: &mut Inst, derivations: &Derivations<'_>) -> Marks {
        let (mut within, mut all) = (Vec::new(), 0);
        for (position, &arg) in inst.args.iter().enumerate() {
            let Some(derivation) = derivations.of(arg) else {
                continue;
            };
            match access(inst, position) {
                Some(Access::Inspects(_)) => {
                    within.resize(inst.args.len(), 0);
                    within[position] = derivation.always;
                    all |= derivation.always;
                }
                Some(_) => self.written |= derivation.sometimes,
                None => {}
            }
        }
        if all != 0 {
            // The two arguments of a load are one address, which may be divided anew.
            if let Op::Load(..) = inst.op {
                within.fill(all);
            }
            inst.within = self.within.len() as u32;
            self.within.push(within);
        }
        all
    }

    /// The numbers of the parts within which an argument lies.
    pub(super) fn around(
        &self,
        inst: &Inst,
        position: usize,
    ) -> impl Iterator<Item = usize> + use<> {
        let marks = self.within[inst.within as usize]
            .get(position)
            .copied()
            .unwrap_or(0);
        (0..Marks::BITS as usize - marks.leading_zeros() as usize)
            .filter(move |part| marks >> part & 1 == 1)
    }
}
