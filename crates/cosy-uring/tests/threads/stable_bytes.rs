//! Bytes that were read never change, and bytes that were sent are the ones that the block had.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{ptr, thread};

use cosy::cosy;
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

use crate::fixtures::*;
use crate::support::{Runner, scaled};
use crate::watch::*;

cosy! {
    fn read_wait_write(file: &File, mut peer: &UnixStream, mut to: &File) -> Result<()> {
        let mut page = [0u8; 4096];
        file.read_exact_at(&mut page, 0)?;
        peer.write_all(b"!")?;
        peer.read_exact(&mut [0u8; 1])?;
        to.write_all(&page)
    }

    /// How often a page differed from itself, with and without a step in between.
    fn changes(file: &File, rounds: usize) -> Result<u32> {
        let mut page = [0u8; 4096];
        let mut changed = 0;
        for round in 0..rounds {
            file.read_exact_at(&mut page, 0)?;
            let checksum = page.crc32c();
            if round % 4 == 0 {
                thread::sleep(Duration::from_micros(20));
            }
            let again = page[2048..].crc32c_append(page[..2048].crc32c());
            changed += (again != checksum) as u32;
        }
        Ok(changed)
    }

    fn copy(mut from: &File, mut to: &File) -> Result<u64> {
        io::copy(&mut from, &mut to)
    }

    fn copy_to_socket(mut from: &File, mut to: &TcpStream) -> Result<u64> {
        io::copy(&mut from, &mut to)
    }

    fn read_and_send(from: &File, mut to: &TcpStream) -> Result<u64> {
        let mut pages = [0u8; 16384];
        let len = from.read_at(&mut pages, 0)?;
        to.write_all(&pages[..len])?;
        Ok(len as u64)
    }
}

#[test]
fn an_array_keeps_its_bytes_when_the_file_is_overwritten_during_a_wait() {
    each(EVERY_WAY, |runner| {
        let (file, to) = (file_of(&[1; PAGE]), file_of(b""));
        let (near, mut far) = unix_pair();
        thread::scope(|scope| {
            scope.spawn(|| {
                far.read_exact(&mut [0]).unwrap();
                file.write_all_at(&[2; PAGE], 0).unwrap();
                far.write_all(b"!").unwrap();
            });
            runner.run(read_wait_write(&file, &near, &to)).unwrap();
        });
        assert!(content_of(&to) == [1; PAGE], "it wrote the later bytes");
    });
}

fn assert_stable_beside(runner: &Runner, file: &File, write: impl Fn(u8) + Sync) {
    let is_over = AtomicBool::new(false);
    let changed = thread::scope(|scope| {
        scope.spawn(|| {
            let bytes = (0..=u8::MAX).cycle();
            let bytes = bytes.take_while(|_| !is_over.load(Ordering::Relaxed));
            bytes.for_each(&write);
        });
        let changed = runner.run(changes(file, scaled(200)));
        is_over.store(true, Ordering::Relaxed);
        changed
    });
    assert_eq!(changed.unwrap(), 0);
}

#[test]
fn an_array_never_changes_while_a_thread_writes_the_file() {
    each_natively(EVERY_WAY, |runner| {
        let file = file_of(&[0; PAGE]);
        assert_stable_beside(runner, &file, |byte| {
            file.write_all_at(&[byte; PAGE], 0).unwrap()
        });
    });
}

#[test]
fn an_array_never_changes_while_a_thread_stores_to_a_mapping_of_the_file() {
    each_natively(EVERY_WAY, |runner| {
        let file = file_of(&[0; PAGE]);
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the mapping is new.
        let page = unsafe { mmap(ptr::null_mut(), PAGE, access, MapFlags::SHARED, &file, 0) };
        let address = page.unwrap().expose_provenance();
        assert_stable_beside(runner, &file, |byte| {
            // SAFETY: the page is mapped, and no reference points into it.
            unsafe { ptr::with_exposed_provenance_mut::<u8>(address).write_volatile(byte) }
        });
        // SAFETY: the writer has ended.
        unsafe { munmap(page.unwrap(), PAGE) }.unwrap();
    });
}

#[test]
fn a_peer_gets_the_bytes_that_the_file_had_when_they_were_sent() {
    each(EVERY_WAY, |runner| {
        const LEN: usize = 4 * PAGE;
        let sends = [copy, copy_to_socket, read_and_send];
        let cases = Channel::STREAMS.map(|channel| (channel, sends[0]));
        let to_sockets = [Channel::Tcp, Channel::Unix]
            .into_iter()
            .flat_map(|channel| [(channel, sends[1]), (channel, sends[2])]);
        for (channel, send) in cases.into_iter().chain(to_sockets) {
            let (file, (mut far, near)) = (file_of(&[1; LEN]), channel.ends());
            assert_eq!(runner.run(send(&file, &near)).unwrap(), LEN as u64);
            file.write_all_at(&[2; LEN], 0).unwrap();
            let mut received = [0; LEN];
            far.read_exact(&mut received).unwrap();
            assert!(received == [1; LEN], "the peer got the later bytes");
        }
    });
}
