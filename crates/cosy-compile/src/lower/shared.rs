//! Helpers with `#[inline(never)]`, whose calls share one copy of the code.

use super::lowerer::{Helpers, Lowerer};
use super::records::exits::Site;
use super::records::leaf::Leaf;
use super::records::value::{Flow, Scalar, Value, word};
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
        Ok(self.guards() == 0 && !self.in_undo)
    }

    /// The function to call, unless the strand could be stopped in it, which only inlined code can handle.
    pub(super) fn helper(
        &mut self,
        id: FunctionId,
        body: &Body,
        site: Option<Site>,
        raise: bool,
    ) -> Flow<Option<ir::FunctionId>> {
        // Glue asks whether its strand is being stopped, and only lowering knows.
        let mut parameters = self.functions[id].parameters.iter();
        if self.is_stopping
            && parameters.any(|&ty| self.types.contains(ty, |it| self.types.has_glue(it)))
        {
            return Ok(None);
        }
        let Helpers { lowered, surveys } = &self.shared;
        let common = lowered
            .get(&(id, raise, None))
            .filter(|it| surveys[it] == [false; 2]);
        let callee = match common.or(lowered.get(&(id, raise, self.strand()))) {
            Some(&callee) => callee,
            None => {
                let was_stopping = std::mem::take(&mut self.is_stopping);
                let was_in_helper = std::mem::replace(&mut self.strands.is_in_helper, true);
                let callee = self.firmly(|this| this.lower_shared(id, body, site, raise));
                (self.is_stopping, self.strands.is_in_helper) = (was_stopping, was_in_helper);
                callee?
            }
        };
        let [has_step, _] = self.shared.surveys[&callee];
        Ok(Some(callee).filter(|_| !(has_step && self.can_be_stopped())))
    }

    pub(super) fn call_shared(
        &mut self,
        callee: ir::FunctionId,
        arguments: &[Scalar],
        raise: bool,
    ) -> Flow<Value> {
        let arguments = self.words(arguments)?;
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
        let survey = self.builder.survey(callee, |it| self.shared.surveys[&it]);
        let strand = self.strand().filter(|_| survey != [false; 2]);
        self.builder.reserve_for(callee, strand);
        self.shared.surveys.insert(callee, survey);
        self.shared.lowered.insert((id, raise, strand), callee);
        Ok(callee)
    }
}
