//! What the clones of a [`Ring`](crate::Ring) share.

use super::blocking::Lanes;
use super::hubs::Hubs;
use super::setup::Setup;

pub(super) struct Inner {
    pub(super) setup: Setup,
    pub(super) lanes: Lanes,
    pub(super) hubs: Hubs,
}

impl Drop for Inner {
    fn drop(&mut self) {
        if self.setup.process.is_current() {
            self.hubs.close();
        } else {
            self.hubs.abandon();
        }
    }
}
