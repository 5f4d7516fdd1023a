//! Lowers the checked tree to the IR.
//!
//! Every value is a flat list of `Scalar`s (see [`shape`]), and calls are inlined unless they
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
mod lowerer;
mod memory;
mod number;
mod panic;
mod pattern;
mod place;
mod primitive;
mod project;
mod records;
mod shape;
mod shared;
mod step;
mod stop;
mod strand;
mod temporaries;
mod undo;
mod uses;

use std::collections::HashMap;

use proc_macro2::Span;

use crate::boundary::Boundary;
use crate::hir::{Checked, FunctionId};
use crate::ir::{Builder, Module};
use lowerer::{Facts, Helpers, Lowerer, Panics};
pub use records::exits::Edition;
use records::exits::Temporaries;
use records::frame::Context;
use records::memory::Memory;
use records::strands::Strands;
use records::value::Diverged;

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
