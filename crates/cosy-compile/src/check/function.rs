//! Checks one function or constant, and then all that it calls.

use std::rc::Rc;

use proc_macro2::Span;

use super::checker::{Check, Checker, Reported};
use super::records::definition::{Definition, Source};
use super::records::function::{Call, Instance};
use super::records::ids::DefinitionId;
use super::records::pending::Pending;
use crate::hir::{Body, CallId, Checks, Function, FunctionId, Pattern};
use crate::limits;
use crate::types::{Kind, Ty, Types};

impl Checker {
    pub(super) fn checks(&self) -> Checks {
        if self.state.unchecked {
            Checks::Off
        } else {
            Checks::On
        }
    }

    /// Applies a rule to a type when inference has ended.
    pub(super) fn require(
        &mut self,
        span: Span,
        ty: Ty,
        rule: impl Fn(&Types, Ty) -> Option<String> + 'static,
    ) {
        self.state.rules.push((span, ty, Box::new(rule)));
    }

    /// Notes a call. Until [`set_callee`](Self::set_callee), `definition` is only what it may mean.
    pub(super) fn add_call(&mut self, definition: DefinitionId, span: Span) -> CallId {
        self.calls.push(Call {
            definition,
            generics: Vec::new(),
            span,
            callee: None,
            is_optional: false,
        });
        self.state.calls.push(self.calls.len() - 1);
        self.calls.len() - 1
    }

    pub(super) fn set_callee(
        &mut self,
        call: CallId,
        id: DefinitionId,
        generics: Vec<Ty>,
        result: Ty,
    ) {
        self.definitions[id].is_called.set(true);
        (self.calls[call].definition, self.calls[call].generics) = (id, generics);
        if self.definitions[id].is_opaque {
            self.pending.push(Pending::Opaque(call, result));
        }
    }

    /// Checks a definition for some type arguments, on behalf of its use at `span`.
    pub(super) fn instantiate(
        &mut self,
        id: DefinitionId,
        generics: Vec<Ty>,
        span: Span,
    ) -> Check<FunctionId> {
        let definition = self.definitions[id].clone();
        generics
            .iter()
            .try_for_each(|&ty| self.limit_size(ty, span))?;
        let generics: Vec<Ty> = generics
            .iter()
            .map(|&ty| self.types.canonical(ty))
            .collect();
        let key = (id, generics.clone());
        match self.instances.get(&key) {
            Some(Instance::Done(function)) => return Ok(*function),
            Some(Instance::Failed) => return Err(Reported),
            Some(Instance::Open) => {
                let name = &definition.name;
                return self.error(
                    span,
                    format!("`{name}` is recursive, which cosy! is not; use a loop, with an array as its stack"),
                );
            }
            None if self.instances.len() == limits::INSTANCES => {
                let limit = limits::INSTANCES;
                return self.error(span, format!("this block has more than {limit} functions, counting a generic one for each of its types"));
            }
            None => self.instances.insert(key.clone(), Instance::Open),
        };
        let errors = self.errors.len();
        let outer = (std::mem::take(&mut self.pending), self.projections.take());
        let function = self.deeper(span, |this| {
            this.within(&definition.context, &generics, |this| {
                this.function(&definition)
            })
        });
        (self.pending, self.projections) = outer;
        let Ok(function) = function else {
            self.instances.insert(key, Instance::Failed);
            if !self.in_library() && self.hide_library_errors(errors) {
                return self.refuse_types(&definition, &generics, span);
            }
            return Err(Reported);
        };
        self.functions.push(Rc::new(function));
        self.instances
            .insert(key, Instance::Done(self.functions.len() - 1));
        Ok(self.functions.len() - 1)
    }

    /// Reports that the body of a function of the library does not suit the types of a call.
    fn refuse_types<T>(
        &mut self,
        definition: &Definition,
        generics: &[Ty],
        span: Span,
    ) -> Check<T> {
        let types: Vec<_> = generics
            .iter()
            .map(|&ty| format!("`{}`", self.types.show(ty)))
            .collect();
        let message = match (definition.entry.map(|entry| entry.owner), &types[..]) {
(Some("fmt"), [out]) => format!("cosy! cannot `write!` to {out}; use a `Cursor`, a `&mut [u8]`, a file or a socket"),
(Some("fmt"), [out, value, ..]) => super::advice::unformattable(value, out),
(Some("Vec" | "vec"), _) if generics.iter().any(|&ty| self.types.contains(ty, |kind| matches!(kind, Kind::File(_)))) => "cosy! has no `Vec` of files; keep each in a variable, or take a `&[File]` parameter".to_owned(),
(Some("mem"), _) if generics.iter().any(|&ty| matches!(self.types.kind(ty), Kind::File(_))) => "cosy! cannot replace a file through a reference; keep it in an `Option`, and replace that".to_owned(),
(Some("TcpStream" | "TcpListener" | "UdpSocket"), _) => {
    "in cosy!, a socket's address is a `SocketAddr`, or an IP address and a port; parse it or look it up outside the block".to_owned()
}
_ => format!("in cosy!, `{}` does not work on {}", definition.name, types.join(" with ")),
        };
        self.error(span, message)
    }

    /// Makes the type arguments of the block's generic code remember that they are parameters.
    fn name_parameters(&mut self) -> Check<()> {
        let arguments = self.state.generics.clone().into_iter();
        self.state.generics = arguments.map(|ty| self.types.parameter_for(ty)).collect();
        if let Some(written) = self.state.context.self_type.clone() {
            self.state.generics[0] = self.written_type(&written)?;
        }
        Ok(())
    }

