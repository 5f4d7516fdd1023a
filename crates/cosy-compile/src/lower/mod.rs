//! Lowers the checked tree to the IR.
//!
//! Every value is a flat list of [`Scalar`]s (see [`shape`]), and calls are inlined unless they
//! are [`shared`], so that most references to variables and all closures exist only at compile time.
//! Code that cannot be reached is not lowered: an expression that never ends gives [`Diverged`].

mod arithmetic;
mod call;
mod captures;
mod compare;
mod constant;
mod control;
mod drop;
mod entry;
mod expr;
mod flow;
mod layout;
mod memory;
mod number;
mod panic;
mod pattern;
mod place;
mod primitive;
mod shape;
mod shared;
mod step;
mod stop;
mod strand;
mod temporaries;
mod undo;
mod uses;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use cosy_isa::Location;
use proc_macro2::Span;

use crate::boundary::Boundary;
use crate::hir::{Body, Checked, Function, FunctionId, Local, Operators};
use crate::ir::{Builder, Module, Operand};
use crate::types::{Ty, Types};
use flow::{Cleanup, Join, JoinId};
use memory::Memory;
use panic::Panics;
use place::Place;
use shape::Leaf;
use shared::Helpers;
use strand::Strands;
pub use temporaries::Edition;
use temporaries::Temporaries;
use undo::Guard;

/// One part of a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Scalar {
    /// An integer or address, whose variable is never assigned again. For an array, the address
    /// of bytes that do not change.
    Word(Operand),
    /// An array that nothing else refers to, so that a variable can take it over.
    Owned(Operand),
    /// A `&mut` to one of [`Lowerer::borrowed`].
    Borrowed(usize),
    /// One of [`Lowerer::closures`].
    Closure(usize),
    /// Part of a variant that the value is not.
    Undefined,
}

type Value = Vec<Scalar>;

/// Control does not get here.
struct Diverged;

type Flow<T> = Result<T, Diverged>;

/// What is only found out by lowering. When a pass learns something, it is repeated.
#[derive(Clone, Default, PartialEq)]
struct Facts {
    /// The variables that must be in memory, because a `&mut` to them is needed at run time.
    escaped: HashSet<place::Origin>,
    /// The `move` closures that change their copies.
    stateful: HashSet<place::Origin>,
    /// Whether the program opens a scope.
    has_strands: bool,
}

/// A position in the source, with the name of the operation there.
#[derive(Clone, PartialEq)]
struct Site {
    /// Its file, if that is not the block's.
    file: Option<Rc<str>>,
    line: u32,
    column: u32,
    operation: Rc<str>,
}

/// One inlined call.
#[derive(Clone)]
struct Frame {
    locals: Vec<Option<Place>>,
    /// For each label, where `break` and `continue` go.
    labels: Vec<(JoinId, JoinId)>,
    /// Variables before this one are the copies that this `move` closure has made.
    copied: Option<(Local, place::Origin)>,
    /// The closure that has taken over what it captures, and has this frame to itself.
    owner: Option<place::Origin>,
    /// In the library, the call in the block that led here.
    site: Option<Site>,
}

/// The function or closure that is being lowered.
#[derive(Clone, Copy)]
struct Context {
    frame: usize,
    /// Where `return` goes. Without it, `return` ends the run.
    returns: Option<JoinId>,
    result: Ty,
    /// An `Err` that is returned would end the run, so it may as well end it where it arises.
    raises: bool,
    first_local: usize,
}

struct Lowerer<'a> {
    types: &'a mut Types,
    functions: &'a [Rc<Function>],
    callees: &'a [FunctionId],
    operators: &'a Operators,
    boundary: &'a Boundary,
    builder: Builder,
    known: &'a Facts,
    learned: Facts,
    shapes: Vec<Option<Rc<[Leaf]>>>,
    memory: Memory,
    frames: Vec<Frame>,
    context: Context,
    cleanups: Vec<Cleanup>,
    temporaries: Temporaries,
    undos: Vec<Guard>,
    joins: Vec<Join>,
    borrowed: Vec<Place>,
    closures: Vec<(Rc<Body>, usize)>,
    /// The values of constants, or `None` for one that is computed at each use.
    constants: HashMap<FunctionId, Option<Value>>,
    shared: Helpers,
    strands: Strands,
    /// The string literals, by their addresses.
    texts: HashMap<Scalar, Rc<str>>,
    /// The memory of a result that does not fit the registers.
    spilled: Option<Operand>,
    in_undo: bool,
    /// The drops that are being lowered are those of a strand that was stopped.
    is_stopping: bool,
    panics: Panics,
    site: Option<Site>,
    /// The file of the block, if it uses shared code, which may be in others.
    home: Option<String>,
    /// The last expression of the block that was lowered, for errors.
    span: Span,
    depth: usize,
    work: usize,
    error: Option<syn::Error>,
}

