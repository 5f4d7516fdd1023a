// Reading and writing memory.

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
    pub fn fill_buf(&mut self) -> Result<&[u8]> { Ok(*self) }
    pub fn consume(&mut self, count: usize) { *self = &self[count..]; }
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
    fn write_decimal<U>(&mut self, value: U) -> Result<()> {
        match sys::format(*self, value) {
            usize::MAX => io::overflow(self, value.text()),
            count => Ok(*self = unsafe { &mut self[count..] }),
        }
    }
    fn copy_from_file(&mut self, from: &File, left: &mut u64) -> Result<()> { io::copy_through(from, self, left) }
}

// The position is `at + beyond`. Every slice ends before 2^32, so `at` stops there and no sum wraps.
#[derive(Read, BufRead, Seek)]
pub struct Cursor<T> {
    inner: T,
    at: usize,
    beyond: u64,
}

impl<T> Cursor<T> {
    pub fn new(inner: T) -> Self where T: AsRef<Element = u8> { Cursor { inner, at: 0, beyond: 0 } }
    pub fn position(&self) -> u64 { unsafe { self.at as u64 + self.beyond } }
    pub fn set_position(&mut self, position: u64) {
        self.at = position.min(1 << 32) as usize;
        self.beyond = unsafe { position - self.at as u64 };
    }
    pub fn get_ref(&self) -> &T { &self.inner }
    pub fn get_mut(&mut self) -> &mut T { &mut self.inner }
    pub fn into_inner(self) -> T { self.inner }
    pub fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        let (base, offset) = match to {
            SeekFrom::Start(position) => (position, 0),
            SeekFrom::Current(offset) => (self.position(), offset),
            SeekFrom::End(offset) => (self.inner.len() as u64, offset),
        };
        self.set_position(base.checked_add_signed(offset).ok_or(ErrorKind::InvalidInput)?);
        Ok(self.position())
    }

    fn rest(&self) -> &[u8] { unsafe { &self.inner[self.at.min(self.inner.len())..] } }
    pub fn fill_buf(&mut self) -> Result<&[u8]> { Ok(self.rest()) }
    pub fn consume(&mut self, count: usize) { self.set_position(self.position() + count as u64) }
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let count = self.rest().read(buffer)?;
        unsafe { self.at += count };
        Ok(count)
    }
    pub fn read_exact(&mut self, buffer: &mut [u8]) -> Result<()> {
        self.rest().read_exact(buffer).inspect_err(|_| self.set_position(self.inner.len() as u64))?;
        Ok(unsafe { self.at += buffer.len() })
    }

    pub fn flush(&mut self) -> Result<()> { Ok(()) }
    fn room(&mut self) -> &mut [u8] { unsafe { &mut self.inner[self.at.min(self.inner.len())..] } }
    pub fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        (&mut self.inner).extend_to(unsafe { self.at + bytes.len() });
        let room = self.room();
        let count = bytes.len().min(room.len());
        sys::copy(room, unsafe { &bytes[..count] });
        unsafe { self.at += count };
        Ok(count)
    }
    pub fn write_all(&mut self, bytes: &[u8]) -> Result<()> {
        (&mut self.inner).extend_to(unsafe { self.at + bytes.len() });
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
    fn write_decimal<U>(&mut self, value: U) -> Result<()> {
        match sys::format(self.room(), value) {
            usize::MAX if (&mut self.inner).can_extend() => self.write_all(value.text()),
            usize::MAX => io::overflow(self, value.text()),
            count => Ok(unsafe { self.at += count }),
        }
    }
    fn copy_from_file(&mut self, from: &File, left: &mut u64) -> Result<()> { io::copy_through(from, self, left) }
}

// Of what a `Cursor` writes to, only a `Vec` grows.
impl Vec<u8> {
    fn can_extend(&mut self) -> bool { true }
    fn extend_to(&mut self, len: usize) { self.resize(len.max(self.len()), 0) }
}

trait Any {
    fn can_extend(self) -> bool { false }
    fn extend_to(self, _len: usize) {}
}
