// The ends of a channel. `sync/channel/` of `cosy-uring` makes its memory, and explains the protocol.

// The address of a channel's memory, and what differs between its sides.
struct ChannelEnd {
    ring: u64,
    is_sender: bool,
}

mod channel {
    // The fields of the header. A bell and a flag are there for each side, the senders' first.
    const CAPACITY: u64 = 0;
    const BELLS: u64 = 8;
    const CLOSED: u64 = 16;
    const STREAK_START: u64 = 24;
    const MUTEX: u64 = 64;
    const SENT: u64 = 128;
    const RECEIVED: u64 = 192;
    const SLOTS: u64 = 256;

    const RECEIVER_NAP_NS: u64 = 200_000;
    const SENDER_NAP_NS: u64 = 1_000_000;
    const STREAK: u64 = 4;

    fn now() -> u64 { step::Clock { len: libc::CLOCK_MONOTONIC, certain: true }.unwrap() }
}

impl ChannelEnd {
    fn other(self) -> Self { ChannelEnd { ring: self.ring, is_sender: !self.is_sender } }
    fn at(self, offset: u64) -> u64 { self.ring.wrapping_add(offset) }
    fn own(self, pair: u64) -> u64 { self.at(if self.is_sender { pair } else { unsafe { pair + 4 } }) }
    fn capacity(self) -> u64 { sys::load(self.at(channel::CAPACITY)) }
    fn sent(self) -> u64 { sys::atomic_load(self.at(channel::SENT)) }
    fn received(self) -> u64 { sys::atomic_load(self.at(channel::RECEIVED)) }
    fn is_alone(self) -> bool { sys::atomic_load::<u32>(self.other().own(channel::CLOSED)) != 0 }

    // The position of the first free slot or item, and their number, which errs only towards more.
    fn available(self) -> (u64, u64) {
        if self.is_sender {
            let sent = self.sent();
            return (sent, self.capacity().saturating_sub(sent.saturating_sub(self.received())));
        }
        let received = self.received();
        (received, self.sent().wrapping_sub(received).min(self.capacity()))
    }

    fn slots<T>(self, index: u64, count: u64) -> &mut [T] { sys::cast((self.at(unsafe { channel::SLOTS + index * sys::stride::<T>() as u64 }), count as usize)) }
    fn slot<T>(self, position: u64) -> &mut [T] { self.slots(position % self.capacity(), 1) }

    // The slots of `count` items up to the ring's end, and those behind it.
    fn pieces<T>(self, position: u64, count: u64) -> (&mut [T], &mut [T]) {
        let index = position % self.capacity();
        let split = count.min(unsafe { self.capacity() - index });
        (self.slots(index, split), self.slots(0, unsafe { count - split }))
    }

    // Wakes this side if it has as much as it has asked for.
    fn notify(self) {
        let bell = self.own(channel::BELLS);
        let wanted: u32 = sys::atomic_load(bell);
        if wanted != 0 && self.available().1 >= wanted as u64 {
            sys::atomic_swap(bell, 0u32);
            let _ = step::Wake { addr: bell, len: i32::MAX, certain: true };
        }
    }

    // Waits until it is worth another try, and unless `limit` is 0 for at most so many nanoseconds.
    fn wait(self, is_first_wait: bool, mut limit: u64) {
        let (bell, half) = (self.own(channel::BELLS), unsafe { (self.capacity() + 1) / 2 } as u32);
        let (mut naps, mut nap, mut value) = (is_first_wait, channel::SENDER_NAP_NS, 1u32);
        if !self.is_sender {
            let received = self.received();
            naps = received.wrapping_sub(sys::atomic_swap(self.at(channel::STREAK_START), received)) >= channel::STREAK;
            nap = channel::RECEIVER_NAP_NS;
        }
        if naps && half > 1 {
            let other = sys::atomic_exchange(bell, half, 0u32);
            value = if other == 0 { half } else { other };
            limit = if limit == 0 { nap } else { limit.min(nap) };
        } else {
            sys::atomic_swap(bell, value);
        }
        if self.available().1 == 0 && !self.is_alone() {
            match (step::Wait { addr: bell, off: value, timeout: limit }) {
                Err(error) if error.errno != libc::ETIMEDOUT => sys::fail(error.errno, error.detail),
                _ => {}
            }
        }
    }

