//! Runs generated programs as plain Rust and as compounds, optimised and not: on every engine, and
//! in the interpreter.
//!
//! They must agree in their result or in the kind of their failure, in what they wrote first, and in
//! the order in which their files close, or with strands in their shared memory and in which files close. The
//! compounds must also name the same place in the source,
//! and give the numbers of Rust's panic.

#[path = "../build/folder.rs"]
mod folder;
#[path = "../build/inputs.rs"]
mod inputs;

use std::cell::Cell;
use std::fs::File;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cosy::__private::compiled::COMPILED_SLICE;
use cosy::sync::{Memory, Mutex};
use cosy::{Compound, Engine, ErrorKind, Ring};
use folder::Folder;
use inputs::{INPUTS_PER_PROGRAM, Input, Output, input};

/// The blocks of 32 bytes that fill what is left of a heap of `TIGHT_HEAP_BYTES` beside their list.
const BALLAST: usize = 512;
const TIGHT_HEAP_BYTES: usize = 2 * 32 * BALLAST;

/// The shared memories of the programs with strands.
static COUNTS: LazyLock<Memory<[AtomicU64; 4]>> = LazyLock::new(|| Memory::zeroed().unwrap());
static TABLE: LazyLock<Memory<Mutex<[u64; 4]>>> = LazyLock::new(|| Memory::zeroed().unwrap());

type Plain = fn(u64, u64, u64, &[u8], &mut [u8], &File, usize) -> io::Result<u64>;
type Compiled = for<'a> fn(&'a Input, &'a mut Output, &'a File, usize) -> Compound<'a, u64>;

pub struct Case {
    name: &'static str,
    seed: u64,
    has_strands: bool,
    plain: Plain,
    /// The optimised one comes first, so as not to find the right bytes in its window.
    compiled: &'static [Compiled],
}

/// Adds the shared memories to the arguments of a program with strands.
macro_rules! call {
    (false, $run:path, $($argument:expr),*) => { $run($($argument),*) };
    (true, $run:path, $($argument:expr),*) => { $run($($argument),*, &crate::COUNTS, &crate::TABLE) };
}

macro_rules! case {
    ($has_strands:tt, $seed:literal, $name:ident, $($version:ident),*) => {
        crate::Case {
            name: stringify!($name),
            seed: $seed,
            has_strands: $has_strands,
            plain: |a, b, c, data, out, file, ballast| {
                call!($has_strands, $name::plain::run, a, b, c, data, out, file, ballast)
            },
            compiled: &[$(|input, out, file, ballast| {
                let [a, b, c] = input.values;
                call!($has_strands, $name::$version::run, a, b, c, &input.data, out, file, ballast)
            }),*],
        }
    };
}

#[allow(
    warnings,
    arithmetic_overflow,
    unconditional_panic,
    clippy::all,
    reason = "nobody wrote this"
)]
mod programs {
    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}

#[derive(Debug, PartialEq)]
enum End {
    Value(u64),
    Error(io::ErrorKind),
    Trap(ErrorKind),
}

fn trap_of(message: &str) -> ErrorKind {
    let has = |words: &[&str]| words.iter().any(|word| message.contains(word));
    if has(&["by zero", "divisor of zero"]) {
        ErrorKind::DivideByZero
    } else if has(&["with overflow"]) {
        ErrorKind::Overflow
    } else if has(&[
        "out of bounds",
        "out of range",
        "slice index",
        "mid > len",
        "slice length",
    ]) {
        ErrorKind::BadIndex
    } else {
        ErrorKind::Panic
    }
}

/// What the generator writes in a panic that has values.
const MARK: &str = "values";

fn numbers(text: &str) -> Vec<&str> {
    let words = text.split([' ', '\n', ',', ':', '(', ')', '[', ']']);
    words
        .filter(|word| word.parse::<i128>().is_ok() || word.parse::<u128>().is_ok())
        .collect()
}

/// Whether the message of a trap has the numbers that Rust's has.
fn has_numbers_of(message: &str, rust: &str) -> bool {
    let text = message.rsplit_once(", at ").map_or(message, |it| it.0);
    let (got, want) = (numbers(text), numbers(rust));
    match text {
        _ if got == want || want.is_empty() => true,
        // Of a range that starts past the length, a compound reports the end, or the order.
        _ if rust.starts_with("range start") && text.contains("range end") => got[1] == want[1],
        _ if rust.starts_with("range start") && text.contains("starts at") => got[0] == want[0],
        // The assertions inside `std` have messages of their own.
        _ => {
            text.ends_with(": panicked")
                && got.is_empty()
                && !rust.contains(MARK)
                && !rust.contains("left")
        }
    }
}

/// Also gives the message of a panic.
fn run_plain(plain: Plain, input: &Input, file: &File) -> ((End, Output), String) {
    let mut message = String::new();
    let ([a, b, c], mut out) = (input.values, input.output());
    let end = match panic::catch_unwind(AssertUnwindSafe(|| {
        plain(a, b, c, &input.data, &mut out, file, 0)
    })) {
        Ok(Ok(value)) => End::Value(value),
        Ok(Err(error)) => End::Error(error.kind()),
        Err(payload) => {
            let text = payload.downcast_ref::<String>().map(String::as_str);
            message += text.or(payload.downcast_ref::<&str>().copied()).unwrap();
            End::Trap(trap_of(&message))
        }
    };
    ((end, out), message)
}

#[derive(Clone, Copy, Debug)]
enum Way {
    Interpreted,
    Blocking,
    /// Compiled code is left and entered again after every step, since the run has a deadline.
    AtSteps,
    /// The same whenever it has spent this much fuel.
    InLoops(u64),
    /// With a heap in which a leak of any size leaves no room for the ballast.
    Tight,
}

