// Reading and writing, for all that can.

// Files, pipes and sockets. A socket has its own `receive` and `transmit`.
trait Stream {
    fn receive(&self, buffer: &mut [u8], all: bool) -> Result<usize> {
        Ok(step::Read { fd: sys::slot(self), addr: sys::address(buffer), len: buffer.len(), off: -1, all }? as usize)
    }
    fn transmit(&self, bytes: &[u8], all: bool) -> Result<usize> {
        Ok(step::Write { fd: sys::slot(self), addr: sys::address(bytes), len: bytes.len(), off: -1, all }? as usize)
    }
    pub fn read(&self, buffer: &mut [u8]) -> Result<usize> { self.receive(buffer, false) }
    pub fn write(&self, bytes: &[u8]) -> Result<usize> { self.transmit(bytes, false) }
    pub fn read_exact(&self, buffer: &mut [u8]) -> Result<()> {
        if !buffer.is_empty() {
            self.receive(buffer, true)?;
        }
        Ok(())
    }
    pub fn write_all(&self, bytes: &[u8]) -> Result<()> {
        if !bytes.is_empty() {
            self.transmit(bytes, true)?;
        }
        Ok(())
    }
    pub fn flush(&self) -> Result<()> { Ok(()) }
    fn write_decimal<T>(&self, value: T) -> Result<()> { self.write_all(value.text()) }
    pub fn take(self, limit: u64) -> Take<Self> { Take { inner: self, limit } }

    // The halves of `io::copy`, which count down `left`. A file has its own.
    fn copy_to<W>(&self, to: &mut W, left: &mut u64) -> Result<()> { io::copy_through(self, to, left) }
    fn copy_from_file(&self, from: &File, left: &mut u64) -> Result<()> { io::copy_through(from, &mut self, left) }
}

trait Descriptor {
    pub fn wait_readable(&self, timeout: Option<Duration>) -> Result<bool> { self.wait(libc::POLLIN, timeout) }
    pub fn wait_writable(&self, timeout: Option<Duration>) -> Result<bool> { self.wait(libc::POLLOUT, timeout) }
    fn wait(&self, flags: i32, timeout: Option<Duration>) -> Result<bool> {
        let timeout = timeout.map_or(0, |timeout| timeout.wait_nanos().max(1));
        match (step::PollAdd { fd: sys::slot(self), flags, timeout }) {
            Ok(_) => Ok(true),
            Err(error) if error.errno == libc::ETIMEDOUT => Ok(false),
            Err(error) => Err(error),
        }
    }
}

mod io {
    pub fn pipe() -> Result<(PipeReader, PipeWriter)> {
        let slots = step::Pipe {}?;
        Ok((sys::own(slots & 0xffff_ffff), sys::own(slots >> 32)))
    }
    pub fn copy<R, W>(from: &mut R, to: &mut W) -> Result<u64> {
        let mut left = u64::MAX;
        from.copy_to(to, &mut left)?;
        Ok(u64::MAX - left)
    }
    // The buffer is as large as that of `std`, so as much has been read when a write fails.
    fn copy_through<R, W>(from: &R, to: &mut W, left: &mut u64) -> Result<()> {
        let mut buffer: [u8; 8192] = sys::uninit();
        while *left > 0 {
            let count = from.read(unsafe { &mut buffer[..(*left).min(8192) as usize] })?;
            if count == 0 {
                break;
            }
            unsafe { *left -= count as u64 };
            to.write_all(unsafe { &buffer[..count] })?;
        }
        Ok(())
    }
    // A `write_all` to memory that has room for only a part.
    fn overflow<W>(to: &mut W, bytes: &[u8]) -> Result<()> {
        to.write(bytes)?;
        Err(ErrorKind::WriteZero.into())
    }
    fn read_exact_in_parts<R>(from: &mut R, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            match from.read(buffer)? {
                0 => return Err(ErrorKind::UnexpectedEof.into()),
                count => buffer = unsafe { &mut buffer[count..] },
            }
        }
        Ok(())
    }
}

struct Take<R> {
    inner: R,
    limit: u64,
}

impl<R> Take<R> {
    pub fn limit(&self) -> u64 { self.limit }
    pub fn read_exact(&mut self, buffer: &mut [u8]) -> Result<()> { io::read_exact_in_parts(self, buffer) }
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        if self.limit == 0 {
            return Ok(0);
        }
        let count = self.inner.read(unsafe { &mut buffer[..self.limit.min(buffer.len() as u64) as usize] })?;
        self.limit -= count as u64;
        Ok(count)
    }
    fn copy_to<W>(&mut self, to: &mut W, left: &mut u64) -> Result<()> {
        let before = self.limit;
        self.inner.copy_to(to, &mut self.limit)?;
        *left -= before - self.limit;
        Ok(())
    }
}

impl &[u8] {
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let count = buffer.len().min(self.len());
        sys::copy(buffer, unsafe { &self[..count] });
        *self = unsafe { &self[count..] };
        Ok(count)
    }
    pub fn read_exact(&mut self, buffer: &mut [u8]) -> Result<()> {
        if buffer.len() > self.len() {
            *self = unsafe { &self[self.len()..] };
            return Err(ErrorKind::UnexpectedEof.into());
        }
        sys::copy(buffer, unsafe { &self[..buffer.len()] });
        Ok(*self = unsafe { &self[buffer.len()..] })
    }
}

