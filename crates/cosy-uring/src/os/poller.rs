//! An epoll instance that watches the runs' files, one alarm clock and one bell.

use std::collections::VecDeque;
use std::io;
use std::mem::MaybeUninit;
use std::num::NonZeroU64;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::event::epoll::{self, CreateFlags, Event, EventData, EventFlags};
use rustix::event::{EventfdFlags, eventfd};
use rustix::io::Errno;
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, timerfd_create, timerfd_settime,
};

use super::clock::timespec;
use super::syscalls;

const EVENTS_PER_WAIT: usize = 256;
/// The event data of the alarm and the bell, which is no fd.
const NO_FILE: u64 = u64::MAX;

/// Wakes a poller from another thread.
pub(crate) struct Bell(OwnedFd);

impl Bell {
    pub(crate) fn new() -> io::Result<Bell> {
        let flags = EventfdFlags::CLOEXEC | EventfdFlags::NONBLOCK;
        Ok(Bell(eventfd(0, flags)?))
    }

    pub(crate) fn ring(&self) {
        // Every write is an edge, so the count is never read. It cannot fill up in a lifetime.
        let _ = rustix::io::write(&self.0, &1u64.to_ne_bytes());
    }
}

/// Tells a socket from all others that have had its fd.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Identity(pub(crate) NonZeroU64);

impl Identity {
    pub(crate) fn new() -> Identity {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Identity(NonZeroU64::MIN.saturating_add(MADE.fetch_add(1, Ordering::Relaxed)))
    }
}

/// After one of these, a short read no longer means that there is nothing more to read.
const IRREGULAR: EventFlags = EventFlags::RDHUP
    .union(EventFlags::PRI)
    .union(EventFlags::ERR)
    .union(EventFlags::HUP);

/// What a run waits for.
#[derive(Clone, Copy)]
pub(crate) struct Interest {
    pub(crate) fd: RawFd,
    /// As for `poll`.
    pub(crate) events: u32,
    /// The run will take what there is to read, so it is woken in turn with others that will.
    pub(crate) takes: bool,
    /// With it, the run must have found the socket full or empty since the last
    /// [`collect`](Poller::collect). A short read from TCP counts as that.
    pub(crate) identity: Option<Identity>,
}

#[derive(Default)]
struct Watch {
    /// The keys that wait to take something, the oldest first.
    takers: VecDeque<u32>,
    /// One of them has been woken, and the others wait for [`Poller::pass_on`].
    called: bool,
    /// The other keys that wait for the fd, with their `poll` events.
    others: Vec<(u32, u32)>,
    /// The socket whose edges are all reported, and those events. A wait for it takes no syscall.
    /// Any other registration fires once.
    lasting: Option<(Identity, u32)>,
}

pub(crate) struct Poller {
    epoll: OwnedFd,
    alarm: OwnedFd,
    /// By fd.
    watches: Vec<Watch>,
}

impl Poller {
    pub(crate) fn new(bell: &Bell) -> io::Result<Poller> {
        let epoll = epoll::create(CreateFlags::CLOEXEC)?;
        let alarm = timerfd_create(TimerfdClockId::Monotonic, TimerfdFlags::CLOEXEC)?;
        for fd in [&alarm, &bell.0] {
            let edges = EventFlags::IN | EventFlags::ET;
            epoll::add(&epoll, fd, EventData::new_u64(NO_FILE), edges)?;
        }
        Ok(Poller {
            epoll,
            alarm,
            watches: Vec::new(),
        })
    }

    /// Wakes the poller at `time` on the monotonic clock, instead of at any earlier setting.
    pub(crate) fn set_alarm(&self, time: u64) {
        let setting = Itimerspec {
            it_interval: timespec(0),
            it_value: timespec(time.max(1)),
        };
        timerfd_settime(&self.alarm, TimerfdTimerFlags::ABSTIME, &setting)
            .expect("the alarm is a timerfd and the time is valid");
    }

    /// Reports `key` once, when its file may be ready. Until then or until
    /// [`forget`](Self::forget), the fd must stay open.
    #[inline]
    pub(crate) fn watch(&mut self, interest: Interest, key: u32) -> Result<(), Errno> {
        let Interest {
            fd,
            events,
            takes,
            identity,
        } = interest;
        let index = usize::try_from(fd).map_err(|_| Errno::BADF)?;
        if index >= self.watches.len() {
            self.watches.resize_with(index + 1, Watch::default);
        }
        let watch = &mut self.watches[index];
        if takes {
            watch.takers.push_back(key);
            watch.called = false;
        } else {
            watch.others.push((key, events));
        }
        match watch.lasting {
            Some((known, reported)) if Some(known) == identity && events & !reported == 0 => Ok(()),
            _ => (watch.arm(&self.epoll, fd, identity)).inspect_err(|_| watch.forget(key)),
        }
    }

