//! Which reads become views.

use std::fs;
use std::io::{Read, Seek, Write};

use cosy::{Engine, cosy};

use crate::support::{in_own_process, rings};

const PAGES: usize = 3;

macro_rules! copy {
    ($name:ident, $buffer:ident => $($change:expr)?) => {
        cosy! {
            fn $name(mut from: &File, mut to: &File) -> Result<()> {
                let mut $buffer = [0u8; 4096];
                loop {
                    let len = from.read(&mut $buffer)?;
                    if len == 0 {
                        return Ok(());
                    }
                    $($change;)?
                    to.write_all(&$buffer[..len])?;
                }
            }
        }
    };
}

copy!(passes_on, buffer =>);
copy!(changes, buffer => buffer[1] ^= 0xff);

/// The reads that have copied nothing, as the patched kernel counts them for this process's one ring.
/// Each of that ring's fds shows the count.
fn shared_reads() -> usize {
    let infos = fs::read_dir("/proc/self/fdinfo").unwrap();
    let text: String = infos
        .filter_map(|info| fs::read_to_string(info.ok()?.path()).ok())
        .collect();
    let counts = text
        .lines()
        .filter_map(|line| line.strip_prefix("CosySharedReads:"));
    counts
        .map(|count| count.trim().parse::<usize>().unwrap())
        .max()
        .unwrap()
}

/// Checks the listing of a copy, what it writes, and what the kernel says that it did.
fn check(is_changed: bool) {
    let (is_view, second_byte) = if is_changed { (false, !7) } else { (true, 7) };
    for ring in rings() {
        let [mut from, mut to] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        from.write_all(&[7; PAGES * 4096]).unwrap();
        // Writeback has no reason to lock a clean page.
        from.sync_data().unwrap();
        from.rewind().unwrap();
        let compound = if is_changed {
            changes(&from, &to)
        } else {
            passes_on(&from, &to)
        };
        let listing = compound.program().to_string();
        assert_eq!(listing.contains(" view "), is_view, "{listing}");
        ring.run_blocking(compound).unwrap();
        if ring.engine() == Engine::Kernel {
            assert_eq!(shared_reads(), if is_view { PAGES } else { 0 });
        }

        let (mut page, mut copied) = ([7; 4096], Vec::new());
        page[1] = second_byte;
        to.rewind().unwrap();
        to.read_to_end(&mut copied).unwrap();
        assert_eq!(copied, page.repeat(PAGES));
    }
}

#[test]
fn a_read_that_is_only_written_on_becomes_a_view() {
    in_own_process(|| check(false));
}

#[test]
fn a_read_into_a_buffer_that_changes_stays_a_copy() {
    in_own_process(|| check(true));
}

cosy! {
    fn checks_each_block(file: &File) -> Result<u64> {
        let mut block = [0u8; 4096];
        let mut sum = 0;
        for index in 0..3 {
            file.read_exact_at(&mut block, index * 4096)?;
            sum += block[1] as u64;
            file.metadata()?;
        }
        Ok(sum)
    }

    fn checks_each_block_late(file: &File) -> Result<u64> {
        let mut block = [0u8; 4096];
        let mut sum = 0;
        for index in 0..3 {
            file.read_exact_at(&mut block, index * 4096)?;
            file.metadata()?;
            sum += block[1] as u64;
        }
        Ok(sum)
    }

    /// The last read is short, and leaves the end of the one before.
    fn checks_what_a_short_read_leaves(file: &File) -> Result<u64> {
        let mut block = [0u8; 8192];
        let mut sum = 0;
        for index in 0..2 {
            file.read_at(&mut block, index * 8192)?;
            sum += block[8191] as u64;
            file.metadata()?;
        }
        Ok(sum)
    }

    /// The last read fails, and leaves the one before.
    fn checks_what_a_failed_read_leaves(file: &File) -> Result<u64> {
        let mut block = [0u8; 4096];
        let mut offset = 0;
        while file.read_exact_at(&mut block, offset).is_ok() {
            offset += 4096;
            file.metadata()?;
        }
        Ok(block[1] as u64)
    }

    fn searches(file: &File, needle: &[u8]) -> Result<u64> {
        let mut block = [0u8; 16384];
        let len = file.read_at(&mut block, 0)?;
        let (at, number) = (block[..len].find(needle), block[..len].parse_decimal::<i64>());
        file.metadata()?;
        Ok(at.unwrap_or(0) as u64 + number.unwrap_or(0) as u64)
    }

    fn sends(file: &File, to: &UnixStream) -> Result<u64> {
        let mut block = [0u8; 4096];
        file.read_exact_at(&mut block, 0)?;
        to.write_all_zero_copy(&block)?;
        Ok(0)
    }

    fn sends_and_checks(file: &File, to: &UnixStream) -> Result<u64> {
        let mut block = [0u8; 4096];
        file.read_exact_at(&mut block, 0)?;
        to.write_all_zero_copy(&block)?;
        Ok(block[1] as u64)
    }
}

/// A file whose pages are full of 1, 2 and 3.
fn numbered_pages() -> fs::File {
    let mut file = tempfile::tempfile().unwrap();
    let pages = [1, 2, 3].map(|number| [number; 4096]);
    file.write_all(pages.as_flattened()).unwrap();
    file
}

#[test]
fn a_view_is_bound_again_only_where_it_is_dead() {
    let file = numbered_pages();
    let long_needle = [[2; 4096], [3; 4096]].concat();
    for ring in rings() {
        for (compound, binds, sum) in [
            (checks_each_block(&file), 2, 6),
            (checks_each_block_late(&file), 1, 6),
            (searches(&file, &long_needle), 2, 4096),
            (checks_what_a_short_read_leaves(&file), 1, 4),
            (checks_what_a_failed_read_leaves(&file), 1, 3),
        ] {
            let listing = compound.program().to_string();
            assert_eq!(listing.matches(" view ").count(), binds, "{listing}");
            assert_eq!(ring.run_blocking(compound).unwrap(), sum, "{listing}");
        }
    }
}

#[test]
fn an_array_that_is_still_needed_is_not_sent_by_reference() {
    let file = numbered_pages();
    for ring in rings() {
        let (ours, mut peer) = std::os::unix::net::UnixStream::pair().unwrap();
        for (compound, by_reference, result) in [
            (sends(&file, &ours), true, 0),
            (sends_and_checks(&file, &ours), false, 1),
        ] {
            let listing = compound.program().to_string();
            assert_eq!(listing.contains("send_zc"), by_reference, "{listing}");
            assert_eq!(ring.run_blocking(compound).unwrap(), result);
            let mut sent = [0; 4096];
            peer.read_exact(&mut sent).unwrap();
            assert_eq!(sent, [1; 4096]);
        }
    }
}
