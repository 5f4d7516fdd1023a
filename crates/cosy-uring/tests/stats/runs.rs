//! Which runs are counted, and what is said of them as a whole.

use std::io::Write;
use std::time::Duration;

use cosy::build::{Builder, Reg, Step};
use cosy::{Arguments, Compound, Engine, ErrorKind, Execution, Program, Ring, Stats, cosy};

use crate::kit::{pages, row};
use crate::support::{Way, async_runners, poll_once, rings, runners, runners_with};

cosy! {
    fn size(file: &File) -> Result<u64> {
        Ok(file.metadata()?.len())
    }

    fn take(mut source: &PipeReader) -> Result<usize> {
        source.read(&mut [0; 8])
    }

    fn hoard(nap: Duration) -> u8 {
        let mut bytes = [1u8; 40_000];
        thread::sleep(nap);
        bytes[nap.subsec_millis() as usize] += 1;
        bytes[0]
    }

    fn scatter(file: &File, into: &mut [u8]) -> Result<Vec<u8>> {
        file.read_exact_at(&mut into[900..904], 0)?;
        file.read_exact_at(&mut into[100..102], 0)?;
        Ok(vec![1; 20])
    }

    fn load(file: &File, into: &mut [u8]) -> Result<()> {
        file.read_exact_at(into, 0)
    }
}

fn sums(stats: &Stats) -> [u64; 3] {
    [stats.runs, stats.failures, stats.memory_waits]
}

/// A program from the builder with one step that is counted, behind one that is not.
fn built() -> Program {
    let mut builder = Builder::new("built");
    builder.step(Reg::ZERO, Step::Getpid);
    let nanoseconds = 0.into();
    builder.step(Reg::ZERO, Step::Sleep { nanoseconds });
    builder.exit(0);
    Program::new(builder.finish().unwrap()).unwrap()
}

fn call(program: &Program) -> Compound<'_, ()> {
    Compound::new(program, Arguments::new(), |_| ())
}

#[test]
fn runs_count_from_the_first_call_until_the_stop() {
    let file = pages(1);
    for runner in runners() {
        let run = |count| runner.run_all((0..count).map(|_| size(&file)).collect());
        run(1);
        assert_eq!(runner.stats(), Stats::default());
        run(3);
        assert_eq!(sums(&runner.stats()), [3, 0, 0]);
        run(2);
        let last = runner.stop_stats();
        assert_eq!((sums(&last), last.counts.steps), ([5, 0, 0], 5));
        run(1);
        assert_eq!(runner.stats(), Stats::default());
    }
}

#[test]
fn a_batch_is_counted_from_its_middle() {
    let file = pages(1);
    for ring in rings() {
        let each = |position, size: Result<u64, _>| {
            assert_eq!(size.unwrap(), 4096);
            match position {
                2 => drop(ring.stats()),
                6 => assert_eq!(ring.stop_stats().counts.steps, 4),
                _ => {}
            }
        };
        ring.run_batch((0..10).map(|_| size(&file)), 1, each)
            .unwrap();
    }
}

#[test]
fn each_program_says_how_it_was_executed() {
    let (file, program, (source, mut sink)) = (pages(1), built(), std::io::pipe().unwrap());
    for runner in runners() {
        runner.stats();
        sink.write_all(b"x").unwrap();
        runner.run(size(&file)).unwrap();
        runner.run(call(&program)).unwrap();
        runner.run(take(&source)).unwrap();
        // The kernel compiles all three or none.
        let kernel = (runner.engine() == Engine::Kernel).then(|| {
            let ring = Ring::builder().engine(Engine::Kernel).build().unwrap();
            ring.execution(&program).unwrap()
        });
        let is_careful = matches!(runner.way, Way::Async | Way::Local);
        let expected = [
            ("size", kernel.unwrap_or(Execution::CompiledByRustc)),
            ("built", kernel.unwrap_or(Execution::BuiltAtRunTime)),
            (
                "take",
                (kernel.filter(|_| !is_careful)).unwrap_or(Execution::CompiledByRustc),
            ),
        ];
        let stats = runner.stats();
        let found = stats.programs.iter().map(|it| (&*it.name, it.execution));
        assert_eq!(Vec::from_iter(found), expected);
        assert_eq!(row(stats.counts), [3, 1, 0, 0, 0, 0]);
    }
}

