//! The frames of strands that can run several times at once.
//!
//! The optimiser sees each of their arrays as one object. Here the address of such an array becomes
//! its offset in the frame, and a variable with the frame's address is added wherever it is named.
//! A strand keeps its tag in [`TAG`], and finds the frames of those around it through its header.

use cosy_isa::{self as isa, Builder, Instruction};

use super::addresses::Addresses;
use super::places::{Place, Registers, TAG};
use super::writer::{Source, Writer};
use crate::ir::{
    Alu, Endian, Function, Inst, Module, Object, Op, Operand, Overflow, StrandOp, Type, Var,
};

/// The registers that no variable of a function may have. Any helper may be called by a strand.
pub(super) fn kept_registers(module: &Module, function: usize) -> Registers {
    let has_pools = module.strands.iter().any(|strand| strand.pool.is_some());
    Registers::from(has_pools && function != 0) << TAG.number()
}

/// Adds the address of its frame to each mention of an array that is in one.
pub(super) fn address_from_frames(module: &mut Module, functions: &[usize]) {
    for &index in functions {
        let Some(home) = module.home(module.functions[index].strand) else {
            continue;
        };
        let mut function = std::mem::take(&mut module.functions[index]);
        let mut bases = Bases {
            module,
            location: function.blocks[0].insts[0].location,
            home,
            found: Vec::new(),
            code: Vec::new(),
        };
        for block in 0..function.blocks.len() {
            let mut insts = Vec::new();
            for mut inst in std::mem::take(&mut function.blocks[block].insts) {
                for position in 0..inst.args.len() {
                    if let Some(home) = module.home_of(inst.args[position].symbol) {
                        let base = bases.of(home, &mut function);
                        insts.extend(add_base(&mut inst, position, base, &mut function));
                    }
                }
                insts.push(inst);
            }
            function.blocks[block].insts = insts;
        }
        function.blocks[0].insts.splice(0..0, bases.code);
        module.functions[index] = function;
    }
}

/// Adds `base` to an argument, and gives the instruction that has to come before, if any.
fn add_base(inst: &mut Inst, position: usize, base: Var, function: &mut Function) -> Option<Inst> {
    let is_summed = matches!(inst.op, Op::Load(..) | Op::Store(..)) && position < 2;
    let mut places = std::iter::once(position).chain(is_summed.then(|| 1 - position));
    if let Some(free) = places.find(|&at| inst.args[at].var == Var::ZERO) {
        inst.args[free].var = base;
        return None;
    }
    let sum = function.variable(Type::U64);
    let old = std::mem::replace(&mut inst.args[position].var, sum);
    let op = Op::Alu(Alu::Add, Type::U64, Overflow::Wrap);
    Some(Inst::new(
        op,
        vec![sum],
        vec![old.into(), base.into()],
        inst.location,
    ))
}

/// The variables in which one function has the addresses of frames.
struct Bases<'m> {
    module: &'m Module,
    location: u32,
    home: usize,
    /// Strands with their variables, from the function's home outwards.
    found: Vec<(usize, Var)>,
    /// What assigns them.
    code: Vec<Inst>,
}

impl Bases<'_> {
    fn of(&mut self, wanted: usize, function: &mut Function) -> Var {
        loop {
            if let Some(&(_, base)) = self.found.iter().find(|it| it.0 == wanted) {
                return base;
            }
            let mut compute = |op, args| {
                let result = function.variable(Type::U64);
                self.code
                    .push(Inst::new(op, vec![result], args, self.location));
                result
            };
            self.found.push(match self.found.last() {
                None => (self.home, compute(Op::Strand(StrandOp::Base), Vec::new())),
                Some(&(inner, base)) => {
                    let strand = &self.module.strands[inner];
                    let load = Op::Load(Type::U64, Endian::Little);
                    let cells = compute(load, vec![Operand::ZERO, base.into()]);
                    let subtract = Op::Alu(Alu::Sub, Type::U64, Overflow::Wrap);
                    let outer = self.module.home(strand.parent);
                    (
                        outer.expect("a strand names only its own arrays and those around it"),
                        compute(subtract, vec![cells.into(), strand.cells.into()]),
                    )
                }
            });
        }
    }
}

/// A place for a spilled variable of a function of `strand`.
pub(super) fn spill(module: &mut Module, strand: Option<usize>, builder: &mut Builder) -> Place {
    match strand.filter(|_| module.home(strand).is_some()) {
        Some(strand) => Place::Frame(module.extend_head(strand, 8, 8)),
        None => Place::Window(builder.reserve(8, 8).addr.imm),
    }
}

