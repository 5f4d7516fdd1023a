//! Buffers that are leased from the pool.

use std::io::Write;
use std::os::unix::net::UnixStream;
use std::pin::pin;

use cosy::build::{Span, Step};
use cosy::{Arguments, Compound, ErrorKind, Ring};
use rustix::io::ioctl_fionread;

use crate::kit::*;
use crate::support::{Way, async_runners, poll_once, runners, runners_with};

const ASYNC: &[Way] = &[Way::Async, Way::Local];

#[test]
fn a_lease_is_aligned_and_zero_also_when_its_memory_is_reused() {
    for runner in async_runners() {
        for len in [0, 1, 4096, 4096, 100_000, 100_000] {
            let mut lease = runner.block_on(runner.lease(len)).unwrap();
            assert!(*lease == vec![0; len] && lease.as_ptr().addr().is_multiple_of(4096));
            lease.fill(0xAA);
        }
        let error = runner.block_on(runner.lease(1 << 30)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
    }
}

#[test]
fn lent_bytes_give_the_same_results_in_place_and_as_copies() {
    // It reads into its first bytes, and writes its second and third.
    let shuffle = |own_bytes| {
        program(|b| {
            b.reserve(own_bytes, 8);
            b.step(NONE, Step::read(0, buffer()));
            b.step(NONE, Step::write_all(0, Span::new(R4, R5)));
            b.step(NONE, Step::write_all(0, Span::new(R6, 1)));
            b.exit(3);
        })
    };
    let decode = |r: &mut cosy::Results<'_>| r.bytes(r.value(1), r.value(2)).to_vec();
    let stranger = crate::support::block_on(Ring::new().unwrap().lease(8)).unwrap();
    let mut leases = vec![stranger];
    for runner in runners() {
        leases.truncate(1);
        leases.push(runner.block_on(runner.lease(8)).unwrap());
        for lease in &mut leases {
            for shuffle in [shuffle(8), shuffle(5000)] {
                let file = file_of(b"abcd");
                lease.copy_from_slice(b"12345678");
                let compound = lease.lend(|bytes| {
                    let (low, high) = bytes.split_at_mut(4);
                    let arguments = with(&file).bytes_mut(high).bytes(&low[1..]).bytes(b"!");
                    Compound::new(&shuffle, arguments, decode)
                });
                assert_eq!(runner.run(compound).unwrap(), b"abcd");
                assert_eq!(&**lease, b"1234abcd");
                assert_eq!(content_of(&file), b"abcd234!");
            }
        }
    }
}

#[test]
fn a_lease_that_fills_the_pool_is_used_in_place_and_makes_others_wait() {
    for runner in runners_with(Ring::builder().pool_bytes(64 << 10), ASYNC) {
        let mut lease = runner.block_on(runner.lease(60 << 10)).unwrap();
        let mut second = pin!(runner.lease(60 << 10));
        assert!(poll_once(&mut second).is_pending());
        let (file, address) = (file_of(&pattern(60 << 10)), lease.as_ptr());
        let read = lease.lend(|bytes| call(&READ, with(&file).bytes_mut(bytes)));
        assert_eq!(runner.run(read).unwrap(), 60 << 10);
        assert!(*lease == pattern(60 << 10) && lease.as_ptr() == address);
        assert!(poll_once(&mut second).is_pending());
        std::thread::spawn(move || {
            std::thread::sleep(SHORT);
            drop(lease);
        });
        assert_eq!(runner.block_on(second).unwrap().len(), 60 << 10);
    }
}

#[test]
fn a_cancel_hands_a_lease_back_and_a_drop_or_forget_empties_it() {
    let read_all = one_step(recv(buffer(), 0, true));
    for runner in runners_with(Ring::builder().threads(2), ASYNC) {
        for ending in ["cancel", "drop", "forget"] {
            let (ours, mut peer) = UnixStream::pair().unwrap();
            let mut lease = runner.block_on(runner.lease(8)).unwrap();
            peer.write_all(b"abc").unwrap();
            let read = lease.lend(|bytes| call(&read_all, with(&ours).bytes_mut(bytes)));
            let mut run = runner.start(read);
            assert!(poll_once(&mut run).is_pending());
            runner.wait_until(|| ioctl_fionread(&ours).unwrap() == 0);
            match ending {
                "cancel" => assert_eq!(runner.block_on(run.cancel()).unwrap_err().progress(), 3),
                "drop" => drop(run),
                _ => std::mem::forget(run),
            }
            let left: &[u8] = if ending == "cancel" {
                b"abc\0\0\0\0\0"
            } else {
                b""
            };
            assert_eq!(&*lease, left);
            // No later lease shares memory with a run that is still in flight.
            drop(lease);
            let later = [(); 2].map(|()| runner.block_on(runner.lease(8)).unwrap());
            peer.write_all(b"defgh").unwrap();
            if ending == "forget" {
                runner.wait_until(|| ioctl_fionread(&ours).unwrap() == 0);
            }
            assert!(later.iter().all(|lease| **lease == [0; 8]));
        }
    }
}

#[test]
fn a_lease_outlives_its_ring() {
    let nop = one_step(Step::Nop);
    for runner in async_runners() {
        let mut lease = runner.block_on(runner.lease(4)).unwrap();
        drop(runner);
        lease.copy_from_slice(b"mine");
        let compound = lease.lend(|bytes| call(&nop, Arguments::new().bytes_mut(bytes)));
        Ring::new().unwrap().run_blocking(compound).unwrap();
        assert_eq!(&*lease, b"mine");
    }
}