    /// The registration may still fire once, which wakes nobody.
    pub(crate) fn forget(&mut self, fd: RawFd, key: u32) {
        if let Some(watch) = self.watches.get_mut(fd as usize) {
            watch.forget(key);
        }
    }

    /// The taker that was woken has had its chance, so the next is woken if anything is left.
    pub(crate) fn pass_on(&mut self, fd: RawFd, ready: impl FnMut(u32)) {
        if let Some(watch) = self
            .watches
            .get_mut(fd as usize)
            .filter(|watch| watch.called)
        {
            watch.called = false;
            watch.rearm(&self.epoll, fd, ready);
        }
    }

    /// Gives `ready` the keys whose files have events. A key that comes with an fd is a taker that
    /// owes a [`pass_on`](Self::pass_on). Returns whether there may be more.
    pub(crate) fn collect(
        &mut self,
        wait: bool,
        mut ready: impl FnMut(u32, Option<RawFd>),
    ) -> bool {
        const ENDS: EventFlags = EventFlags::ERR.union(EventFlags::HUP);
        let timeout = (!wait).then(|| timespec(0));
        let mut space = [MaybeUninit::uninit(); EVENTS_PER_WAIT];
        let Ok((events, _)) = epoll::wait(&self.epoll, &mut space, timeout.as_ref()) else {
            return true;
        };
        for &Event { flags, data, .. } in &*events {
            let fd = data.u64() as RawFd;
            let Some(watch) = self.watches.get_mut(fd as usize) else {
                continue;
            };
            if watch.takers.is_empty() && watch.others.is_empty() {
                // No run needs the socket now, so its packets are not to wake this thread.
                watch.lasting = None;
                syscalls::epoll_remove(self.epoll.as_raw_fd(), fd);
                continue;
            }
            let is_ready = |waiter: &mut (u32, u32)| flags.bits() & (waiter.1 | ENDS.bits()) != 0;
            let others = watch.others.extract_if(.., is_ready);
            others.for_each(|waiter| ready(waiter.0, None));
            if flags.intersects(ENDS) {
                watch.takers.drain(..).for_each(|key| ready(key, None));
            } else if flags.contains(EventFlags::IN)
                && let Some(key) = watch.takers.pop_front()
            {
                watch.called = !watch.takers.is_empty();
                ready(key, watch.called.then_some(fd));
            }
            let irregular = flags.intersects(IRREGULAR) || watch.called;
            watch.lasting.take_if(|_| irregular);
            if watch.lasting.is_none() {
                watch.rearm(&self.epoll, fd, |key| ready(key, None));
            }
        }
        events.len() == EVENTS_PER_WAIT
    }
}

impl Watch {
    fn forget(&mut self, key: u32) {
        self.others.retain(|waiter| waiter.0 != key);
        if let Some(index) = self.takers.iter().position(|&taker| taker == key) {
            self.takers.remove(index);
        }
    }

    fn wants_input(&self) -> bool {
        !self.takers.is_empty() && !self.called
    }

    /// If that fails, each waiter meets the error itself when it waits again.
    fn rearm(&mut self, epoll: &OwnedFd, fd: RawFd, ready: impl FnMut(u32)) {
        if (self.wants_input() || !self.others.is_empty()) && self.arm(epoll, fd, None).is_err() {
            let others = self.others.drain(..).map(|waiter| waiter.0);
            others.chain(self.takers.drain(..)).for_each(ready);
        }
    }

    /// Registers what the waiters want. Events that the file has already are reported too.
    fn arm(&mut self, epoll: &OwnedFd, fd: RawFd, identity: Option<Identity>) -> Result<(), Errno> {
        let input = u32::from(self.wants_input()) * EventFlags::IN.bits();
        let wanted = self.others.iter().fold(input, |all, waiter| all | waiter.1);
        let earlier = self.lasting.take().filter(|old| Some(old.0) == identity);
        let wanted = wanted | earlier.map_or(0, |earlier| earlier.1);
        let mode = identity.map_or(EventFlags::ONESHOT, |_| EventFlags::ET | IRREGULAR);
        let events = EventFlags::from_bits_retain(wanted) | mode;
        let data = EventData::new_u64(fd as u64);
        // SAFETY: the fd has a waiter, who keeps it open.
        let fd = unsafe { BorrowedFd::borrow_raw(fd) };
        let armed = match epoll::modify(epoll, fd, data, events) {
            Err(Errno::NOENT) => epoll::add(epoll, fd, data, events),
            modified => modified,
        };
        match armed {
            Ok(()) => self.lasting = identity.map(|identity| (identity, wanted)),
            // The events of a file that cannot be polled never change, so `poll` would wait as well.
            Err(Errno::PERM) => {}
            Err(errno) => return Err(errno),
        }
        Ok(())
    }
}

impl AsFd for Poller {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.epoll.as_fd()
    }
}
