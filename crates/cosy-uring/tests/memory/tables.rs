//! Steps and intrinsics on shared memory, and many users of one table.

use std::fs::File;
use std::io::{Read, Write};
use std::sync::TryLockError;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use cosy::sync::{Memory, Mutex};

use crate::support::{Runner, Way, exercised, runners};

cosy::cosy! {
    use std::sync::atomic::Ordering;

    #[repr(C)]
    struct Bank {
        accounts: [Mutex<i64>; 4],
        audit: Mutex<Ledger>,
    }

    #[repr(C)]
    struct Ledger {
        transfers: u64,
        twice: u64,
    }

    #[repr(C)]
    struct Huge {
        head: u64,
        rows: [u64; (1 << 27) - 2],
        tail: AtomicU64,
    }

    fn transfer(bank: &Memory<Bank>, seed: usize, turns: usize) {
        for turn in 0..turns {
            let low = (seed + turn) % 3;
            let mut pair = [low, 3].map(|at| bank.accounts[at].lock().unwrap());
            *pair[0] -= 1;
            *pair[1] += 1;
            drop(pair);
            let mut audit = bank.audit.lock().unwrap();
            assert!(audit.twice == 2 * audit.transfers);
            audit.transfers += 1;
            audit.twice += 2;
        }
    }

    /// Nothing that was loaded may be kept over the lock or the atomic.
    fn await_both(ready: &Memory<AtomicU8>, number: &Memory<Mutex<u32>>) -> u32 {
        let first = *number.lock().unwrap();
        ready.store(1, Ordering::Release);
        while ready.load(Ordering::Acquire) == 1 {}
        await_number(number, first)
    }

    pub fn await_number(number: &Memory<Mutex<u32>>, first: u32) -> u32 {
        while *number.lock().unwrap() == first {}
        *number.lock().unwrap()
    }

    fn relay(text: &Memory<Mutex<[u8; 64]>>, keys: &Memory<[u32]>, mut input: &PipeReader, mut output: &PipeWriter) -> Result<(usize, usize, u32)> {
        let mut text = text.lock().unwrap();
        text.fill(b'.');
        let len = input.read(&mut text[..])?;
        let at = text[..len].find(b"=>").unwrap();
        let key: u32 = str::from_utf8(&text[..at]).unwrap().parse().unwrap();
        text[len..][..4].copy_from_slice(b" at ");
        let index = keys.binary_search(&key).unwrap();
        write!(&mut text[len + 4..], "{index}")?;
        text.copy_within(..40, 2);
        output.write_all(&text[..len + 9])?;
        Ok((at, keys.len(), text[..8].crc32c()))
    }

    fn six(a: &Memory<u8>, b: &Memory<u16>, c: &Memory<[u32]>, file: &File, d: &Memory<u64>, e: &Memory<[u8; 2]>, f: &Memory<AtomicU8>) -> Result<u64> {
        let mut page = [0; 4096];
        let len = file.read_at(&mut page, 0)?;
        f.store(page[..len].iter().sum(), Ordering::Relaxed);
        Ok(u64::from(**a) + u64::from(**b) + u64::from(c[1]) + **d + u64::from(e[1]))
    }

    fn last_of(huge: &Huge) -> u64 {
        huge.tail.load(Ordering::Relaxed)
    }

    fn peek(huge: &Memory<Huge>, at: usize) -> u64 {
        huge.rows[at] + last_of(huge)
    }
}

fn pipes() -> [(std::io::PipeReader, std::io::PipeWriter); 2] {
    [(); 2].map(|()| std::io::pipe().unwrap())
}

#[test]
fn threads_and_runs_of_every_engine_share_a_table() {
    let bank = &Memory::<Bank>::zeroed().unwrap();
    let ways = [Way::Blocking, Way::Batch, Way::Async, Way::Local];
    std::thread::scope(|scope| {
        for (&engine, way) in exercised().iter().flat_map(|it| ways.map(|way| (it, way))) {
            scope.spawn(move || {
                let runner = Runner::new(cosy::Ring::builder().engine(engine), way);
                let runs = (0..3).map(|seed| transfer(bank, seed, 300));
                runner
                    .run_all(runs.collect())
                    .into_iter()
                    .for_each(Result::unwrap);
            });
        }
        for _ in 0..900 {
            let mut audit = bank.audit.lock().unwrap();
            audit.transfers += 1;
            std::thread::yield_now();
            audit.twice += 2;
        }
    });
    let moved = 900 * (exercised().len() * ways.len()) as i64;
    let balances = bank.accounts.each_ref().map(|it| *it.lock().unwrap());
    assert_eq!(balances, [-moved / 3, -moved / 3, -moved / 3, moved]);
    assert_eq!(bank.audit.lock().unwrap().transfers, moved as u64 + 900);
}

