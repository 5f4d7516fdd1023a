//! Builds a [`Module`] one instruction at a time.

mod arithmetic;
mod control;
mod memory;
mod strands;

use std::collections::HashMap;

use cosy_isa::Type;

use super::code::{Block, Function, Location, Module, Object, Slice, Writes};
use super::evaluate::{Evaluated, evaluate};
use super::inst::{FunctionId, Inst, Op};
use super::operand::{Operand, Symbol, Var};

/// A basic block, and with it the function that it is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label {
    function: usize,
    block: usize,
}

/// What a step whose errors are caught leaves behind.
#[derive(Clone, Copy, Debug)]
pub struct Caught {
    /// The result, after a success.
    pub value: Var,
    /// The positive errno, after a failure.
    pub errno: Var,
    /// After a failure, the step to blame in the high half and the bytes moved in the low half.
    /// Hand it to [`Builder::fail`] with the errno to raise the error again.
    pub detail: Var,
}

/// Appends instructions to a current block.
///
/// Instructions that may go elsewhere, such as [`checked`](Self::checked), go on in a new block by
/// themselves. What follows a jump, a branch or an exit is unreachable, and is dropped, until the
/// next [`switch_to`](Self::switch_to). A block that is never ended panics when it is reached.
#[derive(Debug)]
pub struct Builder {
    module: Module,
    current: Label,
    location: u32,
    data: HashMap<Vec<u8>, Operand>,
}

/// Functions, blocks, variables and memory.
impl Builder {
    /// The function at which a run starts. Its parameters are the argument registers.
    pub const ENTRY: FunctionId = FunctionId(0);

    /// Starts a module, at the start of its entry function.
    pub fn new(name: &str, parameters: &[Type]) -> Builder {
        let mut builder = Builder {
            module: Module {
                name: name.to_owned(),
                functions: Vec::new(),
                objects: vec![Object::Data(Vec::new())],
                locations: vec![Location::default()],
                views: Vec::new(),
                slices: Vec::new(),
                keeps_arrivals: false,
                heap: None,
                strands: Vec::new(),
                owners: HashMap::new(),
            },
            current: Label {
                function: 0,
                block: 0,
            },
            location: 0,
            data: HashMap::new(),
        };
        builder.function(parameters, &[]);
        builder.switch_to(builder.start(Self::ENTRY));
        builder
    }

    /// Ends the module.
    pub fn finish(self) -> Module {
        self.module
    }

    /// Says that a parameter of the entry is the address of a slice, of `bytes` if that is known.
    pub fn slice(&mut self, address: Var, is_mutable: bool, bytes: Option<u64>) {
        let parameters = self.module.functions[0].parameters.iter();
        self.module.slices.push(Slice {
            parameter: parameters.take_while(|&&other| other != address).count(),
            is_mutable,
            bytes,
            read_bytes: u32::MAX,
            writes: Writes::Any,
        });
    }

    /// Declares a helper. Its body may be written at any time, from its [`start`](Self::start).
    pub fn function(&mut self, parameters: &[Type], results: &[Type]) -> FunctionId {
        let entry = Block::new(vec![Inst::jump(self.location)], vec![1]);
        let mut function = Function {
            parameters: Vec::new(),
            results: results.to_vec(),
            types: vec![Type::U8],
            blocks: vec![entry, Block::default()],
            strand: None,
        };
        function.parameters = parameters.iter().map(|&ty| function.variable(ty)).collect();
        self.module.functions.push(function);
        FunctionId(self.module.functions.len() as u32 - 1)
    }

    /// The first block of a function.
    pub fn start(&self, function: FunctionId) -> Label {
        Label {
            function: function.0 as usize,
            block: 1,
        }
    }

    /// The variables in which a function finds its arguments. It may assign to them.
    pub fn parameters(&self, function: FunctionId) -> Vec<Var> {
        self.module.functions[function.0 as usize]
            .parameters
            .clone()
    }

    /// A new, empty block in the current function.
    pub fn block(&mut self) -> Label {
        let blocks = &mut self.module.functions[self.current.function].blocks;
        blocks.push(Block::default());
        Label {
            function: self.current.function,
            block: blocks.len() - 1,
        }
    }

    /// The block to which instructions are being appended.
    pub fn current(&self) -> Label {
        self.current
    }

    /// Goes on at the end of a block that has not been ended, in any function.
    pub fn switch_to(&mut self, label: Label) {
        self.current = label;
    }

    /// Sets the source position, and the name such as `File::open`, of the instructions to come.
    pub fn locate(&mut self, line: u32, column: u32, operation: &str) {
        self.location = self.module.locations.len() as u32;
        self.module.locations.push(Location {
            line,
            column,
            operation: operation.to_owned(),
        });
    }