/// Also gives the error's message.
fn run_compiled(
    compiled: Compiled,
    (ring, way): (&Ring, Way),
    input: &Input,
    file: &File,
) -> ((End, Output), String) {
    let mut out = input.output();
    let ballast = if matches!(way, Way::Tight) {
        BALLAST
    } else {
        0
    };
    let compound = compiled(input, &mut out, file, ballast);
    let result = match way {
        Way::Interpreted => ring.trace(compound, |_| {}),
        Way::Blocking => ring.run_blocking(compound),
        Way::Tight => ring.run_blocking(compound.heap_limit(TIGHT_HEAP_BYTES)),
        Way::AtSteps => ring.run_blocking(compound.deadline(Duration::from_secs(3600))),
        Way::InLoops(fuel) => {
            let usual = COMPILED_SLICE.swap(fuel, Ordering::Relaxed);
            let result = ring.run_blocking(compound);
            COMPILED_SLICE.store(usual, Ordering::Relaxed);
            result
        }
    };
    let message = result
        .as_ref()
        .map_or_else(ToString::to_string, |_| String::new());
    let end = match result {
        Ok(value) => End::Value(value),
        Err(error) if matches!(error.kind(), ErrorKind::Io | ErrorKind::UnexpectedEof) => {
            End::Error(error.io_kind())
        }
        Err(error) => End::Trap(error.kind()),
    };
    ((end, out), message)
}

/// Adds the files that a run has closed, and takes what it has left in shared memory. One that fails closes all that
/// is open at once, and strands close theirs in any order.
fn with_traces(
    (end, out): (End, Output),
    case: &Case,
    folder: &Folder,
) -> (End, Vec<u64>, [[u64; 4]; 2], Output) {
    let mut closes = folder.closes();
    if case.has_strands || !matches!(end, End::Value(_)) {
        closes.sort_unstable();
    }
    let counts = COUNTS.each_ref().map(|it| it.swap(0, Ordering::SeqCst));
    let table = TABLE.try_lock().map(|mut it| std::mem::take(&mut *it));
    let table = table.unwrap_or_else(|error| panic!("{} leaves its mutex so: {error}", case.name));
    (end, closes, [counts, table], out)
}

fn rings() -> Vec<Ring> {
    let mut engines = vec![Engine::Uring, Engine::Syscall];
    engines.extend(std::env::var_os("COSY_GUEST").map(|_| Engine::Kernel));
    engines
        .into_iter()
        .map(|engine| Ring::builder().engine(engine).build().unwrap())
        .collect()
}

thread_local! {
    /// The program, except while plain Rust runs, whose panics are expected.
    static COMPILED: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// How a program ends on one input, or else how a compound differs from plain Rust.
fn compare(
    case: &Case,
    ways: &[(&Ring, Way)],
    input: &Input,
    file: &File,
    folder: &Folder,
) -> Result<End, String> {
    COMPILED.set(None);
    let (expected, panic) = run_plain(case.plain, input, file);
    let expected = with_traces(expected, case, folder);
    COMPILED.set(Some(case.name));
    for (&compiled, version) in case.compiled.iter().zip(["optimised", "unoptimised"]) {
        let mut first = None;
        for &(ring, way) in ways {
            let (got, message) = run_compiled(compiled, (ring, way), input, file);
            let got = with_traces(got, case, folder);
            let wanted = first.get_or_insert(message.clone());
            if got != expected || message != *wanted || !has_numbers_of(&message, &panic) {
                let (name, engine, Input { values, data }) = (case.name, ring.engine(), input);
                return Err(format!(
                    "{name}, {version}, on {engine}, {way:?}, with {values:?}, {data:?}:\n   got {got:?} {message}\n  want {expected:?} {wanted} {panic}"
                ));
            }
        }
    }
    Ok(expected.0)
}

#[test]
fn compounds_do_what_rustc_makes_of_the_same_source() {
    let rings = rings();
    let ways = [
        Way::Interpreted,
        Way::AtSteps,
        Way::InLoops(1),
        Way::InLoops(40),
        Way::Tight,
    ]
    .map(|way| (&rings[0], way));
    let ways = Vec::from_iter(
        ways.into_iter()
            .chain(rings.iter().map(|ring| (ring, Way::Blocking))),
    );
    let (file, folder) = (inputs::file(), Folder::new());
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if let Some(name) = COMPILED.get() {
            eprintln!("at or after {name}:");
            report(info);
        }
    }));
    let (mut values, mut runs, mut disagreements) = (0, 0, Vec::new());
    for case in programs::CASES {
        let is_typed = case.name.starts_with("typed");
        let file = if is_typed { &folder.dir } else { &file };
        let mut rng = fastrand::Rng::with_seed(case.seed);
        for _ in 0..INPUTS_PER_PROGRAM {
            runs += 1;
            let input = input(&mut rng);
            let attempt = || compare(case, &ways, &input, file, &folder);
            // A process that looks at this one's fds in /proc holds a file for a moment, and so delays its close.
            let again = |_| {
                std::thread::sleep(Duration::from_millis(100));
                folder.closes();
                attempt()
            };
            match attempt().or_else(again) {
                Ok(end) => values += usize::from(matches!(end, End::Value(_))),
                Err(disagreement) => {
                    disagreements.push(disagreement);
                    break;
                }
            }
        }
    }
    println!(
        "{} programs, {runs} inputs, {values} without a failure",
        programs::CASES.len()
    );
    let source = env!("OUT_DIR");
    assert!(
        disagreements.is_empty(),
        "in {source}:\n{}",
        disagreements.join("\n")
    );
    assert!(values > 0, "no program ran to its end");
}
