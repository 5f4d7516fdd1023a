//! Constants, which are worked out at compile time where that can be done.

use super::lowerer::Lowerer;
use super::records::value::{Diverged, Flow, Scalar, Value, word};
use crate::hir::{Expr, FunctionId};
use crate::ir::{Operand, Var};

impl Lowerer<'_> {
    pub(super) fn constant(&mut self, id: FunctionId, expr: &Expr) -> Flow<Value> {
        if !self.constants.contains_key(&id) {
            let value = self.work_out(id, expr);
            self.constants.insert(id, value);
        }
        match &self.constants[&id] {
            Some(value) => Ok(value.clone()),
            None => self.compute(id, expr),
        }
    }

    /// Emits the code of a constant.
    fn compute(&mut self, id: FunctionId, expr: &Expr) -> Flow<Value> {
        let function = &*self.functions[id];
        let body = function.body.as_ref().ok_or(Diverged)?;
        let site = self.site(expr.span, &function.name);
        self.inline(function, body, Vec::new(), Some(site), false)
    }

    /// Lowers a constant as a function that nothing calls, and evaluates that.
    fn work_out(&mut self, id: FunctionId, expr: &Expr) -> Option<Value> {
        let (resume, pool) = (self.builder.current(), self.memory.helper.take());
        let (function, arrays) = (self.builder.function(&[], &[]), self.memory.arrays.len());
        self.builder.switch_to(self.builder.start(function));
        let value = self.compute(id, expr).unwrap_or_default();
        let operands: Vec<Operand> = value.iter().filter_map(operand_of).collect();
        self.builder.ret(&operands);
        self.builder.switch_to(resume);
        self.memory.helper = pool;

        if value.is_empty() || value.iter().any(|it| matches!(it, Scalar::Borrowed(_))) {
            return None;
        }
        if self.memory.arrays.len() == arrays && operands.iter().all(|it| it.var == Var::ZERO) {
            return Some(value);
        }
        let mut results = self.builder.evaluate(function)?.into_iter();
        let replace = |scalar| match operand_of(&scalar) {
            Some(_) => results.next().map(word),
            None => Some(scalar),
        };
        value.into_iter().map(replace).collect()
    }
}

fn operand_of(scalar: &Scalar) -> Option<Operand> {
    match *scalar {
        Scalar::Word(operand) | Scalar::Owned(operand) => Some(operand),
        _ => None,
    }
}
