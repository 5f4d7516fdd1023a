//! `btree-async`: the lookups of `btree`, from 64 tasks on one async thread.

use std::fs::File;
use std::ops::ControlFlow::{Break, Continue};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;
use cosy::{LocalRing, Shared};
use tokio::task::{LocalSet, spawn_blocking, spawn_local};
use tokio_uring::buf::fixed::FixedBufRegistry;

use super::btree::{add, descend, look_up, look_up_with_syscalls};
use super::btree_file::Tree;
use super::peer::{PREAD, SPAWN_BLOCKING, TOKIO_URING, whole};
use crate::fixture::BLOCK;
use crate::measure::{Bench, COSY, Measured, Row};
use crate::runtimes;
use crate::unavailable::Unavailable;

const TASKS: usize = 64;
const LOOKUPS: usize = 2048;

/// Spawns `task` with each number and its share of `keys`, and adds up their checksums.
async fn in_tasks<F>(keys: &[u64], task: impl Fn(usize, Vec<u64>) -> F) -> Result<u64>
where
    F: Future<Output = Result<u64>> + 'static,
{
    let shares = keys.chunks(keys.len().div_ceil(TASKS)).enumerate();
    let tasks = Vec::from_iter(shares.map(|(number, keys)| spawn_local(task(number, keys.into()))));
    let mut checksum = 0u64;
    for task in tasks {
        checksum = checksum.wrapping_add(task.await??);
    }
    Ok(checksum)
}

async fn with_cosy(ring: LocalRing, tree: Shared<File>, keys: Vec<u64>) -> Result<u64> {
    let mut checksum = 0;
    for key in keys {
        checksum = add(checksum, ring.run(look_up(&tree, key)).await?);
    }
    Ok(checksum)
}

async fn with_tokio_uring(
    tree: Rc<tokio_uring::fs::File>,
    mut page: tokio_uring::buf::fixed::FixedBuf,
    keys: Vec<u64>,
) -> Result<u64> {
    let mut checksum = 0;
    for key in keys {
        let mut offset = 0;
        let answer = loop {
            let moved;
            (moved, page) = tree.read_fixed_at(page, offset).await;
            whole(moved?, BLOCK)?;
            match descend(&page, key) {
                Continue(next) => offset = next,
                Break(answer) => break answer,
            }
        };
        checksum = add(checksum, answer);
    }
    Ok(checksum)
}

/// Blocks the async thread, which is cheapest for as long as every page is cached.
async fn with_pread(tree: Arc<File>, keys: Vec<u64>) -> Result<u64> {
    let mut page = [0; BLOCK];
    let look_up = |checksum, key| Ok(add(checksum, look_up_with_syscalls(&tree, key, &mut page)?));
    keys.into_iter().try_fold(0, look_up)
}

/// One hand-off for a whole lookup, not one for each page.
async fn with_spawn_blocking(tree: Arc<File>, keys: Vec<u64>) -> Result<u64> {
    let (mut checksum, mut page) = (0, vec![0; BLOCK]);
    for key in keys {
        let tree = tree.clone();
        let work = move || (look_up_with_syscalls(&tree, key, &mut page), page);
        let (answer, returned) = spawn_blocking(work).await?;
        (checksum, page) = (add(checksum, answer?), returned);
    }
    Ok(checksum)
}

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let Tree { path, keys, .. } = &Tree::create(bench, LOOKUPS)?;
    let cosy = || {
        let (ring, tasks, runtime) = runtimes::local_ring()?;
        Ok((ring, Shared::new(File::open(path)?), tasks, runtime))
    };
    let tokio_uring = || {
        let runtime = runtimes::tokio_uring()?;
        let pages = FixedBufRegistry::new((0..TASKS).map(|_| Vec::with_capacity(BLOCK)));
        let registered = runtime.block_on(async { pages.register() });
        registered.map_err(|error| Unavailable::uring(&error))?;
        let tree = Rc::new(tokio_uring::fs::File::from_std(File::open(path)?));
        Ok((tree, pages, runtime))
    };
    let tokio = || {
        Ok((
            Arc::new(File::open(path)?),
            LocalSet::new(),
            runtimes::tokio()?,
        ))
    };
    Row::new(keys.len())
        .variant_with(COSY, cosy, |(ring, tree, tasks, runtime)| {
            let task = |_, keys| with_cosy(ring.clone(), tree.clone(), keys);
            tasks.block_on(runtime, in_tasks(keys, task))
        })
        .variant_with(TOKIO_URING, tokio_uring, |(tree, pages, runtime)| {
            let page = |number| pages.check_out(number).expect("each task has a page");
            let task = |number, keys| with_tokio_uring(tree.clone(), page(number), keys);
            runtime.block_on(in_tasks(keys, task))
        })
        .variant_with(PREAD, tokio, |(tree, tasks, runtime)| {
            let task = |_, keys| with_pread(tree.clone(), keys);
            tasks.block_on(runtime, in_tasks(keys, task))
        })
        .variant_with(SPAWN_BLOCKING, tokio, |(tree, tasks, runtime)| {
            let task = |_, keys| with_spawn_blocking(tree.clone(), keys);
            tasks.block_on(runtime, in_tasks(keys, task))
        })
        .measure(bench)
}
