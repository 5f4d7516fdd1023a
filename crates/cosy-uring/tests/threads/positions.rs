//! A file's position moves as it does for `read(2)` and `write(2)`.

use std::io::Seek;
use std::sync::Barrier;
use std::thread;

use cosy::{Shared, cosy};

use crate::fixtures::*;
use crate::support::in_own_process;
use crate::watch::*;

cosy! {
    fn write_blocks(mut file: &File, count: u8) -> Result<()> {
        let mut block = Aligned::new([0u8; 4096]);
        for number in 0..count {
            block.fill(number + 1);
            file.write_all(&block)?;
        }
        Ok(())
    }

    fn read_blocks(mut file: &File, into: &mut [u8]) -> Result<usize> {
        let mut block = Aligned::new([0u8; 4096]);
        let mut total = 0;
        while total + 4096 <= into.len() {
            let len = file.read(&mut block)?;
            if len == 0 {
                break;
            }
            into[total..total + len].copy_from_slice(&block[..len]);
            total += len;
        }
        Ok(total)
    }

    /// Counts each record in `seen`, and gives the number of reads that were not one whole record.
    fn tally(mut file: &File, size: usize, seen: &mut [u8]) -> Result<u32> {
        let mut record = [0u8; 4096];
        let mut torn = 0;
        loop {
            let len = file.read(&mut record[..size])?;
            if len == 0 {
                return Ok(torn);
            }
            if len == size && record[..size - 2] == record[2..size] {
                seen[u16::from_le_bytes([record[0], record[1]]) as usize] += 1;
            } else {
                torn += 1;
            }
        }
    }
}

const RECORDS: usize = 256;

/// A cold file of records, each of which repeats its number.
fn records(size: usize) -> Shared<std::fs::File> {
    let record = |number| (number as u16).to_le_bytes().repeat(size / 2);
    let file = file_of(&(0..RECORDS).map(record).collect::<Vec<_>>().concat());
    evict(&file);
    Shared::new(file)
}

#[track_caller]
fn assert_each_once(tallies: &[[u8; RECORDS]]) {
    for number in 0..RECORDS {
        let count: u8 = tallies.iter().map(|seen| seen[number]).sum();
        assert_eq!(count, 1, "the reads of record {number}");
    }
}

#[test]
fn direct_writes_follow_one_another() {
    each(EVERY_WAY, |runner| {
        // A write over blocks that exist ends after its submission, and one that extends a file in it.
        for old in [&[9; 5 * PAGE][..], b""] {
            let file = file_of(old);
            evict(&file);
            let mut direct = reopen(&file, libc::O_DIRECT);
            runner.run(write_blocks(&direct, 5)).unwrap();
            assert!(content_of(&file) == [1, 2, 3, 4, 5].map(|byte| [byte; PAGE]).concat());
            assert_eq!(direct.stream_position().unwrap(), 5 * PAGE as u64);
        }
    });
}

#[test]
fn direct_reads_reach_the_end_of_the_file() {
    each(EVERY_WAY, |runner| {
        let content = pattern(5 * PAGE);
        let file = file_of(&content);
        evict(&file);
        let mut direct = reopen(&file, libc::O_DIRECT);
        let mut read = vec![0; 8 * PAGE];
        let len = runner.run(read_blocks(&direct, &mut read)).unwrap();
        assert_eq!(len, content.len());
        assert!(read[..len] == content);
        assert_eq!(direct.stream_position().unwrap(), len as u64);
    });
}

#[test]
fn runs_that_share_the_position_of_a_cold_file_read_each_block_once() {
    each_natively(CONCURRENT, |runner| {
        let file = records(PAGE);
        let mut tallies = [[0; RECORDS]; 2];
        let runs = tallies.iter_mut().map(|seen| tally(&file, PAGE, seen));
        for torn in runner.run_all(runs.collect()) {
            assert_eq!(torn.unwrap(), 0);
        }
        assert_each_once(&tallies);
    });
}

#[test]
fn threads_that_share_a_cold_file_read_whole_records() {
    const SIZE: usize = 4000;
    each_natively(EVERY_WAY, |first| {
        let (engine, way) = (first.engine(), first.way);
        let (file, start) = (&records(SIZE), &Barrier::new(4));
        let mut tallies = [[0; RECORDS]; 4];
        thread::scope(|scope| {
            for seen in &mut tallies {
                scope.spawn(move || {
                    let runner = runner(engine, way);
                    start.wait();
                    let torn = runner.run(tally(file, SIZE, seen)).unwrap();
                    assert_eq!(torn, 0, "reads joined ranges that are not adjacent");
                });
            }
        });
        assert_each_once(&tallies);
    });
}

/// Linux 5.9 and 5.10 may give 0 for `RWF_NOWAIT` anywhere in a file.
#[test]
fn a_read_that_may_not_wait_and_gives_nothing_is_not_the_end_of_the_file() {
    cosy! {
        fn read_once_at(file: &File, into: &mut [u8]) -> Result<usize> {
            file.read_at(into, 0)
        }

        fn read_once(mut file: &File, into: &mut [u8]) -> Result<usize> {
            file.read(into)
        }
    }
    in_own_process(|| {
        intercept(libc::SYS_preadv2, Some((5, libc::RWF_NOWAIT as u32)), 0);
        each(EVERY_WAY, |runner| {
            let content = pattern(3 * PAGE);
            for read in [read_once_at, read_once, read_blocks] {
                let (file, mut bytes) = (file_of(&content), vec![0; 4 * PAGE]);
                let len = runner.run(read(&file, &mut bytes)).unwrap();
                assert_eq!(len, content.len());
                assert!(bytes[..len] == content);
            }
        });
    });
}
