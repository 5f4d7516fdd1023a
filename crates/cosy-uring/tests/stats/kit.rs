//! Counts in a form that is short to write.

use std::fs::File;
use std::io::Write;

use cosy::{Counts, Engine, Stats};

use crate::support::{Runner, Way};

/// Steps, copies, late copies, views, waits and hand-offs.
pub type Row = [u64; 6];

pub fn row(it: Counts) -> Row {
    [
        it.steps,
        it.copies,
        it.late_copies,
        it.views,
        it.waits,
        it.hand_offs,
    ]
}

/// The rows of the one program that has run, by their source lines.
pub fn rows(stats: &Stats) -> Vec<(u32, Row)> {
    println!("{stats}");
    let [program] = &stats.programs[..] else {
        panic!("one program has run")
    };
    assert_eq!(program.counts, stats.counts);
    let lines = program.lines.iter();
    let mut rows: Vec<_> =
        (lines.map(|line| (line.location().unwrap().line, row(line.counts)))).collect();
    rows.sort();
    rows
}

/// A file of so many cached pages of sevens.
pub fn pages(count: usize) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&vec![7; count * 4096]).unwrap();
    file
}

impl Runner {
    /// 1 if reads can borrow pages.
    pub fn lends(&self) -> u64 {
        (self.engine() == Engine::Kernel).into()
    }

    /// 1 if a step that blocks needs a worker.
    pub fn hands_off(&self) -> u64 {
        (self.way != Way::Blocking).into()
    }
}
