//! Inlines calls, and returns from them.

use std::collections::HashMap;
use std::rc::Rc;

use proc_macro2::Span;

use super::lowerer::Lowerer;
use super::records::exits::Site;
use super::records::frame::{Context, Frame};
use super::records::place::Origin;
use super::records::value::{Diverged, Flow, Scalar, Value, word};
use crate::hir::{Body, CallId, Expr, ExprKind, Function, FunctionId, NONE_OR_OK, SOME_OR_ERR};
use crate::ir::{Cond, Trap};
use crate::types::{Kind, Ty};

impl Lowerer<'_> {
    pub(super) fn call(
        &mut self,
        id: FunctionId,
        arguments: &[Expr],
        expr: &Expr,
        raise: bool,
    ) -> Flow<Value> {
        let function = &*self.functions[id];
        if let Some(value) = self.shortcut(function, arguments, expr) {
            return value;
        }
        if function.is_constant {
            return self.constant(id, expr);
        }
        let values = self.operands(arguments)?;
        if function.operation.as_deref() == Some("Clone::clone") {
            self.forbid_state(&values[0])?;
        }
        let site = function.operation.as_ref().map(|operation| {
            let text = self.text_of(function, arguments.last().zip(values.last()));
            self.site(expr.span, text.as_deref().unwrap_or(operation))
        });
        self.enter(id, values, site, raise)
    }

    /// Calls a function with arguments that are evaluated. Only one of the library has a `site`.
    pub(super) fn enter(
        &mut self,
        id: FunctionId,
        values: Vec<Value>,
        site: Option<Site>,
        raise: bool,
    ) -> Flow<Value> {
        let function = &*self.functions[id];
        let Some(body) = &function.body else {
            site.into_iter().for_each(|site| self.locate_at(site));
            return self.primitive(function, &values.concat());
        };
        if function.is_shared && self.can_call(function)? {
            let raise = raise && !self.must_unwind();
            if let Some(callee) = self.helper(id, body, site.clone(), raise)? {
                return self.call_shared(callee, &values.concat(), raise);
            }
        }
        if site.is_some() {
            return self.inline(function, body, values, site, raise);
        }
        let pool = self
            .can_share_arrays(function)
            .then(|| (id, HashMap::new()));
        let outer = std::mem::replace(&mut self.memory.helper, pool);
        let value = self.inline(function, body, values, None, raise);
        self.memory.helper = outer;
        value
    }

    /// The text of an error or panic, which stands in for the name of the operation.
    fn text_of(&self, function: &Function, last: Option<(&Expr, &Value)>) -> Option<Rc<str>> {
        let operation = function.operation.as_deref();
        let is_cause = matches!(operation, Some("Error::new" | "Error::other"));
        let (argument, value) = last.filter(|_| is_cause || function.name == "expect")?;
        let text = value.first().and_then(|address| self.texts.get(address));
        // The errors of conversions are named by their type.
        let is_of_library = self
            .types
            .adt(argument.ty)
            .is_some_and(|adt| adt.path.is_none());
        let of_type = || {
            (is_cause && (is_of_library || value.is_empty()))
                .then(|| self.types.show(argument.ty).into())
        };
        text.cloned().or_else(of_type)
    }

    /// Whether none of a helper's arrays outlives a call, so that all calls can use the same.
    fn can_share_arrays(&self, function: &Function) -> bool {
        let is_address = |kind: Kind| kind.is_reference() || kind == Kind::Closure;
        // A closure could also call the helper again.
        let can_keep_address = |&ty: &Ty| match self.types.kind(ty) {
            _ if self.types.contains(ty, |kind| kind == Kind::Closure) => true,
            Kind::Ref if self.types.has_cell(self.types.arg(ty, 0)) => {
                self.types.contains(self.types.arg(ty, 0), is_address)
            }
            _ if self.types.owns_glue(ty) => true,
            Kind::RefMut => self.types.contains(self.types.arg(ty, 0), is_address),
            _ => self.types.owns(ty, |kind| kind == Kind::RefMut),
        };
        !self.types.contains(function.result, |kind| {
            is_address(kind) || kind == Kind::Array
        }) && !function.parameters.iter().any(can_keep_address)
    }

    /// Lowers the idioms that would otherwise copy an array.
    fn shortcut(
        &mut self,
        function: &Function,
        arguments: &[Expr],
        expr: &Expr,
    ) -> Option<Flow<Value>> {
        let (operation, [argument]) = (function.operation.as_deref()?, arguments) else {
            return None;
        };
        if let ("Aligned::new", ExprKind::Repeat(element)) = (operation, &argument.kind) {
            return Some(
                self.shape(expr.ty)
                    .and_then(|shape| self.repeat(argument.ty, element, shape[0].align())),
            );
        }
        if function.body.is_some()
            || !matches!(function.name.as_str(), "from_le_bytes" | "from_be_bytes")
        {
            return None;
        }
        let converted = self.first_argument(argument, &["Result::unwrap", "Result::expect"]);
        let source = converted.and_then(|it| self.first_argument(it, &["slice::try_into"]));
        let source = source.or(argument.is_place().then_some(argument))?;
        Some(self.comparand(source).and_then(|value| {
            let (address, len) = self.byte_range((self.types.referent(source.ty), &value))?;
            self.locate(expr.span, operation);
            self.assert(
                Cond::Eq,
                len,
                self.int(function.result).bytes().into(),
                Trap::Panic,
            )?;
            self.primitive(function, &[word(address)])
        }))
    }

    /// The receiver of a call of one of these functions of the library, if that is all it evaluates.
    fn first_argument<'e>(&self, expr: &'e Expr, operations: &[&str]) -> Option<&'e Expr> {
        let ExprKind::Call(call, arguments) = &expr.kind else {
            return None;
        };
        let operation = self.functions[self.callees[*call]].operation.as_deref()?;
        let (first, rest) = arguments.split_first()?;
        let is_plain = rest.iter().all(|it| matches!(it.kind, ExprKind::Bytes(_)));
        (is_plain && operations.contains(&operation)).then_some(first)
    }

    pub(super) fn new_frame(&mut self, function: &Function, site: Option<Site>) -> usize {
        let (locals, labels) = (vec![None; function.locals], vec![(0, 0); function.labels]);
        self.frames.push(Frame {
            locals,
            labels,
            copied: None,
            owner: None,
            site,
        });
        self.frames.len() - 1
    }

    pub(super) fn inline(
        &mut self,
        function: &Function,
        body: &Body,
        arguments: Vec<Value>,
        site: Option<Site>,
        raise: bool,
    ) -> Flow<Value> {
        let frame = self.new_frame(function, site);
        self.run(body, frame, arguments, raise)
    }

    pub(super) fn call_closure(
        &mut self,
        closure: &Expr,
        arguments: &[Expr],
        raise: bool,
    ) -> Flow<Value> {
        let (closure, arguments) = (self.comparand(closure)?, self.operands(arguments)?);
        self.invoke(closure[0], arguments, raise)
    }

    pub(super) fn invoke(
        &mut self,
        closure: Scalar,
        arguments: Vec<Value>,
        raise: bool,
    ) -> Flow<Value> {
        let index = self.closure_index(closure)?;
        let (body, frame) = self.closures[index].clone();
        self.run(&body, frame, arguments, raise)
    }

    pub(super) fn closure_index(&mut self, closure: Scalar) -> Flow<usize> {
        match closure {
            Scalar::Closure(index) => Ok(index),
            _ => self.refuse("cosy! cannot choose a closure at run time; choose inside it"),
        }
    }

    fn run(
        &mut self,
        body: &Body,
        frame: usize,
        arguments: Vec<Value>,
        raises: bool,
    ) -> Flow<Value> {
        let done = self.join();
        let is_owner = self.frames[frame].owner == Some(Origin::of(body));
        let context = Context {
            frame,
            returns: Some(done),
            result: body.result,
            raises,
            first_local: if is_owner { 0 } else { body.first_local },
        };
        let outer = std::mem::replace(&mut self.context, context);
        let value = self.scope(|this| {
            for (pattern, value) in body.parameters.iter().zip(arguments) {
                this.bind_value(pattern, &value)?;
            }
            this.outcome(&body.value, raises)
        });
        self.arrive(done, value);
        self.context = outer;
        self.land(done, body.result)
    }

    pub(super) fn return_value(&mut self, value: &Expr) -> Flow<Value> {
        match self.context.returns {
            Some(done) => {
                let value = self.outcome(value, self.context.raises)?;
                self.leave(done, value)
            }
            None => self.exit_with(value).map(|never| match never {}),
        }
    }

    /// Ends the run if a `Result` is an `Err`.
    pub(super) fn settle(&mut self, mut value: Value, ty: Ty, span: Span) -> Flow<Value> {
        let tag = self.operand(value[0])?;
        self.equal_or(tag, NONE_OR_OK as u64, |this| {
            let error = &value[this.part(ty, 1)?];
            let (errno, detail) = (this.operand(error[0])?, this.operand(error[1])?);
            // After an abort an undo block could not wait, as it can after an error in Rust,
            // and a mutex would be poisoned.
            if this.must_unwind() {
                this.unwind_to_end()?;
            }
            this.locate(span, "Err");
            this.builder.fail(errno, detail);
            Err(Diverged)
        })?;
        value[0] = word(NONE_OR_OK as u64);
        Ok(value)
    }

    pub(super) fn question_mark(
        &mut self,
        operand: &Expr,
        conversion: Option<CallId>,
        expr: &Expr,
    ) -> Flow<Value> {
        let (
            Context {
                result,
                raises,
                returns,
                ..
            },
            ty,
        ) = (self.context, operand.ty);
        let is_option = self.types.kind(ty) == Kind::OPTION;
        let conversion = conversion.filter(|_| {
            !self
                .types
                .same(self.types.arg(ty, 1), self.types.arg(result, 1))
        });
        let value = self.outcome(operand, raises && conversion.is_none())?;
        let (tag, good) = (
            self.operand(value[0])?,
            if is_option { SOME_OR_ERR } else { NONE_OR_OK },
        );
        self.equal_or(tag, good as u64, |this| {
            let mut error = if is_option {
                Vec::new()
            } else {
                value[this.part(ty, 1)?].to_vec()
            };
            if let Some(call) = conversion {
                error = this.enter(
                    this.callees[call],
                    vec![error],
                    Some(this.site(expr.span, "?")),
                    false,
                )?;
            }
            let mut returned = this.variant(result, 1 - good, &error)?;
            if raises {
                returned = this.settle(returned, result, expr.span)?;
            }
            match returns {
                Some(done) => this.leave(done, returned),
                None => this.exit(returned).map(|never| match never {}),
            }
        })?;
        Ok(value[self.part(ty, 0)?].to_vec())
    }
}
