//! Builds a [`Module`] one instruction at a time.

mod strands;

use std::collections::HashMap;

use super::evaluate::{Evaluated, evaluate};
use super::{
    Alu, Block, Cond, Endian, Function, FunctionId, Inst, Intrinsic, Location, Module, Object, Op,
    Operand, Overflow, Slice, Step, Symbol, Trap, Type, Var, Writes,
};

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

/// Arithmetic. Every result is a new variable. An operation of one input ignores `b`. Moves and
/// comparisons have methods of their own, and are not passed as an [`Alu`].
impl Builder {
    /// `to = from`.
    pub fn assign(&mut self, to: Var, from: impl Input) {
        self.push(Op::Move, vec![to], vec![from.into()]);
    }

    /// Assigns a value that may be copied but is never looked at. It costs nothing.
    pub fn undefined(&mut self, to: Var) {
        self.push(Op::Undefined, vec![to], Vec::new());
    }

    /// The value that `from` has now, which must fit `ty`.
    pub fn copy(&mut self, ty: Type, from: impl Input) -> Var {
        self.value(Op::Move, ty, vec![from.into()])
    }

    /// `from as ty`.
    pub fn cast(&mut self, ty: Type, from: impl Input) -> Var {
        self.value(Op::Cast(ty), ty, vec![from.into()])
    }

    /// `a op b`, wrapping. Division by zero ends the run, here and in the other forms.
    pub fn wrapping(&mut self, op: Alu, ty: Type, a: impl Input, b: impl Input) -> Var {
        let op = Op::Alu(op, ty, Overflow::Wrap);
        self.value(op, ty, vec![a.into(), b.into()])
    }

    /// `a op b`, where an overflow ends the run.
    pub fn trapping(&mut self, op: Alu, ty: Type, a: impl Input, b: impl Input) -> Var {
        let op = Op::Alu(op, ty, Overflow::Trap);
        self.value(op, ty, vec![a.into(), b.into()])
    }

    /// `a op b`, which the caller knows not to overflow, such as the step of a `for` loop.
    pub fn exact(&mut self, op: Alu, ty: Type, a: impl Input, b: impl Input) -> Var {
        let op = Op::Alu(op, ty, Overflow::Never);
        self.value(op, ty, vec![a.into(), b.into()])
    }

    /// `a op b`, where an overflow goes to `overflow` with the result unspecified.
    pub fn checked(
        &mut self,
        op: Alu,
        ty: Type,
        a: impl Input,
        b: impl Input,
        overflow: Label,
    ) -> Var {
        let op = Op::Alu(op, ty, Overflow::Jump);
        self.fork_value(op, ty, vec![a.into(), b.into()], overflow)
    }

    /// `address + bytes`.
    pub fn offset(&mut self, address: impl Input, bytes: impl Input) -> Var {
        self.wrapping(Alu::Add, Type::U64, address, bytes)
    }

    /// 1 if `a cond b`, else 0. Only the sign of `ty` matters, as in all comparisons.
    pub fn compare(&mut self, cond: Cond, ty: Type, a: impl Input, b: impl Input) -> Var {
        let op = Op::Compare(cond, ty.is_signed());
        self.value(op, Type::U8, vec![a.into(), b.into()])
    }

    /// Ends the run unless `a cond b`.
    pub fn assert(&mut self, cond: Cond, ty: Type, a: impl Input, b: impl Input, trap: Trap) {
        let op = Op::Assert(cond, ty.is_signed(), trap);
        self.push(op, Vec::new(), vec![a.into(), b.into()]);
    }
}

/// Memory. A range of bytes is an address and a length. Nothing here checks an array's bounds.
impl Builder {
    /// The integer at `address`.
    pub fn load(&mut self, ty: Type, endian: Endian, address: impl Input) -> Var {
        let args = vec![Operand::ZERO, address.into()];
        self.value(Op::Load(ty, endian), ty, args)
    }

