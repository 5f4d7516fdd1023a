//! The speed-ups that cosy aims for.

use super::row::{COSY, MMAP};

/// Begins the name of a variant that does more than the workload asks, and so is no peer.
const SHOWN: &str = "shown";

/// The least speed-up wanted over the best of some peers.
#[derive(Clone, Copy)]
pub struct Target {
    pub speed_up: f64,
    /// Empty for all peers.
    peers: &'static [&'static str],
}

impl Target {
    pub const fn over_all(speed_up: f64) -> Target {
        Target::over(&[], speed_up)
    }

    pub const fn over(peers: &'static [&'static str], speed_up: f64) -> Target {
        Target { speed_up, peers }
    }

    /// Whether `variant` is one to beat.
    pub fn is_against(&self, variant: &str) -> bool {
        let is_peer = variant != COSY && !variant.starts_with(MMAP) && !variant.starts_with(SHOWN);
        is_peer && (self.peers.is_empty() || self.peers.contains(&variant))
    }
}
