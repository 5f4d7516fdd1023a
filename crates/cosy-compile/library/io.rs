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
    pub fn bytes(self) -> Bytes<Self> { Bytes { inner: self } }

    // The halves of `io::copy`, which count down `left`. A file has its own.
    fn copy_to<W>(&self, to: &mut W, left: &mut u64) -> Result<()> { io::copy_through(self, to, left) }
    fn copy_from_file(&self, from: &File, left: &mut u64) -> Result<()> { io::copy_through(from, &mut self, left) }
}

trait Descriptor {
    pub fn wait_readable(&self, timeout: Option<Duration>) -> Result<bool> { self.wait(libc::POLLIN, timeout) }
    pub fn wait_writable(&self, timeout: Option<Duration>) -> Result<bool> { self.wait(libc::POLLOUT, timeout) }
    fn wait(&self, flags: i32, timeout: Option<Duration>) -> Result<bool> {
        let timeout = timeout.map_or(0, |timeout| timeout.wait_nanos().max(1));
        match (step::Poll { fd: sys::slot(self), flags, timeout }) {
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
    // For a writer of the block, which may itself use the scratch.
    fn write_decimal_apart<W, T>(to: &mut W, value: T) -> Result<()> {
        let mut digits = [0; 20];
        let len = sys::format(&mut digits, value);
        to.write_all(&digits[..len])
    }
    fn write_scratch_apart<W>(to: &mut W, bytes: &[u8]) -> Result<()> {
        let mut copy: [u8; 256] = sys::uninit();
        sys::copy(&mut copy, bytes);
        to.write_all(&copy[..bytes.len()])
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

#[derive(Read)]
pub struct Take<R> {
    inner: R,
    limit: u64,
}

impl<R> Take<R> {
    pub fn limit(&self) -> u64 { self.limit }
    pub fn into_inner(self) -> R { self.inner }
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

struct Bytes<R> {
    inner: R,
}

impl<R> Bytes<R> {
    pub fn next(&mut self) -> Option<Result<u8>> {
        let mut byte = [0];
        loop {
            match self.inner.read(&mut byte) {
                Ok(count) => return (count > 0).then_some(Ok(byte[0])),
                Err(error) if error.errno == libc::EINTR => {}
                Err(error) => return Some(Err(error)),
            }
        }
    }
}
