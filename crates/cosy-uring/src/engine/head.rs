//! A job as the kernel engine takes it: the SQE of its head, and what the CQE means.

use std::os::fd::{FromRawFd, OwnedFd, RawFd};

use cosy_isa::Reason;
use cosy_isa::machine::Failure;
use cosy_sys::{COSY_REASON_NONE, COSY_RUN_COUNTED, IORING_OP_COSY_RUN, cosy_head};
use io_uring::squeue::Entry;

use super::job::{Job, Phase};
use crate::arguments::bits;
use crate::os::queue::head_entry;

impl Job {
    /// The SQE that runs the job, if it is for the kernel engine.
    #[inline]
    pub(crate) fn head(&self, user_data: u64, run_flags: u32) -> Option<Entry> {
        let (len, reach) = (self.window.front() as u32, self.window.len() as u32);
        let mut head = cosy_head {
            opcode: IORING_OP_COSY_RUN as u8,
            frame: self.frame.offset,
            nr_values: self.frame.value_count.into(),
            nr_shared: self.frame.shared_count.into(),
            nr_files: self.frame.file_count,
            addr: self.window.address(),
            len,
            // A kernel that cannot extend windows refuses any other value than 0.
            reach: if reach > len { reach } else { 0 },
            run_flags: run_flags | (u32::from(self.tally.is_some()) * COSY_RUN_COUNTED),
            user_data,
            buf_index: self.origin.buffer.filter(|_| self.is_for_kernel())?,
            deadline_ns: self.limits.deadline_ns,
            budget: self.limits.budget,
            ..Default::default()
        };
        head.__bindgen_anon_1.program_fd = self.program_fd;
        Some(head_entry(head))
    }

    /// Takes the completion of the job's head.
    #[inline]
    pub(crate) fn end_in_kernel(&mut self, result: i32) {
        self.phase = Phase::Ended;
        if result < 0 || self.frame.detail(self.window.contents()) != Some(0) {
            self.read_record(result);
        }
    }

    /// Whether the kernel has told the process that it may no longer run compounds.
    #[inline]
    pub(crate) fn was_forbidden(&self) -> bool {
        (self.failure).is_some_and(|f| (f.reason, f.errno) == (Reason::BadField, libc::EPERM))
    }

    /// Has this process take a run that the kernel has not begun.
    pub(crate) fn leave_kernel(&mut self) {
        (self.program_fd, self.failure, self.phase) = (-1, None, Phase::Unstarted);
        self.hold_files();
    }

    #[cold]
    fn read_record(&mut self, result: i32) {
        let (_, record) = self.frame.split(self.window.bytes());
        if result >= 0 {
            for index in bits(record.detail() as u16) {
                // SAFETY: after a success `detail` marks the results that are new fds. The kernel
                // wrote both once the program had stopped, and this happens once for each run.
                let file = unsafe { OwnedFd::from_raw_fd(record.value(index) as RawFd) };
                self.result_files.push((index, file));
            }
            return;
        }
        // A head that never ran has left the frame as it was.
        let reason = match (record.reason(), -result) {
            (COSY_REASON_NONE, libc::ECANCELED) => Reason::Canceled,
            (code, _) => Reason::from_code(code).unwrap_or(Reason::BadField),
        };
        self.failure = Some(Failure {
            index: record.instruction(),
            reason,
            errno: -result,
            detail: record.detail(),
            bound: match reason {
                Reason::BadIndex => record.value(0),
                _ => 0,
            },
        });
        self.sharing.recover();
    }
}
