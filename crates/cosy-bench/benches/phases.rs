//! What each phase of a compound's life costs: `cargo bench -p cosy-bench`.

use std::fs::File;
use std::hint::black_box;

use cosy::{Engine, Ring, cosy};
use cosy_compile::Options;
use cosy_isa::machine::{Event, Machine};
use cosy_isa::{Program, verify};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};

const BATCH: usize = 64;
const TURNS: u64 = 10_000;

/// Scans a page of records, and logs those that match.
const SCAN: &str = "
    file.read_exact_at(&mut page, total % 64 * 4096)?;
    for record in page.chunks_exact(16) {
        let found = u64::from_le_bytes(record[..8].try_into().unwrap());
        match found.checked_sub(key) {
            Some(0) => log.write_all(record)?,
            Some(gap) if gap < 100 => total += gap,
            _ => break,
        }
    }";

/// Loops that do no I/O. Each takes the number of turns.
const LOOPS: [(&str, &str); 3] = [
    (
        "arithmetic",
        "for turn in 0..turns { sum = (sum ^ turn).wrapping_mul(6364136223846793005) >> 1; }",
    ),
    (
        "branches",
        "for turn in 0..turns { if turn % 3 == 0 { sum += turn } else if turn & 4 == 0 { sum ^= 1 } }",
    ),
    (
        "memory",
        "let mut table = [0u64; 256];
         for turn in 0..turns { table[turn as u8 as usize] += turn; sum ^= table[sum as u8 as usize]; }",
    ),
];

cosy! {
    fn nothing() -> u64 {
        0
    }

    fn first_word(file: &File) -> Result<u64> {
        let mut word = [0u8; 8];
        file.read_exact_at(&mut word, 0)?;
        Ok(u64::from_le_bytes(word))
    }
}

fn source_of(scans: usize) -> String {
    let signature = "fn scan(file: &File, mut log: &File, key: u64) -> Result<u64>";
    let body = SCAN.repeat(scans);
    format!("{signature} {{ let mut page = [0u8; 4096]; let mut total = 0u64; {body} Ok(total) }}")
}

fn compiled(source: &str) -> Program {
    let programs = cosy_compile::compile(source, Options { optimise: true });
    programs.expect("the source is in the language").remove(0)
}

fn compiling(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("compile");
    for source in [3, 30].map(source_of) {
        let lines = source.lines().count();
        group.throughput(Throughput::Elements(lines as u64));
        group.bench_function(BenchmarkId::new("lines", lines), |bencher| {
            bencher.iter(|| compiled(black_box(&source)));
        });
    }
}

fn verifying(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("verify");
    for scans in [3, 30] {
        let program = compiled(&source_of(scans));
        group.throughput(Throughput::Elements(program.sqes().len() as u64));
        group.bench_function(BenchmarkId::new("scans", scans), |bencher| {
            bencher.iter(|| verify(black_box(program.sqes())).expect("the compiler made it"));
        });
    }
}

fn interpreting(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("interpret");
    group.throughput(Throughput::Elements(TURNS));
    for (name, body) in LOOPS {
        let program = compiled(&format!(
            "fn work(turns: u64) -> u64 {{ let mut sum = 0u64; {body} sum }}"
        ));
        let verified = verify(program.sqes()).expect("the compiler made it");
        let mut window = vec![0; program.memory_bytes() as usize];
        let mut run = || {
            let mut machine = Machine::new(&[black_box(TURNS)], 0);
            loop {
                match machine.run(&verified, &mut window) {
                    Event::Yield => {}
                    Event::End(Ok(_)) => return machine.results()[0],
                    _ => panic!("the loop failed or asked for a step"),
                }
            }
        };
        group.bench_function(name, |bencher| bencher.iter(&mut run));
    }
}

/// From the making of a compound to its result, on each engine that this machine has.
fn round_trips(criterion: &mut Criterion) {
    let file = File::open(std::env::current_exe().unwrap()).unwrap();
    for engine in [Engine::Kernel, Engine::Uring, Engine::Syscall] {
        let ring = match Ring::builder().engine(engine).build() {
            Ok(ring) => ring,
            Err(reason) => {
                eprintln!("round-trip/{engine}: {reason}");
                continue;
            }
        };
        let mut group = criterion.benchmark_group(format!("round-trip/{engine}"));
        group.bench_function("empty", |bencher| {
            bencher.iter(|| ring.run_blocking(nothing()).unwrap());
        });
        group.bench_function("read", |bencher| {
            bencher.iter(|| ring.run_blocking(first_word(&file)).unwrap());
        });
        group.throughput(Throughput::Elements(BATCH as u64));
        group.bench_function("batch of reads", |bencher| {
            bencher.iter(|| {
                let reads = (0..BATCH).map(|_| first_word(&file));
                let take = |_, word: Result<u64, _>| _ = black_box(word.unwrap());
                ring.run_batch(reads, BATCH, take).unwrap();
            });
        });
    }
}

criterion_group!(phases, compiling, verifying, interpreting, round_trips);
criterion_main!(phases);
