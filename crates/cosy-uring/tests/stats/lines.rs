//! Each count is at the line that has caused it.

use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use cosy::{Engine, ErrorKind, cosy};

use crate::kit::{pages, row, rows};
use crate::support::{Way, runners};

const SUM: u32 = line!();
cosy! {
    fn sum(file: &File, count: u64, last: &mut [u8]) -> Result<u64> {
        let (mut page, mut sum) = ([0u8; 4096], 0);
        for number in 0..count {
            file.read_exact_at(&mut page, number * 4096)?;
            sum += page[0] as u64;
        }
        file.read_at(last, count * 4096 - 1)?;
        file.read_at(last, count * 4096)?;
        Ok(sum)
    }
}

#[test]
fn reads_are_views_or_copies_and_the_end_of_a_file_is_neither() {
    let file = pages(3);
    for runner in runners() {
        runner.stats();
        let mut lasts = [[0; 100]; 2];
        let sums = runner.run_all(lasts.iter_mut().map(|last| sum(&file, 3, last)).collect());
        assert!(sums.into_iter().all(|sum| sum.unwrap() == 21));
        assert!(lasts.iter().all(|last| last[..2] == [7, 0]));
        let views = 6 * runner.lends();
        let expected = [
            (SUM + 5, [6, 6 - views, 0, views, 0, 0]),
            (SUM + 8, [2, 2, 0, 0, 0, 0]),
            (SUM + 9, [2, 0, 0, 0, 0, 0]),
        ];
        assert_eq!(rows(&runner.stats()), expected);
    }
}

const COPY: u32 = line!();
cosy! {
    fn copy(from: &File, to: &File) -> Result<()> {
        let mut page = [0u8; 4096];
        for number in 0..3 {
            from.read_exact_at(&mut page, number * 4096)?;
            to.write_all_at(&page, number * 4096)?;
        }
        to.sync_data()
    }
}

#[test]
fn a_loan_that_is_written_on_is_copied_late_and_the_first_write_takes_the_worker() {
    let (from, to) = (pages(3), pages(0));
    for runner in runners() {
        runner.stats();
        runner.run(copy(&from, &to)).unwrap();
        let expected = [
            (COPY + 5, [3, 3, 3 * runner.lends(), 0, 0, 0]),
            (COPY + 6, [3, 0, 0, 0, 0, runner.hands_off()]),
            (COPY + 8, [1, 0, 0, 0, 0, 0]),
        ];
        let stats = runner.stats();
        assert_eq!(rows(&stats), expected);
        assert_eq!(stats.counts.hand_offs, runner.hands_off());
    }
}

const LISTEN: u32 = line!();
cosy! {
    fn listen(peer: &mut UnixStream) -> Result<()> {
        let mut byte = [0u8];
        peer.read_exact(&mut byte)?;
        peer.write_all(&byte)?;
        for _ in 0..2 {
            thread::sleep(Duration::from_millis(2));
        }
        peer.read_exact(&mut byte)
    }
}

#[test]
fn only_a_step_that_is_not_ready_waits() {
    for runner in runners() {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let timeout = Duration::from_millis(20);
        ours.set_read_timeout(Some(timeout)).unwrap();
        peer.write_all(b"x").unwrap();
        runner.stats();
        let error = runner.run(listen(&ours)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::TimedOut);
        let expected = [
            (LISTEN + 4, [1, 1, 0, 0, 0, 0]),
            (LISTEN + 5, [1, 0, 0, 0, 0, 0]),
            (LISTEN + 7, [2, 0, 0, 0, 2, 0]),
            (LISTEN + 9, [1, 0, 0, 0, 1, 0]),
        ];
        let stats = runner.stats();
        assert_eq!(rows(&stats), expected);
        assert_eq!((stats.runs, stats.failures), (1, 1));
    }
}

const STARVE: u32 = line!();
cosy! {
    fn starve(peer: &mut UnixStream) -> Result<()> {
        peer.write_all(b"?")?;
        peer.read_exact(&mut [0; 3])
    }
}

#[test]
fn a_step_waits_once_however_often_it_is_woken() {
    for runner in runners() {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        runner.stats();
        // The third byte never comes, so the step must wait whenever the others do.
        let drip = std::thread::spawn(move || {
            std::io::Read::read_exact(&mut peer, &mut [0]).unwrap();
            for _ in 0..2 {
                std::thread::sleep(Duration::from_millis(5));
                peer.write_all(b"x").unwrap();
            }
            peer
        });
        ours.set_read_timeout(Some(Duration::from_millis(50)))
            .unwrap();
        runner.run(starve(&ours)).unwrap_err();
        drip.join().unwrap();
        assert_eq!(rows(&runner.stats())[1], (STARVE + 4, [1, 0, 0, 0, 1, 0]));
    }
}

