//! Steps on files and their names.

use super::state::{Generator, Opened};
use crate::blocks::rust::*;
use crate::sequence::*;

const LONGEST: usize = 40_000;

impl Generator {
    fn access(&mut self) -> usize {
        let access = match self.random.below(10) {
            0..=1 => READS,
            2 => WRITES,
            3..=4 => READS | APPENDS,
            _ => READS | WRITES,
        };
        access | if self.random.one_in(8) { IS_DIRECT } else { 0 }
    }

    pub fn add_files(&mut self) -> [Option<Content>; NAMES] {
        let mut contents = [None; NAMES];
        for index in 0..self.random.pick(&[1, 2, 2]) {
            // Sometimes one file is open twice.
            let name = if self.random.one_in(4) { 0 } else { index };
            contents[name] = Some(Content {
                len: self.random.size(LONGEST) + self.random.pick(&[0, 8192, 16384]),
                is_cold: self.random.one_in(6),
            });
            let how = self.access();
            let target = self.add(Thing::File { name, how });
            let name = Some(name);
            self.files.push(Opened { target, name, how });
        }
        contents
    }

    fn any_file(&mut self) -> Opened {
        match self.opened {
            Some(opened) if !self.random.one_in(3) => opened,
            _ => self.random.pick(&self.files),
        }
    }

    /// A file that is not direct, since what `io::copy` does with one depends on its buffer.
    pub fn copy_source(&mut self) -> Option<usize> {
        let file = self.any_file();
        (!file.is_direct()).then_some(file.target)
    }

    /// A file that was passed in and takes whatever is copied to it.
    pub fn copy_destination(&mut self) -> Option<usize> {
        let file = self.random.pick(&self.files);
        (!file.is_direct() && file.how & (WRITES | APPENDS) != 0).then_some(file.target)
    }

    fn offset(&mut self, is_direct: bool) -> u64 {
        match is_direct {
            _ if self.random.one_in(25) => self.random.impossible_offset(),
            true => self.random.aligned_size(LONGEST) as u64,
            false => self.random.size(LONGEST) as u64,
        }
    }

    pub fn file_step(&mut self) -> Option<Step> {
        let file = self.any_file();
        let (target, is_direct) = (file.target, file.is_direct());
        let (operation, buffer) = match self.random.below(64) {
            0..=23 => (
                self.random
                    .pick(&[READ, READ, READ_EXACT, READ_AT, READ_EXACT_AT]),
                self.random.pick(&[VIEW, VIEW, SCRATCH]),
            ),
            24..=43 => (
                self.random
                    .pick(&[WRITE, WRITE_ALL, WRITE_AT, WRITE_ALL_AT]),
                // Only the arrays are aligned alike on both sides.
                Some(self.source()).filter(|&buffer| buffer != DATA || !is_direct)?,
            ),
            44..=50 => (SEEK, DATA),
            51..=52 => (SET_LEN, DATA),
            53..=54 => (METADATA, DATA),
            55 => (EVICT, DATA),
            // These are slow.
            56 => (self.random.pick(&[SYNC, ALLOCATE, ALLOCATE, EVICT]), DATA),
            _ => return self.copy_step(file),
        };
        let mut step = self.transfer(operation, target, buffer, ARRAY, is_direct);
        step.offset = self.offset(is_direct);
        step.other = self.random.below(4);
        if operation == SEEK && step.other != 0 && self.random.one_in(2) {
            step.offset = step.offset.wrapping_neg();
        }
        Some(step)
    }

    fn copy_step(&mut self, from: Opened) -> Option<Step> {
        let to = self.random.pick(&self.files);
        let operation = self
            .random
            .pick(&[COPY, COPY, COPY_RANGE, PASS_ON, PASS_ON]);
        // Within one file, what `io::copy` leaves depends on the size of its pieces.
        let may_overlap = from.name.is_none() || from.name == to.name;
        if from.is_direct() || to.is_direct() || operation == COPY && may_overlap {
            return None;
        }
        if self.is_atomic() && operation != COPY_RANGE {
            return None;
        }
        Some(Step {
            other: to.target,
            offset: self.random.size(LONGEST) as u64,
            ..self.transfer(operation, from.target, DATA, ARRAY, false)
        })
    }

    pub fn path_step(&mut self) -> Option<Step> {
        let operation = match self.random.below(10) {
            0 if self.opened.take().is_some() => CLOSE,
            1 => self.random.pick(&[REMOVE, RENAME, STAT]),
            _ if self.opened.is_some() && self.random.one_in(2) => return None,
            _ => OPEN,
        };
        let mut other = self.random.below(NAMES);
        if operation == OPEN {
            let extras = [0, 0, 0, CREATES, CREATES, TRUNCATES, CREATES_NEW];
            other = self.access() | self.random.pick(&extras);
            self.opened = Some(Opened {
                target: OPENED,
                name: None,
                how: other,
            });
        }
        Some(Step {
            operation,
            target: self.random.pick(&[0, 0, 0, 1, 2]),
            other,
            buffer: DATA,
            ..Step::default()
        })
    }
}
