//! The part of the [`Builder`] that is for strands.

use cosy_isa::Type;

use super::{Builder, Label};
use crate::ir::code::{Mark, Object, Strand};
use crate::ir::inst::{FunctionId, Inst, Op, StrandOp};
use crate::ir::operand::{Operand, Var};

/// The size of the library's cells for one `spawn`.
const CELL_BYTES: u64 = 32;

impl Builder {
    /// Declares a strand whose head has so many `bytes`. Gives its number, the address of its cells,
    /// and that of its first frame.
    pub fn strand(
        &mut self,
        parent: Option<usize>,
        bytes: u64,
        has_pool: bool,
    ) -> (usize, Operand, Operand) {
        let number = self.module.strands.len();
        let head = self.array_of(Some(number), bytes, 8);
        let cells = self.array_of(parent, CELL_BYTES, 8);
        let pool = has_pool.then(|| self.array_of(parent, 0, 8));
        let function = self.function(&[], &[]);
        self.module.strands.push(Strand {
            parent,
            function,
            head: head.symbol,
            cells: cells.symbol,
            pool: pool.map(|pool| pool.symbol),
            frames: 1,
            arguments: 0,
            start: None,
        });
        (number, cells, pool.unwrap_or(head))
    }

    /// An [`array`](Self::array) that each run of a strand has for itself.
    pub fn array_of(&mut self, strand: Option<usize>, bytes: u64, align: u64) -> Operand {
        let array = self.array(bytes, align);
        self.module
            .owners
            .extend(strand.map(|it| (array.symbol, it)));
        array
    }

    /// The address of a strand's frame, as the strand and those within it name it.
    pub fn head(&self, strand: usize) -> Operand {
        self.module.strands[strand].head.into()
    }

    /// Makes room in a strand's frame, and gives its offset there.
    pub fn extend_head(&mut self, strand: usize, bytes: u64, align: u64) -> u64 {
        self.module.extend_head(strand, bytes, align)
    }

    /// Starts a strand in `frame`, and gives the block of the current function at which it begins.
    ///
    /// Nothing else jumps into its code, which ends with a [`ret`](Self::ret) of no values. That may read
    /// the variables before the mark, as they are now, but not assign them.
    pub fn spawn(&mut self, strand: usize, frame: Operand) -> (Label, Mark) {
        let op = Op::Spawn(self.module.strands[strand].function);
        self.push(op, Vec::new(), vec![frame]);
        let (start, function) = (self.block(), self.current.function);
        let mark = Mark {
            function,
            variables: self.module.functions[function].types.len() as u32,
        };
        self.module.strands[strand].start = Some((start.block, mark));
        (start, mark)
    }

    /// Whether a variable of the current function is from before the mark.
    pub fn is_before(&self, var: Var, mark: Mark) -> bool {
        self.current.function == mark.function && var.0 < mark.variables
    }

    /// Adds an instruction that has no result.
    pub(crate) fn on_strand(&mut self, op: StrandOp, args: Vec<Operand>) {
        self.push(Op::Strand(op), Vec::new(), args);
    }

    /// A number that is only known when frames are laid out.
    pub(crate) fn measure(&mut self, op: StrandOp) -> Var {
        self.value(Op::Strand(op), Type::U32, Vec::new())
    }

    /// Says that only this strand calls a helper.
    pub fn reserve_for(&mut self, function: FunctionId, strand: Option<usize>) {
        self.module.functions[function.0 as usize].strand = strand;
    }

    /// Whether a helper has a step, and whether it names an array. `callee` says that of those it calls.
    pub fn survey(
        &self,
        function: FunctionId,
        callee: impl Fn(FunctionId) -> [bool; 2],
    ) -> [bool; 2] {
        let is_array = |arg: &Operand| {
            let object = &self.module.objects[arg.symbol.0 as usize];
            matches!(object, Object::Array { .. }) && Some(arg.symbol) != self.module.heap
        };
        let add = |found: [bool; 2], inst: &Inst| {
            let [steps, arrays] = match inst.op {
                Op::Call(function) => callee(function),
                op => [matches!(op, Op::Step(_) | Op::Release), false],
            };
            [
                found[0] || steps,
                found[1] || arrays || inst.args.iter().any(is_array),
            ]
        };
        self.module.functions[function.0 as usize]
            .insts()
            .fold([false; 2], add)
    }
}
