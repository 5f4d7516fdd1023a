//! Which thread makes a step, and that the ways round a hand-off change no result.

use std::fs::{self, File};
use std::io::{Read, Seek, Write};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use cosy::{Engine, ErrorKind, Shared, cosy};
use rustix::fs::{MemfdFlags, memfd_create};

use crate::fixtures::*;
use crate::support::{Runner, become_unprivileged, in_own_process, poll_once};
use crate::watch::*;

cosy! {
    fn read_at(file: &File, into: &mut [u8], offset: u64) -> Result<usize> {
        file.read_at(into, offset)
    }

    fn read_on(mut file: &File, into: &mut [u8]) -> Result<()> {
        file.read_exact(into)
    }

    fn open_and_read(folder: &File, name: &OsStr, into: &mut [u8]) -> Result<usize> {
        folder.open_beneath(name)?.read(into)
    }

    fn last_byte_of_page(file: &File, number: u64) -> Result<u8> {
        let mut page = Aligned::new([0u8; 4096]);
        file.read_exact_at(&mut page, number * 4096)?;
        Ok(page[4095])
    }

    fn write_then_nap(file: &File, byte: u8, time: Duration) -> Result<u8> {
        file.write_all_at(&[byte], byte as u64)?;
        thread::sleep(time);
        Ok(byte)
    }

    fn create(path: &Path) -> Result<()> {
        File::create(path)?;
        Ok(())
    }

    fn sizes(path: &Path, other: &File, grows: bool) -> Result<(u64, u64)> {
        let file = File::open(path)?;
        if grows {
            other.write_all_at(b"x", 99)?;
        }
        Ok((file.metadata()?.len(), other.metadata()?.len()))
    }
}

const HOLE: usize = 2 * PAGE;

fn workers() -> usize {
    let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
    let names = threads.flat_map(|thread| fs::read_to_string(thread.path().join("comm")));
    let is_worker = |name: &String| name.starts_with("cosy-worker") || name.starts_with("iou-wrk");
    names.filter(is_worker).count()
}

/// Gives `file` a hole and some bytes, and returns all that it then holds.
fn fill(file: &File) -> Vec<u8> {
    file.write_all_at(&pattern(5000), HOLE as u64).unwrap();
    [vec![0; HOLE], pattern(5000)].concat()
}

fn memfd() -> File {
    memfd_create("placement", MemfdFlags::CLOEXEC)
        .unwrap()
        .into()
}

fn read_ranges(runner: &Runner, file: &File, content: &[u8]) {
    for (offset, len) in [(0, 128), (HOLE + 1, 128), (100, 20_000), (20_000, 8)] {
        let mut buffers = vec![vec![1; len]; 8];
        let reads = (buffers.iter_mut()).map(|into| read_at(file, into, offset as u64));
        let counts = runner.run_all(reads.collect());
        let rest = content.get(offset..).unwrap_or_default();
        for (buffer, count) in buffers.iter().zip(counts) {
            assert!(buffer[..count.unwrap()] == rest[..len.min(rest.len())]);
        }
    }
}

/// Runs `case` for the engines that place steps themselves.
fn on_stock_engines(case: impl Fn(&Runner) + Send + Sync + 'static) {
    each_setting(CONCURRENT, move |engine, way| {
        case(&runner(
            if engine == Engine::Kernel {
                Engine::Uring
            } else {
                engine
            },
            way,
        ));
    });
}

#[test]
fn a_read_of_a_file_in_memory_starts_no_worker() {
    in_own_process(|| {
        // An argument's position needs a worker while the machine swaps.
        intercept(libc::SYS_sysinfo, None, 0);
        on_stock_engines(|runner| {
            let named = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
            for file in [memfd(), named.reopen().unwrap()] {
                let content = fill(&file);
                read_ranges(runner, &file, &content);
                let file = Shared::new(file);
                read_ranges(runner, &file, &content);
                let mut bytes = vec![1; HOLE + 9];
                runner.run(read_on(&file, &mut bytes)).unwrap();
                assert!(bytes == content[..HOLE + 9]);
                assert_eq!((&*file).stream_position().unwrap(), HOLE as u64 + 9);
            }
            let mut bytes = vec![1; 20_000];
            // The way to the folder may lead through a server.
            let (folder, name) = (
                File::open("/dev/shm").unwrap(),
                named.path().file_name().unwrap(),
            );
            let count = runner
                .run(open_and_read(&folder, name, &mut bytes))
                .unwrap();
            assert!(bytes[..count] == content_of(named.as_file()));
            assert_eq!(workers(), 0);
        });
    });
}

