//! The waits of strands. Each has a token, which stands for it wherever a key stands for a run.

use std::os::fd::RawFd;
use std::sync::Arc;

use slab::Slab;

use crate::engine::key::{Id, Key, TOKEN};
use crate::engine::leash::Leash;

pub(super) struct Wait {
    pub(super) run: Key,
    pub(super) strand: Id,
    pub(super) on: On,
}

pub(super) enum On {
    Request,
    File(RawFd),
    /// Also a ticket.
    Time,
    /// With what halts its errand.
    Worker(Arc<Leash>),
}

#[derive(Default)]
pub(super) struct Waits {
    by_token: Slab<Wait>,
    /// The files for which strands were woken ahead of others.
    pub(super) turns: Vec<RawFd>,
}

impl Waits {
    #[inline]
    pub(super) fn insert(&mut self, wait: Wait) -> Key {
        TOKEN + self.by_token.insert(wait) as Key
    }

    #[inline]
    pub(super) fn remove(&mut self, token: Key) -> Wait {
        self.by_token.remove((token - TOKEN) as usize)
    }

    pub(super) fn get(&self, token: Key) -> Option<&Wait> {
        self.by_token.get(token.checked_sub(TOKEN)? as usize)
    }

    pub(super) fn len(&self) -> usize {
        self.by_token.len()
    }

    /// Whether `token` is that of a wait which can end for no reason.
    pub(super) fn sleeps(&self, token: Key) -> bool {
        matches!(self.get(token), Some(Wait { on: On::Time, .. }))
    }
}