    // Sends as many of `count` items as fit, and gives their number. `write` gets that and their position.
    fn push(self, count: u64, write: fn(u64, u64)) -> u64 {
        let _ = step::Lock { addr: self.at(channel::MUTEX), certain: true };
        let (sent, room) = self.available();
        let count = count.min(room);
        if count != 0 {
            write(sent, count);
            sys::atomic_swap(self.at(channel::SENT), sent.wrapping_add(count));
        }
        let _ = step::Unlock { addr: self.at(channel::MUTEX), len: 0, certain: true };
        self.other().notify();
        count
    }

    // The same, but it waits for room. It gives 0 if the receiver is gone.
    fn send(self, count: u64, write: fn(u64, u64)) -> u64 {
        let mut is_first_wait = true;
        while !self.is_alone() {
            let count = self.push(count, write);
            if count != 0 {
                return count;
            }
            self.wait(is_first_wait, 0);
            is_first_wait = false;
        }
        0
    }

    // Takes the items that have been copied, unless another receiver has.
    fn claim(self, position: u64, count: u64) -> bool {
        let is_ours = sys::atomic_exchange(self.at(channel::RECEIVED), position.wrapping_add(count), position) == position;
        self.other().notify();
        is_ours
    }

    // The position and the number of the items, which is 0 if there can be no more.
    fn await_items(self) -> (u64, u64) {
        loop {
            let is_alone = self.is_alone();
            let items = self.available();
            if items.1 != 0 || is_alone {
                return items;
            }
            self.wait(true, 0);
        }
    }

    // Waits for items, and copies up to `limit` to the `room` that is asked for their number.
    fn receive<T>(self, limit: usize, room: fn(usize) -> &mut [T]) -> usize {
        while limit != 0 {
            let (position, len) = self.await_items();
            let count = len.min(limit as u64);
            let ((front, back), to) = (self.pieces::<T>(position, count), room(count as usize));
            sys::copy(to, front);
            sys::copy(unsafe { &mut to[front.len()..] }, back);
            if count == 0 || self.claim(position, count) {
                return count as usize;
            }
        }
        0
    }
}

#[derive(Write)]
pub struct Sender<T> {
    ring: u64,
}

impl<T> Sender<T> {
    fn end(&self) -> ChannelEnd { ChannelEnd { ring: self.ring, is_sender: true } }
    pub fn capacity(&self) -> usize { self.end().capacity() as usize }
    pub fn clone(&self) -> Self { Sender { ring: self.ring } }

    pub fn send(&self, item: T) -> Result<(), SendError<T>> {
        let end = self.end();
        if end.send(1, |position, _| sys::put(end.slot(position), item)) == 0 { Err(SendError(item)) } else { Ok(()) }
    }

    pub fn try_send(&self, item: T) -> Result<(), TrySendError<T>> {
        let end = self.end();
        strand::give_way();
        if end.is_alone() {
            return Err(TrySendError::Disconnected(item));
        }
        if end.push(1, |position, _| sys::put(end.slot(position), item)) == 0 { Err(TrySendError::Full(item)) } else { Ok(()) }
    }

    fn send_some(&self, items: &[T]) -> usize {
        let end = self.end();
        let write = |position: u64, count: u64| {
            let (front, back) = end.pieces::<T>(position, count);
            sys::copy(front, unsafe { &items[..front.len()] });
            sys::copy(back, unsafe { &items[front.len()..count as usize] });
        };
        end.send(items.len() as u64, write) as usize
    }

    pub fn send_all(&self, mut items: &[T]) -> Result<(), SendError<&[T]>> {
        while !items.is_empty() {
            match self.send_some(items) {
                0 => return Err(SendError(items)),
                count => items = unsafe { &items[count..] },
            }
        }
        Ok(())
    }
}

impl Sender<u8> {
    pub fn flush(&self) -> Result<()> { Ok(()) }
    pub fn write_all(&self, bytes: &[u8]) -> Result<()> { self.send_all(bytes).map_err(|_| Error::from_raw_os_error(libc::EPIPE)) }

