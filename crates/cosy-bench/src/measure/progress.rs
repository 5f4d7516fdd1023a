//! Shows on standard error how far the suite is, and notices an interrupt between passes.

use std::cell::Cell;
use std::io::{self, IsTerminal};

use anyhow::Result;
use cosy_jobs::interrupt::Interrupt;

const BAR_WIDTH: usize = 24;
const ERASE_LINE: &str = "\r\x1b[K";

/// It draws only when called: a thread that ticks would be measured too.
pub struct Progress {
    workloads: usize,
    /// The current workload's number, from 1, and its name.
    current: Cell<(usize, &'static str)>,
    on_terminal: bool,
    interrupt: Interrupt,
}

impl Progress {
    pub fn new(workloads: usize) -> Result<Progress> {
        Ok(Progress {
            workloads,
            current: Cell::new((0, "")),
            on_terminal: io::stderr().is_terminal(),
            interrupt: Interrupt::catch()?,
        })
    }

    pub fn start(&self, name: &'static str) -> Result<()> {
        let number = self.current.get().0 + 1;
        self.current.set((number, name));
        if !self.on_terminal {
            eprintln!("[{number}/{}] {name}", self.workloads);
        }
        self.advance(0.0, "making files")
    }

    /// Shows that `fraction` of the current workload is done. Fails after an interrupt.
    pub fn advance(&self, fraction: f64, doing: &str) -> Result<()> {
        self.interrupt.check()?;
        if self.on_terminal {
            let ((number, name), all) = (self.current.get(), self.workloads);
            let done = ((number - 1) as f64 + fraction) / all as f64;
            let bar = "#".repeat((done * BAR_WIDTH as f64) as usize);
            eprint!("{ERASE_LINE}[{bar:BAR_WIDTH$}] {number}/{all} {name}: {doing}");
        }
        Ok(())
    }

    pub fn clear(&self) {
        if self.on_terminal {
            eprint!("{ERASE_LINE}");
        }
    }
}
