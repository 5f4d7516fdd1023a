//! An epoll instance that watches the runs' files, one alarm clock and one bell.

use std::collections::HashMap;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd, RawFd};

use rustix::event::epoll::{self, CreateFlags, Event, EventData, EventFlags};
use rustix::event::{EventfdFlags, eventfd};
use rustix::io::Errno;
use rustix::time::{
    Itimerspec, TimerfdClockId, TimerfdFlags, TimerfdTimerFlags, timerfd_create, timerfd_settime,
};

use super::timespec;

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

pub(crate) struct Poller {
    epoll: OwnedFd,
    alarm: OwnedFd,
    /// The keys that wait for each fd, with their `poll` events.
    waiters: HashMap<RawFd, Vec<(u32, u32)>>,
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
            waiters: HashMap::new(),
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
    pub(crate) fn watch(&mut self, fd: RawFd, events: u32, key: u32) -> Result<(), Errno> {
        let waiters = self.waiters.entry(fd).or_default();
        waiters.push((key, events));
        arm(&self.epoll, fd, waiters).inspect_err(|_| {
            waiters.pop();
        })
    }

    /// The registration may still fire once, which wakes nobody.
    pub(crate) fn forget(&mut self, fd: RawFd, key: u32) {
        if let Some(waiters) = self.waiters.get_mut(&fd) {
            waiters.retain(|waiter| waiter.0 != key);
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
            let Some(waiters) = self.waiters.get_mut(&fd) else {
                continue;
            };
            let always = (EventFlags::ERR | EventFlags::HUP).bits();
            let is_ready = |waiter: &mut (u32, u32)| flags.bits() & (waiter.1 | always) != 0;
            waiters.extract_if(.., is_ready).for_each(|w| ready(w.0));
            if !waiters.is_empty() && arm(&self.epoll, fd, waiters).is_err() {
                // Each of them meets the error itself when it waits again.
                waiters.drain(..).for_each(|waiter| ready(waiter.0));
            }
        }
        events.len() == EVENTS_PER_WAIT
    }
}

fn arm(epoll: &OwnedFd, fd: RawFd, waiters: &[(u32, u32)]) -> Result<(), Errno> {
    if fd < 0 {
        return Err(Errno::BADF);
    }
    let wanted = waiters.iter().fold(0, |all, waiter| all | waiter.1);
    let events = EventFlags::from_bits_retain(wanted) | EventFlags::ONESHOT;
    let data = EventData::new_u64(fd as u64);
    // SAFETY: the fd has a waiter, who keeps it open.
    let fd = unsafe { BorrowedFd::borrow_raw(fd) };
    let armed = match epoll::modify(epoll, fd, data, events) {
        Err(Errno::NOENT) => epoll::add(epoll, fd, data, events),
        modified => modified,
    };
    // The events of a file that cannot be polled never change, so `poll` would wait as well.
    armed.or_else(|errno| {
        if errno == Errno::PERM {
            Ok(())
        } else {
            Err(errno)
        }
    })
}

impl AsFd for Poller {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.epoll.as_fd()
    }
}
