//! An epoll instance that watches the runs' files, one alarm clock and one bell.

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

use super::{syscalls, timespec};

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

#[derive(Default)]
struct Watch {
    /// The keys that wait for the fd, with their `poll` events.
    waiters: Vec<(u32, u32)>,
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

    /// Reports `key` once, when `fd` may have one of `events`. Until then or until
    /// [`forget`](Self::forget), `fd` must stay open.
    ///
    /// With an `identity`, the caller must have found the socket full or empty since the last
    /// [`collect`](Self::collect). A short read from TCP counts as that.
    #[inline]
    pub(crate) fn watch(
        &mut self,
        (fd, identity): (RawFd, Option<Identity>),
        events: u32,
        key: u32,
    ) -> Result<(), Errno> {
        let index = usize::try_from(fd).map_err(|_| Errno::BADF)?;
        if index >= self.watches.len() {
            self.watches.resize_with(index + 1, Watch::default);
        }
        let watch = &mut self.watches[index];
        watch.waiters.push((key, events));
        match watch.lasting {
            Some((known, reported)) if Some(known) == identity && events & !reported == 0 => Ok(()),
            _ => watch.arm(&self.epoll, fd, identity).inspect_err(|_| {
                watch.waiters.pop();
            }),
        }
    }

    /// The registration may still fire once, which wakes nobody.
    pub(crate) fn forget(&mut self, fd: RawFd, key: u32) {
        if let Some(watch) = self.watches.get_mut(fd as usize) {
            watch.waiters.retain(|waiter| waiter.0 != key);
        }
    }

    /// Gives `ready` the keys whose files have events. Returns whether there may be more.
    pub(crate) fn collect(&mut self, wait: bool, mut ready: impl FnMut(u32)) -> bool {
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
            if watch.waiters.is_empty() {
                // No run needs the socket now, so its packets are not to wake this thread.
                watch.lasting = None;
                syscalls::epoll_remove(self.epoll.as_raw_fd(), fd);
                continue;
            }
            watch.lasting.take_if(|_| flags.intersects(IRREGULAR));
            let always = (EventFlags::ERR | EventFlags::HUP).bits();
            let is_ready = |waiter: &mut (u32, u32)| flags.bits() & (waiter.1 | always) != 0;
            let waiters = watch.waiters.extract_if(.., is_ready);
            waiters.for_each(|waiter| ready(waiter.0));
            let spent = watch.lasting.is_none() && !watch.waiters.is_empty();
            if spent && watch.arm(&self.epoll, fd, None).is_err() {
                // Each of them meets the error itself when it waits again.
                watch.waiters.drain(..).for_each(|waiter| ready(waiter.0));
            }
        }
        events.len() == EVENTS_PER_WAIT
    }
}

impl Watch {
    /// Registers what the waiters want. Events that the file has already are reported too.
    fn arm(&mut self, epoll: &OwnedFd, fd: RawFd, identity: Option<Identity>) -> Result<(), Errno> {
        let wanted = self.waiters.iter().fold(0, |all, waiter| all | waiter.1);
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