    /// Stores an integer at `address`.
    pub fn store(&mut self, ty: Type, endian: Endian, address: impl Input, value: impl Input) {
        let args = vec![Operand::ZERO, address.into(), value.into()];
        self.push(Op::Store(ty, endian), Vec::new(), args);
    }

    /// Clears a whole array, given as [`array`](Self::array) returned it. The optimiser leaves this
    /// out where the zeros cannot be seen.
    pub fn zero(&mut self, array: Operand) {
        self.push(Op::Zero, Vec::new(), vec![array]);
    }

    /// `address`, as that of a slice of `bytes`. No read through the result may go beyond those.
    pub fn part(&mut self, address: impl Input, bytes: impl Input) -> Var {
        self.value(Op::Part, Type::U64, vec![address.into(), bytes.into()])
    }

    /// Copies bytes. The ranges may overlap.
    pub fn copy_bytes(&mut self, to: impl Input, len: impl Input, from: impl Input) {
        let args = vec![to.into(), len.into(), from.into()];
        self.push(Op::Intrinsic(Intrinsic::Copy), Vec::new(), args);
    }

    /// Sets bytes to the low byte of `byte`.
    pub fn fill(&mut self, at: impl Input, len: impl Input, byte: impl Input) {
        let args = vec![at.into(), len.into(), byte.into()];
        self.push(Op::Intrinsic(Intrinsic::Fill), Vec::new(), args);
    }

    /// -1, 0 or 1, as `a` sorts before, with or after `b`.
    pub fn compare_bytes(
        &mut self,
        a: impl Input,
        a_len: impl Input,
        b: impl Input,
        b_len: impl Input,
    ) -> Var {
        let args = vec![a.into(), a_len.into(), b.into(), b_len.into()];
        self.value(Op::Intrinsic(Intrinsic::Compare), Type::I8, args)
    }

    /// The first index of `byte`, or [`Operand::NONE`].
    pub fn find_byte(&mut self, at: impl Input, len: impl Input, byte: impl Input) -> Var {
        let args = vec![at.into(), len.into(), byte.into()];
        self.value(Op::Intrinsic(Intrinsic::FindByte), Type::U64, args)
    }

    /// The first index of the needle, or [`Operand::NONE`].
    pub fn find(
        &mut self,
        at: impl Input,
        len: impl Input,
        needle: impl Input,
        needle_len: impl Input,
    ) -> Var {
        let args = vec![at.into(), len.into(), needle.into(), needle_len.into()];
        self.value(Op::Intrinsic(Intrinsic::Find), Type::U64, args)
    }

    /// How many sorted keys are less than `key`, or if `inclusive` not greater.
    pub fn search(
        &mut self,
        ty: Type,
        endian: Endian,
        inclusive: bool,
        [first, count, stride, key]: [Operand; 4],
    ) -> Var {
        let op = Op::Intrinsic(Intrinsic::Search(ty, endian, inclusive));
        self.value(op, Type::U32, vec![first, count, stride, key])
    }

    /// The CRC32C of bytes, continuing from `seed`.
    pub fn crc32c(&mut self, at: impl Input, len: impl Input, seed: impl Input) -> Var {
        let args = vec![at.into(), len.into(), seed.into()];
        self.value(Op::Intrinsic(Intrinsic::Crc32c), Type::U32, args)
    }

    /// Writes `value` in decimal, and gives the length, or [`Operand::NONE`] if it does not fit.
    pub fn format(&mut self, ty: Type, at: impl Input, len: impl Input, value: impl Input) -> Var {
        let args = vec![at.into(), len.into(), value.into()];
        self.value(Op::Intrinsic(Intrinsic::Format(ty)), Type::U64, args)
    }

    /// The integer at the first operand, which `op` changes with the second, and for an exchange the third.
    pub fn atomic(&mut self, op: cosy_isa::AtomicOp, ty: Type, operands: &[Operand]) -> Var {
        let mut args = operands.to_vec();
        args.resize(3, Operand::ZERO);
        self.value(Op::Intrinsic(Intrinsic::Atomic(op, ty)), ty, args)
    }

