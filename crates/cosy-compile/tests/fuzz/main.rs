//! No input makes the compiler panic, hang, overflow its stack or write a program that is invalid.
//!
//! `COSY_FUZZ_SEEDS=FIRST..END` chooses the mutants.

mod corpus;
mod extremes;
mod items;
mod mutate;

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use cosy_compile::Options;

const DEFAULT_SEEDS: &str = "0..500";
/// That of the thread on which rustc runs macros.
const STACK_BYTES: usize = 8 << 20;
/// Far longer than any input takes, also on a loaded machine.
const PATIENCE: Duration = Duration::from_secs(120);

/// Compiles a block, and gives the errors if it is refused.
fn compile(source: &str, optimise: bool) -> Result<(), String> {
    let programs = cosy_compile::compile(source, Options { optimise });
    for program in programs.map_err(|errors| errors.to_string())? {
        if let Err(refusal) = cosy_isa::verify(program.sqes()) {
            panic!("{refusal}\n{program}");
        }
    }
    Ok(())
}

/// Expands a block as the macro does.
fn expand(source: &str) {
    let output = cosy_compile::expand(
        format!("cosy {source}").parse().unwrap(),
        cosy_compile::Target::Builder,
        |text| text.parse().unwrap(),
    );
    syn::parse2::<syn::Block>(quote::quote!({ #output })).expect("the expansion is Rust");
}

/// Gives what `work` gives, or how it failed to.
fn guarded<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, &'static str> {
    let (sender, receiver) = mpsc::channel();
    let thread = thread::Builder::new().stack_size(STACK_BYTES);
    thread.spawn(move || sender.send(work()).is_ok()).unwrap();
    receiver
        .recv_timeout(PATIENCE)
        .map_err(|error| match error {
            RecvTimeoutError::Timeout => "hangs",
            RecvTimeoutError::Disconnected => "panics",
        })
}

#[test]
fn mutated_blocks_are_compiled_or_refused() {
    let seeds = std::env::var("COSY_FUZZ_SEEDS").unwrap_or_else(|_| DEFAULT_SEEDS.to_owned());
    let (first, end) = seeds.split_once("..").expect("seeds look like 0..1500");
    let seeds = first.parse().unwrap()..end.parse::<u64>().unwrap();
    let (blocks, mut accepted, mut faults) = (corpus::blocks(), 0, Vec::new());
    for seed in seeds.clone() {
        let source = mutate::mutant(&blocks, seed);
        let input = source.clone();
        let end = guarded(move || {
            if seed % 4 == 0 {
                expand(&input);
            }
            compile(&input, seed % 5 != 0)
        });
        match end {
            Ok(result) => accepted += usize::from(result.is_ok()),
            Err(fault) => faults.push(format!("seed {seed} {fault}: {source}")),
        }
    }
    let count = seeds.count();
    println!(
        "{count} mutants of {} blocks, {accepted} accepted",
        blocks.len()
    );
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    assert!(accepted >= count / 20, "too few mutants reach the back end");
}
