//! The calls that are being inlined.

use super::exits::{JoinId, Site};
use super::place::{Origin, Place};
use crate::hir::Local;
use crate::types::Ty;

/// One inlined call.
#[derive(Clone)]
pub struct Frame {
    pub locals: Vec<Option<Place>>,
    /// For each label, where `break` and `continue` go.
    pub labels: Vec<(JoinId, JoinId)>,
    /// Variables before this one are the copies that this `move` closure has made.
    pub copied: Option<(Local, Origin)>,
    /// The closure that has taken over what it captures, and has this frame to itself.
    pub owner: Option<Origin>,
    /// In the library, the call in the block that led here.
    pub site: Option<Site>,
}

/// The function or closure that is being lowered.
#[derive(Clone, Copy)]
pub struct Context {
    pub frame: usize,
    /// Where `return` goes. Without it, `return` ends the run.
    pub returns: Option<JoinId>,
    pub result: Ty,
    /// An `Err` that is returned would end the run, so it may as well end it where it arises.
    pub raises: bool,
    pub first_local: usize,
}
