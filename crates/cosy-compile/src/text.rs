//! Compiles a block from its text, outside a macro.

use std::{fmt, panic, thread};

use cosy_isa::Program;

use crate::emit::Options;
use crate::target::Target;
use crate::{block, syntax};

/// The stack of a main thread, on which rustc runs macros. The limits are set to fit it.
const STACK_BYTES: usize = 8 << 20;

/// Compiles the text between the brackets of a `cosy!`, and gives a program for each function that
/// is not a helper.
///
/// Borrows, mutability and the exhaustiveness of patterns are rustc's to check, so the programs
/// mean what the text does only if it is valid Rust. It can use no shared code.
///
/// # Errors
/// If the text is not in the language, or exceeds a limit.
pub fn compile(source: &str, options: Options) -> Result<Vec<Program>, Errors> {
    let work = || {
        let input = source
            .parse()
            .map_err(syn::Error::from)
            .and_then(syntax::parse);
        let mut input = input.map_err(|error| Errors::of([error]))?;
        input.optimize &= options.optimise;
        let block = block::compile(&input, &[], Target::Builder);
        match block.errors.is_empty() {
            true => Ok(block
                .items
                .into_iter()
                .filter_map(|item| Some(item.program?.ok()?.0))
                .collect()),
            false => Err(Errors::of(block.errors)),
        }
    };
    // A thread of its own has enough stack, and frees the source map that proc-macro2 keeps.
    thread::scope(|scope| {
        match thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, work)
        {
            Ok(thread) => thread
                .join()
                .unwrap_or_else(|payload| panic::resume_unwind(payload)),
            Err(_) => work(),
        }
    })
}

/// Why a text was refused. It displays as a line `LINE:COLUMN: MESSAGE` for each error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Errors(Vec<String>);

impl Errors {
    fn of(errors: impl IntoIterator<Item = syn::Error>) -> Errors {
        let lines = errors.into_iter().flatten().map(|error| {
            let start = error.span().start();
            format!("{}:{}: {error}", start.line, start.column + 1)
        });
        Errors(lines.collect())
    }
}

impl fmt::Display for Errors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.join("\n"))
    }
}

impl std::error::Error for Errors {}
