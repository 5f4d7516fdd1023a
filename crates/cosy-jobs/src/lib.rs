//! Runs fio's job files, with compounds or without. This library serves the commands `cosy-jobs`
//! and `cosy-bench`, and has no stable API.
//!
//! | Module | Job |
//! |---|---|
//! | `command` | takes the flags, and runs the steps below |
//! | `config` | job files and flags become jobs |
//! | `layout` | each job gets its regions of files |
//! | `random`, `sequence`, `content` | which I/Os a job does, and what it writes |
//! | `worker`, `pass`, `offload`, `engine` | a thread feeds those I/Os to an ioengine |
//! | `crew`, `pace` | when a job starts, pauses and ends |
//! | `meter`, `stats`, `logs`, `report` | they are timed, added up and printed |
//! | `os`, `interrupt`, `machine` | what `cosy-bench`'s suite needs too |

mod command;
mod config;
mod content;
mod crew;
mod engine;
pub mod interrupt;
mod layout;
mod logs;
pub mod machine;
pub mod message;
mod meter;
mod offload;
pub mod os;
mod pace;
mod pass;
mod random;
mod report;
mod sequence;
mod stats;
mod worker;

pub use self::command::{Arguments, run};
