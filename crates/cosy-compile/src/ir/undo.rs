//! Turns undo blocks into functions of their own.
//!
//! A run can abort anywhere, so a variable that an undo block shares with its function gets a cell
//! in the window. Every assignment also stores to the cell and the block starts by loading it. No
//! later pass then has to know that a block may run between any two instructions.

use std::collections::HashMap;

use cosy_isa::{Endian, Type};

use super::code::{Block, Function, Module, Object};
use super::graph::reverse_postorder;
use super::inst::{FunctionId, Inst, Op, Trap};
use super::operand::{Operand, Symbol, Var};

impl Module {
    /// Brings what the builder made into the form that the passes expect.
    pub(crate) fn prepare(&mut self) {
        self.functions.iter_mut().for_each(end_open_blocks);
        self.outline_strands();
        for index in 0..self.functions.len() {
            self.outline_undo_blocks(index);
        }
        for function in &mut self.functions {
            function.tidy();
        }
    }

    fn outline_undo_blocks(&mut self, index: usize) {
        let mut starts = Vec::new();
        let mut ids = HashMap::new();
        let first_id = self.functions.len();
        let mut function = std::mem::take(&mut self.functions[index]);
        for inst in function
            .blocks
            .iter_mut()
            .flat_map(|block| &mut block.insts)
        {
            if let Op::ArmBlock(start) = inst.op {
                inst.op = Op::Arm(*ids.entry(start).or_insert_with(|| {
                    starts.push(start);
                    FunctionId((first_id + starts.len() - 1) as u32)
                }));
            }
        }
        if !starts.is_empty() {
            let cells = self.make_cells(&function, &starts);
            store_to_cells(&mut function, &cells);
            for start in starts {
                self.functions.push(outline(&function, start, &cells));
            }
        }
        self.functions[index] = function;
    }

    /// Gives a cell to each variable that occurs in more than one of the function's parts.
    fn make_cells(&mut self, function: &Function, starts: &[usize]) -> Vec<Symbol> {
        let mut cells = vec![Symbol::NONE; function.types.len()];
        let mut owner = vec![None; function.types.len()];
        for parameter in &function.parameters {
            owner[parameter.0 as usize] = Some(0);
        }
        for &start in [0].iter().chain(starts) {
            for block in reverse_postorder(&function.blocks, start, |_| false) {
                for inst in &function.blocks[block].insts {
                    for var in inst.args.iter().map(|arg| &arg.var).chain(&inst.defs) {
                        let var = var.0 as usize;
                        let shared = *owner[var].get_or_insert(start) != start;
                        if var != 0 && shared && cells[var] == Symbol::NONE {
                            cells[var] = Symbol(self.objects.len() as u32);
                            self.objects.push(Object::Array { bytes: 8, align: 8 });
                            self.owners
                                .extend(function.strand.map(|it| (cells[var], it)));
                        }
                    }
                }
            }
        }
        cells
    }
}

fn end_open_blocks(function: &mut Function) {
    for block in &mut function.blocks {
        let last = block.insts.last();
        if block.next.is_empty() && !last.is_some_and(|inst| inst.op.is_final()) {
            let location = last.map_or(0, |inst| inst.location);
            let trap = Inst::new(Op::Trap(Trap::Panic), Vec::new(), Vec::new(), location);
            block.insts.push(trap);
        }
    }
}

fn stores(vars: &[Var], cells: &[Symbol], location: u32) -> Vec<Inst> {
    let shared = vars
        .iter()
        .filter(|var| cells[var.0 as usize] != Symbol::NONE);
    shared
        .map(|&var| {
            let args = vec![Operand::ZERO, cells[var.0 as usize].into(), var.into()];
            Inst::new(
                Op::Store(Type::U64, Endian::Little),
                Vec::new(),
                args,
                location,
            )
        })
        .collect()
}

fn store_to_cells(function: &mut Function, cells: &[Symbol]) {
    for index in 0..function.blocks.len() {
        let mut old = std::mem::take(&mut function.blocks[index].insts);
        let Some(terminator) = old.pop() else {
            continue;
        };
        let mut insts = Vec::with_capacity(old.len() + 1);
        if index == 0 {
            insts = stores(&function.parameters, cells, terminator.location);
        }
        for inst in old {
            let after = match inst.op {
                Op::Undefined => Vec::new(),
                _ => stores(&inst.defs, cells, inst.location),
            };
            insts.push(inst);
            insts.extend(after);
        }
        let after = stores(&terminator.defs, cells, terminator.location);
        insts.push(terminator);
        function.blocks[index].insts = insts;
        if !after.is_empty() {
            function.split_edge(index, 0, after.clone());
            function.split_edge(index, 1, after);
        }
    }
}

/// Copies the blocks from `start` on into a function, with variables of its own.
fn outline(function: &Function, start: usize, cells: &[Symbol]) -> Function {
    let order = reverse_postorder(&function.blocks, start, |_| false);
    let position: HashMap<usize, usize> = order.iter().copied().zip(1..).collect();
    let location = function.blocks[start].insts[0].location;
    let mut undo = Function {
        types: vec![Type::U8],
        blocks: vec![Block::new(vec![Inst::jump(location)], vec![1])],
        strand: function.strand,
        ..Function::default()
    };
    let mut renamed = HashMap::from([(Var::ZERO, Var::ZERO)]);
    for block in order {
        let mut block = function.blocks[block].clone();
        for next in &mut block.next {
            *next = position[next];
        }
        for inst in &mut block.insts {
            for var in inst
                .args
                .iter_mut()
                .map(|arg| &mut arg.var)
                .chain(&mut inst.defs)
            {
                let old = var.0 as usize;
                *var = *renamed.entry(*var).or_insert_with(|| {
                    let new = undo.variable(function.types[old]);
                    if cells[old] != Symbol::NONE {
                        let load = Op::Load(Type::U64, Endian::Little);
                        let args = vec![Operand::ZERO, cells[old].into()];
                        undo.blocks[0].append([Inst::new(load, vec![new], args, location)]);
                    }
                    new
                });
            }
        }
        undo.blocks.push(block);
    }
    undo
}
