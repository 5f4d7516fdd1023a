//! Of a slice, only what a run reads is copied to its window, and only what it writes comes back.
//!
//! A nap makes an async run leave the caller's slices for the window, where earlier runs have left
//! other bytes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::time::Duration;

use cosy::{Compound, ErrorKind, cosy};

use crate::support::{PATIENCE, Runner, async_runners, poll_once, runners};
use crate::twins::{Ending, ending, in_rust};

twins! {
    fn nap(now: bool) {
        if now {
            thread::sleep(Duration::from_micros(50));
        }
    }

    #[inline(never)]
    fn stamp(to: &mut [u8], byte: u8) -> usize {
        to.fill(byte);
        to.len()
    }

    /// Each row is a kind of write, its place and its length. With a large `ballast`, an async run
    /// starts on the caller's slices.
    pub fn scripted(file: &File, rows: &[[u16; 3]], ballast: &[u8], out: &mut [u8]) -> Result<usize> {
        let (mut sum, mut own) = (0, [0u8; 8]);
        for (index, &[kind, at, len]) in rows.iter().enumerate() {
            let (byte, at, len) = (index as u8, at as usize, len as usize);
            match kind {
                0 => nap(true),
                1 => out[at] = byte,
                2 => out[at..at + 8].copy_from_slice(&(len as u64).to_be_bytes()),
                3 => out[at..at + len].fill(byte),
                4 => sum += write!(&mut out[at..at + len % 9], "{len}").is_ok() as usize,
                5 => sum += file.read_at(&mut out[at..], 300 - len as u64 % 300)?,
                6 => sum += file.read_exact_at(&mut out[at..at + len], 100).is_ok() as usize,
                7 => sum += stamp(&mut out[at..at + len], byte) + stamp(&mut own, byte),
                8 => (if len % 2 == 0 { &mut out[at..] } else { &mut own[..] })[1] = byte,
                _ => file.read_exact_at(&mut out[at..at + len], 200)?,
            }
        }
        Ok(sum + own[1] as usize + ballast.last().map_or(0, |&byte| byte as usize))
    }

    pub fn appended(text: &[u8], late: bool, out: &mut [u8], words: &mut [u32]) -> Result<usize> {
        nap(!late);
        let mut end = 3;
        for &byte in text {
            if byte == b'"' {
                out[end] = b'\\';
                end += 1;
            }
            out[end] = byte;
            end += 1;
        }
        nap(late);
        for (word, &byte) in words[2..].iter_mut().zip(text) {
            *word = 0x0101_0100 * byte as u32;
        }
        Ok(end)
    }

    pub fn scattered(text: &[u8], out: &mut [u8]) -> Result<()> {
        nap(true);
        for &byte in text {
            out[byte as usize] = 1;
        }
        Ok(())
    }

    pub fn echoed(file: &File, offset: u64, buffer: &mut [u8], header: &[u8]) -> Result<u32> {
        nap(true);
        let count = file.read_at(buffer, offset)?;
        nap(true);
        let seed = u32::from_le_bytes(header[4..8].try_into().unwrap()) ^ buffer[2] as u32;
        Ok(buffer[..count].iter().fold(seed, |hash, &byte| hash.rotate_left(3) ^ byte as u32))
    }

    pub fn looked_at(buffer: &mut [u8]) -> Result<Option<usize>> {
        nap(true);
        Ok(buffer.iter().position(|&byte| byte == 200))
    }

    pub fn guarded(at: usize, out: &mut [u8]) -> Result<u8> {
        nap(true);
        let (first, rest) = out.split_at_mut(10);
        let _guard = undo(|| first[1] = 7);
        rest[at] = 8;
        Ok(rest[0])
    }

    /// The write is found to be dead only once the search is unrolled, after it has got its notes.
    pub fn never_written(at: usize, out: &mut [u8]) -> Result<u8> {
        let mut own = [200u8; 128];
        own[at] = 1;
        if b"cosy".iter().position(|&byte| byte == 4).is_some() {
            out[at] = 1;
        }
        nap(true);
        Ok(own[at / 2])
    }
}

