//! Takes the items of one block through all phases.

use std::borrow::Cow;

use cosy_isa::Program;
use proc_macro2::Span;

use crate::boundary::{self, Boundary};
use crate::emit::Hints;
use crate::helpers::{Mentions, is_private};
use crate::hir::{Checked, FunctionId};
use crate::lower::Edition;
use crate::share::{self, Unit};
use crate::syntax::Input;
use crate::target::Target;
use crate::{check, emit, lower};

/// A block, as far as it could be compiled.
pub struct Block {
    pub checked: Checked,
    /// One for each item of the input.
    pub items: Vec<Item>,
    pub errors: Vec<syn::Error>,
}

/// What the outside sees of an item. Of a helper it sees nothing.
#[derive(Default)]
pub struct Item {
    pub is_sound_constant: bool,
    pub boundary: Option<Boundary>,
    /// An error in it counts only in the editions for which it stands.
    pub program: Option<syn::Result<(Program, Hints)>>,
    /// What it is in editions before 2024, if that is not the same.
    pub old_program: Option<syn::Result<(Program, Hints)>>,
}

/// Compiles a block whose paths to shared code point at `units`.
pub fn compile(input: &Input, units: &[Unit], target: Target) -> Block {
    let mut all = Cow::from(&input.items);
    for unit in units {
        all.to_mut().push(unit.module.clone());
    }
    let (checked, found, errors) = check::check(&all, target);
    let is_sound = errors.is_empty();
    let errors = errors.into_iter().map(share::as_written).collect();
    let mut block = Block {
        checked,
        items: Vec::new(),
        errors,
    };
    // The checker passes over the methods and modules that no run uses, and so misses their calls.
    let has_more = all
        .iter()
        .any(|it| !matches!(it, syn::Item::Fn(_) | syn::Item::Const(_)));
    let mentions = has_more.then(|| Mentions::of(&input.items));
    for (written, found) in input.items.iter().zip(found) {
        let mut item = Item::default();
        match (written, &found.signature) {
            (syn::Item::Fn(function), None)
                if is_sound && !found.is_called && !is_private(function) =>
            {
                let message =
                    "a generic function cannot be run; call it from one that names the types";
                block
                    .errors
                    .push(syn::Error::new(function.sig.ident.span(), message));
            }
            (_, None) => {}
            (syn::Item::Fn(function), Some(signature)) => {
                let is_helper = mentions
                    .as_ref()
                    .map_or(found.is_called && is_private(function), |it| {
                        it.is_helper(function)
                    });
                let types = &mut block.checked.types;
                match (!is_helper).then(|| boundary::boundary(types, &function.sig, signature)) {
                    None => {}
                    Some(Ok(boundary)) => item.boundary = Some(boundary),
                    // It may be a helper whose call was passed over after an error.
                    Some(Err(_)) if !is_sound && !input.is_expression && is_private(function) => {}
                    Some(Err(error)) => block.errors.push(error),
                }
                if let (true, Some(entry)) = (is_sound, found.function) {
                    let job = Job {
                        entry,
                        span: function.sig.ident.span(),
                        optimise: input.optimize,
                        units,
                    };
                    block
                        .errors
                        .extend(job.run(&mut block.checked, &mut item).err());
                }
            }
            _ => item.is_sound_constant = found.function.is_some(),
        }
        block.items.push(item);
    }
    block
}

/// The making of one function's programs.
struct Job<'a> {
    entry: FunctionId,
    span: Span,
    optimise: bool,
    units: &'a [Unit],
}

impl Job<'_> {
    fn run(&self, checked: &mut Checked, item: &mut Item) -> syn::Result<()> {
        let Some(boundary) = &item.boundary else {
            return Ok(());
        };
        let mut attempt = |edition, explains| -> syn::Result<_> {
            let uses_shared = !self.units.is_empty();
            let lowered = lower::lower(
                checked,
                self.entry,
                boundary,
                edition,
                explains,
                self.span,
                uses_shared,
            )?;
            let options = emit::Options {
                optimise: self.optimise,
            };
            let program = emit::compile(lowered.module, options);
            let program = program.map_err(|error| syn::Error::new(self.span, error))?;
            Ok((program, lowered.depends_on_edition))
        };
        // The code for the values of panics may be what has passed a limit.
        let mut compile = |edition| attempt(edition, true).or_else(|_| attempt(edition, false));
        let (program, depends_on_edition) = compile(Edition::Since2024)?;
        let old = depends_on_edition.then(|| Ok(compile(Edition::Before2024)?.0));
        let Some(old) = old.filter(|old| old.as_ref().ok() != Some(&program)) else {
            item.program = Some(Ok(program));
            return Ok(());
        };
        item.program = Some(self.same_edition(true).map(|()| program));
        item.old_program = Some(self.same_edition(false).and(old));
        Ok(())
    }

    /// A program has the rules of one edition throughout.
    fn same_edition(&self, is_since_2024: bool) -> syn::Result<()> {
        let message = "this uses shared code of another edition, and the editions close a temporary file of it at different times; give the file a name with `let`";
        match self
            .units
            .iter()
            .all(|unit| unit.is_since_2024 == is_since_2024)
        {
            true => Ok(()),
            false => Err(syn::Error::new(self.span, message)),
        }
    }
}
