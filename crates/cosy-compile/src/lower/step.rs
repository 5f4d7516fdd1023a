//! Steps.

use std::collections::HashMap;

use super::lowerer::Lowerer;
use super::records::value::{Flow, Scalar, Value, word};
use crate::hir::{Expr, NONE_OR_OK, SOME_OR_ERR};
use crate::int::Int;
use crate::ir::{Alu, Cond, Operand, StepBuilder, StepCode, Type};

impl Lowerer<'_> {
    pub(super) fn step(
        &mut self,
        code: StepCode,
        fields: &[(String, Expr)],
        expr: &Expr,
        mut raise: bool,
    ) -> Flow<Value> {
        let (mut step, mut words) = (StepBuilder::new(code), HashMap::new());
        raise &= !self.must_unwind();
        for (name, value) in fields {
            let value = self.word(value)?;
            words.insert(name.as_str(), value);
            step =
                match (name.as_str(), value.as_constant()) {
                    ("fd", _) => step.fd(value),
                    ("addr", _) => step.addr(value),
                    ("len", _) => step.len(value),
                    ("off", _) => step.off(value),
                    // An offset that is no constant -1, which would mean the file's position.
                    ("offset", Some(u64::MAX)) => step.off(u64::MAX - 1),
                    ("offset", _) => step.off(value),
                    // The step has no error that a program could handle.
                    ("certain", _) => {
                        raise = true;
                        step
                    }
                    ("fd_in", _) => step.fd_in(value),
                    // The second is the length of no path.
                    ("addr3" | "peer_len", _) => step.addr3(value),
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
        let is_stoppable = self.is_stoppable(code);
        if is_stoppable {
            step = step.stoppable();
        } else if raise {
            let result = word(self.builder.step(step));
            return self.variant(expr.ty, NONE_OR_OK, &[result]);
        }
        let (done, failed) = (self.join(), self.builder.block());
        let caught = self.builder.try_step(step, failed);
        let success = self.variant(expr.ty, NONE_OR_OK, &[word(caught.value)]);
        self.arrive(done, success);
        self.builder.switch_to(failed);
        if is_stoppable {
            self.leave_if_stopped(caught.errno)?;
        }
        if raise {
            self.builder.fail(caught.errno, caught.detail);
            return self.land(done, expr.ty);
        }
        // The fields of the library's `Error`.
        let error = [
            word(caught.errno),
            word(caught.detail),
            self.has_nul(&words),
        ];
        let failure = self.variant(expr.ty, SOME_OR_ERR, &error);
        self.arrive(done, failure);
        self.land(done, expr.ty)
    }

    /// Whether a path of a step holds a NUL. `std` refuses that itself, so the error has no errno.
    fn has_nul(&mut self, fields: &HashMap<&str, Operand>) -> Scalar {
        let mut found = Operand::ZERO;
        for (path, end) in [("addr", "addr3"), ("off", "addr4")] {
            if let (Some(&path), Some(&end)) = (fields.get(path), fields.get(end)) {
                let len = self.exact(Alu::Sub, Int::U64, end, 1.into());
                let at = self.builder.find_byte(path, len, 0);
                let holds = self.builder.compare(Cond::Ne, Type::U64, at, Operand::NONE);
                found = self.wrapping(Alu::Or, Int::U8, found, holds.into());
            }
        }
        word(found)
    }
}