impl Addresses {
    /// Lays out each frame, the inner ones first, and then the pools that are in no frame.
    pub(super) fn place_frames(&mut self, module: &mut Module, builder: &mut Builder) {
        self.frame_bytes = vec![0; module.strands.len()];
        for index in (0..module.strands.len()).rev() {
            let strand = module.strands[index].clone();
            let Some(pool) = strand.pool.filter(|pool| self.named[pool.0 as usize]) else {
                continue;
            };

            let mut arrays = Vec::from_iter(module.owners.keys().copied());
            arrays.retain(|&array| module.home_of(array) == Some(index));
            let mut arrays = Vec::from_iter(arrays.iter().map(|array| array.0 as usize));
            let head = strand.head.0 as usize;
            arrays.retain(|array| *array == head || self.named[*array]);
            arrays.sort_by_key(|&array| (array != head, self.layout(module, array).1, array));
            let (mut end, mut align) = (0u64, 8);
            for array in arrays {
                let (bytes, own_align) = self.layout(module, array);
                self.of[array] = end.next_multiple_of(own_align);
                (end, align) = (self.of[array] + bytes, own_align.max(align));
            }
            self.frame_bytes[index] = end.next_multiple_of(align);
            let bytes = (self.frame_bytes[index] * strand.frames).min(u32::MAX.into());
            module.objects[pool.0 as usize] = Object::Array { bytes, align };
            if module.home_of(pool).is_none() {
                self.of[pool.0 as usize] = builder.reserve(bytes as u32, align as u32).addr.imm;
            }
        }
    }
}

impl Writer<'_> {
    /// Where a strand finds its argument at `position`.
    fn argument(&self, strand: usize, position: usize) -> Place {
        let offset = self.module.strands[strand].arguments + 8 * position as u64;
        match self.module.home(Some(strand)) {
            Some(_) => Place::Frame(offset),
            None => Place::Window(self.head(strand) + offset),
        }
    }

    fn head(&self, strand: usize) -> u64 {
        self.addresses.of[self.module.strands[strand].head.0 as usize]
    }

    /// Starts the current function, if it is that of a strand.
    pub fn take_arguments(&mut self) {
        let function = &self.module.functions[self.current];
        let is_own = |&it: &usize| self.module.strands[it].function.0 as usize == self.current;
        let Some(strand) = function.strand.filter(is_own) else {
            return;
        };
        self.begin(function.blocks[0].insts[0].location);
        for (position, &place) in self.allocation.parameters.iter().enumerate() {
            self.move_one(place, self.argument(strand, position).into());
        }
    }

    pub fn spawn(&mut self, inst: &Inst, function: usize) {
        let strand = self.module.functions[function].strand;
        let start = self.module.strands[strand.expect("it is a strand's")].arguments;
        let places = &self.allocations[function].parameters;
        for ((&arg, &place), offset) in inst.args[1..].iter().zip(places).zip((start..).step_by(8))
        {
            if place != Place::NOWHERE {
                let (frame, value) = (self.operand(inst.args[0].plus(offset)), self.register(arg));
                self.store_at(frame.reg, frame.imm, value);
                self.scratch_taken = 0;
            }
        }
        let (tag, target) = (self.operand(inst.args[0]), self.functions[function]);
        self.builder.push(Instruction::Spawn { tag, target });
    }

    pub fn on_strand(&mut self, inst: &Inst, op: StrandOp) {
        let strands = &self.module.strands;
        let frame_bytes = |strand: u32| self.addresses.frame_bytes[strand as usize];
        let (place, offset) = match op {
            StrandOp::Stop => {
                let tag: isa::Operand = self.operand(inst.args[0]);
                return self.builder.push(Instruction::Stop { tag });
            }
            StrandOp::Open(_) | StrandOp::Frames(_) => unreachable!("each pool has its size"),
            StrandOp::FrameBytes(it) => (Place::NOWHERE, frame_bytes(it)),
            StrandOp::PoolBytes(it) => (
                Place::NOWHERE,
                frame_bytes(it) * strands[it as usize].frames,
            ),
            StrandOp::Base => {
                let strand = self.module.functions[self.current].strand;
                let head = self.head(strand.expect("only a strand has a frame"));
                (Place::Register(TAG.number()), head.wrapping_neg())
            }
        };
        let from = Source {
            offset,
            ..place.into()
        };
        self.move_one(self.place(inst.defs[0]), from);
    }
}