    fn function(&mut self, definition: &Definition) -> Check<Function> {
        let mark = self.types.mark();
        if !self.in_library() {
            self.name_parameters()?;
        }
        let known = definition.signature.borrow().clone();
        let (parameters, result) = known.map_or_else(|| self.written_signature(definition), Ok)?;
        self.state.result = Some(result);
        let body = self.body(definition, &parameters, result);
        self.conclude(mark, body.is_ok())?;
        Ok(Function {
            name: definition.name.clone(),
            operation: definition
                .entry
                .map(|entry| self.operation(entry.owner, entry.name).into()),
            is_constant: definition.is_constant(),
            is_shared: definition.is_shared,
            generics: self.state.generics.clone(),
            parameters,
            result,
            locals: self.state.variables.count(),
            labels: self.state.labels,
            body: body?,
        })
    }

    fn body(
        &mut self,
        definition: &Definition,
        types: &[Ty],
        result: Ty,
    ) -> Check<Option<Rc<Body>>> {
        if matches!(definition.source, Source::Primitive) {
            return Ok(None);
        }
        let parameters = definition
            .inputs
            .iter()
            .zip(types)
            .map(|(input, &ty)| match input {
                syn::FnArg::Typed(typed) => self.pattern(&typed.pat, ty),
                syn::FnArg::Receiver(receiver) => {
                    let name = syn::Ident::from(receiver.self_token);
                    Ok(self
                        .variable_pattern(Some(&name), ty, receiver.mutability.is_some())
                        .0)
                }
            });
        let parameters = parameters.collect::<Check<Vec<Pattern>>>()?;
        let value = match &definition.source {
            Source::Function(block) => self.block(block, Some(result))?,
            Source::Constant(value) => self.expr(value, Some(result))?,
            Source::Primitive | Source::Refused(_) => return Err(Reported),
        };
        let value = self.coerce(value, result)?;
        self.forbid_entry(definition.span, result);
        if definition.is_static {
            self.require(definition.span, result, |types, ty| {
                let message = "in cosy!, a `static` cannot hold an atomic or a `Mutex`; take a `&Memory<T>` parameter";
                let can_change = types.contains(ty, |kind| matches!(kind, Kind::ATOMIC | Kind::MUTEX));
                can_change.then(|| message.to_owned())
            });
        }
        Ok(Some(Rc::new(Body {
            parameters,
            value,
            result,
            first_local: 0,
            moved: Vec::new(),
            is_handed_over: false,
        })))
    }

    /// Ends the checking of code whose types were made since `mark`, and checks what it calls.
    pub(super) fn conclude(&mut self, mark: usize, is_sound: bool) -> Check<()> {
        let is_sound = is_sound && !self.state.failed;
        if !is_sound {
            self.pending.clear();
        }
        let is_sound =
            self.finish_inference(mark).is_ok() && is_sound && self.apply_rules().is_ok();
        self.resolve_calls(is_sound)?;
        self.resolve_operators()
    }

    fn apply_rules(&mut self) -> Check<()> {
        let mut result = Ok(());
        for (span, ty, rule) in std::mem::take(&mut self.state.rules) {
            self.limit_size(ty, span)?;
            if let Some(message) = rule(&self.types, ty) {
                result = self.error(span, message);
            }
        }
        result
    }

    /// Checks the callees. In a function that is not `sound`, type arguments mean nothing.
    fn resolve_calls(&mut self, sound: bool) -> Check<()> {
        let mut result = if sound { Ok(()) } else { Err(Reported) };
        for id in std::mem::take(&mut self.state.calls) {
            let Call {
                definition,
                ref generics,
                span,
                ..
            } = self.calls[id];
            let generics = generics.clone();
            if sound || !self.definitions[definition].is_generic() {
                let definition = self.most_specific(definition, &generics)?;
                let callee = match self.substitute_for(id) {
                    Some(other) => self.instantiate_or(definition, generics, other, span),
                    None => self.instantiate(definition, generics, span),
                };
                self.calls[id].callee = callee.ok();
                result = result.and(self.calls[id].callee.map(drop).ok_or(Reported));
            }
        }
        result
    }

    /// A method of all numbers was chosen for a literal, whose type may have one of its own.
    fn most_specific(&mut self, id: DefinitionId, generics: &[Ty]) -> Check<DefinitionId> {
        match (self.definitions[id].entry, generics.first()) {
            (Some(entry), Some(&this)) if matches!(entry.owner, "Integer" | "Float") => {
                self.load(self.own_entry(this, entry.name, true).unwrap_or(entry))
            }
            _ => Ok(id),
        }
    }

    /// The name of a function of the library in errors, such as `File::open`.
    fn operation(&self, owner: &str, name: &str) -> String {
        let this = self
            .state
            .generics
            .first()
            .filter(|_| self.state.context.generics[0].name == "Self");
        match this.map(|&ty| self.types.kind(self.types.referent(ty))) {
            Some(Kind::File(owner)) => format!("{owner}::{name}"),
            Some(Kind::Int(int)) => format!("{}::{name}", int.name()),
            _ if owner == "fmt" => "write!".to_owned(),
            _ => format!("{owner}::{name}"),
        }
    }

    /// Refuses to let a value of this type leave the turn of the loop that read it.
    ///
    /// An entry's name lies in the buffer of its directory, which the next turn may fill again.
    pub(super) fn forbid_entry(&mut self, span: Span, ty: Ty) {
        if self.in_library() {
            return;
        }
        self.require(span, ty, |types, ty| {
            let is_entry =
                |kind| matches!(kind, Kind::DIR_ENTRY | Kind::OS_STRING | Kind::READ_DIR);
            types.contains(ty, is_entry).then(|| {
                "in cosy!, a directory's entries last for one turn of a `for` loop over it; \
                 copy the name into a buffer, or keep `entry.path()`"
                    .to_owned()
            })
        });
    }
}