    /// Reads a decimal number, or goes to `invalid`.
    pub fn parse(&mut self, ty: Type, at: impl Input, len: impl Input, invalid: Label) -> Var {
        let op = Op::Intrinsic(Intrinsic::Parse(ty));
        self.fork_value(op, ty, vec![at.into(), len.into()], invalid)
    }
}

/// Steps and control.
impl Builder {
    /// Runs a step, whose failure ends the run, and gives its result.
    pub fn step(&mut self, step: Step) -> Var {
        self.value(Op::Step(step.kind), Type::U64, step.fields.to_vec())
    }

    /// Runs a step, whose failure goes to `error`. If all that happens there is to release files
    /// and [`fail`](Self::fail) with the same error, the optimiser makes it a plain step.
    pub fn try_step(&mut self, step: Step, error: Label) -> Caught {
        let caught = Caught {
            value: self.variable(Type::U64),
            errno: self.variable(Type::U16),
            detail: self.variable(Type::U64),
        };
        let defs = vec![caught.value, caught.errno, caught.detail];
        self.fork(Op::Step(step.kind), defs, step.fields.to_vec(), error);
        caught
    }

    /// Closes a slot and ignores errors, as dropping a file does. The optimiser leaves this out
    /// where the run is about to end.
    pub fn release(&mut self, slot: impl Input) {
        self.push(Op::Release, Vec::new(), vec![slot.into()]);
    }

    /// Calls a helper and gives its results.
    pub fn call(&mut self, function: FunctionId, arguments: &[Operand]) -> Vec<Var> {
        let types = self.module.functions[function.0 as usize].results.clone();
        let results: Vec<Var> = types.into_iter().map(|ty| self.variable(ty)).collect();
        self.push(Op::Call(function), results.clone(), arguments.to_vec());
        results
    }

    /// Arms the undo block that starts at `body`, in the current function.
    ///
    /// Nothing else jumps into the body, and it ends with a [`ret`](Self::ret) of no values. It
    /// sees the function's variables and arrays as they are when the run aborts.
    pub fn arm(&mut self, body: Label) {
        self.push(Op::ArmBlock(body.block), Vec::new(), Vec::new());
    }

    /// Disarms the newest undo block.
    pub fn disarm(&mut self) {
        self.push(Op::Disarm, Vec::new(), Vec::new());
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, to: Label) {
        self.end(Op::Jump, Vec::new(), &[to]);
    }

    /// Ends the block, and goes to `then` if `a cond b`.
    pub fn branch(
        &mut self,
        cond: Cond,
        ty: Type,
        a: impl Input,
        b: impl Input,
        then: Label,
        otherwise: Label,
    ) {
        let op = Op::Branch(cond, ty.is_signed());
        self.end(op, vec![a.into(), b.into()], &[then, otherwise]);
    }

    /// Ends the block, and goes to `then` unless `value` is 0.
    pub fn branch_if(&mut self, value: impl Input, then: Label, otherwise: Label) {
        self.branch(Cond::Ne, Type::U64, value, Operand::ZERO, then, otherwise);
    }

    /// Returns from a helper or ends an undo block.
    pub fn ret(&mut self, results: &[Operand]) {
        self.end(Op::Return, results.to_vec(), &[]);
    }

    /// Ends the run with success. If bit `i` of `files` is set, result `i` is a slot to return.
    pub fn exit(&mut self, results: &[Operand], files: impl Input) {
        let mut args = vec![files.into()];
        args.extend_from_slice(results);
        self.end(Op::Exit, args, &[]);
    }

    /// Ends the run with an error. `detail` is a [`Caught::detail`], or 0 to blame this place.
    pub fn fail(&mut self, errno: impl Input, detail: impl Input) {
        self.end(Op::Fail, vec![errno.into(), detail.into()], &[]);
    }

    /// Ends the run with a trap.
    pub fn trap(&mut self, trap: Trap) {
        self.end(Op::Trap(trap), Vec::new(), &[]);
    }
}
