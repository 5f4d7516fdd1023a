//! The scheduling policy that suits io_uring's workers.

/// Keeps this thread, and the workers that it starts, under `SCHED_BATCH`.
///
/// A worker that is woken then waits for its batch instead of preempting the submitter. That costs
/// fewer context switches, and the same number in each run. A policy that the user chose is kept.
pub struct Batching {
    switched: bool,
}

impl Batching {
    pub fn start() -> Batching {
        Batching {
            switched: switch(libc::SCHED_OTHER, libc::SCHED_BATCH),
        }
    }
}

impl Drop for Batching {
    fn drop(&mut self) {
        if self.switched {
            switch(libc::SCHED_BATCH, libc::SCHED_OTHER);
        }
    }
}

fn switch(from: i32, to: i32) -> bool {
    // SAFETY: zeros are a valid `sched_param`, which outlives the call.
    unsafe {
        let parameters: libc::sched_param = std::mem::zeroed();
        libc::sched_getscheduler(0) == from && libc::sched_setscheduler(0, to, &parameters) == 0
    }
}
