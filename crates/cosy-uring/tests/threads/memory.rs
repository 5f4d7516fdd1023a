//! Memory grows with demand, and under a cap runs wait their turn.

use std::io::Write;

use cosy::{Engine, ErrorKind, Ring, Shared, cosy};

use crate::fixtures::*;
use crate::support::{Runner, Way, poll_once, scaled};
use crate::watch::*;

cosy! {
    /// Waits for the end of `from`.
    fn idle(mut from: &UnixStream) -> Result<usize> {
        let mut bytes = [0u8; 65536];
        while from.read(&mut bytes)? != 0 {}
        Ok(0)
    }

    fn release(mut to: &UnixStream) -> Result<usize> {
        to.shutdown(Shutdown::Write)?;
        let mut bytes = [0u8; 65536];
        to.read(&mut bytes)
    }

    fn release_with(to: &UnixStream, bytes: &[u8]) -> Result<usize> {
        to.shutdown(Shutdown::Write)?;
        Ok(bytes.len() + bytes[bytes.len() - 1] as usize)
    }

    fn hold(mut gate: &File, bytes: &[u8]) -> Result<usize> {
        while gate.read(&mut [0u8; 1])? != 0 {}
        Ok(bytes.len())
    }

    fn sign(mut log: &File, bytes: &[u8]) -> Result<usize> {
        log.write(&bytes[..1])
    }
}

const MIB: usize = 1 << 20;

#[test]
fn one_more_run_starts_beside_3300_idle_ones() {
    each_natively(one_if_emulated(CONCURRENT), |runner| {
        let (mut near, far) = unix_pair();
        near.write_all(b"!").unwrap();
        let near = Shared::new(near);
        let mut runs: Vec<_> = (0..scaled(3300)).map(|_| idle(&near)).collect();
        runs.push(release(&far));
        let results = runner.run_all(runs).into_iter();
        assert_eq!(results.map(Result::unwrap).sum::<usize>(), 1);
    });
}

#[test]
fn a_run_with_240_mib_starts_beside_an_idle_one() {
    each_natively(one_if_emulated(CONCURRENT), |runner| {
        let ((near, far), bytes) = (unix_pair(), vec![0; scaled(240) * MIB]);
        let results = runner.run_all(vec![idle(&near), release_with(&far, &bytes)]);
        let results: Vec<_> = results.into_iter().map(Result::unwrap).collect();
        assert_eq!(results, [0, bytes.len()]);
    });
}

#[test]
fn a_run_with_64_mib_starts_when_the_pool_has_fragmented() {
    each_natively(one_if_emulated(ASYNC), |runner| {
        let [(staying, far), (leaving, other)] = [(); 2].map(|()| unix_pair());
        let (staying, leaving) = (Shared::new(staying), Shared::new(leaving));
        let start = |socket| {
            let mut run = runner.start(idle(socket));
            assert!(poll_once(&mut run).is_pending());
            run
        };
        let (mut few, mut most) = (Vec::new(), Vec::new());
        for _ in 0..scaled(300) {
            few.push(start(&staying));
            most.extend((0..9).map(|_| start(&leaving)));
        }
        drop(other);
        for run in most {
            runner.block_on(run).unwrap();
        }
        let bytes = vec![0; scaled(64) * MIB];
        assert_eq!(runner.run(release_with(&far, &bytes)).unwrap(), bytes.len());
        for run in few {
            runner.block_on(run).unwrap();
        }
    });
}

/// A pool in which two runs with [`LARGE`] bytes do not fit together.
fn capped(engine: Engine, way: Way) -> Runner {
    Runner::new(Ring::builder().engine(engine).pool_bytes(MIB), way)
}

const LARGE: usize = 600 << 10;

#[test]
fn a_deadline_ends_the_wait_for_memory() {
    each_setting(CONCURRENT, |engine, way| {
        let (runner, bytes, log) = (capped(engine, way), vec![0; LARGE], file_of(b""));
        let (gate, opener) = Channel::Pipe.ends();
        // Its end opens the gate, though it never starts.
        let late = cosy!(|log: &File, bytes: &[u8], opener: File| -> Result<usize> {
            drop(opener);
            log.write_at(&bytes[..1], 0)
        });
        let mut results = runner.run_all(vec![hold(&gate, &bytes), late.deadline(SHORT)]);
        let error = results.pop().unwrap().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Deadline);
        assert_eq!(results.pop().unwrap().unwrap(), LARGE);
        assert_eq!(content_of(&log), b"");
    });
}

#[test]
fn a_cancel_ends_the_wait_for_memory() {
    each_setting(ASYNC, |engine, way| {
        let (runner, bytes, log) = (capped(engine, way), vec![0; LARGE], file_of(b""));
        let (gate, _opener) = Channel::Pipe.ends();
        let mut runs = [hold(&gate, &bytes), sign(&log, &bytes)].map(|run| runner.start(run));
        assert!(runs.iter_mut().all(|run| poll_once(run).is_pending()));
        runner.wait_until(|| runner.waiting_for_memory() == 1);
        let [_holder, waiter] = runs;
        let error = runner.block_on(waiter.cancel()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Canceled);
        runner.wait_until(|| runner.waiting_for_memory() == 0);
        assert_eq!(content_of(&log), b"");
    });
}

#[test]
fn small_runs_do_not_overtake_one_that_waits_for_memory() {
    each_setting(ASYNC, |engine, way| {
        let (runner, bytes, log) = (capped(engine, way), vec![0; LARGE], file_of(b""));
        let (gate, opener) = Channel::Pipe.ends();
        let runs = [hold(&gate, &bytes), sign(&log, &bytes), sign(&log, b"s")];
        let mut runs = runs.map(|run| runner.start(run));
        for _ in 0..5 {
            assert!(runs.iter_mut().all(|run| poll_once(run).is_pending()));
            settle(&runner);
        }
        assert_eq!(content_of(&log), b"");
        assert_eq!(runner.waiting_for_memory(), 2);
        drop(opener);
        let results = runner.block_on(futures_util::future::join_all(runs));
        let results: Vec<_> = results.into_iter().map(Result::unwrap).collect();
        assert_eq!(results, [LARGE, 1, 1]);
        assert_eq!(runner.waiting_for_memory(), 0);
    });
}