const BESIDE: u32 = line!();
cosy! {
    fn beside(file: &File, mut source: &PipeReader, mut sink: &PipeWriter) -> Result<()> {
        thread::scope(|s| {
            let first = s.spawn(|| source.read_exact(&mut [0]));
            thread::sleep(Duration::from_millis(2));
            file.sync_data()?;
            sink.write_all(b"x")?;
            first.join().unwrap()
        })
    }
}

#[test]
fn a_strands_step_is_handed_off_by_itself() {
    let (file, (source, sink)) = (pages(1), std::io::pipe().unwrap());
    for runner in runners() {
        runner.stats();
        runner.run(beside(&file, &source, &sink)).unwrap();
        let stats = runner.stats();
        let rows = rows(&stats);
        for expected in [
            (BESIDE + 4, [1, 1, 0, 0, 1, 0]),
            (BESIDE + 5, [1, 0, 0, 0, 1, 0]),
            (BESIDE + 6, [1, 0, 0, 0, 0, 1]),
            (BESIDE + 7, [1, 0, 0, 0, 0, 0]),
        ] {
            assert!(rows.contains(&expected), "{expected:?}");
        }
        assert_eq!(stats.counts.hand_offs, 1);
    }
}

cosy! {
    fn direct(file: &File) -> Result<u8> {
        let mut page = [0u8; 4096];
        file.read_exact_at(&mut page, 0)?;
        Ok(page[0])
    }

    fn twice(file: &File) -> Result<u8> {
        Ok(byte_at(file, 0)? + byte_at(file, 1)?)
    }

    fn byte_at(file: &File, offset: u64) -> Result<u8> {
        let mut byte = [0];
        file.read_exact_at(&mut byte, offset)?;
        Ok(byte[0])
    }

    fn churn(mut state: u64, rounds: u64) -> u64 {
        for _ in 0..rounds {
            state = state.wrapping_mul(state) ^ 0x9e37;
        }
        state
    }
}

#[test]
fn direct_io_is_a_wait_or_else_a_hand_off() {
    let mut named = tempfile::NamedTempFile::new().unwrap();
    named.write_all(&[7; 4096]).unwrap();
    named.as_file().sync_all().unwrap();
    let mut options = std::fs::File::options();
    let file = options.read(true).custom_flags(libc::O_DIRECT);
    let file = file.open(&named).unwrap();
    // With cached pages in its way, a request that must not block may be refused.
    rustix::fs::fadvise(&file, 0, None, rustix::fs::Advice::DontNeed).unwrap();
    for runner in runners() {
        let once = || {
            runner.stats();
            assert_eq!(runner.run(direct(&file)).unwrap(), 7);
            row(runner.stop_stats().counts)
        };
        let (waits, hand_offs) = match (runner.way, runner.engine()) {
            (Way::Blocking, _) => (0, 0),
            (_, Engine::Syscall) => (0, 1),
            _ => (1, 0),
        };
        // The kernel does not wait for a disk that has answered before the request is made in full.
        let is_early = |row: &_| runner.lends() * waits == 1 && *row == [1, 1, 0, 0, 0, 0];
        let found = (0..200).map(|_| once()).find(|row| !is_early(row));
        assert_eq!(found, Some([1, 1, 0, 0, waits, hand_offs]));
    }
}

#[test]
fn a_helpers_line_has_the_steps_of_all_its_calls() {
    let file = pages(1);
    for runner in runners() {
        runner.stats();
        assert_eq!(runner.run(twice(&file)).unwrap(), 14);
        let rows = rows(&runner.stats());
        assert!(matches!(rows[..], [(_, [2, ..])]));
    }
}

#[test]
fn a_run_that_computes_for_long_is_handed_off_between_steps() {
    for runner in runners() {
        runner.stats();
        runner.run(churn(3, 200_000)).unwrap();
        let stats = runner.stats();
        assert_eq!(rows(&stats), []);
        assert_eq!(row(stats.counts), [0, 0, 0, 0, 0, runner.hands_off()]);
        let is_shown = stats.to_string().ends_with("1  between steps");
        assert_eq!(u64::from(is_shown), runner.hands_off());
    }
}
