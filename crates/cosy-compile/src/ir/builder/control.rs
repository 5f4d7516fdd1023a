//! The part of the [`Builder`] that makes steps, calls and jumps.

use cosy_isa::{Cond, Type};

use super::{Builder, Caught, Input, Label};
use crate::ir::inst::{FunctionId, Op, Trap};
use crate::ir::operand::{Operand, Var};
use crate::ir::step::StepBuilder;

impl Builder {
    /// Runs a step, whose failure ends the run, and gives its result.
    pub fn step(&mut self, step: StepBuilder) -> Var {
        self.value(Op::Step(step.kind), Type::U64, step.fields.to_vec())
    }

    /// Runs a step, whose failure goes to `error`. If all that happens there is to release files
    /// and [`fail`](Self::fail) with the same error, the optimiser makes it a plain step.
    pub fn try_step(&mut self, step: StepBuilder, error: Label) -> Caught {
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
