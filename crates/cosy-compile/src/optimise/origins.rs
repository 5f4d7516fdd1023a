//! Which array each variable of a function may point into.

use crate::ir::{Function, Object, Op, Operand, Symbol};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Origin {
    /// An array, or none.
    pub array: Symbol,
    /// A bit for each parameter that it may be derived from. See [`parameter_bit`].
    pub parameters: u64,
}

/// The last bit stands for all later parameters too.
pub(super) fn parameter_bit(index: usize) -> u64 {
    1 << index.min(63)
}

pub(super) struct Origins<'a> {
    objects: &'a [Object],
    of_var: Vec<Origin>,
    /// Arrays that share a variable with another array, so that accesses to them are not known.
    pub confused: Vec<Symbol>,
}

impl<'a> Origins<'a> {
    /// With `through_calls`, a helper's results may point to where its arguments do.
    pub fn new(function: &Function, objects: &'a [Object], through_calls: bool) -> Origins<'a> {
        let nothing = Origin {
            array: Symbol::NONE,
            parameters: 0,
        };
        let count = function.types.len();
        let mut origins = Origins {
            objects,
            of_var: vec![nothing; count],
            confused: Vec::new(),
        };
        let mut changed = Vec::new();
        for (index, parameter) in function.parameters.iter().enumerate() {
            origins.of_var[parameter.0 as usize].parameters = parameter_bit(index);
            changed.push(parameter.0 as usize);
        }
        let mut feeds: Vec<Vec<usize>> = vec![Vec::new(); count];
        for inst in function.insts() {
            match inst.op {
                Op::Move | Op::Cast(_) | Op::Alu(..) => {}
                Op::Call(_) if through_calls => {}
                _ => continue,
            }
            for arg in &inst.args {
                for def in &inst.defs {
                    let def = def.0 as usize;
                    if arg.var.0 != 0 {
                        feeds[arg.var.0 as usize].push(def);
                    }
                    let array = origins.array(arg.symbol);
                    if array.0 != 0
                        && origins.merge(
                            def,
                            Origin {
                                array,
                                parameters: 0,
                            },
                        )
                    {
                        changed.push(def);
                    }
                }
            }
        }
        while let Some(var) = changed.pop() {
            for &fed in &feeds[var] {
                if origins.merge(fed, origins.of_var[var]) {
                    changed.push(fed);
                }
            }
        }
        origins
    }

    fn array(&self, symbol: Symbol) -> Symbol {
        match self.objects[symbol.0 as usize] {
            Object::Array { .. } => symbol,
            _ => Symbol::NONE,
        }
    }

    fn merge(&mut self, var: usize, from: Origin) -> bool {
        let to = &mut self.of_var[var];
        let old = *to;
        if var == 0 {
            return false;
        }
        to.parameters |= from.parameters;
        if to.array == Symbol::NONE {
            to.array = from.array;
        } else if from.array != Symbol::NONE && from.array != to.array {
            self.confused.extend([from.array, to.array]);
        }
        *to != old
    }

    /// What an operand may point into, by way of its symbol and of its variable.
    pub fn of(&self, operand: Operand) -> [Origin; 2] {
        let array = self.array(operand.symbol);
        [
            Origin {
                array,
                parameters: 0,
            },
            self.of_var[operand.var.0 as usize],
        ]
    }
}
