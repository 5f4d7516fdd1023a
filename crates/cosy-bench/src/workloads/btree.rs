//! `btree`, `btree-blocking` and `btree-direct`: point lookups in a tree of four levels.
//!
//! A page is 256 pairs of little-endian words. The first pair is the number of entries and the
//! page's height above the leaves. An entry is a key with its value, or in an inner page the least
//! key of a child with the child's offset. The root is at offset 0.

use std::fs::File;
use std::ops::ControlFlow::{self, Break, Continue};
use std::os::fd::AsFd;

use anyhow::Result;
use cosy::{Ring, cosy};

use super::btree_file::Tree;
use super::peer::{BPF_LOOP, SYSCALLS, URING, finish_blocks, read_exact_at};
use crate::bpf;
use crate::fixture::{self, BLOCK, first_word};
use crate::measure::{Bench, COSY, MMAP, Measured, Row};
use crate::os::bpf_loop::{BpfLoop, Program};
use crate::os::{self, uring::Uring};

const IN_FLIGHT: usize = 32;
const LOOKUPS: usize = 2048;
const DIRECT_LOOKUPS: usize = 512;

cosy! {
    pub fn look_up(tree: &File, key: u64) -> Result<Option<u64>> {
        let mut page = Aligned::new([0u8; 4096]);
        let mut offset = 0;
        loop {
            tree.read_exact_at(&mut page, offset)?;
            let count = word(&page, 0) as usize;
            let entry = page[16..].upper_bound_le(count, 16, key) * 16;
            if entry == 0 {
                return Ok(None);
            }
            offset = word(&page, entry + 8);
            if word(&page, 8) == 0 {
                return Ok(if word(&page, entry) == key { Some(offset) } else { None });
            }
        }
    }

    fn word(page: &[u8], at: usize) -> u64 {
        u64::from_le_bytes(page[at..at + 8].try_into().unwrap())
    }
}

/// One step of a peer's lookup: the offset of the next page, or the answer.
#[inline]
pub fn descend(page: &[u8], key: u64) -> ControlFlow<Option<u64>, u64> {
    let pairs = page.as_chunks::<16>().0;
    let (count, height) = (first_word(&pairs[0]), first_word(&pairs[0][8..]));
    let index = pairs[1..][..count as usize].partition_point(|entry| first_word(entry) <= key);
    let (found, value) = (first_word(&pairs[index]), first_word(&pairs[index][8..]));
    match (index, height) {
        (0, _) => Break(None),
        (_, 0) => Break((found == key).then_some(value)),
        _ => Continue(value),
    }
}

pub fn look_up_with_syscalls(tree: &File, key: u64, page: &mut [u8]) -> Result<Option<u64>> {
    let mut offset = 0;
    loop {
        read_exact_at(tree, page, offset)?;
        match descend(page, key) {
            Continue(next) => offset = next,
            Break(answer) => return Ok(answer),
        }
    }
}

/// Adds an answer to a checksum that does not depend on their order.
#[inline]
pub fn add(checksum: u64, answer: Option<u64>) -> u64 {
    checksum.wrapping_add(answer.unwrap_or(1))
}

fn with_cosy(ring: &Ring, tree: &File, keys: &[u64]) -> Result<u64> {
    let (mut checksum, mut failure) = (0, None);
    let lookups = keys.iter().map(|&key| look_up(tree, key));
    ring.run_batch(lookups, IN_FLIGHT, |_, answer| match answer {
        Ok(answer) => checksum = add(checksum, answer),
        Err(error) => failure = Some(error),
    })?;
    failure.map_or(Ok(checksum), |error| Err(error.into()))
}

fn with_syscalls(tree: &File, keys: &[u64], page: &mut [u8]) -> Result<u64> {
    let look_up = |checksum, &key| Ok(add(checksum, look_up_with_syscalls(tree, key, page)?));
    keys.iter().try_fold(0, look_up)
}

