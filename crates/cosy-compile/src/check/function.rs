//! Checks one function or constant, and then all that it calls.

use std::rc::Rc;

use proc_macro2::Span;

use super::control::Target;
use super::definition::{Definition, DefinitionId, Signature, Source};
use super::scope::Variables;
use super::{Check, Checker, Reported};
use crate::hir::{Body, CallId, Checks, Function, FunctionId, Pattern};
use crate::limits;
use crate::types::{Kind, Ty, Types};

/// A rule for a type that may not be known yet. It returns what is wrong.
type Rule = Box<dyn Fn(&Types, Ty) -> Option<String>>;

/// What the checker knows about the function that it is in.
#[derive(Default)]
pub struct State {
    pub in_library: bool,
    pub unchecked: bool,
    pub item_scope: usize,
    pub generic_names: Rc<[String]>,
    pub generics: Vec<Ty>,
    pub variables: Variables,
    pub targets: Vec<Target>,
    pub labels: usize,
    /// What `return` and `?` must give.
    pub result: Option<Ty>,
    /// A statement was passed over after an error.
    pub failed: bool,
    rules: Vec<(Span, Ty, Rule)>,
    calls: Vec<CallId>,
}

/// A use of a definition, whose type arguments may not be known until the caller is checked.
pub struct Call {
    pub definition: DefinitionId,
    pub generics: Vec<Ty>,
    pub span: Span,
    pub callee: Option<FunctionId>,
}

#[derive(Clone, Copy)]
pub enum Instance {
    Open,
    Failed,
    Done(FunctionId),
}

impl Checker {
    /// Runs `work` in the scope of another definition.
    pub(super) fn within<T>(
        &mut self,
        in_library: bool,
        item_scope: usize,
        generic_names: Rc<[String]>,
        generics: &[Ty],
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let generics = generics.to_vec();
        let state = State {
            in_library,
            item_scope,
            generic_names,
            generics,
            ..State::default()
        };
        let outer = std::mem::replace(&mut self.state, state);
        let result = work(self);
        self.state = outer;
        result
    }

    pub(super) fn inside<T>(
        &mut self,
        definition: &Definition,
        generics: &[Ty],
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let names = definition.generics.clone();
        self.within(
            definition.entry.is_some(),
            definition.item_scope,
            names,
            generics,
            work,
        )
    }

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

    pub(super) fn add_call(
        &mut self,
        definition: DefinitionId,
        generics: Vec<Ty>,
        span: Span,
    ) -> CallId {
        self.definitions[definition].is_called.set(true);
        self.calls.push(Call {
            definition,
            generics,
            span,
            callee: None,
        });
        self.state.calls.push(self.calls.len() - 1);
        self.calls.len() - 1
    }

    pub(super) fn signature(&mut self, id: DefinitionId, generics: &[Ty]) -> Check<Signature> {
        let definition = self.definitions[id].clone();
        if let Some(known) = definition.signature.borrow().clone() {
            return known.ok_or(Reported);
        }
        if matches!(definition.source, Source::Refused) {
            return Err(Reported);
        }
        let signature = self.deeper(definition.span, |this| {
            this.inside(&definition, generics, |this| {
                this.written_signature(&definition)
            })
        });
        if generics.is_empty() {
            let known = signature.as_ref().ok().cloned();
            definition.signature.replace(Some(known));
        }
        signature
    }

    fn written_signature(&mut self, definition: &Definition) -> Check<Signature> {
        let inputs = definition.inputs.iter().map(|input| match input {
            syn::FnArg::Typed(typed) => self.sized_type(&typed.ty),
            syn::FnArg::Receiver(receiver) => {
                let this = self.state.generics[0];
                Ok(match receiver.kind {
                    syn::ReceiverKind::Reference(_, _, None) => self.types.make(Kind::Ref, &[this]),
                    syn::ReceiverKind::Reference(..) => self.types.make(Kind::RefMut, &[this]),
                    _ => this,
                })
            }
        });
        let inputs: Vec<_> = inputs.collect();
        let output = definition
            .output
            .as_ref()
            .map_or(Ok(Ty::UNIT), |ty| self.sized_type(ty));
        let (inputs, output) = (inputs.into_iter().collect::<Check<Vec<_>>>()?, output?);
        let is_open = |&ty: &Ty| self.types.contains(ty, |kind| kind == Kind::Unknown);
        if definition.entry.is_none() && inputs.iter().chain([&output]).any(is_open) {
            return self.error(definition.span, "write the types of this signature in full");
        }
        Ok((inputs, output))
    }

    /// Runs `work`, which is about another definition, unless too many lead to it.
    fn deeper<T>(&mut self, span: Span, work: impl FnOnce(&mut Self) -> Check<T>) -> Check<T> {
        if self.open_functions == limits::CALLS {
            let limit = limits::CALLS;
            return self.error(
                span,
                format!("helpers and constants nest more than {limit} deep"),
            );
        }
        self.open_functions += 1;
        let result = work(self);
        self.open_functions -= 1;
        result
    }

