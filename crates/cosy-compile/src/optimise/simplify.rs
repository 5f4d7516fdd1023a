//! The round of passes that keep loops as they are.

use super::{dead, ending, thread, values};
use crate::ir::{Function, Object};

pub(super) fn simplify(function: &mut Function, objects: &[Object]) {
    thread::thread(function, thread::Scope::WithinLoops);
    ending::traps_to_asserts(function);
    dead::sweep(function);
    values::propagate(function, objects, None);
    ending::drop_last_releases(function);
    thread::thread(function, thread::Scope::WithinLoops);
    ending::traps_to_asserts(function);
    dead::sweep(function);
}