/// Takes [`IN_FLIGHT`] lookups down the tree together, with one syscall for each level.
fn with_uring(keys: &[u64], uring: &mut Uring<'_>) -> Result<u64> {
    let mut checksum = 0;
    let mut lookups = Vec::with_capacity(IN_FLIGHT);
    for keys in keys.chunks(IN_FLIGHT) {
        lookups.extend(keys.iter().map(|&key| (key, 0)));
        while !lookups.is_empty() {
            for (cell, &(_, offset)) in lookups.iter().enumerate() {
                uring.read(0, cell, BLOCK, offset);
            }
            finish_blocks(uring, lookups.len())?;
            let mut cell = 0;
            lookups.retain_mut(|(key, offset)| {
                let next = descend(uring.cell(cell), *key);
                cell += 1;
                match next {
                    Continue(next) => *offset = next,
                    Break(answer) => checksum = add(checksum, answer),
                }
                next.is_continue()
            });
        }
    }
    Ok(checksum)
}

fn load_bpf(tree: &File) -> Result<BpfLoop> {
    let ring = BpfLoop::new(&Program {
        source: bpf::BTREE,
        constants: &[("MAX_LOOKUPS", LOOKUPS)],
        sq_entries: IN_FLIGHT,
        memory_bytes: LOOKUPS * size_of::<[u64; 3]>() + (1 + IN_FLIGHT) * BLOCK,
        file_slots: 1,
    })?;
    ring.set_file(0, tree.as_fd())?;
    Ok(ring)
}

/// The words are those of `struct memory` in `bpf/btree.bpf.c`.
fn with_bpf(keys: &[u64], ring: &mut BpfLoop) -> Result<u64> {
    let mut checksum = 0;
    for keys in keys.chunks(LOOKUPS) {
        let (counts, lookups) = ring.words().split_at_mut(3);
        counts.copy_from_slice(&[keys.len() as u64, 0, 0]);
        for ([place, _, _], &key) in lookups.as_chunks_mut().0.iter_mut().zip(keys) {
            *place = key;
        }
        ring.run()?;
        for &[_, is_found, value] in &ring.words()[3..].as_chunks().0[..keys.len()] {
            checksum = add(checksum, (is_found != 0).then_some(value));
        }
    }
    Ok(checksum)
}

fn with_map(map: &[u8], keys: &[u64]) -> u64 {
    let look_up = |&key| {
        let mut offset = 0;
        loop {
            match descend(&map[offset as usize..][..BLOCK], key) {
                Continue(next) => offset = next,
                Break(answer) => return answer,
            }
        }
    };
    keys.iter().map(look_up).fold(0, add)
}

fn row<'a>(ring: &'a Ring, file: &'a File, keys: &'a [u64]) -> Row<'a> {
    let uring = || Uring::new(&[file.as_fd()], IN_FLIGHT, BLOCK);
    Row::new(keys.len())
        .variant(COSY, || with_cosy(ring, file, keys))
        .variant_with(
            SYSCALLS,
            || os::buffer(BLOCK),
            |page| with_syscalls(file, keys, page),
        )
        .variant_with(URING, uring, |uring| with_uring(keys, uring))
        .variant_with(BPF_LOOP, || load_bpf(file), |ring| with_bpf(keys, ring))
}

pub fn cached(bench: &Bench<'_>) -> Result<Measured> {
    let Tree { file, keys, .. } = &Tree::create(bench, LOOKUPS)?;
    row(bench.ring, file, keys)
        .variant_with(MMAP, || os::map(file), |map| Ok(with_map(map, keys)))
        .measure(bench)
}

pub fn direct(bench: &Bench<'_>) -> Result<Measured> {
    let Tree { path, keys, .. } = &Tree::create(bench, DIRECT_LOOKUPS)?;
    match &fixture::open_direct(path)? {
        Some(file) => row(bench.ring, file, keys).measure(bench),
        None => Ok(Measured::without(fixture::NO_DIRECT)),
    }
}

/// One lookup at a time, as code that blocks would do them.
pub fn blocking(bench: &Bench<'_>) -> Result<Measured> {
    let Tree { file, keys, .. } = &Tree::create(bench, LOOKUPS)?;
    let one = |checksum, &key| Ok(add(checksum, bench.ring.run_blocking(look_up(file, key))?));
    Row::new(keys.len())
        .variant(COSY, || keys.iter().try_fold(0, one))
        .variant_with(
            SYSCALLS,
            || os::buffer(BLOCK),
            |page| with_syscalls(file, keys, page),
        )
        .variant_with(MMAP, || os::map(file), |map| Ok(with_map(map, keys)))
        .measure(bench)
}