cosy! {
    fn soil(bytes: &[u8]) -> u32 {
        thread::sleep(Duration::from_micros(50));
        bytes.crc32c()
    }

    fn framed(mut source: &File, out: &mut [u8]) -> Result<usize> {
        let first = source.read(&mut out[100..150])?;
        source.read_exact(&mut out[10..60])?;
        Ok(first)
    }

    fn patient(mut source: &UnixStream, out: &mut [u8]) -> Result<usize> {
        let other = source;
        let _guard = undo(|| _ = other.shutdown(Shutdown::Write));
        source.set_read_timeout(Some(Duration::from_millis(5)))?;
        let timed_out = source.read_exact(&mut out[10..60]).is_err();
        out[70] = timed_out as u8;
        source.set_read_timeout(None)?;
        source.read(&mut out[80..])
    }

    fn drained(mut source: &File, out: &mut [u8]) -> Result<()> {
        let mut filled = 0;
        while filled < out.len() {
            let end = out.len().min(filled + (1 << 14));
            filled += source.read(&mut out[filled..end])?;
        }
        Ok(())
    }
}

static BALLAST: [u8; 20_000] = [3; _];

fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|at| 128 + (at % 101) as u8).collect()
}

fn file() -> File {
    let mut file = tempfile::tempfile().unwrap();
    let bytes = Vec::from_iter((0..300).map(|at| (at % 97) as u8));
    file.write_all(&bytes).unwrap();
    file
}

/// Leaves other bytes in the windows for slices of about `len` bytes.
fn soil_windows(runner: &Runner, len: usize) {
    for len in [len, len + len / 4 + 256, len + BALLAST.len()] {
        runner.run(soil(&vec![0xff; len])).unwrap();
    }
}

/// Checks that a function of `twins!` ends alike and leaves the same bytes in `out`, of this length.
macro_rules! leaves_the_same {
    ($runner:expr, $len:expr, |$out:ident| $function:ident($($argument:expr),*)) => {{
        let (mut expected, mut found) = (pattern($len), pattern($len));
        let $out = &mut expected[..];
        let end = in_rust(|| rust::$function($($argument),*));
        soil_windows($runner, $len);
        let $out = &mut found[..];
        assert_eq!(ending($runner.run(optimised::$function($($argument),*))), end);
        assert_eq!(found, expected);
        end
    }};
}

/// What the disassembly says of each slice.
fn copies<T>(compound: Compound<'_, T>) -> Vec<String> {
    let text = compound.program().to_string();
    let lines = text.lines().filter(|line| line.contains("of the slice at"));
    Vec::from_iter(lines.map(|line| line.split_once(", ").unwrap().1.to_owned()))
}

const ONLY_READ: &str = "all is copied in, and nothing back";
const ONLY_WRITTEN: &str = "nothing is copied in, and what is written back";

#[test]
fn the_compiler_finds_out_what_need_not_be_copied() {
    let file = file();
    let scripted = optimised::scripted(&file, &[], &[], &mut []);
    assert_eq!(copies(scripted), [ONLY_READ, ONLY_READ, ONLY_WRITTEN]);
    let appended = optimised::appended(&[], false, &mut [], &mut []);
    assert_eq!(copies(appended), [ONLY_READ, ONLY_WRITTEN, ONLY_WRITTEN]);
    assert_eq!(copies(optimised::looked_at(&mut [])), [ONLY_READ]);
    assert_eq!(copies(framed(&file, &mut [])), [ONLY_WRITTEN]);
    let (socket, _peer) = std::os::unix::net::UnixStream::pair().unwrap();
    assert_eq!(copies(patient(&socket, &mut [])), [ONLY_WRITTEN]);
    assert_eq!(copies(drained(&file, &mut [])), [ONLY_WRITTEN]);
    let echoed = optimised::echoed(&file, 0, &mut [], &[]);
    let prefixes = [
        "3 bytes are copied in, and what is written back",
        "8 bytes are copied in, and nothing back",
    ];
    assert_eq!(copies(echoed), prefixes);
    // Of these, all is copied both ways.
    assert_eq!(copies(optimised::scattered(&[], &mut [])), [ONLY_READ]);
    assert!(copies(optimised::guarded(0, &mut [])).is_empty());
    assert!(copies(plain::scripted(&file, &[], &[], &mut [])).is_empty());
}

