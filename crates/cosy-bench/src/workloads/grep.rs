//! `grep`: lists the files, of 8 KiB each, that contain a string.

use anyhow::Result;
use cosy::cosy;
use memchr::memmem::Finder;

use super::peer::{SYSCALLS, map_at, open_at};
use crate::fixture::{Folder, checksum_of_list};
use crate::measure::{Bench, COSY, MMAP, Measured, Row};
use crate::os;

const FILES: usize = 1000;
const FILE_BYTES: usize = 8192;
const MATCH_EVERY: usize = 10;
const NEEDLE: &[u8] = b"spin_lock_irqsave";

/// The text is made of these, so that it has near misses as source code does.
const WORDS: &str = "static int void struct return if else for while unsigned long const char \
    size err ret goto out flags lock unlock spin_lock spin_unlock mutex_lock list_add inode page \
    state = == -> ( ) { } ;\n ;\n\t ,\n\t\t 0 1 NULL the of to is";

cosy! {
    const BUFFER: usize = 16384;

    /// A short read is the end of a regular file. Reads overlap by the length of the needle.
    fn has(file: &File, needle: &[u8], buffer: &mut [u8]) -> Result<bool> {
        let mut offset = 0u64;
        loop {
            let len = file.read_at(buffer, offset)?;
            if buffer[..len].find(needle).is_some() {
                return Ok(true);
            }
            if len < BUFFER {
                return Ok(false);
            }
            offset += (BUFFER - needle.len()) as u64;
        }
    }

    /// Lists the positions of the matching names, and returns their number.
    fn grep(dir: &File, names: &[&Path], needle: &[u8], matches: &mut [u32]) -> Result<usize> {
        let mut buffer = [0u8; BUFFER];
        let mut count = 0;
        for (position, name) in names.iter().enumerate() {
            if has(&dir.open_at(name)?, needle, &mut buffer)? {
                matches[count] = position as u32;
                count += 1;
            }
        }
        Ok(count)
    }
}

fn with_syscalls(folder: &Folder, buffer: &mut [u8]) -> Result<u64> {
    let finder = Finder::new(NEEDLE);
    let mut matches = Vec::with_capacity(folder.names.len());
    for (position, name) in folder.c_names.iter().enumerate() {
        let file = open_at(&folder.handle, name)?;
        for offset in (0..).step_by(BUFFER - NEEDLE.len()) {
            let len = rustix::io::pread(&file, &mut *buffer, offset)?;
            let found = finder.find(&buffer[..len]).is_some();
            matches.extend(found.then_some(position as u32));
            if found || len < BUFFER {
                break;
            }
        }
    }
    Ok(checksum_of_list(&matches))
}

fn with_maps(folder: &Folder) -> Result<u64> {
    let finder = Finder::new(NEEDLE);
    let mut matches = Vec::with_capacity(folder.names.len());
    for (position, name) in folder.c_names.iter().enumerate() {
        let found = finder.find(&map_at(&folder.handle, name)?);
        matches.extend(found.map(|_| position as u32));
    }
    Ok(checksum_of_list(&matches))
}

fn text(index: usize, words: &[&str]) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(index as u64);
    let mut text = Vec::with_capacity(2 * FILE_BYTES);
    while text.len() < FILE_BYTES {
        text.extend_from_slice(words[random.usize(..words.len())].as_bytes());
        text.push(b' ');
    }
    text.truncate(FILE_BYTES);
    if index % MATCH_EVERY == 1 {
        let start = random.usize(..FILE_BYTES - NEEDLE.len());
        text[start..][..NEEDLE.len()].copy_from_slice(NEEDLE);
    }
    text
}

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let (count, words) = (bench.scaled(FILES), Vec::from_iter(WORDS.split(' ')));
    let file = |index| (format!("file-{index:05}.c"), text(index, &words));
    let folder = &Folder::create(bench.dir.join("files"), count, file)?;
    let mut matches = vec![0; count];
    Row::new(count)
        .variant(COSY, || {
            let compound = grep(&folder.handle, &folder.names, NEEDLE, &mut matches);
            let found = bench.ring.run_blocking(compound)?;
            Ok(checksum_of_list(&matches[..found]))
        })
        .variant_with(
            SYSCALLS,
            || os::buffer(BUFFER),
            |buffer| with_syscalls(folder, buffer),
        )
        .variant(MMAP, || with_maps(folder))
        .measure(bench)
}
