//! Takes the items of one block through all phases.

use cosy_isa::Program;

use crate::boundary::{self, Boundary};
use crate::emit::Hints;
use crate::hir::Checked;
use crate::lower::Edition;
use crate::syntax::Input;
use crate::types::Ty;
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
    pub constant: Option<Ty>,
    pub boundary: Option<Boundary>,
    pub program: Option<(Program, Hints)>,
    /// What it is in editions before 2024, if that is not the same.
    pub old_program: Option<syn::Result<(Program, Hints)>>,
}

pub fn compile(input: &Input) -> Block {
    let (mut checked, found, mut errors) = check::check(&input.items);
    let is_sound = errors.is_empty();
    let mut items = Vec::new();
    for (written, found) in input.items.iter().zip(found) {
        let item = items.push_mut(Item::default());
        let Some(signature) = found.signature else {
            continue;
        };
        let syn::Item::Fn(function) = written else {
            item.constant = found.function.map(|_| signature.1);
            continue;
        };
        if found.is_called && matches!(function.vis, syn::Visibility::Inherited) {
            continue;
        }
        match boundary::boundary(&checked.types, &function.sig, &signature) {
            Ok(boundary) => item.boundary = Some(boundary),
            // It may be a helper whose call was passed over after an error.
            Err(_)
                if !is_sound
                    && !input.is_expression
                    && matches!(function.vis, syn::Visibility::Inherited) => {}
            Err(error) => errors.push(error),
        }
        if let (true, Some(boundary), Some(entry)) = (is_sound, &item.boundary, found.function) {
            let (span, options) = (
                function.sig.ident.span(),
                emit::Options {
                    optimise: input.optimize,
                },
            );
            let mut compile = |edition| -> syn::Result<_> {
                let lowered = lower::lower(&mut checked, entry, boundary, edition, span)?;
                let program = emit::compile(lowered.module, options);
                let program = program.map_err(|error| syn::Error::new(span, error))?;
                Ok((program, lowered.depends_on_edition))
            };
            match compile(Edition::Since2024) {
                Ok((program, depends_on_edition)) => {
                    let old = depends_on_edition.then(|| Ok(compile(Edition::Before2024)?.0));
                    item.old_program = old.filter(|old| old.as_ref().ok() != Some(&program));
                    item.program = Some(program);
                }
                Err(error) => errors.push(error),
            }
        }
    }
    Block {
        checked,
        items,
        errors,
    }
}
