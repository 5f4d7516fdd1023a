//! A run's state apart from its memory: calls, undo blocks, fuel, and the step that it waits for.

use super::dispatch::{self, Cursor, Stop};
use super::{Event, Exit, Failure, Request, Shortcuts, StepError, Wait};
use super::{memory::Memory, registers::Registers, resolve::Resolver};
use crate::verify::Placed;
use crate::{Catch, Instruction, Operand, Overflow, Reason, Reg, Step, Verified};
use cosy_sys as sys;
use linux_raw_sys::errno::EINVAL;

/// The fuel that a run spends before it yields: some tens of microseconds.
const SLICE: u64 = 1 << 15;
const MAX_ERRNO: u64 = 4095;

/// Splits `fuel` into a slice and a reserve.
#[inline]
fn first_slice(fuel: u64) -> (i64, u64) {
    let slice = fuel.min(SLICE);
    (slice as i64, fuel - slice)
}

#[inline]
fn first_cursor(budget: u64) -> Cursor {
    let (fuel, reserve) = first_slice(match budget {
        0 => u64::MAX,
        _ => budget,
    });
    Cursor {
        pc: 0,
        fuel,
        reserve,
        refill: Some((fuel, reserve)),
    }
}

#[derive(Debug)]
struct Stack<const N: usize> {
    items: [u32; N],
    len: u8,
}

impl<const N: usize> Stack<N> {
    const EMPTY: Self = Self {
        items: [0; N],
        len: 0,
    };

    fn push(&mut self, item: u32) -> Result<(), Reason> {
        *self
            .items
            .get_mut(usize::from(self.len))
            .ok_or(Reason::Limit)? = item;
        self.len += 1;
        Ok(())
    }

    fn pop(&mut self) -> Option<u32> {
        self.len = self.len.checked_sub(1)?;
        Some(self.items[usize::from(self.len)])
    }
}

/// A step that the engine has been asked for.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pending {
    pub main: u32,
    last: u32,
    dst: Reg,
    catch: Option<Catch<u32>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum State {
    Running,
    /// The slice is spent, and the engine has not been told yet.
    Spent,
    Waiting(Pending),
    Ended(Result<Exit, Failure>),
}

#[derive(Debug)]
pub(super) struct Control {
    pub regs: Registers,
    pub state: State,
    /// The run's first failure. Undo blocks are running while it is set.
    pub failure: Option<Failure>,
    cursor: Cursor,
    calls: Stack<{ sys::COSY_MAX_CALLS as usize }>,
    undos: Stack<{ sys::COSY_MAX_UNDOS as usize }>,
}

impl Control {
    #[inline]
    pub fn new(budget: u64) -> Self {
        Self {
            regs: Registers([0; Reg::COUNT]),
            state: State::Running,
            failure: None,
            cursor: first_cursor(budget),
            calls: Stack::EMPTY,
            undos: Stack::EMPTY,
        }
    }

    /// Assigning a new one would copy it several times.
    #[inline]
    pub fn reset(&mut self, budget: u64) {
        let Self {
            regs,
            state,
            failure,
            cursor,
            calls,
            undos,
        } = self;
        regs.0.fill(0);
        (*state, *failure, *cursor) = (State::Running, None, first_cursor(budget));
        (calls.len, undos.len) = (0, 0);
    }

    /// The SQE that the run is at.
    pub fn index(&self) -> u32 {
        match self.state {
            State::Waiting(pending) => pending.main,
            State::Ended(Ok(exit)) => exit.index,
            _ => self.cursor.pc,
        }
    }

    #[inline(always)]
    pub fn run(
        &mut self,
        program: &Verified,
        memory: &mut Memory,
        engine: &mut impl Shortcuts,
    ) -> Event {
        loop {
            match self.state {
                State::Running => {}
                State::Spent => {
                    self.state = State::Running;
                    return Event::Yield;
                }
                State::Waiting(_) => panic!("the run still waits for a step"),
                State::Ended(outcome) => return Event::End(outcome),
            }
            match dispatch::run(program, &mut self.cursor, &mut self.regs, memory, engine) {
                Ok(Stop::Other(index)) => {
                    let placed = &program.code[index as usize];
                    let done = match placed.instruction {
                        Instruction::Step {
                            ref step,
                            timeout,
                            dst,
                            catch,
                        } => {
                            let pending = Pending {
                                main: placed.main,
                                last: placed.last,
                                dst,
                                catch,
                            };
                            match self.request(step, timeout, pending, memory) {
                                Ok(Some(request)) => return Event::Step(request),
                                other => other.map(drop),
                            }
                        }
                        _ => self.other(placed, memory),
                    };
                    if let Err(reason) = done {
                        self.fail(Failure::new(placed.main, reason));
                    }
                }
                Ok(Stop::Spent(target)) => self.jump(self.cursor.pc, target),
                Ok(Stop::PastTheEnd) => self.exit(0, 0),
                Err(reason) => self.fail(Failure::new(self.cursor.pc, reason)),
            }
        }
    }

