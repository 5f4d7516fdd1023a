//! The sending end of a channel.

use std::marker::PhantomData;
use std::sync::mpsc::{SendError, TrySendError};
use std::sync::{Arc, PoisonError};
use std::{fmt, io, slice};

use super::end::End;
use crate::os::clock::NEVER;
use crate::prelude::support::flat::{self, Item};
use crate::sync::mutex::MutexGuard;
use crate::sync::pages::Lendable;

/// The sender that has the turn may be a run which the thread of `try_send` drives.
const TRY_PATIENCE_NS: u64 = 50_000_000;

/// The sending end of a [`channel`](super::channel). The channel closes when its last clone, and the
/// last run that was given one, are gone.
///
/// A `Sender<u8>` is also an [`io::Write`], which gives `EPIPE` once the receiver is gone.
pub struct Sender<T> {
    end: Arc<End>,
    items: PhantomData<fn(T)>,
}

impl<T> Sender<T> {
    pub(super) fn new(end: Arc<End>) -> Self {
        let items = PhantomData;
        Sender { end, items }
    }

    pub(crate) fn lend(&self) -> Arc<dyn Lendable> {
        self.end.clone()
    }

    /// How many items the channel has room for.
    pub fn capacity(&self) -> usize {
        self.end.ring.capacity
    }
}

impl<T: Item> Sender<T> {
    #[inline]
    fn push(&self, turn: MutexGuard<'_, ()>, items: &[T]) -> usize {
        let write = |some, slots: &mut [u8]| flat::write(&items[some], slots);
        self.end.ring.push(turn, items.len(), write)
    }

    /// Sends the first of `items`, and as many more as fit. It gives `None` if the receiver is gone.
    #[inline]
    fn send_some(&self, items: &[T]) -> Option<usize> {
        let mut is_first_wait = true;
        while !self.end.is_alone() {
            let turn = self.end.ring.mutex().lock();
            match self.push(turn.unwrap_or_else(PoisonError::into_inner), items) {
                0 => self.end.wait(std::mem::take(&mut is_first_wait), NEVER),
                count => return Some(count),
            }
        }
        None
    }

    async fn send_some_async(&self, items: &[T]) -> Option<usize> {
        let mut is_first_wait = true;
        while !self.end.is_alone() {
            let turn = self.end.ring.mutex().lock_async().await;
            match self.push(turn.unwrap_or_else(PoisonError::into_inner), items) {
                0 => {
                    self.end
                        .wait_async(std::mem::take(&mut is_first_wait))
                        .await
                }
                count => return Some(count),
            }
        }
        None
    }

    /// Sends `item`, and blocks the thread while the channel is full.
    ///
    /// # Errors
    ///
    /// The receiver is gone. The error has the item.
    #[inline]
    pub fn send(&self, item: T) -> Result<(), SendError<T>> {
        let sent = self.send_some(slice::from_ref(&item));
        sent.map(drop).ok_or(SendError(item))
    }

    /// As [`send`](Self::send), on any executor. A future that is dropped before it is ready has sent nothing.
    ///
    /// # Errors
    ///
    /// The receiver is gone. The error has the item.
    pub async fn send_async(&self, item: T) -> Result<(), SendError<T>> {
        let sent = self.send_some_async(slice::from_ref(&item)).await;
        sent.map(drop).ok_or(SendError(item))
    }

    /// Sends `item` if there is room.
    ///
    /// # Errors
    ///
    /// The receiver is gone, or the channel is full. It also counts as full while another sender has
    /// been in the middle of an item for 50 ms.
    pub fn try_send(&self, item: T) -> Result<(), TrySendError<T>> {
        if self.end.is_alone() {
            return Err(TrySendError::Disconnected(item));
        }
        let turn = self.end.ring.mutex().lock_within(TRY_PATIENCE_NS);
        match turn.map(|turn| self.push(turn, slice::from_ref(&item))) {
            Some(1) => Ok(()),
            _ => Err(TrySendError::Full(item)),
        }
    }

    /// Sends `items` in order, at the cost of one [`send`](Self::send) for as many as fit. The items
    /// of other senders can come in between only where it has had to wait.
    ///
    /// # Errors
    ///
    /// The receiver is gone. The error has the items that were not sent.
    pub fn send_all<'i>(&self, mut items: &'i [T]) -> Result<(), SendError<&'i [T]>> {
        while !items.is_empty() {
            items = &items[self.send_some(items).ok_or(SendError(items))?..];
        }
        Ok(())
    }

    /// As [`send_all`](Self::send_all), on any executor. A future that is dropped may have sent some.
    ///
    /// # Errors
    ///
    /// The receiver is gone. The error has the items that were not sent.
    pub async fn send_all_async<'i>(&self, mut items: &'i [T]) -> Result<(), SendError<&'i [T]>> {
        while !items.is_empty() {
            let sent = self.send_some_async(items).await;
            items = &items[sent.ok_or(SendError(items))?..];
        }
        Ok(())
    }
}

impl io::Write for &Sender<u8> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.is_empty() {
            return Ok(0);
        }
        (self.send_some(bytes)).ok_or_else(|| io::Error::from_raw_os_error(libc::EPIPE))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl io::Write for Sender<u8> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Sender::new(self.end.clone())
    }
}

impl<T> fmt::Debug for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").finish_non_exhaustive()
    }
}
