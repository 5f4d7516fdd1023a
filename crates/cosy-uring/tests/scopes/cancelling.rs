//! A run is cancelled, and meets its deadline, at each step of each strand.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::TryLockError;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use cosy::sync::Memory;
use cosy::{Compound, ErrorKind};
use rustix::fs::{FileType, Mode, mknodat};

use crate::support::{
    PATIENCE, Runner, async_runners, in_own_process, open_fds, poll_once, runners,
};
use book::{Book, STRANDS};

#[cosy::shared]
mod book {
    use cosy::prelude::*;
    use std::sync::atomic::Ordering::SeqCst;

    pub const STRANDS: usize = 10;

    /// What the test asks of a run, and what the run has done.
    #[repr(C)]
    pub struct Book {
        /// A strand, and the number of one of its steps, counted from 1.
        pub chosen: [AtomicUsize; 2],
        /// Whether the strand stays in front of that step, or goes into it.
        pub stays: AtomicBool,
        pub has_come: AtomicBool,
        pub steps: [AtomicUsize; STRANDS],
        pub armed: [AtomicU32; STRANDS],
        pub undone: [AtomicU32; STRANDS],
        pub locks: [Lock; 3],
    }

    #[repr(C)]
    pub struct Lock {
        pub mutex: Mutex<u32>,
        pub is_held: AtomicBool,
        /// How many strands are in the step that locks or unlocks it, and may have got either side of that.
        pub in_transit: AtomicU32,
    }

    pub fn forever() {
        thread::sleep(Duration::from_secs(3600));
    }

    impl Book {
        /// Comes in front of each step.
        #[inline(never)]
        pub fn step(&self, strand: usize) {
            let number = self.steps[strand].fetch_add(1, SeqCst) + 1;
            // A `load` in a loop would be a step itself.
            let [who, which] = [0, 1].map(|index| self.chosen[index].fetch_add(0, SeqCst));
            if who == strand && which == number {
                self.has_come.store(true, SeqCst);
                if self.stays.fetch_or(false, SeqCst) {
                    forever();
                }
            }
        }

        pub fn arm(&self, strand: usize) {
            self.armed[strand].fetch_add(1, SeqCst);
        }

        pub fn undo(&self, strand: usize) {
            self.undone[strand].fetch_add(1, SeqCst);
        }

        pub fn locked<T>(&self, strand: usize, index: usize, work: impl FnOnce() -> T) -> T {
            let lock = &self.locks[index];
            self.step(strand);
            lock.in_transit.fetch_add(1, SeqCst);
            let mut guard = lock.mutex.lock().unwrap();
            lock.in_transit.fetch_sub(1, SeqCst);
            lock.is_held.store(true, SeqCst);
            *guard += 1;
            let result = work();
            self.step(strand);
            lock.is_held.store(false, SeqCst);
            lock.in_transit.fetch_add(1, SeqCst);
            drop(guard);
            lock.in_transit.fetch_sub(1, SeqCst);
            result
        }
    }
}

