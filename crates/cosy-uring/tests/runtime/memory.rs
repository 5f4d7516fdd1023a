//! The pool of windows, and the limit on locked memory.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::task::{Context, Wake};

use cosy::build::Step;
use cosy::{Arguments, Engine, ErrorKind, Ring, Shared};
use rustix::process::Resource;
use rustix::thread::{CapabilitySet, capabilities, set_capabilities};

use crate::kit::*;
use crate::support::{Way, block_on, engines, in_own_process, poll_once, runners_with, scaled};

const CONCURRENT: &[Way] = &[Way::Batch, Way::Async, Way::Local];

/// Puts this thread and those that it starts under a limit on locked memory. Root keeps its right
/// to run compounds, and takes another real user id, by which locked memory is counted.
fn limit_locked_memory(bytes: u64) {
    set_limit(Resource::Memlock, Some(bytes));
    if rustix::process::getuid().is_root() {
        // SAFETY: the call reads no memory.
        let result = unsafe { libc::setresuid(1_000_000 + std::process::id(), 0, 0) };
        assert_eq!(result, 0);
        let mut sets = capabilities(None).unwrap();
        sets.effective.remove(CapabilitySet::IPC_LOCK);
        set_capabilities(None, sets).unwrap();
    }
}

#[test]
fn a_run_waits_while_the_pool_is_empty() {
    let nop = one_step(Step::Nop);
    let ways = &[Way::Async, Way::Local];
    for runner in runners_with(Ring::builder().pool_bytes(64 << 10), ways) {
        let ((ours, mut peer), large) = (UnixStream::pair().unwrap(), vec![0; 60 << 10]);
        let mut holder = runner.start(call(&READ, with(&ours).bytes(&large)));
        let waiter = || runner.start(call(&nop, Arguments::new().bytes(b"small")));
        let (mut quitter, mut patient) = (waiter(), waiter());
        for _ in 0..3 {
            assert!(
                [&mut holder, &mut quitter, &mut patient]
                    .map(poll_once)
                    .iter()
                    .all(|p| p.is_pending())
            );
            runner.block_on(async { tokio::time::sleep(SHORT / 3).await });
        }
        drop(quitter);
        peer.write_all(b"abc").unwrap();
        let (patient, held) = runner.block_on(futures_util::future::join(patient, holder));
        assert_eq!((patient.unwrap(), held.unwrap()), (0, 3));
    }
}

#[test]
fn runs_of_many_sizes_all_pass_through_a_small_pool() {
    let length = program(|b| {
        b.step(NONE, sleep(SHORT / 100));
        b.mov(R1, R2);
        b.exit(1);
    });
    // The last is larger than the whole pool.
    let (bytes, sizes) = (vec![0; 1 << 20], [10, 30_000, 600, 9000, 60_000, 1 << 20]);
    let sizes = || sizes.into_iter().cycle().take(100);
    for runner in runners_with(Ring::builder().pool_bytes(64 << 10), CONCURRENT) {
        let runs = sizes().map(|size| call(&length, Arguments::new().bytes(&bytes[..size])));
        let lengths = runner
            .run_all(runs.collect())
            .into_iter()
            .map(Result::unwrap);
        assert!(lengths.eq(sizes().map(|size| size as u64)));
    }
}

#[test]
fn ten_thousand_runs_wait_under_the_default_limit_on_locked_memory() {
    in_own_process(|| {
        limit_locked_memory(8 << 20);
        // Each run reports that it has started, and waits for the end of a socket.
        let idle = program(|b| {
            let byte = b.data(b"x");
            b.step(NONE, Step::write_all(1, byte));
            b.step(
                R1,
                Step::Poll {
                    file: 0.into(),
                    events: libc::POLLIN as u32,
                },
            );
        });
        for runner in runners_with(Ring::builder(), &[Way::Local]) {
            let (ours, peer) = UnixStream::pair().unwrap();
            let (started, reports) = std::io::pipe().unwrap();
            let (ours, reports) = (Shared::new(ours), Shared::new(reports));
            let other = std::thread::spawn(move || {
                std::io::Read::read_exact(&mut &started, &mut vec![0; scaled(10_000)]).unwrap();
                drop(peer);
            });
            let runs = (0..scaled(10_000))
                .map(|_| call(&idle, with(&ours).file(std::os::fd::AsFd::as_fd(&reports))));
            assert!(runner.run_all(runs.collect()).iter().all(Result::is_ok));
            other.join().unwrap();
        }
    });
}

#[test]
fn too_little_locked_memory_takes_another_route_or_names_need_and_limit() {
    in_own_process(|| {
        limit_locked_memory(64 << 10);
        let (content, ways) = (pattern(1 << 20), [Way::Blocking, Way::Async, Way::Local]);
        let builder = Ring::builder().queue_depth(4);
        let automatic = ways.map(|way| crate::support::Runner::new(builder.clone(), way));
        let forced =
            runners_with(builder, &ways).map(|runner| (runner.engine() == Engine::Kernel, runner));
        for (must_pin, runner) in automatic
            .into_iter()
            .map(|runner| (false, runner))
            .chain(forced)
        {
            let (file, mut bytes) = (file_of(&content), vec![0; 1 << 20]);
            let result = runner.run(call(&READ, with(&file).bytes_mut(&mut bytes)));
            if must_pin {
                let error = result.unwrap_err();
                assert_eq!(error.kind(), ErrorKind::OutOfMemory);
                assert!(error.to_string().contains("needs 1310720 bytes"), "{error}");
                assert!(
                    error.to_string().contains("RLIMIT_MEMLOCK is 65536 bytes"),
                    "{error}"
                );
            } else {
                assert!(result.unwrap() == 1 << 20 && bytes == content);
            }
        }
    });
}

#[test]
fn a_waker_may_drop_a_run_that_waits_for_a_window() {
    /// As a task whose executor is gone: waking it drops its future.
    struct Orphan(Mutex<Option<cosy::Run<'static, u64>>>);
    impl Wake for Orphan {
        fn wake(self: Arc<Self>) {
            self.0.lock().unwrap().take();
        }
    }
    let nop = &*Box::leak(Box::new(one_step(Step::Nop)));
    for &engine in engines() {
        let ring = Ring::builder().engine(engine).pool_bytes(64 << 10);
        let ring = &*Box::leak(Box::new(ring.build().unwrap()));
        let ((ours, mut peer), large) = (UnixStream::pair().unwrap(), vec![0; 60 << 10]);
        let mut holder = ring.run(call(&READ, with(&ours).bytes(&large)));
        assert!(poll_once(&mut holder).is_pending());
        let orphan = Arc::new(Orphan(Mutex::default()));
        let (mut waiter, waker) = (ring.run(call(nop, Arguments::new())), orphan.clone().into());
        assert!(
            std::pin::pin!(&mut waiter)
                .poll(&mut Context::from_waker(&waker))
                .is_pending()
        );
        *orphan.0.lock().unwrap() = Some(waiter);
        peer.write_all(b"x").unwrap();
        assert_eq!(block_on(holder).unwrap(), 1);
        assert!(orphan.0.lock().unwrap().is_none());
    }
}
