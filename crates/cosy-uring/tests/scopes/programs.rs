//! Programs that need several things at once.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::thread;

use crate::support::{PATIENCE, runners};
use crate::twins::value;

twins! {
    fn pump(mut from: &UnixStream, mut to: &UnixStream) -> Result<u64> {
        let (mut buffer, mut total) = ([0; 16384], 0);
        loop {
            let len = from.read(&mut buffer)?;
            if len == 0 {
                to.shutdown(Shutdown::Write)?;
                return Ok(total);
            }
            to.write_all(&buffer[..len])?;
            total += len as u64;
        }
    }

    pub fn relay(client: &UnixStream, server: &UnixStream) -> Result<(u64, u64)> {
        thread::scope(|s| {
            let up = s.spawn(|| pump(client, server));
            let down = pump(server, client)?;
            Ok((up.join().unwrap()?, down))
        })
    }

    fn ask(mut replica: &UnixStream, key: u8) -> Result<[u8; 4]> {
        let mut answer = [0; 4];
        replica.write_all(&[key])?;
        replica.read_exact(&mut answer)?;
        Ok(answer)
    }

    pub fn hedged(first: &UnixStream, second: &UnixStream, key: u8, patience: Duration) -> Result<[u8; 4]> {
        race(|| ask(first, key), || {
            thread::sleep(patience);
            ask(second, key)
        })
    }

    pub fn multi_get(file: &File, pages: [u64; 8]) -> Result<[u32; 8]> {
        thread::scope(|s| {
            let handles = pages.map(|page| s.spawn(move || -> Result<u32> {
                let mut block = Aligned::new([0; 4096]);
                file.read_exact_at(&mut block[..], page * 4096)?;
                Ok(u32::from_le_bytes(block[4092..].try_into().unwrap()))
            }));
            let mut values = [0; 8];
            for (value, handle) in values.iter_mut().zip(handles) {
                *value = handle.join().unwrap()?;
            }
            Ok(values)
        })
    }

    pub fn echo(listener: &UnixListener, clients: usize) -> Result<()> {
        thread::scope(|s| {
            for stream in listener.incoming().take(clients) {
                let stream = stream?;
                s.spawn(move || pump(&stream, &stream));
            }
            Ok(())
        })
    }

    pub fn sizes(directory: &Path) -> Result<u64> {
        thread::scope(|s| {
            let mut files = Vec::new();
            for entry in fs::read_dir(directory)? {
                let path = entry?.path();
                files.push(s.spawn(|| File::open(path)));
            }
            files.into_iter().map(|it| Ok(it.join().unwrap()?.metadata()?.len())).sum()
        })
    }

    pub fn scatter(file: &File, out: &mut [u8]) -> Result<()> {
        thread::scope(|s| {
            for (index, part) in out.chunks_mut(4).enumerate() {
                s.spawn(move || file.read_exact_at(part, index as u64 * 4096).unwrap());
            }
        });
        Ok(())
    }
}

fn pair() -> (UnixStream, UnixStream) {
    let (near, far) = UnixStream::pair().unwrap();
    far.set_read_timeout(Some(PATIENCE)).unwrap();
    (near, far)
}

/// The server reads nothing until the client has its answer, and by then far more than a socket holds is on its way up.
fn with_stalled_upload(relay: impl FnOnce(&UnixStream, &UnixStream) -> (u64, u64)) {
    let ((near_client, client), (near_server, server)) = (pair(), pair());
    let upload = Vec::from_iter((0..2_000_000u32).map(|it| (it % 251) as u8));
    let read_all = |mut from: &UnixStream| {
        let mut all = Vec::new();
        from.read_to_end(&mut all).unwrap();
        all
    };
    thread::scope(|s| {
        s.spawn(|| {
            (&client).write_all(&upload).unwrap();
            client.shutdown(Shutdown::Write).unwrap();
        });
        s.spawn(|| {
            use cosy::prelude::DescriptorExt;
            let start = std::time::Instant::now();
            while near_server
                .wait_writable(Some(std::time::Duration::ZERO))
                .unwrap()
            {
                assert!(start.elapsed() < PATIENCE, "the upload never stalled");
                thread::yield_now();
            }
            (&server).write_all(b"answer").unwrap();
            server.shutdown(Shutdown::Write).unwrap();
            assert_eq!(read_all(&client), b"answer");
            assert!(read_all(&server) == upload);
        });
        assert_eq!(relay(&near_client, &near_server), (2_000_000, 6));
    });
}

