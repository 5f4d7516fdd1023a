//! Linux's own asynchronous I/O, which fio calls `libaio` after the library that wraps it. Each
//! request has a cell of the buffer, which cannot be touched until its completion is taken.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::ptr::null;

use libc::{c_long, c_ulong, syscall};

use super::cells::Cells;

const IOCB_CMD_PREAD: u16 = 0;
const IOCB_CMD_PWRITE: u16 = 1;

/// `struct iocb` of `linux/aio_abi.h`, which the `libc` crate has only for glibc.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Request {
    cell: u64,
    key_and_rw_flags: [u32; 2],
    opcode: u16,
    priority: i16,
    fd: u32,
    address: u64,
    len: u64,
    offset: u64,
    reserved: u64,
    flags_and_eventfd: [u32; 2],
}

/// `struct io_event`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Event {
    cell: u64,
    request: u64,
    result: i64,
    second_result: i64,
}

pub struct Aio<'a> {
    context: c_ulong,
    cells: Cells,
    files: &'a [File],
    /// By cell. It never grows, so its elements stay in place.
    requests: Vec<Request>,
    unsubmitted: Vec<*mut Request>,
    /// Room for what one call returns.
    events: Vec<Event>,
    /// The cells and results that have not been taken.
    completed: VecDeque<(usize, i32)>,
}

fn checked(result: c_long) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}

impl<'a> Aio<'a> {
    pub fn new(files: &'a [File], count: usize, cell_bytes: usize) -> io::Result<Self> {
        let (cells, mut context) = (Cells::new(count, cell_bytes)?, 0);
        // SAFETY: the pointer is to a local of the right type, which is zero as it must be.
        checked(unsafe { syscall(libc::SYS_io_setup, count, &raw mut context) })?;
        Ok(Aio {
            context,
            cells,
            files,
            requests: vec![Request::default(); count],
            unsubmitted: Vec::new(),
            events: vec![Event::default(); count],
            completed: VecDeque::new(),
        })
    }

    #[inline]
    pub fn cell(&mut self, cell: usize) -> &mut [u8] {
        self.cells.get(cell)
    }

    #[inline]
    pub fn transfer(
        &mut self,
        writes: bool,
        cell: usize,
        file: u32,
        part: Range<u32>,
        offset: u64,
    ) {
        let part = &mut self.cells.get(cell)[part.start as usize..part.end as usize];
        self.requests[cell] = Request {
            cell: cell as u64,
            opcode: [IOCB_CMD_PREAD, IOCB_CMD_PWRITE][usize::from(writes)],
            fd: self.files[file as usize].as_raw_fd() as u32,
            address: part.as_mut_ptr().expose_provenance() as u64,
            len: part.len() as u64,
            offset,
            ..Request::default()
        };
        self.cells.lend(cell);
        let request = self.requests.as_mut_ptr().wrapping_add(cell);
        self.unsubmitted.push(request);
    }

    /// Submits what was queued. A request that the kernel refuses completes with that error.
    #[inline]
    pub fn submit(&mut self) {
        while let Some(&first) = self.unsubmitted.first() {
            let (count, list) = (self.unsubmitted.len(), self.unsubmitted.as_ptr());
            // SAFETY: the list points into `requests`. Those refer to no memory but their cells,
            // which are lent until the completions.
            let taken = checked(unsafe { syscall(libc::SYS_io_submit, self.context, count, list) });
            let taken = taken.unwrap_or_else(|error| {
                let cell = (first.addr() - self.requests.as_ptr().addr()) / size_of::<Request>();
                let errno = error.raw_os_error().unwrap_or(libc::EIO);
                self.completed.push_back((cell, -errno));
                1
            });
            self.unsubmitted.drain(..taken);
        }
    }

    /// Submits what was queued, and waits until `least` completions can be taken or a signal comes.
    /// It fetches up to `most`.
    #[inline]
    pub fn wait(&mut self, least: usize, most: usize) -> io::Result<()> {
        self.submit();
        let [least, most] = [least, most.min(self.events.len())]
            .map(|count| count.saturating_sub(self.completed.len()));
        if most == 0 {
            return Ok(());
        }
        let (context, events) = (self.context, self.events.as_mut_ptr());
        let forever = null::<libc::timespec>();
        // SAFETY: `events` has room for `most`.
        let got = unsafe {
            syscall(
                libc::SYS_io_getevents,
                context,
                least,
                most,
                events,
                forever,
            )
        };
        let events = match checked(got) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Ok(()),
            count => &self.events[..count?],
        };
        let pair = |event: &Event| (event.cell as usize, event.result as i32);
        self.completed.extend(events.iter().map(pair));
        Ok(())
    }

    /// The cell and the result of a request that has completed.
    #[inline]
    pub fn completion(&mut self) -> Option<(usize, i32)> {
        let (cell, result) = self.completed.pop_front()?;
        self.cells.take_back(cell);
        Some((cell, result))
    }
}

impl Drop for Aio<'_> {
    fn drop(&mut self) {
        // SAFETY: the context is this value's own. The call waits for what is in flight.
        unsafe { syscall(libc::SYS_io_destroy, self.context) };
    }
}
