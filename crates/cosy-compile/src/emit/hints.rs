//! What the compiler knows of a program that its SQEs do not say. The Rust that it writes needs this.

use cosy_isa::argument_address;
use cosy_sys::COSY_REGION_SHIFT;

use crate::ir::{Alu, Inst, Module, Object, Op, Operand, Var};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hints {
    /// Indexed by SQE, and no longer than it has to be.
    pub(super) hints: Vec<Hint>,
    /// A bit for each value of the arguments that is the address of a slice.
    pub slices: u16,
    /// SQEs that only the kernel gains from, each with the SQE that does the same without them.
    pub detours: Vec<(u32, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    None,
    /// A load or store is in the region with this number.
    Region(u32),
    /// A step reads these registers, a bit for each.
    Reads(u32),
}

impl Hints {
    pub(super) fn set(&mut self, index: u32, hint: Hint) {
        self.hints.resize(index as usize, Hint::None);
        self.hints.push(hint);
    }

    pub fn get(&self, index: u32) -> Hint {
        *self.hints.get(index as usize).unwrap_or(&Hint::None)
    }
}

/// What a variable holds, wherever it is assigned.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    Nothing,
    /// An address in the region with this number.
    Address(u32),
    /// An integer, or an address that cannot be followed.
    Other,
}

/// The regions that addresses are in. It relies on the rule that an address stays within its array.
pub(super) struct Regions {
    of_symbol: Vec<Content>,
    /// By function and variable.
    of_var: Vec<Vec<Content>>,
}

impl Regions {
    pub fn new(module: &Module, functions: &[usize], addresses: &[u64]) -> Regions {
        let address = |address: u64| Content::Address((address >> COSY_REGION_SHIFT) as u32);
        let of_symbol =
            (module.objects.iter().zip(addresses).enumerate()).map(|(symbol, it)| match it {
                (Object::Array { .. } | Object::Data(_) | Object::Shared(_), &at)
                    if symbol != 0 =>
                {
                    address(at)
                }
                _ => Content::Other,
            });
        let of_var = (module.functions.iter()).map(|it| vec![Content::Nothing; it.types.len()]);
        let mut regions = Regions {
            of_symbol: of_symbol.collect(),
            of_var: of_var.collect(),
        };
        for (position, &parameter) in module.functions[0].parameters.iter().enumerate() {
            let number = module.slices.iter().position(|it| it.parameter == position);
            let content = number.map_or(Content::Other, |it| address(argument_address(it as u32)));
            regions.assign(0, parameter, content);
        }
        // Blocks are in reverse postorder, so this takes about as many rounds as loops are deep.
        while regions.propagate(module, functions) {}
        regions
    }

    /// The region of the sum of two operands of a function.
    pub fn of_sum(&self, function: usize, a: Operand, b: Operand) -> Hint {
        match sum(self.of(function, a), self.of(function, b)) {
            Content::Address(region) => Hint::Region(region),
            _ => Hint::None,
        }
    }

    fn of(&self, function: usize, operand: Operand) -> Content {
        let symbol = self.of_symbol[operand.symbol.0 as usize];
        match operand.var {
            Var::ZERO => symbol,
            var => sum(self.of_var[function][var.0 as usize], symbol),
        }
    }

    fn assign(&mut self, function: usize, var: Var, content: Content) -> bool {
        let held = &mut self.of_var[function][var.0 as usize];
        let joined = match (*held, content) {
            (only, Content::Nothing) | (Content::Nothing, only) => only,
            (a, b) if a == b => a,
            _ => Content::Other,
        };
        std::mem::replace(held, joined) != joined
    }

    fn propagate(&mut self, module: &Module, callees_first: &[usize]) -> bool {
        let mut changed = false;
        for &index in callees_first.iter().rev() {
            for inst in module.functions[index].insts() {
                if let Op::Call(callee) = inst.op {
                    changed |= self.call(module, index, inst, callee.0 as usize);
                    continue;
                }
                if let Op::Spawn(strand) = inst.op {
                    let parameters = &module.functions[strand.0 as usize].parameters;
                    for (&parameter, &arg) in parameters.iter().zip(&inst.args[1..]) {
                        changed |= self.assign(strand.0 as usize, parameter, self.of(index, arg));
                    }
                    continue;
                }
                let arg = |position: usize| self.of(index, inst.args[position]);
                let content = match inst.op {
                    Op::Undefined => continue,
                    Op::Move => arg(0),
                    Op::Alu(Alu::Add, ..) if inst.is_modular() => sum(arg(0), arg(1)),
                    Op::Alu(Alu::Sub, ..)
                        if inst.is_modular() && inst.args[1].as_constant().is_some() =>
                    {
                        arg(0)
                    }
                    _ => Content::Other,
                };
                for &def in &inst.defs {
                    changed |= self.assign(index, def, content);
                }
            }
        }
        changed
    }

    fn call(&mut self, module: &Module, caller: usize, call: &Inst, callee: usize) -> bool {
        let (helper, mut changed) = (&module.functions[callee], false);
        for (&parameter, &arg) in helper.parameters.iter().zip(&call.args) {
            changed |= self.assign(callee, parameter, self.of(caller, arg));
        }
        let ends = helper.blocks.iter().map(|block| block.terminator());
        for end in ends.filter(|end| end.op == Op::Return) {
            for (&def, &result) in call.defs.iter().zip(&end.args) {
                changed |= self.assign(caller, def, self.of(callee, result));
            }
        }
        changed
    }
}

fn sum(a: Content, b: Content) -> Content {
    match (a, b) {
        (Content::Nothing, _) | (_, Content::Nothing) => Content::Nothing,
        (Content::Other, only) | (only, Content::Other) => only,
        _ => Content::Other,
    }
}
