//! Makes the sequence of a seed. Its steps may fail, but none waits for ever, and none has an outcome
//! that depends on timing.

mod channels;
mod files;
mod random;
mod state;

use self::random::Random;
use self::state::{Generator, Opened};
use crate::blocks::rust::*;
use crate::sequence::*;

pub fn generate(seed: u64) -> Sequence {
    let mut random = Random(seed);
    let count = 4 + random.below(16);
    let mode = match seed % 10 {
        0..=3 => Mode::Whole,
        4..=5 => Mode::Split,
        6 => Mode::Written,
        7 => Mode::Signalled,
        _ => Mode::Dropped(random.below(count)),
    };
    let mut generator = Generator {
        is_nonblocking: random.one_in(3),
        random,
        mode,
        things: Vec::new(),
        file_count: 0,
        socket_count: 0,
        files: Vec::new(),
        opened: None,
        channels: Vec::new(),
    };
    let contents = generator.add_files();
    generator.add_channel();
    let runs = match mode {
        Mode::Split => generator.split_runs(count),
        Mode::Written => vec![generator.written_run(count)],
        Mode::Dropped(_) => vec![generator.marked_run(count)],
        Mode::Whole | Mode::Signalled => vec![generator.run(count)],
    };
    Sequence {
        mode,
        contents,
        is_nonblocking: generator.is_nonblocking,
        is_shared: generator.random.one_in(2),
        things: generator.things,
        runs,
    }
}

impl Generator {
    /// Adds `thing`, and gives the index of its first end.
    fn add(&mut self, thing: Thing) -> usize {
        self.things.push(thing);
        let (count, ends) = match thing {
            Thing::Udp => return 0,
            Thing::Pipe { .. } => (&mut self.file_count, 2),
            Thing::Unix { .. } | Thing::Tcp { .. } => (&mut self.socket_count, 2),
            Thing::Echo | Thing::Writer => (&mut self.socket_count, 1),
            _ => (&mut self.file_count, 1),
        };
        *count += ends;
        *count - ends
    }

    /// Whether a step must be one that is done wholly or not at all.
    fn is_atomic(&self) -> bool {
        matches!(self.mode, Mode::Dropped(_))
    }

    fn step(&mut self) -> Step {
        loop {
            let step = match self.random.below(20) {
                0..=9 => self.file_step(),
                10..=11 => self.path_step(),
                12..=17 => self.channel_step(),
                _ => Some(self.idle_step()),
            };
            if let Some(step) = step {
                return step;
            }
        }
    }

    fn idle_step(&mut self) -> Step {
        let operation = self.random.pick(&[SLEEP, SCRIBBLE, SHOW]);
        let buffer = if operation == SHOW { VIEW } else { SCRATCH };
        let step = self.transfer(operation, 0, buffer, ARRAY, false);
        Step {
            offset: 1 + self.random.below(40) as u64,
            shown: if operation == SHOW { step.len } else { 0 },
            ..step
        }
    }

    /// A step on up to `most` bytes of `buffer`.
    fn transfer(
        &mut self,
        operation: u64,
        target: usize,
        buffer: u64,
        most: usize,
        is_direct: bool,
    ) -> Step {
        let fills = matches!(operation, READ..=READ_EXACT_AT | RECEIVE..=PEEK)
            || matches!(operation, RECEIVE_DATAGRAM | PEEK_DATAGRAM);
        let start = match is_direct {
            _ if fills && buffer == VIEW || self.random.one_in(2) => 0,
            true => 512 * self.random.below(9),
            false => self.random.size(ARRAY / 2),
        };
        let room = if buffer == DATA { DATA_LEN } else { ARRAY } - start;
        let len = match is_direct {
            true => self.random.aligned_size(most.min(room)),
            false => self.random.size(most.min(room)),
        };
        // Some reads are not looked at until later, and the others with the bytes behind them.
        let is_shown = fills && !self.random.one_in(4);
        Step {
            operation,
            target,
            buffer,
            start,
            len,
            shown: if is_shown { (len + 16).min(room) } else { 0 },
            ..Step::default()
        }
    }

    fn source(&mut self) -> u64 {
        self.random.pick(&[VIEW, VIEW, SCRATCH, DATA, DATA])
    }

    /// Ends a run with a look at what its view holds.
    fn finish(&mut self, mut steps: Vec<Step>) -> Run {
        self.opened = None;
        let filled = steps.iter().filter(|step| step.buffer == VIEW);
        let filled = filled.filter(|step| step.operation <= READ_EXACT_AT);
        let shown = filled.map(|step| step.len).max().unwrap_or(0);
        steps.push(Step {
            operation: SHOW,
            shown,
            ..Step::default()
        });
        Run::Interpreted(steps)
    }

    fn run(&mut self, count: usize) -> Run {
        let steps = (0..count).map(|_| self.step()).collect();
        self.finish(steps)
    }

    fn split_runs(&mut self, count: usize) -> Vec<Run> {
        let (mut runs, mut steps) = (Vec::new(), Vec::new());
        for _ in 0..count {
            let step = self.step();
            if !self.can_be_alone(&step) {
                steps.push(step);
                continue;
            }
            if !steps.is_empty() {
                runs.push(self.finish(std::mem::take(&mut steps)));
            }
            let is_read = !matches!(step.operation, WRITE | PASS_ON);
            let step = Step {
                shown: if is_read { step.len } else { 0 },
                ..step
            };
            let is_retried = is_read && self.random.one_in(2);
            runs.push(Run::Alone { step, is_retried });
        }
        runs.push(self.finish(steps));
        runs
    }

    fn can_be_alone(&self, step: &Step) -> bool {
        // An argument is aligned in a run, but need not be in plain Rust.
        let is_direct = |file: &Opened| file.target == step.target && file.is_direct();
        match step.operation {
            RECEIVE | RECEIVE_DATAGRAM => true,
            _ if step.target == OPENED || self.files.iter().any(is_direct) => false,
            WRITE => step.buffer == DATA,
            operation => matches!(operation, READ | READ_AT | PASS_ON),
        }
    }

    fn written_run(&mut self, count: usize) -> Run {
        let appends = self.random.one_in(2);
        let things = [Thing::Writer, Thing::Noisy, Thing::Contended { appends }];
        let [writer, noisy, contended] = things.map(|thing| self.add(thing));
        let mut steps = Vec::new();
        for _ in 0..count {
            steps.push(self.step());
            let step = match self.random.below(6) {
                0 => Step {
                    offset: self.random.word(),
                    ..self.transfer(ASK_WRITER, writer, DATA, 0, false)
                },
                1 => Step {
                    len: 4096,
                    offset: self.random.pick(&[0, 0, 100]),
                    ..self.transfer(READ_NOISE, noisy, DATA, 0, false)
                },
                2..=3 => self.transfer(CHECK_NOISE, 0, DATA, 0, false),
                4 => self.transfer(WRITE, contended, DATA, ARRAY, false),
                _ => continue,
            };
            steps.push(step);
        }
        self.finish(steps)
    }

    fn marked_run(&mut self, count: usize) -> Run {
        let mark = Step {
            operation: WRITE,
            target: self.add(Thing::Marks),
            buffer: DATA,
            len: 1,
            ..Step::default()
        };
        Run::Interpreted((0..count).flat_map(|_| [self.step(), mark]).collect())
    }
}
