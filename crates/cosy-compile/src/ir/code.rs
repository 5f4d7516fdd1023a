//! Modules, functions and blocks as the passes see them.

use std::collections::HashMap;

use cosy_isa::Type;

use super::inst::{FunctionId, Inst, Op};
use super::operand::{Symbol, Var};
use super::range::Range;

/// A whole compound.
#[derive(Clone, Debug)]
pub struct Module {
    pub(crate) name: String,
    /// The entry comes first.
    pub(crate) functions: Vec<Function>,
    /// Indexed by symbol. The first is a placeholder.
    pub(crate) objects: Vec<Object>,
    pub(crate) locations: Vec<Location>,
    /// The arrays that are addressed through views, by number of view.
    pub(crate) views: Vec<Symbol>,
    /// The slices among the arguments, in order.
    pub(crate) slices: Vec<Slice>,
    /// A cancel or a deadline could lose what a step has just taken into one of them.
    pub(crate) keeps_arrivals: bool,
    /// The array that holds the [cells](cosy_isa::HeapCell) of the heap.
    pub(crate) heap: Option<Symbol>,
    /// Each comes after its parent.
    pub(crate) strands: Vec<Strand>,
    /// The strands that arrays belong to. Those of the first are left out.
    pub(crate) owners: HashMap<Symbol, usize>,
}

/// A parameter of the entry that is the address of a caller's bytes. The next is their number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slice {
    pub parameter: usize,
    pub is_mutable: bool,
    /// Its size, if its type says that.
    pub bytes: Option<u64>,
    /// Beyond this many bytes, only what has been written is read.
    pub read_bytes: u32,
    pub writes: Writes,
}

/// Which bytes of a slice are changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Writes {
    Nothing,
    /// Those that the [cells](cosy_isa::Cell) in this array say.
    Noted(Symbol),
    Any,
}

/// Something that has an address.
#[derive(Clone, Debug)]
pub(crate) enum Object {
    Array {
        bytes: u64,
        align: u64,
    },
    Data(Vec<u8>),
    /// The shared memory with this number.
    Shared(u8),
    /// Not an address, but the `detail` that blames a location.
    Blame(u32),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Location {
    pub line: u32,
    pub column: u32,
    pub operation: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Function {
    pub parameters: Vec<Var>,
    pub results: Vec<Type>,
    /// Indexed by variable.
    pub types: Vec<Type>,
    /// The entry comes first, and nothing jumps to it.
    pub blocks: Vec<Block>,
    /// The strand that runs it, unless that is the first, or any.
    pub strand: Option<usize>,
}

/// Instructions of which only the last, the terminator, has successors.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub insts: Vec<Inst>,
    /// The ordinary successor, or that of a true branch, comes first.
    pub next: Vec<usize>,
    /// For the header of a loop, what some of the variables that are live there are known to hold.
    pub ranges: Vec<(Var, Range)>,
}

/// One `spawn` of the source, counted at each call of the helper that it is in.
#[derive(Clone, Debug)]
pub(crate) struct Strand {
    /// The strand that starts it, unless that is the first.
    pub parent: Option<usize>,
    pub function: FunctionId,
    /// The start of its frame: what the library keeps there, the arrays that it takes over, its
    /// arguments, and its spills.
    pub head: Symbol,
    /// The library's cells for it. A frame starts with their address.
    pub cells: Symbol,
    /// The array of its frames, if it can run several times at once.
    pub pool: Option<Symbol>,
    pub frames: u64,
    /// Where its arguments are in its head.
    pub arguments: u64,
    /// Until it is a function: the block at which it starts, and the variables that are its parent's.
    pub start: Option<(usize, Mark)>,
}

/// The variables that a function had at some point.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub(super) function: usize,
    pub(super) variables: u32,
}

impl Block {
    pub fn new(insts: Vec<Inst>, next: Vec<usize>) -> Block {
        let ranges = Vec::new();
        Block {
            insts,
            next,
            ranges,
        }
    }

    pub fn terminator(&self) -> &Inst {
        &self.insts[self.insts.len() - 1]
    }

    /// All but the terminator.
    pub fn body(&self) -> &[Inst] {
        &self.insts[..self.insts.len() - 1]
    }

    /// Replaces the terminator with a jump, and gives it back.
    pub fn end_with_jump(&mut self, to: usize) -> Inst {
        let last = self.insts.len() - 1;
        let jump = Inst::jump(self.insts[last].location);
        self.next = vec![to];
        std::mem::replace(&mut self.insts[last], jump)
    }

    /// Adds instructions in front of the terminator.
    pub fn append(&mut self, insts: impl IntoIterator<Item = Inst>) {
        let terminator = self.insts.pop();
        self.insts.extend(insts);
        self.insts.extend(terminator);
    }
}

impl Function {
    pub fn variable(&mut self, ty: Type) -> Var {
        self.types.push(ty);
        Var(self.types.len() as u32 - 1)
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flat_map(|block| &block.insts)
    }

    /// Puts a new block, which holds `insts`, on the way from `block` to its successor `edge`.
    pub fn split_edge(&mut self, block: usize, edge: usize, mut insts: Vec<Inst>) -> usize {
        insts.push(Inst::jump(self.blocks[block].terminator().location));
        let next = vec![self.blocks[block].next[edge]];
        self.blocks[block].next[edge] = self.blocks.len();
        self.blocks.push(Block::new(insts, next));
        self.blocks.len() - 1
    }
}

impl Object {
    pub fn bytes(&self) -> u64 {
        match self {
            Object::Array { bytes, .. } => *bytes,
            Object::Data(data) => data.len() as u64,
            Object::Shared(_) | Object::Blame(_) => 0,
        }
    }
}

impl Module {
    /// How many shared memories a run gets. Each takes the region of a view.
    pub(crate) fn memories(&self) -> usize {
        let is_shared = |object: &&Object| matches!(object, Object::Shared(_));
        self.objects.iter().filter(is_shared).count()
    }

    /// The functions that a run can reach, each after those that it calls, arms or spawns.
    pub(crate) fn callees_first(&self) -> Vec<usize> {
        let mut seen = vec![false; self.functions.len()];
        let mut order = Vec::new();
        let mut stack = vec![(0, false)];
        while let Some((index, finished)) = stack.pop() {
            if finished {
                order.push(index);
            } else if !std::mem::replace(&mut seen[index], true) {
                stack.push((index, true));
                for inst in self.functions[index].insts() {
                    if let Op::Call(callee) | Op::Arm(callee) | Op::Spawn(callee) = inst.op {
                        stack.push((callee.0 as usize, false));
                    }
                }
            }
        }
        order
    }
}
