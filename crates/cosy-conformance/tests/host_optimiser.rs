//! Runs generated programs optimised and not. Without rustc, that covers far more of them a minute.
//!
//! `COSY_OPTIMISER_SEEDS=FIRST..END` chooses the programs.

#[path = "../build/generator.rs"]
mod generator;
#[path = "../build/grammar.rs"]
mod grammar;
#[path = "../build/inputs.rs"]
mod inputs;
#[path = "../build/placeholders.rs"]
mod placeholders;

use std::fs::File;
use std::os::fd::AsFd;

use cosy::{Arguments, Compound, Engine, ErrorKind, Program, Ring};
use cosy_compile::Options;
use inputs::{INPUTS_PER_PROGRAM, Input, Output};

const DEFAULT_SEEDS: &str = "1000..1040";

/// The kind and errno of an error, and for a trap its line.
type Failure = (ErrorKind, i32, Option<u32>);

fn run(
    ring: &Ring,
    program: &Program,
    input: &Input,
    file: &File,
) -> (Result<u64, Failure>, Output) {
    let mut out = input.output();
    let arguments = input
        .values
        .into_iter()
        .fold(Arguments::new(), Arguments::value);
    let arguments = arguments
        .bytes(&input.data)
        .bytes_mut(&mut out)
        .file(file.as_fd())
        .value(0);
    // A traced run works on copies of its slices, and so shows what was left out of those.
    let compound = Compound::new(program, arguments, |results| results.value(0));
    let end = ring.trace(compound, |_| {});
    let describe = |error: cosy::Error| {
        let place = error.location().filter(|_| error.kind() != ErrorKind::Io);
        (error.kind(), error.errno(), place.map(|place| place.line))
    };
    (end.map_err(describe), out)
}

#[test]
fn the_optimiser_changes_no_result() {
    let seeds = std::env::var("COSY_OPTIMISER_SEEDS").unwrap_or_else(|_| DEFAULT_SEEDS.to_owned());
    let (first, end) = seeds.split_once("..").expect("seeds look like 0..40");
    // On one ring, the first program would leave the right bytes in the window for the second.
    let rings = [(); 2].map(|()| Ring::builder().engine(Engine::Syscall).build().unwrap());
    let file = inputs::file();
    let mut disagreements = Vec::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let source = generator::program(seed);
        let [plain, optimised] = [false, true].map(|optimise| {
            let programs = cosy_compile::compile(&source, Options { optimise });
            let mut programs =
                programs.unwrap_or_else(|errors| panic!("seed {seed}: {errors}\n{source}"));
            Program::new(programs.pop().unwrap()).unwrap()
        });
        let mut rng = fastrand::Rng::with_seed(seed);
        disagreements.extend((0..INPUTS_PER_PROGRAM).find_map(|_| {
            let input = inputs::input(&mut rng);
            let [want, got] = [(0, &plain), (1, &optimised)].map(|(ring, program)| run(&rings[ring], program, &input, &file));
            let Input { values, data } = input;
            (got != want).then(|| format!("seed {seed} with {values:?}, {data:?}:\n   got {got:?}\n  want {want:?}\n{source}"))
        }));
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}
