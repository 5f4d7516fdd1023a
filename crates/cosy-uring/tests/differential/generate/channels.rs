//! Steps on pipes and sockets, chosen with an account of what is in them.

use super::state::{Channel, Generator, SLOTS};
use crate::blocks::rust::*;
use crate::sequence::*;

impl Generator {
    pub fn add_channel(&mut self) {
        let filled = self.random.size(12_000);
        let is_cut = self.random.one_in(4);
        let (pipe, unix) = (Thing::Pipe { filled, is_cut }, Thing::Unix { filled });
        let others = [Thing::Tcp { filled }, Thing::Udp, Thing::Echo, Thing::Sink];
        let thing = match self.mode {
            Mode::Signalled => self.random.pick(&[Thing::Echo, Thing::Sink, others[0]]),
            _ if self.random.one_in(4) => return,
            _ if self.is_atomic() || self.random.one_in(2) => self.random.pick(&[pipe, unix]),
            _ => self.random.pick(&others),
        };
        let reader = self.add(thing);
        let (writer, filled) = match thing {
            Thing::Echo | Thing::Sink => (reader, 0),
            Thing::Udp => (reader + 1, 0),
            _ => (reader + 1, filled),
        };
        self.channels.push(Channel {
            thing,
            reader,
            writer,
            queued: filled,
            arrived: filled,
            slots: SLOTS - filled.div_ceil(4096),
            is_shut: thing == pipe && is_cut,
        });
    }

    pub fn channel_step(&mut self) -> Option<Step> {
        let mut channel = self.channels.pop()?;
        let before = channel;
        let step = match (channel.thing, self.random.below(16)) {
            (Thing::Udp, _) => self.datagram_step(&mut channel),
            (_, 0) => self.odd_step(&mut channel),
            (_, 1..=2) if !self.is_atomic() => self.copy_to(&mut channel),
            (Thing::Sink, _) | (_, 1..=7) => self.write_step(&mut channel),
            (_, 8) if !self.is_atomic() => self.copy_from(&mut channel),
            _ => self.read_step(&mut channel),
        };
        self.channels
            .push(if step.is_some() { channel } else { before });
        step
    }

    fn write_step(&mut self, channel: &mut Channel) -> Option<Step> {
        let operations = match channel.is_pipe() {
            true => [WRITE, WRITE_ALL],
            false => [SEND, SEND_ALL],
        };
        let (operation, buffer) = (self.random.pick(&operations), self.source());
        let mut step = self.transfer(operation, channel.writer, buffer, ARRAY, false);
        if channel.thing == Thing::Sink {
            if buffer == DATA && self.random.one_in(3) {
                step.len = self.random.below(DATA_LEN - step.start);
            }
            // Here a write that has to wait may be short.
            if self.is_nonblocking || self.mode == Mode::Signalled {
                step.operation = WRITE_ALL;
            }
        }
        channel.put(step.len, step.len)?;
        Some(step)
    }

    fn read_step(&mut self, channel: &mut Channel) -> Option<Step> {
        let (operation, buffer) = match channel.is_pipe() {
            true => (
                self.random.pick(&[READ, READ_EXACT]),
                self.random.pick(&[VIEW, SCRATCH]),
            ),
            false => (self.random.pick(&[RECEIVE, RECEIVE_EXACT, PEEK]), SCRATCH),
        };
        let is_exact = matches!(operation, READ_EXACT | RECEIVE_EXACT);
        let may_exceed = match is_exact {
            true => channel.is_shut && !self.is_atomic(),
            false => channel.is_prompt(),
        };
        let most = if may_exceed { ARRAY } else { channel.queued };
        let step = self.transfer(operation, channel.reader, buffer, most, false);
        if !is_exact && !channel.can_read(step.len) || step.len == 0 && !self.random.one_in(4) {
            return None;
        }
        if operation != PEEK {
            channel.take(step.len);
        }
        Some(step)
    }

    fn copy_to(&mut self, channel: &mut Channel) -> Option<Step> {
        let operation = match channel.is_pipe() {
            true => self.random.pick(&[COPY, PASS_ON]),
            false => COPY_TO_SOCKET,
        };
        let from = self.copy_source()?;
        let step = Step {
            other: channel.writer,
            ..self.transfer(operation, from, DATA, ARRAY, false)
        };
        channel.put(step.len, 0)?;
        Some(step)
    }

    fn copy_from(&mut self, channel: &mut Channel) -> Option<Step> {
        let operation = match channel.is_pipe() {
            true => COPY,
            false => COPY_FROM_SOCKET,
        };
        let most = match channel.is_shut {
            true => ARRAY,
            false => channel.queued,
        };
        let step = Step {
            other: self.copy_destination()?,
            ..self.transfer(operation, channel.reader, DATA, most, false)
        };
        channel.take(step.len);
        Some(step)
    }

    /// Shuts a socket, or does to a pipe what only a file or the other end allows.
    fn odd_step(&mut self, channel: &mut Channel) -> Option<Step> {
        if channel.is_pipe() {
            let operations = [READ, WRITE, READ_AT, WRITE_AT, SEEK, SET_LEN, SYNC];
            let operation = self.random.pick(&operations);
            let target = match operation {
                READ => channel.writer,
                WRITE if channel.thing == Thing::Sink => return None,
                WRITE => channel.reader,
                _ => self.random.pick(&[channel.reader, channel.writer]),
            };
            return Some(self.transfer(operation, target, SCRATCH, ARRAY, false));
        }
        let shuts_reading = channel.is_prompt() && self.random.one_in(2);
        channel.is_shut = true;
        Some(Step {
            operation: SHUTDOWN,
            target: [channel.writer, channel.reader][usize::from(shuts_reading)],
            other: shuts_reading.into(),
            buffer: DATA,
            ..Step::default()
        })
    }

    fn datagram_step(&mut self, channel: &mut Channel) -> Option<Step> {
        if channel.queued != 0 && !self.random.one_in(3) {
            let operation = self.random.pick(&[RECEIVE_DATAGRAM, PEEK_DATAGRAM]);
            channel.take(usize::from(operation == RECEIVE_DATAGRAM));
            return Some(self.transfer(operation, channel.reader, SCRATCH, ARRAY, false));
        }
        let buffer = self.source();
        let step = self.transfer(SEND_DATAGRAM, channel.writer, buffer, ARRAY, false);
        if buffer == DATA && self.random.one_in(8) {
            // No datagram is that long.
            return Some(Step {
                len: 70_000,
                ..step
            });
        }
        channel.put(step.len, 1)?;
        Some(step)
    }
}
