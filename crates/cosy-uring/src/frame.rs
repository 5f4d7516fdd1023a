//! The frame: a run's arguments, and then its result record. Only a heap or the bytes of a lease
//! lie behind it in the window.

use std::mem::offset_of;
use std::os::fd::RawFd;

use cosy_sys::{COSY_MAX_VALUES, COSY_MAX_WINDOW, cosy_frame};

use crate::error::{Error, ErrorKind};

const HEADER_BYTES: usize = offset_of!(cosy_frame, fds);
pub(crate) const MAX_VALUES: usize = COSY_MAX_VALUES as usize;

/// Where a frame is, and how much of it is filled.
#[derive(Clone, Copy, Default)]
pub(crate) struct Frame {
    pub(crate) offset: u32,
    pub(crate) value_count: u8,
    /// The fds of so many memories follow those of the files.
    pub(crate) shared_count: u8,
    pub(crate) file_count: u16,
}

impl Frame {
    #[inline]
    pub(crate) fn new(
        offset: usize,
        value_count: u8,
        file_count: u16,
        shared_count: u8,
    ) -> Result<Frame, Error> {
        let fds = usize::from(file_count) + usize::from(shared_count);
        let need = offset.saturating_add(HEADER_BYTES + fds * 4);
        if need > COSY_MAX_WINDOW as usize {
            return Err(too_large(need));
        }
        Ok(Frame {
            offset: offset as u32,
            value_count,
            shared_count,
            file_count,
        })
    }

    /// The frame with room for `bytes` more before it, if the window then stays within `limit`.
    #[inline]
    pub(crate) fn behind(self, bytes: usize, limit: usize) -> Option<Frame> {
        (self.window_bytes() + bytes <= limit).then(|| Frame {
            offset: self.offset + bytes as u32,
            ..self
        })
    }

    #[inline]
    pub(crate) fn window_bytes(self) -> usize {
        self.shared_fd_offset(self.shared_count.into())
    }

    #[inline]
    pub(crate) fn shared_fd_offset(self, index: usize) -> usize {
        self.offset as usize + HEADER_BYTES + (usize::from(self.file_count) + index) * 4
    }

    /// The bytes before the frame, and the frame.
    #[inline(always)]
    pub(crate) fn split(self, window: &mut [u8]) -> (&mut [u8], Record<'_>) {
        let (memory, frame) = window.split_at_mut(self.offset as usize);
        let (header, fds) = frame
            .split_first_chunk_mut()
            .expect("the window holds the frame");
        let fds = &mut fds.as_chunks_mut().0[..self.file_count.into()];
        (memory, Record { header, fds })
    }

    /// [`Record::detail`], if the window holds it.
    #[inline]
    pub(crate) fn detail(self, window: &[u8]) -> Option<u64> {
        let at = self.offset as usize + offset_of!(cosy_frame, detail);
        let bytes = window.get(at..at + size_of::<u64>())?;
        bytes.try_into().ok().map(u64::from_ne_bytes)
    }

    /// The bytes in which results can lie, and the values.
    #[inline]
    pub(crate) fn results(self, window: &[u8]) -> (&[u8], &[[u8; 8]; MAX_VALUES]) {
        let (memory, frame) = window.split_at(self.offset as usize);
        let values = frame.as_chunks().0.first_chunk();
        let values = values.expect("the window holds the frame");
        let has_more = window.len() > self.window_bytes();
        (if has_more { window } else { memory }, values)
    }
}

#[cold]
fn too_large(need: usize) -> Error {
    let message = format!(
        "the run needs {need} bytes for its arrays and arguments, and the limit is {COSY_MAX_WINDOW}"
    );
    Error::new(ErrorKind::Limit, libc::E2BIG, message)
}

/// The fields of a `struct cosy_frame`.
pub(crate) struct Record<'w> {
    header: &'w mut [u8; HEADER_BYTES],
    fds: &'w mut [[u8; 4]],
}

impl Record<'_> {
    #[inline]
    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|index| self.header[offset + index])
    }

    #[inline]
    pub(crate) fn value(&self, index: usize) -> u64 {
        u64::from_ne_bytes(self.header.as_chunks().0[..MAX_VALUES][index])
    }

    #[inline]
    pub(crate) fn set_value(&mut self, index: usize, value: u64) {
        self.header.as_chunks_mut().0[..MAX_VALUES][index] = value.to_ne_bytes();
    }

    /// Sets all values, and clears the result record.
    #[inline]
    pub(crate) fn set_values(&mut self, values: &[u64; MAX_VALUES]) {
        for (index, &value) in values.iter().enumerate() {
            self.set_value(index, value);
        }
        self.header[offset_of!(cosy_frame, insn)..].fill(0);
    }

    #[inline]
    pub(crate) fn fds(&self) -> impl Iterator<Item = RawFd> {
        self.fds.iter().map(|&fd| RawFd::from_ne_bytes(fd))
    }

    #[inline]
    pub(crate) fn set_fd(&mut self, slot: usize, fd: RawFd) {
        self.fds[slot] = fd.to_ne_bytes();
    }

    pub(crate) fn instruction(&self) -> u32 {
        u32::from_ne_bytes(self.field(offset_of!(cosy_frame, insn)))
    }

    pub(crate) fn reason(&self) -> u32 {
        u32::from_ne_bytes(self.field(offset_of!(cosy_frame, reason)))
    }

    #[inline]
    pub(crate) fn detail(&self) -> u64 {
        u64::from_ne_bytes(self.field(offset_of!(cosy_frame, detail)))
    }
}
