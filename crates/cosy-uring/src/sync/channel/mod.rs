//! Bounded channels, whose ends can be lent to runs.

mod end;
mod receiver;
mod ring;
mod sender;

use std::sync::Arc;

pub use self::receiver::{IntoIter, Iter, Receiver};
pub use self::sender::Sender;

use self::end::End;
use self::ring::{Ring, Side};
use crate::error::Error;
use crate::prelude::support::flat::{self, Item};

/// Makes a channel with room for `capacity` items. Runs, threads and tasks can be at either end.
///
/// A block takes an end as `&Sender<T>` or `&mut Receiver<T>`. Items are copied, so they hold no
/// file, `Vec` or `String`.
///
/// ```
/// let (sender, receiver) = cosy::sync::channel::<(u8, bool)>(2)?;
/// std::thread::spawn(move || (0..100).try_for_each(|row| sender.send((row, true))));
/// assert_eq!(receiver.into_iter().count(), 100);
/// # Ok::<(), cosy::Error>(())
/// ```
///
/// ```compile_fail,E0080
/// cosy::sync::channel::<Option<String>>(1);
/// ```
///
/// # Errors
///
/// `capacity` is 0, the items would take more than 1 GiB, or there is no memory for them.
pub fn channel<T: Item>(capacity: usize) -> Result<(Sender<T>, Receiver<T>), Error> {
    let ring = Arc::new(Ring::new(capacity, flat::bytes::<T>())?);
    let sender = Sender::new(End::new(ring.clone(), Side::Sending));
    Ok((sender, Receiver::new(End::new(ring, Side::Receiving))))
}
