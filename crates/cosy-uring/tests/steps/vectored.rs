//! Reads and writes of several buffers.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::path::Path;
use std::thread;
use std::time::Duration;

use tempfile::NamedTempFile;

use crate::support::runners;
use crate::twins::{Ending, value};

twins! {
    /// The parts are a constant, an argument, a local, the heap and nothing. Zeros must survive.
    pub fn round_trip(path: &Path, given: &[u8]) -> Result<([usize; 3], [u8; 3], Vec<u8>, u32)> {
        let mut file = File::options().read(true).write(true).truncate(true).open(path)?;
        let (mut local, heap) = ([0u8; 300], vec![9u8; 5]);
        local[1] = 4;
        let parts = [&b"const"[..], given, &local, &[], &heap].map(IoSlice::new);
        let written = file.write_vectored(&parts)?;
        file.rewind()?;
        let (mut head, mut middle, mut tail) = ([0; 3], vec![1; 20], [0; 8192]);
        let mut parts = [IoSliceMut::new(&mut head), IoSliceMut::new(&mut middle), IoSliceMut::new(&mut tail)];
        let read = file.read_vectored(&mut parts)?;
        parts[0][0] ^= 1;
        let at_end = file.read_vectored(&mut parts)?;
        Ok(([written, read, at_end], head, middle, tail.crc32c()))
    }

    /// An array that a plain read fills could be a view, and a later turn must find its zeros again.
    pub fn copy_twice(from: &Path, to: &Path) -> Result<u32> {
        let (mut from, mut out) = (File::open(from)?, File::create(to)?);
        for _ in 0..2 {
            let mut page = [0; 4096];
            let len = from.read(&mut page)?;
            let _ = out.write_vectored(&[IoSlice::new(&page[..len]), IoSlice::new(&page)])?;
        }
        Ok(fs::read(to)?.crc32c())
    }

    pub fn gather(mut file: &File, first: &[u8], second: &[u8]) -> Result<usize> {
        file.write_vectored(&[IoSlice::new(first), IoSlice::new(second)])
    }

    pub fn many(path: &Path, count: usize) -> Result<usize> {
        File::create(path)?.write_vectored(&vec![IoSlice::new(b"ab"); count])
    }

    pub fn read_path(path: &Path, flags: i32) -> Result<(usize, u32, u32)> {
        let mut file = File::options().read(true).custom_flags(flags).open(path)?;
        let (mut first, mut second) = (Aligned::new([1; 4096]), Aligned::new([2; 4096]));
        let len = file.read_vectored(&mut [IoSliceMut::new(&mut second), IoSliceMut::new(&mut first)])?;
        Ok((len, first.crc32c(), second.crc32c()))
    }

    pub fn write_directly(path: &Path) -> Result<(usize, u32)> {
        let mut file = File::options().write(true).truncate(true).custom_flags(libc::O_DIRECT).open(path)?;
        let (first, second) = (Aligned::new([1; 4096]), Aligned::new([2; 8192]));
        let len = file.write_vectored(&[IoSlice::new(&second), IoSlice::new(&first)])?;
        Ok((len, fs::read(path)?.crc32c()))
    }

    pub fn in_memory(skip: usize) -> Result<([usize; 5], Vec<u8>, [u8; 4], [u8; 6])> {
        let mut parts = [IoSlice::new(b""), IoSlice::new(b"abc"), IoSlice::new(b"def")];
        let mut rest = &mut parts[..];
        IoSlice::advance_slices(&mut rest, skip);
        let (mut list, mut small, mut back) = (Vec::new(), [0; 4], [0; 6]);
        let appended = list.write_vectored(rest)?;
        let fitted = Cursor::new(&mut small[..]).write_vectored(rest)?;
        let (left, right) = back.split_at_mut(2);
        let mut parts = [IoSliceMut::new(&mut []), IoSliceMut::new(left), IoSliceMut::new(right)];
        let taken = (&b"xyz"[..]).take(3).read_vectored(&mut parts)?;
        let read = (&list[..]).read_vectored(&mut parts)?;
        Ok(([rest.len(), appended, fitted, taken, read], list, small, back))
    }
}

cosy::cosy! {
    fn scatter(mut file: &File, first: &mut [u8], second: &mut [u8]) -> Result<usize> {
        file.read_vectored(&mut [IoSliceMut::new(&mut first[1..]), IoSliceMut::new(second)])
    }
}

fn pattern(len: usize) -> Vec<u8> {
    Vec::from_iter((0..len).map(|index| (index % 251) as u8))
}

fn as_file(file: impl Into<OwnedFd>) -> File {
    file.into().into()
}

/// The reading and the writing end of a pipe and of a socket.
fn channels() -> [(File, File); 2] {
    let (pipe, socket) = (std::io::pipe().unwrap(), UnixStream::pair().unwrap());
    [
        (as_file(pipe.0), as_file(pipe.1)),
        (as_file(socket.0), as_file(socket.1)),
    ]
}

