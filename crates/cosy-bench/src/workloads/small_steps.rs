//! Async runs of one step on 128 bytes, which show what it costs to place a step on a thread.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use cosy::{Compound, LocalRing, Shared, cosy};
use rustix::fs::{MemfdFlags, memfd_create};
use tokio::runtime::Runtime;
use tokio::task::{LocalSet, spawn_blocking, spawn_local};

use super::peer::{ON_DISK, SPAWN_BLOCKING};
use crate::fixture::{self, BLOCK, first_word};
use crate::measure::{Bench, COSY, Measured, Row};
use crate::runtimes::{self, local_ring};
use crate::unavailable::Unavailable;

const STEPS: usize = 2048;
const BLOCKS: u64 = 64;
const MANY_TASKS: usize = 64;
const TMPFS: &str = "/dev/shm";

cosy! {
    const BYTES: usize = 128;

    fn store(file: &File, record: &[u8], offset: u64) -> Result<()> {
        file.write_all_at(record, offset)
    }

    pub fn load(file: &File, offset: u64) -> Result<u64> {
        let mut record = [0u8; BYTES];
        file.read_exact_at(&mut record, offset)?;
        Ok(u64::from_le_bytes(record[..8].try_into().unwrap()))
    }

    fn open_and_load(path: &Path, offset: u64) -> Result<u64> {
        load(&File::open(path)?, offset)
    }
}

/// Has `tasks` tasks `write` a record for each of `steps`, and adds up the records' first words.
async fn write_all<W>(steps: usize, tasks: usize, write: W) -> Result<u64>
where
    W: AsyncFn([u8; BYTES], u64) -> Result<()> + Clone + 'static,
{
    let task = |first| {
        let write = write.clone();
        spawn_local(async move {
            let mut checksum = 0u64;
            for step in (first..steps).step_by(tasks) {
                let record = [step as u8 | 1; BYTES];
                write(record, (step * BYTES) as u64).await?;
                checksum = checksum.wrapping_add(first_word(&record));
            }
            anyhow::Ok(checksum)
        })
    };
    let mut checksum = 0u64;
    for task in Vec::from_iter((0..tasks).map(task)) {
        checksum = checksum.wrapping_add(task.await??);
    }
    Ok(checksum)
}

fn writes(bench: &Bench<'_>, tasks: usize, is_local: bool) -> Result<Measured> {
    let steps = bench.scaled(STEPS);
    let blocks = (steps * BYTES).div_ceil(BLOCK) as u64;
    let file = &fixture::block_file(&bench.dir.join("records"), blocks)?;
    let (shared, counted) = (Shared::new(file.try_clone()?), Arc::new(file.try_clone()?));
    let tokio = || Ok((LocalSet::new(), runtimes::tokio()?));
    let row = Row::new(steps)
        .reset(|| fixture::fill(file, blocks, 1))
        .digest(|| fixture::digest(file, 0));
    let row = match is_local {
        true => row.variant_with(COSY, local_ring, |(ring, set, runtime)| {
            let (ring, file) = (ring.clone(), shared.clone());
            let write = async move |record: [u8; BYTES], offset| {
                Ok(ring.run(store(&file, &record, offset)).await?)
            };
            set.block_on(runtime, write_all(steps, tasks, write))
        }),
        false => row.variant_with(COSY, tokio, |(set, runtime)| {
            let (ring, file) = (bench.ring.clone(), shared.clone());
            let write = async move |record: [u8; BYTES], offset| {
                Ok(ring.run(store(&file, &record, offset)).await?)
            };
            set.block_on(runtime, write_all(steps, tasks, write))
        }),
    };
    row.variant_with(SPAWN_BLOCKING, tokio, |(set, runtime)| {
        let file = counted.clone();
        let write = async move |record: [u8; BYTES], offset| {
            let file = file.clone();
            Ok(spawn_blocking(move || file.write_all_at(&record, offset)).await??)
        };
        set.block_on(runtime, write_all(steps, tasks, write))
    })
    .measure(bench)
}

pub fn write_local(bench: &Bench<'_>) -> Result<Measured> {
    writes(bench, 1, true)
}

pub fn write_local_many(bench: &Bench<'_>) -> Result<Measured> {
    writes(bench, MANY_TASKS, true)
}

pub fn write_ring(bench: &Bench<'_>) -> Result<Measured> {
    writes(bench, 1, false)
}

pub fn write_ring_many(bench: &Bench<'_>) -> Result<Measured> {
    writes(bench, MANY_TASKS, false)
}

/// Compares `read` of a file in memory with the same of one on the disk, both filled alike.
fn reads<F: ?Sized>(
    bench: &Bench<'_>,
    [in_memory, on_disk]: [&F; 2],
    read: impl Fn(&F, u64) -> Compound<'_, u64>,
) -> Result<Measured> {
    let steps = bench.scaled(STEPS) as u64;
    let pass = |file, (ring, set, runtime): &mut (LocalRing, LocalSet, Runtime)| {
        set.block_on(runtime, async {
            let mut checksum = 0u64;
            for step in 0..steps {
                let word = ring.run(read(file, step % BLOCKS * BLOCK as u64)).await?;
                checksum = checksum.wrapping_add(word);
            }
            Ok(checksum)
        })
    };
    Row::new(steps as usize)
        .variant_with(COSY, local_ring, |local| pass(in_memory, local))
        .variant_with(ON_DISK, local_ring, |local| pass(on_disk, local))
        .measure(bench)
}

fn memfd_and_file(bench: &Bench<'_>) -> Result<[File; 2]> {
    let memfd = File::from(memfd_create("records", MemfdFlags::CLOEXEC)?);
    fixture::fill(&memfd, BLOCKS, 1)?;
    Ok([
        memfd,
        fixture::block_file(&bench.dir.join("records"), BLOCKS)?,
    ])
}

pub fn read_shared(bench: &Bench<'_>) -> Result<Measured> {
    let files = memfd_and_file(bench)?.map(Shared::new);
    reads(bench, files.each_ref(), load)
}

pub fn read_borrowed(bench: &Bench<'_>) -> Result<Measured> {
    let files = memfd_and_file(bench)?;
    reads(bench, files.each_ref(), load)
}

pub fn read_opened(bench: &Bench<'_>) -> Result<Measured> {
    let in_memory = match tempfile::NamedTempFile::with_prefix_in("cosy-bench-", TMPFS) {
        Ok(file) => file,
        Err(error) => {
            return Ok(Measured {
                unavailable: vec![(COSY, Unavailable(format!("cannot use {TMPFS}: {error}")))],
                ..Measured::default()
            });
        }
    };
    fixture::fill(in_memory.as_file(), BLOCKS, 1)?;
    let on_disk = bench.dir.join("records");
    fixture::block_file(&on_disk, BLOCKS)?;
    reads::<Path>(bench, [in_memory.path(), &on_disk], |path, offset| {
        open_and_load(path, offset)
    })
}
