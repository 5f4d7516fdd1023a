//! The state of lowering, and how it attributes instructions and errors to the source.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use cosy_isa::Location;
use proc_macro2::Span;

use super::records::exits::{Cleanup, Guard, Join, Site, Temporaries};
use super::records::frame::{Context, Frame};
use super::records::leaf::Leaf;
use super::records::memory::Memory;
use super::records::place::{Origin, Place};
use super::records::strands::Strands;
use super::records::value::{Diverged, Flow, Scalar, Value};
use crate::boundary::Boundary;
use crate::hir::{Body, Function, FunctionId, Operators};
use crate::ir;
use crate::ir::{Builder, Operand};
use crate::types::Types;

/// What is only found out by lowering. When a pass learns something, it is repeated.
#[derive(Clone, Default, PartialEq)]
pub struct Facts {
    /// The variables that must be in memory, because a `&mut` to them is needed at run time.
    pub escaped: HashSet<Origin>,
    /// The `move` closures that change their copies.
    pub stateful: HashSet<Origin>,
    /// Whether the program opens a scope.
    pub has_strands: bool,
}

pub struct Lowerer<'a> {
    pub types: &'a mut Types,
    pub functions: &'a [Rc<Function>],
    pub callees: &'a [FunctionId],
    pub operators: &'a Operators,
    pub boundary: &'a Boundary,
    pub builder: Builder,
    pub known: &'a Facts,
    pub learned: Facts,
    pub shapes: Vec<Option<Rc<[Leaf]>>>,
    pub memory: Memory,
    pub frames: Vec<Frame>,
    pub context: Context,
    pub cleanups: Vec<Cleanup>,
    pub temporaries: Temporaries,
    pub undos: Vec<Guard>,
    pub joins: Vec<Join>,
    pub borrowed: Vec<Place>,
    pub closures: Vec<(Rc<Body>, usize)>,
    /// The values of constants, or `None` for one that is computed at each use.
    pub constants: HashMap<FunctionId, Option<Value>>,
    pub shared: Helpers,
    pub strands: Strands,
    /// The string literals, by their addresses.
    pub texts: HashMap<Scalar, Rc<str>>,
    /// The memory of a result that does not fit the registers.
    pub spilled: Option<Operand>,
    pub in_undo: bool,
    /// The drops that are being lowered are those of a strand that was stopped.
    pub is_stopping: bool,
    pub panics: Panics,
    pub site: Option<Site>,
    /// The file of the block, if it uses shared code, which may be in others.
    pub home: Option<String>,
    /// The last expression of the block that was lowered, for errors.
    pub span: Span,
    pub depth: usize,
    pub work: usize,
    pub error: Option<syn::Error>,
}

/// The helpers that have been lowered. One that has a step or an array exists once for each strand, since another may run meanwhile.
#[derive(Default)]
pub struct Helpers {
    /// By function, whether an `Err` ends the run in it, and strand. Those that suit any strand are the first's.
    pub lowered: HashMap<(FunctionId, bool, Option<usize>), ir::FunctionId>,
    /// Whether each has a step, and whether it has an array.
    pub surveys: HashMap<ir::FunctionId, [bool; 2]>,
}

/// How the panics of a program are lowered.
pub struct Panics {
    /// Whether they show their values here.
    pub are_explained: bool,
    /// The array for their text, which all share.
    pub parts: Option<Operand>,
}

impl Panics {
    pub fn new(are_explained: bool) -> Panics {
        Panics {
            are_explained,
            parts: None,
        }
    }
}

impl Lowerer<'_> {
    /// Records an error, after which nothing more is lowered.
    pub fn refuse<T>(&mut self, message: impl std::fmt::Display) -> Flow<T> {
        self.error
            .get_or_insert_with(|| syn::Error::new(self.span, message));
        Err(Diverged)
    }

    pub fn frame(&mut self) -> &mut Frame {
        &mut self.frames[self.context.frame]
    }

    /// The site to report for an operation at `span`.
    pub fn site(&self, span: Span, operation: &str) -> Site {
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
    pub fn locate(&mut self, span: Span, operation: &str) {
        self.locate_at(self.site(span, operation));
    }

    pub fn locate_at(&mut self, site: Site) {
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
