//! What a thread has used so far.

use std::mem::MaybeUninit;

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub user_ns: u64,
    pub system_ns: u64,
    pub switches: u64,
    pub major_faults: u64,
    pub minor_faults: u64,
}

impl Usage {
    pub fn of_thread() -> Usage {
        let mut usage = MaybeUninit::<libc::rusage>::zeroed();
        // SAFETY: the pointer is to a local of the right type, which holds only integers, so it is
        // initialised whatever the call does.
        let usage = unsafe {
            libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr());
            usage.assume_init()
        };
        let ns = |time: libc::timeval| (time.tv_sec * 1_000_000 + time.tv_usec) as u64 * 1000;
        Usage {
            user_ns: ns(usage.ru_utime),
            system_ns: ns(usage.ru_stime),
            switches: (usage.ru_nvcsw + usage.ru_nivcsw) as u64,
            major_faults: usage.ru_majflt as u64,
            minor_faults: usage.ru_minflt as u64,
        }
    }

    /// Applies `operation` to each pair of fields.
    pub fn combine(self, other: Usage, operation: fn(u64, u64) -> u64) -> Usage {
        Usage {
            user_ns: operation(self.user_ns, other.user_ns),
            system_ns: operation(self.system_ns, other.system_ns),
            switches: operation(self.switches, other.switches),
            major_faults: operation(self.major_faults, other.major_faults),
            minor_faults: operation(self.minor_faults, other.minor_faults),
        }
    }
}