#[test]
fn parts_come_from_any_memory() {
    let (file, other) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
    for len in [0, 7, 5000] {
        let ending = agree_every_way!(round_trip(file.path(), &pattern(len)));
        assert!(
            matches!(ending, Ending::Value(text) if text.starts_with(&format!("([{0}, {0}, 0]", len + 310)))
        );
    }
    assert!(matches!(
        agree_every_way!(copy_twice(file.path(), other.path())),
        Ending::Value(_)
    ));
}

#[test]
fn no_more_parts_are_taken_than_linux_allows() {
    let file = NamedTempFile::new().unwrap();
    for (count, written) in [(0, 0), (9, 18), (1024, 2048), (1025, 2048)] {
        assert_eq!(agree!(many(file.path(), count)), value(written));
    }
}

#[test]
fn odd_files_are_read_as_by_readv() {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, pattern(6000)).unwrap();
    agree_every_way!(read_path(file.path(), libc::O_DIRECT));
    for path in [
        "/dev/zero",
        "/dev/null",
        "/proc/version",
        "/proc/self/cmdline",
    ] {
        assert!(matches!(
            agree_every_way!(read_path(Path::new(path), 0)),
            Ending::Value(_)
        ));
    }
    assert!(matches!(
        agree!(read_path(Path::new("/"), 0)),
        Ending::Error(_)
    ));
    let full = File::options().write(true).open("/dev/full").unwrap();
    assert!(matches!(
        agree_every_way!(gather(&full, b"a", b"b")),
        Ending::Error(_)
    ));
    assert_eq!(agree_every_way!(gather(&full, b"", b"")), value(0));
    // It has no `write_iter`, so each part is a write of its own.
    let path = "/proc/thread-self/comm";
    let name = File::create(path).unwrap();
    assert_eq!(agree_every_way!(gather(&name, b"one", b"two")), value(6));
    assert_eq!(fs::read_to_string(path).unwrap(), "two\n");
}

#[test]
fn parts_are_written_directly() {
    let file = NamedTempFile::new().unwrap();
    agree_every_way!(write_directly(file.path()));
}

#[test]
fn a_read_waits_and_leaves_the_rest_of_its_slices() {
    for runner in runners() {
        for (reader, mut writer) in channels() {
            let (mut first, mut second) = ([7; 200], [8; 5000]);
            let writing = thread::spawn(move || {
                thread::sleep(Duration::from_millis(5));
                writer.write_all(&pattern(300)).unwrap();
            });
            assert_eq!(
                runner
                    .run(scatter(&reader, &mut first, &mut second))
                    .unwrap(),
                300
            );
            writing.join().unwrap();
            assert_eq!(
                [&first[..], &second].concat(),
                [&[7][..], &pattern(300), &[8; 4899]].concat()
            );
        }
    }
}

#[test]
fn a_write_waits_until_all_is_written() {
    let bytes = pattern(700_000);
    for runner in runners() {
        for (mut reader, writer) in channels() {
            let reading = thread::spawn(move || {
                let mut all = Vec::new();
                reader.read_to_end(&mut all).map(|_| all).unwrap()
            });
            let written = runner.run(optimised::gather(
                &writer,
                &bytes[..300_001],
                &bytes[300_001..],
            ));
            assert_eq!(written.unwrap(), bytes.len());
            drop(writer);
            runner.wait_until(|| reading.is_finished());
            assert!(reading.join().unwrap() == bytes);
        }
    }
}

#[test]
fn a_datagram_stays_one() {
    let (ours, peer) = UnixDatagram::pair().unwrap();
    let ours = as_file(ours);
    for runner in runners() {
        let (mut first, mut second) = ([0; 3], [0; 9]);
        // `writev` sends no empty datagram.
        assert_eq!(runner.run(optimised::gather(&ours, b"", b"")).unwrap(), 0);
        assert_eq!(
            runner.run(optimised::gather(&ours, b"ab", b"cde")).unwrap(),
            5
        );
        assert_eq!(peer.recv(&mut second).unwrap(), 5);
        peer.send(b"wxyz").unwrap();
        assert_eq!(
            runner.run(scatter(&ours, &mut first, &mut second)).unwrap(),
            4
        );
        assert_eq!((&first, &second), (b"\0wx", b"yzcde\0\0\0\0"));
    }
}

#[test]
fn appends_do_not_interleave() {
    let halves = Vec::from_iter((0..20).map(|byte| [byte; 5000]));
    for runner in runners() {
        let file = NamedTempFile::new().unwrap();
        let handles = Vec::from_iter(
            halves
                .iter()
                .map(|_| File::options().append(true).open(&file).unwrap()),
        );
        let runs =
            (handles.iter().zip(&halves)).map(|(file, half)| optimised::gather(file, half, half));
        assert!(
            runner
                .run_all(runs.collect())
                .into_iter()
                .all(|len| len.unwrap() == 10_000)
        );
        let all = fs::read(&file).unwrap();
        assert_eq!(all.len(), 200_000);
        assert!(
            all.chunks(10_000)
                .all(|record| record == [record[0]; 10_000])
        );
    }
}

#[test]
fn memory_is_read_and_written_as_in_std() {
    for skip in 0..=6 {
        assert!(matches!(agree!(in_memory(skip)), Ending::Value(_)));
    }
    assert_eq!(agree!(in_memory(7)), Ending::Trap);
}
