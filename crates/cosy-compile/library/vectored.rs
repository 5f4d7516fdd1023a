// Reading and writing several buffers at once.

// This and the next are laid out as a step wants them, which a slice with its length of 32 bits is not. To the
// optimiser an address that is stored has escaped, so it assumes nothing about the bytes behind it.
pub struct IoSlice {
    start: u64,
    size: usize,
}

impl IoSlice {
    pub fn new(bytes: &[u8]) -> IoSlice { IoSlice { start: sys::address(bytes), size: bytes.len() } }
    pub fn advance(&mut self, count: usize) {
        assert!(count <= self.size, "advancing IoSlice beyond its length");
        unsafe { (self.start, self.size) = (self.start + count as u64, self.size - count) };
    }
    pub fn advance_slices(parts: &mut &mut [IoSlice], count: usize) { io::advance_parts(parts, count) }
    fn room(&self) -> &[u8] { sys::cast((self.start, self.size as u32)) }
    fn deref(&self) -> &[u8] { self.room() }
}

pub struct IoSliceMut {
    start: u64,
    size: usize,
}

impl IoSliceMut {
    pub fn new(bytes: &mut [u8]) -> IoSliceMut { IoSliceMut { start: sys::address(bytes), size: bytes.len() } }
    pub fn advance(&mut self, count: usize) {
        assert!(count <= self.size, "advancing IoSliceMut beyond its length");
        unsafe { (self.start, self.size) = (self.start + count as u64, self.size - count) };
    }
    pub fn advance_slices(parts: &mut &mut [IoSliceMut], count: usize) { io::advance_parts(parts, count) }
    fn room(&self) -> &mut [u8] { sys::cast((self.start, self.size as u32)) }
    fn deref(&self) -> &[u8] { self.room() }
}

mod io {
    fn advance_parts<T>(parts: &mut &mut [T], mut count: usize) {
        while !parts.is_empty() && parts[0].size <= count {
            count -= parts[0].size;
            *parts = &mut parts[1..];
        }
        if parts.is_empty() {
            assert!(count == 0, "advancing io slices beyond their length");
        } else {
            parts[0].advance(count);
        }
    }
    // For memory, which gives or takes all that it can.
    fn read_parts<R>(from: &mut R, parts: &mut [IoSliceMut]) -> Result<usize> {
        let mut total = 0;
        for index in 0..parts.len() {
            total += from.read(parts[index].room())?;
        }
        Ok(total)
    }
    fn write_parts<W>(to: &mut W, parts: &[IoSlice]) -> Result<usize> {
        let mut total = 0;
        for part in parts {
            total += to.write(part.room())?;
        }
        Ok(total)
    }
}

// As `std` does, these pass over the parts that a syscall would refuse.
trait Stream {
    pub fn read_vectored(&self, parts: &mut [IoSliceMut]) -> Result<usize> {
        Ok(step::ReadVectored { fd: sys::slot(self), addr: sys::address(sys::cast(&*parts)), len: parts.len().min(libc::COSY_MAX_PARTS as usize), off: -1 }? as usize)
    }
    pub fn write_vectored(&self, parts: &[IoSlice]) -> Result<usize> {
        Ok(step::WriteVectored { fd: sys::slot(self), addr: sys::address(sys::cast(parts)), len: parts.len().min(libc::COSY_MAX_PARTS as usize), off: -1 }? as usize)
    }
}

trait Read {
    pub fn read_vectored(&mut self, parts: &mut [IoSliceMut]) -> Result<usize> {
        let mut nothing: [u8; 0] = [];
        let first = parts.iter().position(|part| part.size != 0);
        self.read(if let Some(index) = first { parts[index].room() } else { &mut nothing[..] })
    }
}

trait Write {
    pub fn write_vectored(&mut self, parts: &[IoSlice]) -> Result<usize> {
        self.write(parts.iter().find(|part| part.size != 0).map_or(&b""[..], |part| part.room()))
    }
}

impl &[u8] {
    pub fn read_vectored(&mut self, parts: &mut [IoSliceMut]) -> Result<usize> { io::read_parts(self, parts) }
}

impl &mut [u8] {
    pub fn write_vectored(&mut self, parts: &[IoSlice]) -> Result<usize> { io::write_parts(self, parts) }
}

impl Vec<u8> {
    pub fn write_vectored(&mut self, parts: &[IoSlice]) -> Result<usize> { io::write_parts(self, parts) }
}

impl<T> Cursor<T> {
    pub fn read_vectored(&mut self, parts: &mut [IoSliceMut]) -> Result<usize> { io::read_parts(self, parts) }
    // A `Vec` grows to the position even with no part.
    pub fn write_vectored(&mut self, parts: &[IoSlice]) -> Result<usize> {
        (&mut self.inner).extend_to(self.at);
        io::write_parts(self, parts)
    }
}