    /// Checks a definition for some type arguments, on behalf of its use at `span`.
    pub(super) fn instantiate(
        &mut self,
        id: DefinitionId,
        generics: Vec<Ty>,
        span: Span,
    ) -> Check<FunctionId> {
        let definition = self.definitions[id].clone();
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
                    format!("`{name}` is recursive, which cosy! is not; use a loop"),
                );
            }
            None => self.instances.insert(key.clone(), Instance::Open),
        };
        let errors = self.errors.len();
        let function = self.signature(id, &generics).and_then(|signature| {
            self.deeper(span, |this| {
                this.inside(&definition, &generics, |this| {
                    this.function(&definition, signature)
                })
            })
        });
        let Ok(function) = function else {
            self.instances.insert(key, Instance::Failed);
            if definition.entry.is_some() && !self.state.in_library && self.errors.len() > errors {
                self.errors.truncate(errors);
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
(Some("fmt"), [out, value]) => format!(
"cosy! cannot `write!` {value} to {out} like this; it formats integers, `bool` and `&str`, \
 and pads only integers. Write bytes with `write_all`"),
(Some("TcpStream"), _) => {
    "in cosy!, a `TcpStream` connects to a `SocketAddr`; look the name up outside the block".to_owned()
}
_ => format!("in cosy!, `{}` does not work on {}", definition.name, types.join(" with ")),
        };
        self.error(span, message)
    }

    fn function(
        &mut self,
        definition: &Definition,
        (parameters, result): Signature,
    ) -> Check<Function> {
        let mark = self.types.mark();
        self.state.result = Some(result);
        let body = self.body(definition, &parameters, result);
        self.infer_from_traits();
        self.types.fall_back(mark);
        let sound = body.is_ok() && !self.state.failed && self.apply_rules().is_ok();
        self.resolve_calls(sound)?;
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
            Source::Primitive | Source::Refused => return Err(Reported),
        };
        let value = self.coerce(value, result)?;
        self.forbid_entry(definition.span, result);
        Ok(Some(Rc::new(Body {
            parameters,
            value,
            result,
            first_local: 0,
        })))
    }

    /// Gives integers the types that rustc finds because only one `impl` of a trait fits.
    fn infer_from_traits(&mut self) {
        for index in 0..self.state.calls.len() {
            let call = &self.calls[self.state.calls[index]];
            let (Some(entry), &[this, other]) =
                (self.definitions[call.definition].entry, &call.generics[..])
            else {
                continue;
            };
            let is_byte = |ty| matches!(self.types.kind(ty), Kind::Int(int) if int.bits() == 8);
            let (source, target) = match (entry.owner, entry.name) {
                ("Integer", "from") if is_byte(this) => (other, this),
                ("Integer", "into") if is_byte(other) => (this, other),
                ("Iterator", "sum" | "product") => match self.item_type(this, call.span) {
                    Ok(item) => (self.types.referent(item), other),
                    Err(Reported) => continue,
                },
                ("Iterator", "chain") => {
                    let span = call.span;
                    if let (Ok(a), Ok(b)) =
                        (self.item_type(this, span), self.item_type(other, span))
                    {
                        self.types.unify(a, b);
                    }
                    continue;
                }
                _ => continue,
            };
            if self.types.kind(source) == Kind::UnknownInt {
                self.types.unify(source, target);
            }
        }
    }

    pub(super) fn apply_rules(&mut self) -> Check<()> {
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
    pub(super) fn resolve_calls(&mut self, sound: bool) -> Check<()> {
        let mut result = if sound { Ok(()) } else { Err(Reported) };
        for id in std::mem::take(&mut self.state.calls) {
            let Call {
                definition,
                ref generics,
                span,
                ..
            } = self.calls[id];
            let generics = generics.clone();
            if sound || generics.is_empty() {
                generics
                    .iter()
                    .try_for_each(|&ty| self.limit_size(ty, span))?;
                self.calls[id].callee = self.instantiate(definition, generics, span).ok();
                result = result.and(self.calls[id].callee.map(drop).ok_or(Reported));
            }
        }
        result
    }

    /// The name of a function of the library in errors, such as `File::open`.
    fn operation(&self, owner: &str, name: &str) -> String {
        let this = self
            .state
            .generics
            .first()
            .filter(|_| self.state.generic_names[0] == "Self");
        match this.map(|&ty| self.types.kind(self.types.referent(ty))) {
            Some(Kind::File(owner)) => format!("{owner}::{name}"),
            Some(Kind::Int(int)) => format!("{}::{name}", int.name()),
            _ if owner == "fmt" => "write!".to_owned(),
            _ if name == "question_mark" => "?".to_owned(),
            _ => format!("{owner}::{name}"),
        }
    }

    /// Refuses to let a value of this type leave the turn of the loop that read it.
    ///
    /// An entry's name lies in the buffer of its directory, which the next turn may fill again.
    pub(super) fn forbid_entry(&mut self, span: Span, ty: Ty) {
        if self.state.in_library {
            return;
        }
        self.require(span, ty, |types, ty| {
            let is_entry = |kind| matches!(kind, Kind::Struct("DirEntry" | "OsString" | "ReadDir"));
            types.contains(ty, is_entry).then(|| {
                "in cosy!, a directory's entries last for one turn of a `for` loop over it; \
                 copy the name into a buffer, or keep `entry.path()`"
                    .to_owned()
            })
        });
    }
}