#[test]
fn a_slice_whose_writes_are_all_dead_code_is_left_alone() {
    for runner in runners() {
        leaves_the_same!(&runner, 3000, |out| never_written(100, out));
    }
}

#[test]
fn writes_in_any_order_leave_the_bytes_between_them_alone() {
    let (file, mut rng) = (file(), fastrand::Rng::with_seed(1));
    for runner in runners() {
        let mut endings = Vec::new();
        for round in 0..40 {
            let len = [64, 65, 200, 1000, 4096][round % 5];
            let mut rows = vec![[0u16; 3]];
            for _ in 0..rng.usize(..12) {
                let [_, at, count] = rows[rows.len() - 1];
                let near = [
                    at + count,
                    at + count + 1,
                    at + 1,
                    at.saturating_sub(8),
                    at & !63,
                ];
                let at = near
                    .get(rng.usize(..8))
                    .map_or(rng.u16(..len), |at| at % len);
                let limit = [9, 65, len][rng.usize(..3)].min(len - at);
                rows.push([rng.u16(1..10), at, rng.u16(..=limit)]);
            }
            // The file ends in the middle of this read, if the slice is large.
            rows.extend((round % 3 == 0).then_some([9, 1, len - 1]));
            let nap = rng.usize(..rows.len());
            rows.swap(0, nap * (round % 2));
            let ballast = &BALLAST[..BALLAST.len() * (round % 4 / 2)];
            let end = leaves_the_same!(&runner, len.into(), |out| scripted(
                &file, &rows, ballast, out
            ));
            endings.push(end);
        }
        assert!(endings.contains(&Ending::Error(io::ErrorKind::UnexpectedEof)));
    }
}

/// A task takes only so many steps at a time, and stops right behind the last.
#[test]
fn a_run_that_leaves_the_callers_slices_behind_a_read_takes_its_bytes_along() {
    let file = file();
    let rows = Vec::from_iter((0..400).map(|index| [9, index * 5, 4]));
    for runner in async_runners() {
        leaves_the_same!(&runner, 2000, |out| scripted(&file, &rows, &BALLAST, out));
    }
}

#[test]
fn a_loop_that_appends_keeps_what_it_wrote_before_a_trap() {
    let text = b"a \"quoted\" text, long enough for several strips of a loop".repeat(2);
    for runner in runners() {
        for (len, late) in [(100, false), (100, true), (200, false), (200, true)] {
            let mut words = [[7; 200]; 2];
            let mut each = words.iter_mut();
            let mut next = || each.next().unwrap();
            let end = leaves_the_same!(&runner, len, |out| appended(&text, late, out, next()));
            assert_eq!(end == Ending::Trap, len == 100);
            assert_eq!(words[0], words[1]);
        }
    }
}

#[test]
fn a_run_reads_the_callers_bytes_and_its_own() {
    let (file, header) = (file(), pattern(100));
    for runner in runners() {
        for offset in [0, 298, 300] {
            leaves_the_same!(&runner, 500, |out| echoed(&file, offset, out, &header));
        }
        leaves_the_same!(&runner, 500, |out| looked_at(out));
        leaves_the_same!(&runner, 500, |out| scattered(b"scatter", out));
        for at in [5, 500] {
            leaves_the_same!(&runner, 500, |out| guarded(at, out));
        }
    }
}

