//! Helpers with `#[inline(never)]`, whose calls share one copy of the code.

use super::shape::Leaf;
use super::{Flow, Lowerer, Scalar, Site, Value, word};
use crate::hir::{Body, Function, FunctionId, NONE_OR_OK};
use crate::ir::{self, Operand, Type};
use crate::types::{Kind, Ty};

impl Lowerer<'_> {
    /// Whether a call can pass all in registers. One with a closure, or that moves a file or an array, is inlined, and
    /// so is one under an undo guard, which must be counted and run on the helper's errors.
    pub(super) fn can_call(&mut self, function: &Function) -> Flow<bool> {
        for &ty in function.parameters.iter().chain([&function.result]) {
            let is_moved = |leaf: &Leaf| matches!(leaf, Leaf::Owns | Leaf::Array { .. });
            if self.shape(ty)?.iter().any(is_moved)
                || self.types.contains(ty, |kind| kind == Kind::Closure)
            {
                return Ok(false);
            }
        }
        Ok(self.guards() == 0 && !self.in_undo && !self.is_stopping)
    }

    pub(super) fn call_shared(
        &mut self,
        id: FunctionId,
        body: &Body,
        arguments: &[Scalar],
        site: Option<Site>,
        raise: bool,
    ) -> Flow<Value> {
        let arguments = self.words(arguments)?;
        let callee = match self.shared.get(&(id, raise)) {
            Some(&callee) => callee,
            None => self.lower_shared(id, body, site, raise)?,
        };
        let results = self.builder.call(callee, &arguments);
        let mut value: Value = results.into_iter().map(word).collect();
        if raise {
            value[0] = word(NONE_OR_OK as u64);
        }
        Ok(value)
    }

    pub(super) fn words(&mut self, scalars: &[Scalar]) -> Flow<Vec<Operand>> {
        scalars.iter().map(|&scalar| self.operand(scalar)).collect()
    }

    pub(super) fn leaf_types(&mut self, ty: Ty) -> Flow<Vec<Type>> {
        Ok(self.shape(ty)?.iter().map(|leaf| leaf.ty()).collect())
    }

    /// The errors of one of the library are all blamed on the `site` of its first call.
    fn lower_shared(
        &mut self,
        id: FunctionId,
        body: &Body,
        site: Option<Site>,
        raise: bool,
    ) -> Flow<ir::FunctionId> {
        let function = &*self.functions[id];
        let parameters = function.parameters.iter().map(|&ty| self.leaf_types(ty));
        let parameters = parameters.collect::<Flow<Vec<_>>>()?;
        let results = self.leaf_types(function.result)?;
        let callee = self.builder.function(&parameters.concat(), &results);
        self.shared.insert((id, raise), callee);

        let mut variables = self.builder.parameters(callee).into_iter().map(word);
        let arguments = parameters
            .iter()
            .map(|leaves| variables.by_ref().take(leaves.len()).collect());
        let (resume, cleanups) = (self.builder.current(), std::mem::take(&mut self.cleanups));
        let pool = self.memory.helper.take();
        self.builder.switch_to(self.builder.start(callee));
        let value = self.inline(function, body, arguments.collect(), site, raise);
        if let Ok(results) = value.and_then(|value| self.words(&value)) {
            self.builder.ret(&results);
        }
        self.builder.switch_to(resume);
        (self.cleanups, self.memory.helper) = (cleanups, pool);
        Ok(callee)
    }
}
