//! One `write` in a block is one `write(2)`.

use std::io::{Read, Write};
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use cosy::{Shared, cosy};
use rustix::process::Resource;

use crate::fixtures::*;
use crate::support::{in_own_process, scaled};
use crate::watch::*;

cosy! {
    fn overwrite(from: &File, to: &File) -> Result<usize> {
        let mut bytes = [0u8; 262_144];
        let len = from.read_at(&mut bytes, 0)?;
        to.write_at(&bytes[..len], 0)
    }

    fn pass_on_once(from: &File, mut to: &File) -> Result<usize> {
        let mut bytes = [0u8; 1_000_000];
        let len = from.read_at(&mut bytes, 0)?;
        to.write(&bytes[..len])
    }

    fn write_once(mut to: &File, bytes: &[u8]) -> Result<usize> {
        to.write(bytes)
    }
}

#[test]
fn two_writes_of_one_range_are_never_mixed() {
    const LEN: usize = 262_144;
    each_natively(EVERY_WAY, |first| {
        let (engine, way) = (first.engine(), first.way);
        let (to, turn) = (Shared::new(file_of(&[0; LEN])), Barrier::new(2));
        let mixes = |byte: u8| {
            let (runner, from) = (runner(engine, way), Shared::new(file_of(&[byte; LEN])));
            let is_wrong = |_: &usize| {
                turn.wait();
                let written = runner.run(overwrite(&from, &to));
                turn.wait();
                let content = content_of(&to);
                written.ok() != Some(LEN) || content[1..] != content[..LEN - 1]
            };
            (0..scaled(40)).filter(is_wrong).count()
        };
        thread::scope(|scope| {
            scope.spawn(|| assert_eq!(mixes(1), 0));
            assert_eq!(mixes(2), 0);
        });
    });
}

/// A file system that can write without waiting, such as XFS, has the most ways to split one.
/// `TMPDIR` chooses it.
#[test]
fn an_append_is_one_piece_beside_another_appender() {
    const LEN: usize = 200_001;
    each_natively(EVERY_WAY, |runner| {
        let (file, count) = (file_of(b""), scaled(20));
        let [ours, mut theirs] = [(); 2].map(|()| reopen(&file, libc::O_APPEND));
        let (ours, piece) = (Shared::new(ours), vec![1; LEN]);
        let is_over = AtomicBool::new(false);
        let appends = thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    theirs.write_all(&[2]).unwrap();
                    thread::sleep(Duration::from_micros(20));
                }
            });
            let append = |_| runner.run(write_once(&ours, &piece)).ok();
            let appends: Vec<_> = (0..count).map(append).collect();
            is_over.store(true, Ordering::Relaxed);
            appends
        });
        assert_eq!(appends, vec![Some(LEN); count]);
        let content = content_of(&file);
        let stretches = content.split(|&byte| byte == 2).map(<[u8]>::len);
        assert!(stretches.clone().all(|len| len % LEN == 0));
        assert_eq!(stretches.sum::<usize>(), count * LEN);
    });
}

#[test]
fn a_write_that_crosses_the_limit_on_file_size_is_short() {
    in_own_process(|| {
        const LIMIT: usize = 69_632;
        let content = pattern(100_000);
        let from = file_of(&content);
        set_limit(Resource::Fsize, Some(LIMIT as u64));
        each(EVERY_WAY, move |runner| {
            let to = file_of(b"");
            assert_eq!(runner.run(pass_on_once(&from, &to)).unwrap(), LIMIT);
            assert!(content_of(&to) == content[..LIMIT]);
        });
    });
}

#[test]
fn one_write_to_a_blocking_stream_writes_everything() {
    each(EVERY_WAY, |runner| {
        let content = pattern(200_000);
        let from = file_of(&content);
        for channel in Channel::STREAMS {
            let (mut far, near) = channel.ends();
            // This fails on a pipe, which is small enough as it is.
            let _ = rustix::net::sockopt::set_socket_send_buffer_size(&near, 32768);
            let reader = thread::spawn(move || {
                let mut received = Vec::new();
                far.read_to_end(&mut received).unwrap();
                received
            });
            for write in [write_once(&near, &content), pass_on_once(&from, &near)] {
                assert_eq!(runner.run(write).unwrap(), content.len());
            }
            drop(near);
            assert!(reader.join().unwrap() == content.repeat(2));
        }
    });
}

#[test]
fn one_write_to_a_nonblocking_pipe_is_as_short_as_the_syscall() {
    each(EVERY_WAY, |runner| {
        let content = pattern(200_000);
        let [(_far, ours), (_other, theirs)] = [(); 2].map(|()| Channel::Pipe.ends());
        set_nonblocking(&ours, true);
        set_nonblocking(&theirs, true);
        let expected = rustix::io::write(&theirs, &content).unwrap();
        assert_eq!(runner.run(write_once(&ours, &content)).unwrap(), expected);
    });
}