/// What [`lower`] makes.
pub struct Lowered {
    pub module: Module,
    /// Whether another edition might close a file at another point.
    pub depends_on_edition: bool,
}

/// Lowers a function that can be run. What can still go wrong is mostly a limit.
pub fn lower(
    checked: &mut Checked,
    entry: FunctionId,
    boundary: &Boundary,
    edition: Edition,
    explains_panics: bool,
    span: Span,
    uses_shared: bool,
) -> syn::Result<Lowered> {
    let function = checked.functions[entry].clone();
    let mut known = Facts::default();
    loop {
        let mut lowerer = Lowerer {
            types: &mut checked.types,
            functions: &checked.functions,
            callees: &checked.callees,
            operators: &checked.operators,
            boundary,
            builder: Builder::new(&function.name, &[]),
            known: &known,
            learned: known.clone(),
            shapes: Vec::new(),
            memory: Memory::default(),
            frames: Vec::new(),
            context: Context {
                frame: 0,
                returns: None,
                result: function.result,
                raises: boundary.is_fallible,
                first_local: 0,
            },
            cleanups: Vec::new(),
            temporaries: Temporaries::new(edition),
            undos: Vec::new(),
            joins: Vec::new(),
            borrowed: Vec::new(),
            closures: Vec::new(),
            constants: HashMap::new(),
            shared: Helpers::default(),
            strands: Strands::default(),
            texts: HashMap::new(),
            spilled: None,
            in_undo: false,
            is_stopping: false,
            panics: Panics::new(explains_panics),
            site: None,
            home: uses_shared.then(|| span.file()),
            span,
            depth: 0,
            work: 0,
            error: None,
        };
        let Err(Diverged) = lowerer.entry(&function);
        let _refused = lowerer.finish_undos();
        let Lowerer {
            temporaries,
            error,
            learned,
            builder,
            ..
        } = lowerer;
        match error {
            Some(error) => return Err(error),
            None if learned == known => {
                return Ok(Lowered {
                    module: builder.finish(),
                    depends_on_edition: temporaries.depend_on_edition,
                });
            }
            None => known = learned,
        }
    }
}

impl Lowerer<'_> {
    /// Records an error, after which nothing more is lowered.
    fn refuse<T>(&mut self, message: impl std::fmt::Display) -> Flow<T> {
        self.error
            .get_or_insert_with(|| syn::Error::new(self.span, message));
        Err(Diverged)
    }

    fn frame(&mut self) -> &mut Frame {
        &mut self.frames[self.context.frame]
    }

    /// The site to report for an operation at `span`.
    fn site(&self, span: Span, operation: &str) -> Site {
        self.frames[self.context.frame]
            .site
            .clone()
            .unwrap_or_else(|| {
                let start = span.start();
                let home = self.home.as_ref();
                let file = home.and_then(|home| Some(span.file()).filter(|file| file != home));
                Site {
                    file: file.map(Rc::from),
                    line: start.line as u32,
                    column: start.column as u32 + 1,
                    operation: operation.into(),
                }
            })
    }

    /// Attributes the instructions to come to an operation at `span`.
    fn locate(&mut self, span: Span, operation: &str) {
        self.locate_at(self.site(span, operation));
    }

    fn locate_at(&mut self, site: Site) {
        if self.site.as_ref() != Some(&site) {
            let named = site
                .file
                .as_ref()
                .map(|file| Location::operation_in(file, &site.operation));
            let operation = named.as_deref().unwrap_or(&site.operation);
            self.builder.locate(site.line, site.column, operation);
            self.site = Some(site);
        }
    }
}

fn word(operand: impl Into<Operand>) -> Scalar {
    Scalar::Word(operand.into())
}
