//! The receiving end of a channel.

use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::mpsc::{RecvError, RecvTimeoutError, TryRecvError};
use std::time::Duration;
use std::{fmt, io};

use super::end::End;
use super::ring::Side;
use crate::os::clock::{NEVER, now};
use crate::prelude::support::flat::{self, Item};
use crate::sync::pages::Lendable;

/// The receiving end of a [`channel`](super::channel). The channel closes when this, and the last run
/// that was given it, are gone.
///
/// A `Receiver<u8>` is also an [`io::Read`], which ends when the senders are gone.
pub struct Receiver<T> {
    end: Arc<End>,
    /// The bytes of the items that are being received. None stays here between calls.
    buffer: Vec<u8>,
    items: PhantomData<fn() -> T>,
}

impl<T> Receiver<T> {
    pub(super) fn new(end: Arc<End>) -> Self {
        let (buffer, items) = (Vec::new(), PhantomData);
        Receiver { end, buffer, items }
    }

    pub(crate) fn lend(&mut self) -> Arc<dyn Lendable> {
        self.end.clone()
    }

    /// How many items the channel has room for.
    pub fn capacity(&self) -> usize {
        self.end.ring.capacity
    }

    /// What `take` gives, which is `None` while the channel is empty.
    #[inline]
    fn attempt<R>(&mut self, take: impl FnOnce(&mut Self) -> Option<R>) -> Result<R, TryRecvError> {
        let error = match self.end.is_alone() {
            true => TryRecvError::Disconnected,
            false => TryRecvError::Empty,
        };
        take(self).ok_or(error)
    }

    #[inline]
    fn block<R>(
        &mut self,
        until: u64,
        mut take: impl FnMut(&mut Self) -> Option<R>,
    ) -> Result<R, RecvTimeoutError> {
        loop {
            match self.attempt(&mut take) {
                Ok(taken) => return Ok(taken),
                Err(TryRecvError::Disconnected) => return Err(RecvTimeoutError::Disconnected),
                Err(_) if until != NEVER && now() >= until => {
                    return Err(RecvTimeoutError::Timeout);
                }
                Err(_) => self.end.wait(true, until),
            }
        }
    }

    async fn wait<R>(&mut self, mut take: impl FnMut(&mut Self) -> Option<R>) -> Option<R> {
        loop {
            match self.attempt(&mut take) {
                Err(TryRecvError::Empty) => self.end.wait_async(true).await,
                outcome => return outcome.ok(),
            }
        }
    }
}

impl<T: Item> Receiver<T> {
    /// Moves up to `limit` items to the buffer, and gives their number unless that is 0.
    #[inline]
    fn pop(&mut self, limit: usize) -> Option<usize> {
        let bytes = limit * flat::bytes::<T>();
        if self.buffer.len() < bytes {
            self.buffer.resize(bytes, 0);
        }
        Some(self.end.ring.pop(limit, &mut self.buffer)).filter(|&count| count != 0)
    }

    #[inline]
    fn take_one(&mut self) -> Option<T> {
        self.pop(1).map(|_| flat::read(&self.buffer, 0))
    }

    fn take_many(&mut self, list: &mut Vec<T>, limit: usize) -> Option<usize> {
        let count = self.pop(limit.min(self.end.ring.available(Side::Receiving)))?;
        list.extend((0..count).map(|index| flat::read::<T>(&self.buffer, index)));
        Some(count)
    }

    /// The next item. It blocks the thread while the channel is empty.
    ///
    /// # Errors
    ///
    /// The channel is empty, and the senders are gone.
    #[inline]
    pub fn recv(&mut self) -> Result<T, RecvError> {
        self.block(NEVER, Self::take_one).map_err(|_| RecvError)
    }

    /// As [`recv`](Self::recv), on any executor. A future that is dropped before it is ready has taken nothing.
    ///
    /// # Errors
    ///
    /// The channel is empty, and the senders are gone.
    pub async fn recv_async(&mut self) -> Result<T, RecvError> {
        self.wait(Self::take_one).await.ok_or(RecvError)
    }

    /// The next item, if there is one.
    ///
    /// # Errors
    ///
    /// The channel is empty. The error tells whether the senders are gone.
    #[inline]
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        self.attempt(Self::take_one)
    }

    /// As [`recv`](Self::recv), for up to `timeout`.
    ///
    /// # Errors
    ///
    /// No item has come in time, or none can come.
    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        let timeout = timeout.as_nanos().try_into().unwrap_or(NEVER);
        self.block(now().saturating_add(timeout), Self::take_one)
    }

    /// Waits for an item, appends up to `limit` to `list`, and returns their number. That is 0 only if
    /// `limit` is, or the channel is empty and the senders are gone.
    pub fn recv_many(&mut self, list: &mut Vec<T>, limit: usize) -> usize {
        match limit {
            0 => 0,
            _ => (self.block(NEVER, |it| it.take_many(list, limit))).unwrap_or(0),
        }
    }

    /// As [`recv_many`](Self::recv_many), on any executor. A future that is dropped before it is ready has taken nothing.
    pub async fn recv_many_async(&mut self, list: &mut Vec<T>, limit: usize) -> usize {
        match limit {
            0 => 0,
            _ => (self.wait(|it| it.take_many(list, limit)).await).unwrap_or(0),
        }
    }

    /// Receives until the senders are gone.
    pub fn iter(&mut self) -> Iter<'_, T> {
        Iter(self)
    }
}

impl io::Read for Receiver<u8> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if bytes.is_empty() {
            return Ok(0);
        }
        let take =
            |it: &mut Self| Some(it.end.ring.pop(bytes.len(), bytes)).filter(|&len| len != 0);
        Ok(self.block(NEVER, take).unwrap_or(0))
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").finish_non_exhaustive()
    }
}

/// The items of a borrowed [`Receiver`], for each of which it blocks.
#[derive(Debug)]
pub struct Iter<'r, T>(&'r mut Receiver<T>);

/// The items of a [`Receiver`], for each of which it blocks.
#[derive(Debug)]
pub struct IntoIter<T>(Receiver<T>);

impl<T: Item> Iterator for Iter<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.recv().ok()
    }
}

impl<T: Item> Iterator for IntoIter<T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.0.recv().ok()
    }
}

impl<'r, T: Item> IntoIterator for &'r mut Receiver<T> {
    type Item = T;
    type IntoIter = Iter<'r, T>;

    fn into_iter(self) -> Iter<'r, T> {
        Iter(self)
    }
}

impl<T: Item> IntoIterator for Receiver<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self)
    }
}