#[test]
fn a_relay_goes_on_while_one_direction_is_stalled() {
    with_stalled_upload(|a, b| rust::relay(a, b).unwrap());
    for runner in runners() {
        with_stalled_upload(|a, b| runner.run(optimised::relay(a, b)).unwrap());
        with_stalled_upload(|a, b| runner.run(plain::relay(a, b)).unwrap());
    }
}

#[test]
fn a_hedged_read_asks_the_second_only_if_the_first_is_late() {
    let _ = rust::hedged;
    for runner in runners() {
        for hedged in [optimised::hedged, plain::hedged] {
            for is_late in [false, true] {
                let ((first, mut a), (second, mut b)) = (pair(), pair());
                b.write_all(b"two!").unwrap();
                if !is_late {
                    a.write_all(b"one!").unwrap();
                }
                let patience = if is_late { PATIENCE / 10_000 } else { PATIENCE };
                let answer = runner.run(hedged(&first, &second, 7, patience)).unwrap();
                assert_eq!(&answer, if is_late { b"two!" } else { b"one!" });
                second.shutdown(Shutdown::Write).unwrap();
                assert_eq!(b.read(&mut [0; 2]).unwrap(), usize::from(is_late));
            }
        }
    }
}

#[test]
fn a_server_has_a_strand_for_each_connection() {
    let _ = rust::echo;
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("socket");
    let listener = UnixListener::bind(&path).unwrap();
    // More than there are frames, in groups that are all open at once.
    let clients = || {
        for _ in 0..3 {
            let streams = Vec::from_iter((0..50).map(|_| UnixStream::connect(&path).unwrap()));
            for (index, mut stream) in streams.iter().enumerate().rev() {
                let mut byte = [index as u8];
                stream.set_read_timeout(Some(PATIENCE)).unwrap();
                stream.write_all(&byte).unwrap();
                stream.read_exact(&mut byte).unwrap();
                assert_eq!(byte, [index as u8]);
            }
        }
    };
    for runner in runners() {
        for echo in [optimised::echo, plain::echo] {
            thread::scope(|s| {
                s.spawn(clients);
                runner.run(echo(&listener, 150)).unwrap();
            });
        }
    }
}

#[test]
fn strands_open_the_files_of_a_directory() {
    let directory = tempfile::tempdir().unwrap();
    for len in 0..20 {
        fs::write(directory.path().join(len.to_string()), vec![0; len]).unwrap();
    }
    assert_eq!(agree_every_way!(sizes(directory.path())), value(190));
}

/// A file of 100 pages, each filled with its number.
fn pages(flags: i32) -> File {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("pages");
    fs::write(
        &path,
        Vec::from_iter((0..100).flat_map(|page| [page; 4096])),
    )
    .unwrap();
    File::options()
        .read(true)
        .custom_flags(flags)
        .open(path)
        .unwrap()
}

#[test]
fn eight_direct_reads_are_made_at_once() {
    let (file, mut wanted) = (pages(libc::O_DIRECT), [9, 3, 99, 0, 41, 3, 77, 12]);
    let expected = value(wanted.map(|page| page * 0x0101_0101));
    assert_eq!(agree_every_way!(multi_get(&file, wanted)), expected);
    assert_eq!(agree!(multi_get(&file, wanted)), expected);
    wanted[2] = 100;
    let short = crate::twins::Ending::Error(std::io::ErrorKind::UnexpectedEof);
    assert_eq!(agree_every_way!(multi_get(&file, wanted)), short);
}

#[test]
fn strands_fill_parts_of_a_slice() {
    let (file, mut expected) = (pages(0), [255; 400]);
    rust::scatter(&file, &mut expected).unwrap();
    assert_eq!(expected[394..], [98, 98, 99, 99, 99, 99]);
    for runner in runners() {
        for scatter in [optimised::scatter, plain::scatter] {
            let mut out = [255; 400];
            runner.run(scatter(&file, &mut out)).unwrap();
            assert_eq!(out, expected);
        }
    }
}