#[test]
fn a_read_that_may_have_to_wait_for_swap_is_left_to_a_worker() {
    const SYS_CACHESTAT: libc::c_long = 451;
    in_own_process(|| {
        let read = |runner: &Runner| {
            let file = memfd();
            read_ranges(runner, &file, &fill(&file));
        };
        intercept(libc::SYS_sysinfo, None, libc::EPERM);
        // The answer is then that no page is in swap, also on a kernel without the call.
        intercept(SYS_CACHESTAT, None, 0);
        on_stock_engines(move |runner| {
            read(runner);
            assert_eq!(workers(), 0);
        });
        intercept(SYS_CACHESTAT, None, libc::ENOSYS);
        on_stock_engines(move |runner| {
            read(runner);
            assert_ne!(workers(), 0);
        });
    });
}

#[test]
fn a_file_on_a_disk_is_not_taken_for_the_memfd_that_had_its_number() {
    in_own_process(|| {
        on_stock_engines(|runner| {
            let (mut file, cold) = (memfd().into(), file_of(&pattern(PAGE)));
            assert_eq!(runner.run(read_at(&file, &mut [0; 8], 0)).unwrap(), 0);
            rustix::io::dup2(&cold, &mut file).unwrap();
            // Only a read that is free to wait for the disk would be a `pread`.
            intercept(libc::SYS_pread64, None, libc::EDOM);
            assert_eq!(runner.run(read_at(&file, &mut [0; 8], 0)).unwrap(), 8);
        });
    });
}

#[test]
fn a_run_that_goes_straight_to_a_worker_can_wait_and_be_ended() {
    each(ASYNC, |runner| {
        let (file, folder) = (Shared::new(file_of(b"")), tempfile::tempdir().unwrap());
        for byte in 0..50 {
            let time = Duration::from_micros(u64::from(byte % 2) * 100);
            assert_eq!(runner.run(write_then_nap(&file, byte, time)).unwrap(), byte);
        }
        assert_eq!(content_of(&file), Vec::from_iter(0..50));

        let fifo = fifo_in(folder.path(), "fifo");
        let error = runner.run(create(&fifo).deadline(SHORT)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Deadline);
        let mut run = runner.start(create(&fifo));
        assert!(poll_once(&mut run).is_pending());
        let error = runner.block_on(run.cancel()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Canceled);

        // The task that is woken is the last one to have polled.
        let mut run = runner.start(create(&fifo));
        assert!(poll_once(&mut run).is_pending());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(SHORT / 4);
                File::open(&fifo).unwrap().read_to_end(&mut Vec::new())
            });
            runner.block_on(run).unwrap();
        });
    });
}

#[test]
fn the_status_of_an_opened_file_shows_the_steps_before_it() {
    each(EVERY_WAY, |runner| {
        let (mut named, other) = (tempfile::NamedTempFile::new().unwrap(), file_of(b"other"));
        named.write_all(b"abc").unwrap();
        assert_eq!(
            runner.run(sizes(named.path(), &other, false)).unwrap(),
            (3, 5)
        );
        let grown = runner.run(sizes(named.path(), named.as_file(), true));
        assert_eq!(grown.unwrap(), (100, 100));
    });
}

fn pinned_kib() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.split_once("VmPin:").unwrap().1;
    line.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn direct_reads_pin_a_share_of_the_locked_memory_until_the_ring_ends() {
    in_own_process(|| {
        set_limit(rustix::process::Resource::Memlock, Some(1 << 20));
        // Newer kernels count nothing for root.
        become_unprivileged();
        for &way in CONCURRENT {
            let content = pattern(100 * PAGE);
            let file = Shared::new(reopen(&file_of(&content), libc::O_DIRECT));
            file.sync_data().unwrap();
            let runner = runner(Engine::Uring, way);
            let reads = (0..100).map(|page| last_byte_of_page(&file, page));
            for (page, byte) in runner.run_all(reads.collect()).into_iter().enumerate() {
                assert_eq!(byte.unwrap(), content[page * PAGE + PAGE - 1]);
            }
            assert!((1..=128).contains(&pinned_kib()), "{}", pinned_kib());
            drop(runner);
            eventually(|| pinned_kib() == 0);
        }
    });
}