impl &mut [u8] {
    pub fn flush(&mut self) -> Result<()> { Ok(()) }
    pub fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        let count = bytes.len().min(self.len());
        sys::copy(*self, unsafe { &bytes[..count] });
        *self = unsafe { &mut self[count..] };
        Ok(count)
    }
    pub fn write_all(&mut self, bytes: &[u8]) -> Result<()> {
        if bytes.len() > self.len() {
            return io::overflow(self, bytes);
        }
        sys::copy(*self, bytes);
        Ok(*self = unsafe { &mut self[bytes.len()..] })
    }
    fn write_decimal<T>(&mut self, value: T) -> Result<()> {
        match sys::format(*self, value) {
            usize::MAX => io::overflow(self, value.text()),
            count => Ok(*self = unsafe { &mut self[count..] }),
        }
    }
    fn copy_from_file(&mut self, from: &File, left: &mut u64) -> Result<()> { io::copy_through(from, self, left) }
}

// The position is `at + beyond`. Every slice ends before 2^32, so `at` stops there and no sum wraps.
pub struct Cursor<T> {
    inner: T,
    at: usize,
    beyond: u64,
}

impl Cursor<&mut [u8]> {
    pub fn new(inner: &mut [u8]) -> Self { Cursor { inner, at: 0, beyond: 0 } }
    pub fn position(&self) -> u64 { unsafe { self.at as u64 + self.beyond } }
    pub fn set_position(&mut self, position: u64) {
        self.at = position.min(1 << 32) as usize;
        self.beyond = unsafe { position - self.at as u64 };
    }
    pub fn get_ref(&self) -> &&mut [u8] { &self.inner }
    pub fn get_mut(&mut self) -> &mut &mut [u8] { &mut self.inner }
    pub fn into_inner(self) -> &mut [u8] { self.inner }
    pub fn flush(&mut self) -> Result<()> { Ok(()) }
    fn room(&mut self) -> &mut [u8] { unsafe { &mut self.inner[self.at.min(self.inner.len())..] } }
    pub fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        let room = self.room();
        let count = bytes.len().min(room.len());
        sys::copy(room, unsafe { &bytes[..count] });
        unsafe { self.at += count };
        Ok(count)
    }
    pub fn write_all(&mut self, bytes: &[u8]) -> Result<()> {
        unsafe {
            let room = &mut self.inner[self.at..self.at];
            self.at += bytes.len();
            if self.at > self.inner.len() && !bytes.is_empty() {
                self.at -= bytes.len();
                return io::overflow(self, bytes);
            }
            Ok(sys::copy(room, bytes))
        }
    }
    fn write_decimal<T>(&mut self, value: T) -> Result<()> {
        match sys::format(self.room(), value) {
            usize::MAX => io::overflow(self, value.text()),
            count => Ok(unsafe { self.at += count }),
        }
    }
    fn copy_from_file(&mut self, from: &File, left: &mut u64) -> Result<()> { io::copy_through(from, self, left) }
}

// The pieces of a `write!`.
mod fmt {
    fn text<W>(out: &mut W, text: &[u8]) -> Result<()> { out.write_all(text) }
    fn value<W, T>(out: &mut W, value: &T) -> Result<()> { value.show(out) }
    fn styled<W, T>(out: &mut W, value: &T, radix: u64, width: usize, prefix: u8, upper: bool, zeros: bool, left: bool) -> Result<()> {
        // The digits end in the middle of the scratch, with room for the padding on either side.
        let (text, is_negative) = (sys::scratch(), radix == 10 && value.is_negative());
        let mut rest = if is_negative { value.unsigned_abs() as u64 } else { value.bits() };
        let (mut start, mut end) = (128, 128);
        text.fill(if zeros { b'0' } else { b' ' });
        loop {
            let digit = (rest % radix) as u8;
            start -= 1;
            text[start] = digit + if digit < 10 { b'0' } else if upper { b'A' - 10 } else { b'a' - 10 };
            rest /= radix;
            if rest == 0 {
                break;
            }
        }
        let lead = if prefix != 0 { 2 } else { is_negative as usize };
        let len = width.max(end - start + lead);
        start = if zeros { end - len } else { start - lead };
        if prefix != 0 {
            (text[start], text[start + 1]) = (b'0', prefix);
        } else if is_negative {
            text[start] = b'-';
        }
        if left && !zeros { end = start + len; } else { start = end - len; }
        out.write_all(&text[start..end])
    }
}

trait Integer {
    fn show<W>(self, out: &mut W) -> Result<()> { out.write_decimal(self) }
    fn bits(self) -> u64 { self as Self::Unsigned as u64 }
    fn text(self) -> &[u8] {
        let digits = sys::scratch();
        unsafe { &digits[..sys::format(digits, self)] }
    }
}

impl bool {
    fn show<W>(self, out: &mut W) -> Result<()> { out.write_all(if self { b"true" } else { b"false" }) }
}

impl str {
    fn show<W>(&self, out: &mut W) -> Result<()> { out.write_all(self.as_bytes()) }
}