    /// A new variable in the current function.
    pub fn variable(&mut self, ty: Type) -> Var {
        self.module.functions[self.current.function].variable(ty)
    }

    /// The address of a new array, whose content is unspecified until it is [zeroed](Self::zero).
    ///
    /// An array exists once per run, also one in a helper: a caller copies what it wants to keep
    /// before the next call.
    pub fn array(&mut self, bytes: u64, align: u64) -> Operand {
        self.object(Object::Array { bytes, align })
    }

    /// The address of the heap's cells, which the runtime fills.
    pub fn heap(&mut self) -> Operand {
        let bytes = cosy_isa::HeapCell::BYTES as u64;
        let symbol = self
            .module
            .heap
            .unwrap_or_else(|| self.array(bytes, 8).symbol);
        self.module.heap = Some(symbol);
        Operand {
            symbol,
            ..Operand::ZERO
        }
    }

    /// The address of the run's next shared memory.
    pub fn shared(&mut self) -> Operand {
        self.object(Object::Shared(self.module.memories() as u8))
    }

    /// Makes an array at least this large.
    pub fn enlarge(&mut self, array: Operand, least: u64) {
        if let Object::Array { bytes, .. } = &mut self.module.objects[array.symbol.0 as usize] {
            *bytes = least.max(*bytes);
        }
    }

    /// The address of constant bytes. The caller of a run cannot read them.
    pub fn data(&mut self, bytes: &[u8]) -> Operand {
        if let Some(&address) = self.data.get(bytes) {
            return address;
        }
        let address = self.object(Object::Data(bytes.to_vec()));
        self.data.insert(bytes.to_vec(), address);
        address
    }

    /// Runs a function without parameters now, and gives its results, with their arrays turned into
    /// [`data`](Self::data). Gives `None` if it cannot, or if filling an array is as good.
    pub(crate) fn evaluate(&mut self, function: FunctionId) -> Option<Vec<Operand>> {
        let function = &self.module.functions[function.0 as usize];
        let Evaluated { results, arrays } = evaluate(function, &self.module.objects)?;
        let settle = |result: Operand| match self.module.objects[result.symbol.0 as usize] {
            Object::Array { .. } => {
                let bytes = arrays.get(&result.symbol)?;
                let varies = bytes.iter().any(|&byte| byte != bytes[0]);
                varies.then(|| self.data(bytes).plus(result.offset))
            }
            _ => Some(result),
        };
        results.into_iter().map(settle).collect()
    }

    /// Whether `address` is a fixed place in [`data`](Self::data).
    pub(crate) fn is_data(&self, address: Operand) -> bool {
        let object = &self.module.objects[address.symbol.0 as usize];
        address.var == Var::ZERO
            && address.symbol != Symbol::NONE
            && matches!(object, Object::Data(_))
    }

    /// A `detail` for [`fail`](Self::fail) that blames the current source position.
    pub fn blame(&mut self) -> Operand {
        self.object(Object::Blame(self.location))
    }

    fn object(&mut self, object: Object) -> Operand {
        self.module.objects.push(object);
        Operand {
            symbol: Symbol(self.module.objects.len() as u32 - 1),
            ..Operand::ZERO
        }
    }

    fn inst(&self, op: Op, defs: Vec<Var>, args: Vec<Operand>) -> Inst {
        Inst::new(op, defs, args, self.location)
    }

    fn push(&mut self, op: Op, defs: Vec<Var>, args: Vec<Operand>) -> &mut Block {
        let inst = self.inst(op, defs, args);
        let block = &mut self.module.functions[self.current.function].blocks[self.current.block];
        block.insts.push(inst);
        block
    }

    fn value(&mut self, op: Op, ty: Type, args: Vec<Operand>) -> Var {
        let result = self.variable(ty);
        self.push(op, vec![result], args);
        result
    }

    fn end(&mut self, op: Op, args: Vec<Operand>, next: &[Label]) {
        self.push(op, Vec::new(), args).next = next.iter().map(|label| label.block).collect();
        self.current = self.block();
    }

    /// Ends the block with an instruction that goes on in a new block, or at `otherwise`.
    fn fork(&mut self, op: Op, defs: Vec<Var>, args: Vec<Operand>, otherwise: Label) {
        let next = self.block();
        self.push(op, defs, args).next = vec![next.block, otherwise.block];
        self.current = next;
    }

    fn fork_value(&mut self, op: Op, ty: Type, args: Vec<Operand>, otherwise: Label) -> Var {
        let result = self.variable(ty);
        self.fork(op, vec![result], args, otherwise);
        result
    }
}

/// Shorthand for the parameters that take a variable, a constant or an address.
pub trait Input: Into<Operand> {}
impl<T: Into<Operand>> Input for T {}
