//! A sequence: the things that it works on, its steps, and what goes on beside it.

use std::fmt;

use crate::blocks::rust::*;

/// The files with a name, which a sequence can open.
pub const NAMES: usize = 3;
/// The byte that the concurrent writer adds to a [`Thing::Contended`] file. No step writes it there.
pub const FOREIGN: u8 = 0xff;
pub const DATA_LEN: usize = 160_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// One run does all the steps.
    Whole,
    /// Several runs do, of which some have a single step.
    Split,
    /// Other threads write the files: one when it is asked, and one all the time.
    Written,
    /// Signals with handlers hit every thread.
    Signalled,
    /// The future is dropped once this many steps are seen to have ended. A mark follows each step.
    Dropped(usize),
}

/// What is made before the first step. Each adds its ends to the files, sockets or datagram sockets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thing {
    /// The file with this name, opened with the bits of [`OPEN`].
    File { name: usize, how: usize },
    /// Its end to read, and its end to write. One of them may be of another pipe, whose peer is closed.
    Pipe { filled: usize, is_cut: bool },
    /// A pipe's end to write. A thread empties it.
    Sink,
    /// An end to read, and one to write.
    Unix { filled: usize },
    /// An end to read, and one to write.
    Tcp { filled: usize },
    /// An end to read, and one to write.
    Udp,
    /// A socket whose peer is a thread that sends everything back.
    Echo,
    /// A socket whose peer is a thread that changes the named files when it is asked.
    Writer,
    /// A file that a thread overwrites and truncates all the time.
    Noisy,
    /// A file to which a thread adds bytes all the time, through the same position or by appending.
    Contended { appends: bool },
    /// The file that gets a byte after each step.
    Marks,
}

/// What a name stands for at the start, if anything.
#[derive(Clone, Copy, Debug)]
pub struct Content {
    pub len: usize,
    pub is_cold: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Step {
    pub operation: u64,
    pub target: usize,
    pub other: usize,
    pub buffer: u64,
    pub start: usize,
    pub len: usize,
    pub offset: u64,
    /// How many bytes of the buffer, from `start`, go into the transcript afterwards.
    pub shown: usize,
}

impl Step {
    pub fn words(&self) -> [u64; WORDS] {
        [
            self.operation,
            self.target as u64,
            self.other as u64,
            self.buffer,
            self.start as u64,
            self.len as u64,
            self.offset,
            self.shown as u64,
        ]
    }

    pub fn transcript_len(&self) -> usize {
        8 + self.shown
    }
}

/// The steps of one run.
#[derive(Clone)]
pub enum Run {
    Interpreted(Vec<Step>),
    /// A step with a block of its own. If it is a read, an async run may first be started and dropped.
    Alone {
        step: Step,
        is_retried: bool,
    },
}

impl Run {
    pub fn steps(&self) -> &[Step] {
        match self {
            Run::Interpreted(steps) => steps,
            Run::Alone { step, .. } => std::slice::from_ref(step),
        }
    }
}

#[derive(Clone)]
pub struct Sequence {
    pub mode: Mode,
    pub contents: [Option<Content>; NAMES],
    pub things: Vec<Thing>,
    /// The block's pipes and sockets are nonblocking, and it waits where `std` does on blocking ones.
    pub is_nonblocking: bool,
    /// The block's arguments are `cosy::Shared`.
    pub is_shared: bool,
    pub runs: Vec<Run>,
}

impl Sequence {
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.runs.iter().flat_map(Run::steps)
    }
}

macro_rules! name_of {
    ($value:expr, $($name:ident)*) => {
        match $value {
            $($name => stringify!($name),)*
            _ => unreachable!(),
        }
    };
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operation = name_of!(self.operation,
            READ READ_EXACT READ_AT READ_EXACT_AT WRITE WRITE_ALL WRITE_AT WRITE_ALL_AT SEEK SET_LEN SYNC
            METADATA EVICT ALLOCATE COPY COPY_RANGE COPY_TO_SOCKET PASS_ON READ_NOISE RECEIVE RECEIVE_EXACT
            PEEK SEND SEND_ALL SHUTDOWN COPY_FROM_SOCKET ASK_WRITER RECEIVE_DATAGRAM PEEK_DATAGRAM
            SEND_DATAGRAM OPEN REMOVE RENAME STAT CLOSE SLEEP SCRIBBLE CHECK_NOISE SHOW);
        let buffer = name_of!(self.buffer, VIEW SCRATCH DATA);
        write!(
            f,
            "{operation} target {} other {} {buffer}[{}..+{}] offset {} shown {}",
            self.target, self.other, self.start, self.len, self.offset as i64, self.shown
        )
    }
}

impl fmt::Display for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "  {:?}, nonblocking: {}, shared: {}\n  {:?}\n  {:?}",
            self.mode, self.is_nonblocking, self.is_shared, self.contents, self.things
        )?;
        let mut numbers = 0..;
        for run in &self.runs {
            match run {
                Run::Interpreted(_) => writeln!(f, "  a run:")?,
                Run::Alone { is_retried, .. } => writeln!(f, "  alone, retried: {is_retried}:")?,
            }
            for (step, number) in run.steps().iter().zip(&mut numbers) {
                writeln!(f, "  {number:4} {step}")?;
            }
        }
        Ok(())
    }
}