/// The pattern, with some parts replaced.
fn changed(len: usize, parts: &[(usize, &[u8])]) -> Vec<u8> {
    let mut bytes = pattern(len);
    for &(at, part) in parts {
        bytes[at..at + part.len()].copy_from_slice(part);
    }
    bytes
}

#[test]
fn what_a_step_had_moved_is_there_after_an_end_of_file_or_a_deadline() {
    let (first, second) = ([1; 50], [2; 7]);
    for runner in runners() {
        let run = |closes: bool, patience: Duration| {
            let (pipe, mut writer) = io::pipe().unwrap();
            writer.write_all(&[&first[..], &second].concat()).unwrap();
            let _writer = (!closes).then_some(writer);
            soil_windows(&runner, 200);
            let mut out = pattern(200);
            let error = runner
                .run(framed(&pipe, &mut out).deadline(patience))
                .unwrap_err();
            // On a slow machine a deadline can come before the last read.
            (error.progress() == 7).then_some((error.kind(), out))
        };
        let expected = changed(200, &[(100, &first), (10, &second)]);
        assert_eq!(
            run(true, PATIENCE),
            Some((ErrorKind::UnexpectedEof, expected.clone()))
        );
        let mut deadlines = [20, 200, 2000, 20_000]
            .into_iter()
            .map(Duration::from_millis);
        let found = deadlines.find_map(|deadline| run(false, deadline));
        assert_eq!(found, Some((ErrorKind::Deadline, expected)));
    }
}

#[test]
fn what_a_step_had_moved_is_there_after_a_caught_error_and_a_cancel() {
    for runner in async_runners() {
        let (socket, mut peer) = std::os::unix::net::UnixStream::pair().unwrap();
        peer.write_all(b"abc").unwrap();
        soil_windows(&runner, 200);
        let mut out = pattern(200);
        let mut run = runner.start(patient(&socket, &mut out));
        runner.block_on(async { assert!(poll_once(&mut run).is_pending()) });
        let unread = || rustix::io::ioctl_fionread(&socket).unwrap();
        runner.wait_until(|| unread() == 0 && socket.read_timeout().unwrap().is_none());
        let error = runner.block_on(run.cancel()).unwrap_err();
        assert_eq!((error.kind(), error.progress()), (ErrorKind::Canceled, 0));
        assert_eq!(out, changed(200, &[(10, b"abc"), (70, &[1])]));
    }
}

/// The kernel sees a deadline when a slice ends, which here is mostly right behind a read.
#[test]
fn every_byte_that_a_run_has_taken_is_there_wherever_its_deadline_ends_it() {
    const LEN: usize = 2 << 20;
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&vec![1; LEN]).unwrap();
    for runner in runners() {
        for micros in [20, 60, 200, 600, 2000] {
            io::Seek::rewind(&mut file).unwrap();
            let mut out = vec![micros as u8; LEN];
            let run = drained(&file, &mut out).deadline(Duration::from_micros(micros));
            if let Err(error) = runner.run(run) {
                assert_eq!(error.kind(), ErrorKind::Deadline);
            }
            let left = file.read_to_end(&mut Vec::new()).unwrap();
            assert!(out == [vec![1; LEN - left], vec![micros as u8; left]].concat());
        }
    }
}

#[test]
fn a_lent_slice_is_written_in_place_beside_one_that_is_copied() {
    for runner in async_runners() {
        let mut lease = runner.block_on(runner.lease(4096)).unwrap();
        let (mut expected, mut words) = (pattern(4096), [[7; 100]; 2]);
        lease.copy_from_slice(&expected);
        let [expected_words, words] = &mut words;
        rust::appended(b"a\"b", false, &mut expected[9..], expected_words).unwrap();
        let compound = lease.lend(|out| optimised::appended(b"a\"b", false, &mut out[9..], words));
        assert_eq!(runner.run(compound).unwrap(), 7);
        assert_eq!((&lease[..], words), (&expected[..], expected_words));
    }
}