    /// Starts a step. There is no request if it has failed already.
    #[inline(always)]
    fn request(
        &mut self,
        step: &Step,
        timeout: Option<Operand>,
        pending: Pending,
        memory: &Memory,
    ) -> Result<Option<Request>, Reason> {
        let mut resolver = Resolver {
            regs: &self.regs,
            memory,
            errno: None,
        };
        let action = resolver.action(step)?;
        let errno = resolver.errno;
        let mut wait = match timeout.map_or(0, |timeout| self.regs.value(timeout)) {
            0 => Wait::Forever,
            nanoseconds => Wait::Nanoseconds(nanoseconds),
        };
        let is_io = !matches!(step, Step::Nop | Step::Clock { .. } | Step::Getpid);
        match self.cursor.refill {
            None => {
                self.spend(i64::from(is_io) * i64::from(sys::COSY_UNDO_STEP_FUEL))?;
                wait = Wait::Never;
            }
            Some(refill) if is_io => (self.cursor.fuel, self.cursor.reserve) = refill,
            Some(_) => {}
        }
        if let Some(errno) = errno {
            // The engine has not had its turn, which a loop of such steps must not deny it for ever.
            self.state = State::Spent;
            self.catch(pending, StepError::new(errno as i32));
            return Ok(None);
        }
        self.state = State::Waiting(pending);
        Ok(Some(Request {
            index: pending.main,
            wait,
            action,
        }))
    }

    #[inline(always)]
    pub fn complete(&mut self, pending: Pending, result: Result<u64, StepError>) {
        self.state = State::Running;
        match result {
            Ok(value) => {
                self.regs.set(pending.dst, value);
                self.cursor.pc = pending.last + 1;
            }
            Err(error) => self.catch(pending, error),
        }
    }

    fn catch(&mut self, pending: Pending, StepError { errno, progress }: StepError) {
        let Some(catch) = pending.catch else {
            return self.fail(Failure {
                index: pending.main,
                reason: Reason::Step,
                errno,
                detail: progress,
            });
        };
        self.regs.set(pending.dst, -i64::from(errno) as u64);
        self.regs.set(catch.progress, progress);
        self.jump(pending.last, catch.target);
    }

    /// Runs an instruction that is no step and has no op of its own.
    #[inline]
    fn other(&mut self, placed: &Placed, memory: &mut Memory) -> Result<(), Reason> {
        let (regs, undoing) = (&mut self.regs, self.failure.is_some());
        let mut next = placed.main + 1;
        match placed.instruction {
            Instruction::Alu {
                op,
                ty,
                overflow,
                dst,
                a,
                b,
            } => {
                let computed = op
                    .apply(ty, regs[a], regs.value(b))
                    .ok_or(Reason::DivideByZero)?;
                match overflow {
                    Overflow::Trap if computed.overflowed => return Err(Reason::Overflow),
                    Overflow::Jump(target) if computed.overflowed => next = target,
                    _ => regs.set(dst, computed.value),
                }
            }
            Instruction::Load {
                ty,
                endian,
                dst,
                base,
                offset,
            } => {
                regs.set(
                    dst,
                    memory.load_as(ty, endian, regs[base].wrapping_add(regs.value(offset)))?,
                );
            }
            Instruction::Call { target } => {
                self.calls.push(next)?;
                next = target;
            }
            // With nothing to pop this ends an undo block, as any failure does.
            Instruction::Return => next = self.calls.pop().ok_or(Reason::Limit)?,
            Instruction::Arm { .. } | Instruction::Disarm if undoing => return Err(Reason::Limit),
            Instruction::Arm { target } => self.undos.push(target)?,
            Instruction::Disarm => _ = self.undos.pop().ok_or(Reason::Limit)?,
            Instruction::Exit { results, files } => {
                let files = regs.value(files);
                self.exit(results, files);
                return Ok(());
            }
            Instruction::Fail { errno, detail } => {
                let errno = Some(regs.value(errno)).filter(|errno| (1..=MAX_ERRNO).contains(errno));
                let (errno, detail) = (errno.unwrap_or(EINVAL.into()) as i32, regs.value(detail));
                self.fail(Failure {
                    index: placed.main,
                    reason: Reason::Fail,
                    errno,
                    detail,
                });
                return Ok(());
            }
            _ => unreachable!("the instruction has an op of its own"),
        }
        self.jump(placed.main, next);
        Ok(())
    }

    #[inline]
    fn jump(&mut self, from: u32, target: u32) {
        match self.spend(dispatch::jump_fuel(from, target)) {
            Ok(()) => self.cursor.pc = target,
            Err(reason) => self.fail(Failure::new(from, reason)),
        }
    }

    #[inline]
    fn refuel(&mut self, fuel: u64) {
        (self.cursor.fuel, self.cursor.reserve) = first_slice(fuel);
    }

    #[inline]
    fn spend(&mut self, fuel: i64) -> Result<(), Reason> {
        self.cursor.fuel -= fuel;
        if self.cursor.fuel < 0 {
            let left = self
                .cursor
                .reserve
                .checked_add_signed(self.cursor.fuel)
                .ok_or(Reason::OutOfFuel)?;
            self.refuel(left);
            self.state = State::Spent;
        }
        Ok(())
    }

    #[inline]
    fn exit(&mut self, results: u8, files: u64) {
        match self.failure {
            Some(first) => self.fail(first),
            None => {
                let files = (files & ((1 << results) - 1)) as u16;
                self.state = State::Ended(Ok(Exit {
                    index: self.cursor.pc,
                    results,
                    files,
                }));
            }
        }
    }

    /// Ends the main program or the current undo block, and starts the next undo block if there is one.
    #[cold]
    pub fn fail(&mut self, failure: Failure) {
        if self.failure.is_none() {
            self.refuel(sys::COSY_UNDO_BUDGET.into());
            self.cursor.refill = None;
        }
        let first = *self.failure.get_or_insert(failure);
        self.calls = Stack::EMPTY;
        self.state = match self.undos.pop() {
            Some(block) if self.cursor.fuel >= 0 => {
                self.cursor.pc = block;
                State::Running
            }
            _ => State::Ended(Err(first)),
        };
    }
}