/// Defines the program, optimised and not.
macro_rules! both {
    ($($items:tt)*) => {
        mod optimised {
            cosy::cosy! { $($items)* }
        }
        mod plain {
            cosy::cosy! { #![optimize(false)] $($items)* }
        }
    };
}

both! {
    use super::book::{Book, forever};

    /// The file's lock shows whether it is still open.
    fn open_data(book: &Book, me: usize, dir: &File, flags: i32) -> Result<File> {
        book.step(me);
        let file = dir.open_at_with("data", libc::O_RDWR | flags, 0)?;
        book.step(me);
        file.lock_shared()?;
        Ok(file)
    }

    fn close(book: &Book, me: usize, file: File) {
        book.step(me);
        drop(file);
    }

    /// Three strands do this, and contend for the mutex.
    fn read_directly(book: &Book, me: usize, dir: &File) -> Result<Vec<u8>> {
        book.arm(me);
        let _guard = undo(|| book.undo(me));
        let (file, mut page) = (open_data(book, me, dir, libc::O_DIRECT)?, Aligned::new([0; 4096]));
        book.locked(me, 0, || {
            book.step(me);
            file.read_exact_at(&mut page[..], 0)
        })?;
        close(book, me, file);
        Ok(page[..me].to_vec())
    }

    /// The open of a FIFO and `sync_all` need a worker.
    fn receive(book: &Book, dir: &File, file: File, mut bytes: Vec<u8>) -> Result<(File, Vec<u8>)> {
        book.arm(4);
        let _guard = undo(|| book.undo(4));
        book.step(4);
        let mut fifo = dir.open_at("fifo")?;
        bytes.resize(8, 0);
        book.step(4);
        fifo.read_exact(&mut bytes[4..])?;
        close(book, 4, fifo);
        book.locked(4, 1, || {
            book.step(4);
            file.write_all_at(&bytes, 4096)?;
            book.step(4);
            file.sync_all()
        })?;
        Ok((file, bytes))
    }

    fn send(book: &Book, dir: &File) -> Result<()> {
        book.step(5);
        let mut fifo = dir.open_at_with("fifo", libc::O_WRONLY, 0)?;
        book.arm(5);
        let _guard = undo(|| book.undo(5));
        book.step(5);
        fifo.write_all(b"sent")?;
        close(book, 5, fifo);
        Ok(())
    }

    /// The loser is stopped with a file, a mutex, and a strand of its own.
    fn compete(book: &Book, dir: &File) -> Result<Vec<u8>> {
        book.arm(6);
        let _guard = undo(|| book.undo(6));
        book.step(6);
        let (reader, writer) = io::pipe()?;
        let lose = || -> Result<Vec<u8>> {
            book.arm(8);
            let _guard = undo(|| book.undo(8));
            let (_file, list) = (open_data(book, 8, dir, 0)?, vec![8; 100]);
            book.locked(8, 2, || thread::scope(|s| {
                s.spawn(|| {
                    book.arm(9);
                    let _guard = undo(|| book.undo(9));
                    book.step(9);
                    (&writer).write_all(b"w").unwrap();
                    forever();
                });
                book.step(8);
            }));
            Ok(list)
        };
        book.step(6);
        race(lose, || {
            let mut list = vec![0];
            book.step(7);
            (&reader).read_exact(&mut list)?;
            Ok(list)
        })
    }

    pub fn work(book: &Memory<Book>, dir: &File, ends: bool) -> Result<Vec<u8>> {
        let book: &Book = book;
        book.arm(0);
        let _guard = undo(|| {
            book.undo(0);
            let _ = dir.remove_file_at("draft");
        });
        let (file, bytes) = (open_data(book, 0, dir, 0)?, b"was ".to_vec());
        let all = thread::scope(|s| -> Result<Vec<u8>> {
            let reads = [1, 2, 3].map(|me| s.spawn(move || read_directly(book, me, dir)));
            let received = s.spawn(move || receive(book, dir, file, bytes));
            s.spawn(|| send(book, dir).unwrap());
            let won = s.spawn(|| compete(book, dir));
            book.step(0);
            let (file, mut all) = received.join().unwrap()?;
            for read in reads {
                book.step(0);
                all.extend(read.join().unwrap()?);
            }
            book.step(0);
            all.extend(won.join().unwrap()?);
            close(book, 0, file);
            book.step(0);
            Ok(all)
        })?;
        book.step(0);
        if !ends {
            forever();
        }
        Ok(all)
    }
}

type Work = for<'a> fn(&'a Memory<Book>, &'a File, bool) -> Compound<'a, Vec<u8>>;

struct Site<'a> {
    runner: &'a Runner,
    work: Work,
    folder: tempfile::TempDir,
    dir: File,
    book: Memory<Book>,
    fds: usize,
    /// Each strand and step of a whole run.
    steps: Vec<[usize; 2]>,
    /// For each mutex, whether a run has left it clean, and whether one has left it poisoned.
    seen: [[bool; 2]; 3],
}

