//! The runs that read a file and keep looking at what they read.

use cosy::{Compound, Engine, LocalRing, Ring, cosy};
use std::fs::{self, File};
use tokio::runtime::{self, Runtime};
use tokio::task::LocalSet;

/// Reads in each run.
const READS: u32 = 2;

macro_rules! watcher {
    ($name:ident, $bytes:literal) => {
        cosy! {
            /// Counts the reads whose array changed while it was looked at, `looks` times.
            fn $name(file: &File, reads: u32, looks: u32, steps: bool, waits: bool) -> Result<u64> {
                let mut array = [0u8; $bytes];
                let mut changes = 0;
                for _ in 0..reads {
                    let len = file.read_at(&mut array, 0)?;
                    let first = array[..len].crc32c();
                    for _ in 0..looks {
                        if steps {
                            file.metadata()?;
                        }
                        if waits {
                            thread::sleep(Duration::from_micros(100));
                        }
                        if array[..len].crc32c() != first {
                            changes += 1;
                            break;
                        }
                    }
                }
                Ok(changes)
            }
        }
    };
}

watcher!(one_page, 4096);
watcher!(many_pages, 32768);

/// Runs that look within a slice, across steps and across waits. If `long`, also across slices, which last for 1 MiB
/// of looking.
fn watchers(file: &File, long: bool) -> Vec<Compound<'_, u64>> {
    let mut watchers = vec![
        one_page(file, READS, 4, false, false),
        many_pages(file, READS, 1, false, false),
        one_page(file, READS, 2, true, false),
        many_pages(file, READS, 1, true, false),
        one_page(file, READS, 1, false, true),
        many_pages(file, READS, 1, false, true),
    ];
    if long {
        watchers.push(one_page(file, READS, 130, false, false));
        watchers.push(many_pages(file, READS, 17, false, false));
    }
    watchers
}

#[derive(Clone, Copy, Debug)]
pub enum Way {
    Blocking,
    Batch,
    Async,
    Local,
}

impl Way {
    pub const ALL: [Self; 4] = [Self::Blocking, Self::Batch, Self::Async, Self::Local];
}

enum AnyRing {
    Shared(Ring),
    Local(LocalRing),
}

pub struct Seen {
    pub reads: u64,
    pub changes: u64,
}

/// A ring on the kernel engine, and a way to use it. The process has one at a time.
pub struct Runner {
    way: Way,
    ring: AnyRing,
    tasks: LocalSet,
    runtime: Runtime,
}

impl Runner {
    pub fn new(way: Way) -> Self {
        let runtime = runtime::Builder::new_current_thread().enable_io().build();
        let (runtime, tasks) = (runtime.unwrap(), LocalSet::new());
        let builder = Ring::builder().engine(Engine::Kernel);
        let ring = match way {
            Way::Local => {
                AnyRing::Local(tasks.block_on(&runtime, async { builder.build_local().unwrap() }))
            }
            _ => AnyRing::Shared(builder.build().unwrap()),
        };
        Self {
            way,
            ring,
            tasks,
            runtime,
        }
    }

    /// Runs each kind of watcher once.
    pub fn watch(&self, file: &File, long: bool) -> Seen {
        let watchers = watchers(file, long);
        let reads = watchers.len() as u64 * u64::from(READS);
        let mut changes = 0;
        if let (AnyRing::Shared(ring), Way::Batch) = (&self.ring, self.way) {
            let add = |_, result: Result<u64, _>| changes += result.unwrap();
            ring.run_batch(watchers, usize::MAX, add).unwrap();
        } else {
            changes = watchers.into_iter().map(|each| self.run(each)).sum();
        }
        Seen { reads, changes }
    }

    fn run(&self, watcher: Compound<'_, u64>) -> u64 {
        let result = match (&self.ring, self.way) {
            (AnyRing::Shared(ring), Way::Blocking) => ring.run_blocking(watcher),
            (AnyRing::Shared(ring), _) => self.tasks.block_on(&self.runtime, ring.run(watcher)),
            (AnyRing::Local(ring), _) => self.tasks.block_on(&self.runtime, ring.run(watcher)),
        };
        result.unwrap()
    }

    /// `CosySharedReads` of the ring, or 0 while the kernel will not say.
    pub fn shared_reads(&self) -> u64 {
        let infos = fs::read_dir("/proc/self/fdinfo").unwrap();
        let text: String = infos
            .filter_map(|info| fs::read_to_string(info.ok()?.path()).ok())
            .collect();
        let counts = text
            .lines()
            .filter_map(|line| line.strip_prefix("CosySharedReads:"));
        let counts = counts.map(|count| count.trim().parse().unwrap());
        counts.max().unwrap_or(0)
    }
}
