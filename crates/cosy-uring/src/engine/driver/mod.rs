//! Keeps many runs going from one thread. It knows nothing of tasks or wakers: its owner starts
//! jobs, turns it, and takes the jobs that have ended, or that are careful and need their task.

mod completions;
mod heads;
mod parting;
pub(crate) mod state;
mod strands;
pub(crate) mod turning;
mod turns;
mod waits;
