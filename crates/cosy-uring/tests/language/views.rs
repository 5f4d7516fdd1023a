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
