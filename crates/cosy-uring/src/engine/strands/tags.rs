//! The strands that a `STOP` can find, by tag.

use std::collections::HashMap;

use crate::engine::key::Id;

#[derive(Clone, Copy, Default)]
struct Link {
    is_listed: bool,
    before: Option<Id>,
    after: Option<Id>,
}

/// A list for each tag, so that no operation depends on the number of strands.
#[derive(Default)]
pub(super) struct Tags {
    heads: HashMap<u32, Id>,
    /// By strand.
    links: Vec<Link>,
}

impl Tags {
    pub(super) fn clear(&mut self) {
        if !self.links.is_empty() {
            self.heads.clear();
            self.links.clear();
        }
    }

    pub(super) fn insert(&mut self, tag: u32, id: Id) {
        if id as usize >= self.links.len() {
            self.links.resize(id as usize + 1, Link::default());
        }
        let after = self.heads.insert(tag, id);
        if let Some(after) = after {
            self.links[after as usize].before = Some(id);
        }
        self.links[id as usize] = Link {
            is_listed: true,
            before: None,
            after,
        };
    }

    /// The strand need not be listed.
    #[inline]
    pub(super) fn remove(&mut self, tag: u32, id: Id) {
        let Some(link) = (self.links.get_mut(id as usize)).filter(|link| link.is_listed) else {
            return;
        };
        let Link { before, after, .. } = std::mem::take(link);
        if let Some(after) = after {
            self.links[after as usize].before = before;
        }
        match (before, after) {
            (Some(before), _) => self.links[before as usize].after = after,
            (None, Some(after)) => _ = self.heads.insert(tag, after),
            (None, None) => _ = self.heads.remove(&tag),
        }
    }

    /// Removes one strand with this tag.
    pub(super) fn pop(&mut self, tag: u32) -> Option<Id> {
        let id = *self.heads.get(&tag)?;
        self.remove(tag, id);
        Some(id)
    }
}