#[test]
fn a_loop_sees_what_a_thread_changes() {
    for runner in runners() {
        let ready = Memory::new(AtomicU8::new(0)).unwrap();
        let number = Memory::new(Mutex::new(1)).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while ready.compare_exchange(1, 2, Relaxed, Relaxed).is_err() {
                    std::thread::yield_now();
                }
                *number.lock().unwrap() = 42;
            });
            assert_eq!(runner.run(await_both(&ready, &number)).unwrap(), 42);
        });
    }
}

#[test]
fn steps_and_intrinsics_work_in_place() {
    use cosy::prelude::BytesExt;
    for runner in runners() {
        let text = Memory::new(Mutex::new([0; 64])).unwrap();
        let mut keys = Memory::<[u32]>::zeroed_slice(100).unwrap();
        (Memory::get_mut(&mut keys).unwrap().iter_mut().zip(0..))
            .for_each(|(key, at)| *key = 7 * at);
        let [(input, mut feed), (mut drain, output)] = pipes();
        feed.write_all(b"91=>x").unwrap();
        let found = runner.run(relay(&text, &keys, &input, &output)).unwrap();
        assert_eq!(found, (2, 100, b"9191=>x ".crc32c()));
        let mut sent = [0; 14];
        drain.read_exact(&mut sent).unwrap();
        assert_eq!(&sent, b"9191=>x at 13.");
        assert_eq!(text.lock().unwrap()[..14], sent);
    }
}

#[test]
fn six_memories_leave_no_region_to_a_view() {
    let mut file: File = tempfile::tempfile().unwrap();
    file.write_all(&[1, 2, 3]).unwrap();
    let (a, b, d) = (
        Memory::new(1).unwrap(),
        Memory::new(20).unwrap(),
        Memory::new(4000).unwrap(),
    );
    let (mut c, e) = (
        Memory::<[u32]>::zeroed_slice(2).unwrap(),
        Memory::new([9, 5]).unwrap(),
    );
    Memory::get_mut(&mut c).unwrap()[1] = 300;
    for runner in runners() {
        let f = Memory::new(AtomicU8::new(0)).unwrap();
        assert_eq!(
            runner.run(six(&a, &b, &c, &file, &d, &e, &f)).unwrap(),
            4326
        );
        assert_eq!(f.load(Relaxed), 6);
    }
}

#[test]
fn a_deadline_ends_a_loop_that_only_looks() {
    for runner in runners() {
        let ready = Memory::new(AtomicU8::new(0)).unwrap();
        let number = Memory::new(Mutex::new(1)).unwrap();
        let limit = Duration::from_millis(5);
        for compound in [await_both(&ready, &number), await_number(&number, 1)] {
            let error = runner.run(compound.deadline(limit)).unwrap_err();
            assert_eq!(error.kind(), cosy::ErrorKind::Deadline);
            // The deadline may have met the run while it held the mutex.
            number.clear_poison();
        }
        assert!(!matches!(number.try_lock(), Err(TryLockError::WouldBlock)));
    }
}

/// The syscall engine pins nothing, so this takes only the pages that it touches.
#[test]
fn a_field_of_the_largest_table_is_one_access() {
    let huge = Memory::<Huge>::zeroed().unwrap();
    huge.tail.store(5, Relaxed);
    let ring = cosy::Ring::builder()
        .engine(cosy::Engine::Syscall)
        .build()
        .unwrap();
    let compound = peek(&huge, (1 << 27) - 3);
    let text = compound.program().to_string();
    assert_eq!(
        [text.matches("load.").count(), text.matches("copy").count()],
        [2, 0],
        "{text}"
    );
    assert_eq!(ring.run_blocking(compound).unwrap(), 5);
}

#[test]
fn the_expression_form_takes_one_memory_twice() {
    for runner in runners() {
        let first = Memory::new(Mutex::new([1u32; 2])).unwrap();
        let second = &first;
        let compound = cosy::cosy!(|first: &Memory<Mutex<[u32; 2]>>,
                                    second: &Memory<Mutex<[u32; 2]>>|
         -> (u32, bool) {
            first.lock().unwrap()[1] += 6;
            let guard = second.lock().unwrap();
            (guard[1], first.try_lock().is_err())
        });
        assert_eq!(runner.run(compound).unwrap(), (7, true));
    }
}