#[test]
fn the_table_has_a_row_for_each_line() {
    let (file, program) = (pages(1), built());
    let ring = Ring::builder().engine(Engine::Syscall).build().unwrap();
    ring.stats();
    ring.run_blocking(load(&file, &mut [0; 8])).unwrap();
    ring.run_blocking(call(&program)).unwrap();
    let stats = ring.stats();
    let [read, sleep] = [0, 1].map(|index| stats.programs[index].lines[0].location().unwrap());
    assert_eq!([read.file, sleep.file], [file!(); 2]);
    assert_eq!(stats.programs[1].lines[0].instruction(), 1);
    let expected = format!(
        "\
runs: 2, failed: 0, waited for memory: 0

load (compiled by rustc)
  runs: 1, failed: 0, waited for memory: 0
     steps    copies      late     views     waits hand-offs
         1         1         0         0         0         0  {read} File::read_exact_at

built (interpreted in this process: it was built at run time)
  runs: 1, failed: 0, waited for memory: 0
     steps    copies      late     views     waits hand-offs
         1         0         0         0         0         0  {sleep} sleep"
    );
    assert_eq!(stats.to_string(), expected);
}

#[test]
fn runs_that_wait_for_a_window_are_counted_whether_they_get_one_or_not() {
    let builder = Ring::builder().pool_bytes(64 << 10);
    for runner in runners_with(builder, &[Way::Batch, Way::Async, Way::Local]) {
        runner.stats();
        let nap = Duration::from_millis(300);
        let hasty = hoard(nap).deadline(Duration::from_millis(1));
        let results = runner.run_all(vec![hoard(nap), hasty, hoard(Duration::ZERO)]);
        assert_eq!(results[1].as_ref().unwrap_err().kind(), ErrorKind::Deadline);
        let stats = runner.stats();
        assert_eq!((sums(&stats), stats.counts.steps), ([3, 1, 2], 2));
        assert_eq!(stats.programs[0].memory_waits, 2);
    }
}

#[test]
fn runs_that_nobody_awaits_are_counted() {
    for runner in async_runners() {
        runner.stats();
        let mut dropped = runner.start(hoard(Duration::from_secs(3600)));
        assert!(poll_once(&mut dropped).is_pending());
        drop(dropped);
        let detached = runner.start(hoard(Duration::from_millis(1))).detach();
        runner.block_on(detached).unwrap();
        runner.wait_until(|| runner.stats().runs == 2);
        assert_eq!(sums(&runner.stats()), [2, 1, 0]);
    }
}

#[test]
fn the_counts_leave_outputs_heaps_and_leases_alone() {
    let file = pages(1);
    for runner in runners() {
        runner.stats();
        let (mut bytes, mut expected) = ([9; 1000], [9; 1000]);
        expected[900..904].fill(7);
        expected[100..102].fill(7);
        let result = runner.run(scatter(&file, &mut bytes).heap_limit(1 << 16));
        assert_eq!((result.unwrap(), bytes), (vec![1; 20], expected));
        let mut lease = runner.block_on(runner.lease(4096)).unwrap();
        runner.run(lease.lend(|page| load(&file, page))).unwrap();
        assert_eq!(*lease, [7; 4096]);
        assert_eq!(row(runner.stats().counts), [3, 3, 0, 0, 0, 0]);
    }
}

#[test]
fn programs_past_the_limit_count_only_in_the_sums() {
    let ring = Ring::builder().engine(Engine::Syscall).build().unwrap();
    ring.stats();
    (0..1025).for_each(|_| ring.run_blocking(call(&built())).unwrap());
    let stats = ring.stats();
    assert_eq!((stats.runs, stats.counts.steps), (1025, 1025));
    assert_eq!(stats.programs.len(), 1024);
}
