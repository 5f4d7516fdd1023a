//! Where in this process a run is, and why it stops there.

use cosy_isa::machine::Action;

use crate::os::poller::Interest;

/// Where a run is being advanced, which decides what it may block on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Context {
    /// The thread of a blocking run: on anything.
    Caller,
    /// A worker: on a disk only.
    Worker,
    /// A poll of the run's own future: on nothing.
    Task,
    /// A driver: on nothing.
    Inline,
    /// A driver with an io_uring: on nothing, but it can make requests.
    Queue,
    /// The same, for a strand that is not alone. Its requests are only those that end by themselves,
    /// so a stopped step takes nothing from a socket.
    Strands,
}

impl Context {
    pub(super) fn may_block(self) -> bool {
        matches!(self, Context::Caller | Context::Worker)
    }

    #[inline(always)]
    pub(super) fn may_request(self, action: &Action) -> bool {
        match action {
            Action::Read { offset, .. } | Action::Write { offset, .. } if offset.is_some() => {
                matches!(self, Context::Queue | Context::Strands)
            }
            _ => self == Context::Queue,
        }
    }
}

/// Why the runner stopped. Every wait also ends at the job's wake time.
pub(crate) enum Pause {
    Ended,
    /// The step is the request that the job now has.
    Request,
    Poll(Interest),
    Sleep,
    /// The step waits for the wake of the ticket that the job now has.
    Ticket,
    /// The run needs a thread that may block.
    Block,
    /// The same, unless the step can be made again as a request.
    BlockOrRequest,
    /// Others should have a turn.
    Yield,
    /// The run is careful, and goes on only inside a poll of its future.
    Task,
    /// The run's strands need its driver, for which they may have orders.
    Strands,
}