    pub fn write(&self, bytes: &[u8]) -> Result<usize> {
        if bytes.is_empty() {
            return Ok(0);
        }
        match self.send_some(bytes) {
            0 => Err(Error::from_raw_os_error(libc::EPIPE)),
            count => Ok(count),
        }
    }
}

#[derive(Read)]
pub struct Receiver<T> {
    ring: u64,
}

impl<T> Receiver<T> {
    fn end(&self) -> ChannelEnd { ChannelEnd { ring: self.ring, is_sender: false } }
    pub fn capacity(&self) -> usize { self.end().capacity() as usize }
    pub fn iter(&mut self) -> Received<T> { self.iter_mut() }
    fn iter_mut(&mut self) -> Received<T> { Received { receiver: Receiver { ring: self.ring } } }

    fn attempt(&self) -> Result<T, TryRecvError> {
        let end = self.end();
        loop {
            let is_alone = end.is_alone();
            let (position, len) = end.available();
            if len == 0 {
                return Err(if is_alone { TryRecvError::Disconnected } else { TryRecvError::Empty });
            }
            let item = unsafe { end.slot::<T>(position)[0] };
            if end.claim(position, 1) {
                return Ok(item);
            }
        }
    }

    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        strand::give_way();
        self.attempt()
    }

    pub fn recv(&mut self) -> Result<T, RecvError> {
        loop {
            match self.attempt() {
                Ok(item) => return Ok(item),
                Err(TryRecvError::Disconnected) => return Err(RecvError),
                Err(TryRecvError::Empty) => self.end().wait(true, 0),
            }
        }
    }

    pub fn recv_timeout(&mut self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        let until = channel::now().saturating_add(timeout.wait_nanos());
        loop {
            match self.try_recv() {
                Ok(item) => return Ok(item),
                Err(TryRecvError::Disconnected) => return Err(RecvTimeoutError::Disconnected),
                Err(TryRecvError::Empty) => match until.saturating_sub(channel::now()) {
                    0 => return Err(RecvTimeoutError::Timeout),
                    left => self.end().wait(true, left),
                },
            }
        }
    }

    pub fn recv_many(&mut self, list: &mut Vec<T>, limit: usize) -> usize {
        let count = self.end().receive(limit, |count| {
            list.reserve(count);
            list.room(list.len(), count)
        });
        list.set_len(unsafe { list.len() + count });
        count
    }
}

impl Receiver<u8> {
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> { Ok(self.end().receive(buffer.len(), |count| unsafe { &mut buffer[..count] })) }
    fn copy_to<W>(&mut self, to: &mut W, left: &mut u64) -> Result<()> { io::copy_through(self, to, left) }
}

struct Received<T> {
    receiver: Receiver<T>,
}

impl<T> Received<T> {
    pub fn next(&mut self) -> Option<T> { self.receiver.recv().ok() }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SendError<T>(pub T);

impl<T> SendError<T> {
    fn debug<W, S>(&self, out: &mut W, _style: S) -> Result<()> { out.write_all(b"SendError { .. }") }
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> { style.pad(out, "sending on a closed channel") }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TrySendError<T> {
    Full(T),
    Disconnected(T),
}

impl<T> TrySendError<T> {
    fn debug<W, S>(&self, out: &mut W, _style: S) -> Result<()> { out.write_all((if let Self::Full(_) = self { "TrySendError::Full(..)" } else { "TrySendError::Disconnected(..)" }).as_bytes()) }
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> { style.pad(out, if let Self::Full(_) = self { "sending on a full channel" } else { "sending on a closed channel" }) }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct RecvError;

impl RecvError {
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> { style.pad(out, "receiving on a closed channel") }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum TryRecvError {
    Empty,
    Disconnected,
}

impl TryRecvError {
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> { style.pad(out, if let Self::Empty = self { "receiving on an empty channel" } else { "receiving on a closed channel" }) }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum RecvTimeoutError {
    Timeout,
    Disconnected,
}

impl RecvTimeoutError {
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> { style.pad(out, if let Self::Timeout = self { "timed out waiting on channel" } else { "channel is empty and sending half is closed" }) }
}
