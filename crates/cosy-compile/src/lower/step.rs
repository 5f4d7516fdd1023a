//! Steps.

use super::{Flow, Lowerer, Value, word};
use crate::hir::{Expr, NONE_OR_OK, SOME_OR_ERR};
use crate::ir::{Operation, Step};

impl Lowerer<'_> {
    pub(super) fn step(
        &mut self,
        operation: Operation,
        fields: &[(String, Expr)],
        expr: &Expr,
        mut raise: bool,
    ) -> Flow<Value> {
        let mut step = Step::new(operation);
        raise &= self.guards() == 0;
        for (name, value) in fields {
            let value = self.word(value)?;
            step =
                match (name.as_str(), value.as_constant()) {
                    ("fd", _) => step.fd(value),
                    ("addr", _) => step.addr(value),
                    ("len", _) => step.len(value),
                    ("off", _) => step.off(value),
                    // An offset that is no constant -1, which would mean the file's position.
                    ("position", Some(u64::MAX)) => step.off(u64::MAX - 1),
                    ("position", _) => step.off(value),
                    // The step has no error that a program could handle.
                    ("certain", _) => {
                        raise = true;
                        step
                    }
                    ("fd_in", _) => step.fd_in(value),
                    ("addr3", _) => step.addr3(value),
                    ("addr4", _) => step.addr4(value),
                    ("timeout", _) => step.timeout(value),
                    ("flags", Some(flags)) => step.flags(flags as u32),
                    ("all", Some(0)) => step,
                    ("all", Some(_)) => step.all(),
                    // Of the fields that must be constants, a block can only give the advice.
                    _ => return self.refuse(
                        "in cosy!, this must be a constant; `match` on it, with a call in each arm",
                    ),
                };
        }
        self.locate(expr.span, "");
        if raise {
            let result = word(self.builder.step(step));
            return self.variant(expr.ty, NONE_OR_OK, Some(&[result]));
        }
        let (done, failed) = (self.join(), self.builder.block());
        let caught = self.builder.try_step(step, failed);
        let success = self.variant(expr.ty, NONE_OR_OK, Some(&[word(caught.value)]));
        self.arrive(done, success);
        self.builder.switch_to(failed);
        // The fields of the library's `Error`.
        let error = [word(caught.errno), word(caught.detail), word(0)];
        let failure = self.variant(expr.ty, SOME_OR_ERR, Some(&error));
        self.arrive(done, failure);
        self.land(done, expr.ty)
    }
}