impl<'a> Site<'a> {
    /// Makes a whole run, to count the steps.
    fn new(runner: &'a Runner, work: Work) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (dir, book) = (
            File::open(&folder).unwrap(),
            Memory::<Book>::zeroed().unwrap(),
        );
        fs::write(folder.path().join("data"), [b'.'; 8192]).unwrap();
        mknodat(&dir, "fifo", FileType::Fifo, Mode::RWXU, 0).unwrap();
        assert_eq!(
            runner.run(work(&book, &dir, true)).unwrap(),
            b"was sent......w"
        );
        let counts = book.steps.each_ref().map(|it| it.load(SeqCst));
        assert_eq!(counts, [10, 6, 6, 6, 7, 3, 2, 1, 4, 1]);
        let steps =
            (0..STRANDS).flat_map(|strand| (1..=counts[strand]).map(move |step| [strand, step]));
        let (steps, fds, seen) = (steps.collect(), open_fds(), Default::default());
        let mut site = Site {
            runner,
            work,
            folder,
            dir,
            book,
            fds,
            steps,
            seen,
        };
        site.check();
        site
    }

    /// A run that does not end by itself.
    fn prepare(&self, step: [usize; 2], stays: bool) -> Compound<'_, Vec<u8>> {
        println!("at {step:?}, {}", if stays { "in front" } else { "within" });
        let book = &self.book;
        (0..2).for_each(|index| book.chosen[index].store(step[index], SeqCst));
        book.stays.store(stays, SeqCst);
        book.has_come.store(false, SeqCst);
        fs::write(self.folder.path().join("draft"), "").unwrap();
        (self.work)(book, &self.dir, false)
    }

    fn has_come(&self) -> bool {
        self.book.has_come.load(SeqCst)
    }

    /// A run's files are not fds on every engine, so this also asks the files themselves.
    fn are_files_closed(&self) -> bool {
        let path = |name| self.folder.path().join(name);
        let fifo = |writes: bool| {
            let mut options = File::options();
            options.read(!writes).write(writes);
            options.custom_flags(libc::O_NONBLOCK).open(path("fifo"))
        };
        let has_no_reader = fifo(true).is_err();
        let has_no_writer = matches!(fifo(false).unwrap().read(&mut [0; 8]), Ok(0));
        let is_unlocked = File::open(path("data")).unwrap().try_lock().is_ok();
        has_no_reader && has_no_writer && is_unlocked && open_fds() <= self.fds
    }

    /// Checks what a run has left, and clears the book.
    fn check(&mut self) {
        let book = &self.book;
        let [armed, undone] = [&book.armed, &book.undone]
            .map(|counts| counts.each_ref().map(|it| it.swap(0, SeqCst)));
        assert_eq!(undone, armed);
        assert_eq!(self.folder.path().join("draft").exists(), armed[0] == 0);
        for (index, lock) in book.locks.iter().enumerate() {
            let is_poisoned = match lock.mutex.try_lock() {
                Err(TryLockError::WouldBlock) => panic!("mutex {index} is still locked"),
                locked => locked.is_err(),
            };
            let was_held = lock.is_held.swap(false, SeqCst);
            if lock.in_transit.swap(0, SeqCst) == 0 || was_held {
                assert_eq!(is_poisoned, was_held, "mutex {index}");
                self.seen[index][usize::from(was_held)] = true;
            }
            lock.mutex.clear_poison();
        }
        book.steps.iter().for_each(|it| it.store(0, SeqCst));
        self.runner.wait_until(|| self.are_files_closed());
    }
}

#[test]
fn a_cancel_at_each_step_of_each_strand_leaves_nothing() {
    in_own_process(|| {
        for runner in async_runners() {
            for work in [optimised::work, plain::work] {
                let mut site = Site::new(&runner, work);
                for step in site.steps.clone() {
                    for stays in [true, false] {
                        let (mut run, start) =
                            (runner.start(site.prepare(step, stays)), Instant::now());
                        let error = runner.block_on(async {
                            assert!(poll_once(&mut run).is_pending());
                            while !site.has_come() {
                                assert!(start.elapsed() < PATIENCE, "the step never came");
                                tokio::task::yield_now().await;
                            }
                            run.cancel().await.unwrap_err()
                        });
                        assert_eq!(error.kind(), ErrorKind::Canceled);
                        site.check();
                    }
                }
                assert_eq!(site.seen, [[true; 2]; 3]);
            }
        }
    });
}

#[test]
fn a_deadline_at_each_step_of_each_strand_leaves_nothing() {
    in_own_process(|| {
        for runner in runners() {
            for work in [optimised::work, plain::work] {
                let mut site = Site::new(&runner, work);
                let mut deadline = Duration::from_micros(20);
                for step in site.steps.clone() {
                    // Those that come too early end the run within the steps before.
                    deadline /= 3;
                    loop {
                        let run = site.prepare(step, true).deadline(deadline);
                        assert_eq!(runner.run(run).unwrap_err().kind(), ErrorKind::Deadline);
                        site.check();
                        if site.has_come() {
                            break;
                        }
                        deadline = 2 * deadline + Duration::from_micros(5);
                        assert!(deadline < PATIENCE, "the step never came");
                    }
                }
                assert_eq!(site.seen, [[true; 2]; 3]);
            }
        }
    });
}
