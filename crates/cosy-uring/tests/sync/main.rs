//! Shared memory, mutexes and channels, between runs of every engine, threads and tasks.

#[path = "../support/mod.rs"]
mod support;

mod channels;
mod kit;
mod memories;
mod mutexes;
mod steps;
mod strands;
mod streams;
