//! An io_uring's two queues.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};

use cosy_sys::cosy_head;
use io_uring::squeue::Entry;
use io_uring::{EnterFlags, IoUring};

/// How often a waiter under `SQPOLL` looks at a queue before it makes a syscall.
const SPINS: u32 = 1 << 14;

/// The kernel thread of `SQPOLL`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SqPoll {
    pub(crate) idle_ms: u32,
    pub(crate) cpu: Option<u32>,
}

pub(crate) struct Queue {
    ring: IoUring,
    polled: bool,
    /// Completions that were taken early, to make room for submissions.
    spilled: Vec<(u64, i32)>,
}

#[inline]
pub(crate) fn head_entry(head: cosy_head) -> Entry {
    // SAFETY: both are the 64 bytes of a `struct io_uring_sqe`, without padding.
    unsafe { std::mem::transmute(head) }
}

impl Queue {
    pub(crate) fn new(depth: u32, sqpoll: Option<SqPoll>) -> io::Result<Queue> {
        let mut plain = IoUring::builder();
        if let Some(SqPoll { idle_ms, cpu }) = sqpoll {
            plain.setup_sqpoll(idle_ms);
            if let Some(cpu) = cpu {
                plain.setup_sqpoll_cpu(cpu);
            }
        }
        let mut tuned = plain.clone();
        tuned.setup_submit_all();
        if sqpoll.is_none() {
            tuned.setup_coop_taskrun().setup_taskrun_flag();
        }
        let ring = match tuned.build(depth) {
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => plain.build(depth),
            built => built,
        }?;
        // Older workers do not share the process's files, limits and current directory.
        if !ring.params().is_feature_native_workers() {
            return Err(io::Error::other("Linux is older than 5.12"));
        }
        let queue = Queue {
            ring,
            polled: sqpoll.is_some(),
            spilled: Vec::new(),
        };
        // A seccomp filter may allow the setup and nothing else.
        queue.enter(0, 0, EnterFlags::empty())?;
        Ok(queue)
    }

    /// Queues `entry`, first making room if there is none.
    ///
    /// # Safety
    ///
    /// Until its completion is taken, the memory that `entry` names must stay allocated and must
    /// not be touched, and its fds must keep their meaning.
    #[inline]
    pub(crate) unsafe fn push(&mut self, entry: &Entry) {
        // SAFETY: the caller's promise.
        while unsafe { self.ring.submission().push(entry) }.is_err() {
            self.submit_all();
        }
    }

    /// Returns once the kernel has consumed every queued entry.
    #[inline(never)]
    pub(crate) fn submit_all(&mut self) {
        self.submit(false);
        let mut spins = 0;
        while !self.ring.submission().is_empty() {
            if self.polled && spins < SPINS {
                spins += 1;
                std::hint::spin_loop();
                continue;
            }
            let completions = self.ring.completion();
            self.spilled
                .extend(completions.map(|cqe| (cqe.user_data(), cqe.result())));
            std::thread::yield_now();
            self.submit(false);
        }
    }

    /// Submits what is queued and lets the kernel post what has completed. With `wait` it sleeps
    /// until there is a completion or a signal. It makes no syscall that is not needed.
    #[inline]
    pub(crate) fn submit(&mut self, wait: bool) {
        let wait = wait && self.spilled.is_empty();
        if self.polled {
            return self.submit_polled(wait);
        }
        let queue = self.ring.submission();
        let count = queue.len() as u32;
        let needed = count != 0 || wait || queue.taskrun() || queue.cq_overflow();
        drop(queue);
        if needed {
            self.enter_or_retry_later(count, wait.into(), EnterFlags::GETEVENTS);
        }
    }

    /// As a [`submit`](Self::submit) that waits. If just `count` entries are queued, and no others are
    /// in flight, it waits for them all.
    pub(crate) fn submit_and_await(&mut self, count: usize) {
        if self.polled || !self.spilled.is_empty() || self.ring.submission().len() != count {
            return self.submit(true);
        }
        self.enter_or_retry_later(count as u32, count as u32, EnterFlags::GETEVENTS);
    }

    fn submit_polled(&mut self, wait: bool) {
        let queue = self.ring.submission();
        let asleep = !queue.is_empty() && queue.need_wakeup();
        let overflowed = queue.cq_overflow();
        drop(queue);
        if asleep || overflowed {
            let flags = EnterFlags::SQ_WAKEUP | EnterFlags::GETEVENTS;
            self.enter_or_retry_later(0, 0, flags);
        }
        if wait {
            for _ in 0..SPINS {
                if !self.ring.completion().is_empty() {
                    return;
                }
                std::hint::spin_loop();
            }
            self.enter_or_retry_later(0, 1, EnterFlags::GETEVENTS);
        }
    }

    #[inline]
    fn enter(&self, count: u32, wanted: u32, flags: EnterFlags) -> io::Result<usize> {
        let submitter = self.ring.submitter();
        // SAFETY: there is no argument, and `push` vouches for the entries.
        unsafe { submitter.enter::<libc::sigset_t>(count, wanted, flags.bits(), None) }
    }

    /// What a passing failure leaves undone stays in the queues for the next call.
    #[inline]
    fn enter_or_retry_later(&self, count: u32, wanted: u32, flags: EnterFlags) {
        const PASSING: [i32; 4] = [libc::EINTR, libc::EAGAIN, libc::EBUSY, libc::ENOMEM];
        if let Err(error) = self.enter(count, wanted, flags) {
            let passing = error.raw_os_error().is_some_and(|e| PASSING.contains(&e));
            assert!(passing, "io_uring_enter stopped working: {error}");
        }
    }

    /// Gives `each` the `user_data` and the result of every completion.
    #[inline(always)]
    pub(crate) fn drain(&mut self, mut each: impl FnMut(u64, i32)) {
        let mut posted = self.ring.completion();
        let mut next = || posted.next().map(|cqe| (cqe.user_data(), cqe.result()));
        // No completion depends on another, so their order does not matter.
        while let Some((user_data, result)) = next().or_else(|| self.spilled.pop()) {
            each(user_data, result);
        }
    }

    /// Whether `submit` or `drain` has something to do.
    #[inline]
    pub(crate) fn has_work(&mut self) -> bool {
        let queue = self.ring.submission();
        let unsubmitted = !queue.is_empty() && (!self.polled || queue.need_wakeup());
        let unposted = queue.taskrun() || queue.cq_overflow();
        drop(queue);
        unsubmitted || unposted || !self.spilled.is_empty() || !self.ring.completion().is_empty()
    }
}

impl AsFd for Queue {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.ring.as_fd()
    }
}
