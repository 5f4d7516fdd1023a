//! A run's state apart from its memory: calls, undo blocks, fuel, and the step that it waits for.

use super::action::{Action, DueStep, StepError, Wait};
use super::cursor::{Cursor, Stacks, Stop};
use super::event::{Event, Exit, Failure};
use super::{dispatch, memory::Memory, registers::Registers, resolve::Resolver};
use crate::codes::Reason;
use crate::instruction::{Catch, Instruction, Overflow, Placed};
use crate::op::Op;
use crate::operand::{Operand, Reg};
use crate::step::Step;
use crate::verify::Verified;
use cosy_sys as sys;
use linux_raw_sys::errno::EINVAL;
use std::sync::atomic::{AtomicU64, Ordering};

/// The fuel that an interpreted run spends before it yields: some tens of microseconds.
const SLICE: u64 = 1 << 15;
/// The same for compiled code. Tests lower it, so that runs stop and go on in every loop.
pub static COMPILED_SLICE: AtomicU64 = AtomicU64::new(1 << 17);
const MAX_ERRNO: u64 = 4095;

/// Splits `fuel` into a slice and a reserve.
#[inline]
fn first_slice(fuel: u64, is_compiled: bool) -> (i64, u64) {
    let slice = fuel.min(match is_compiled {
        true => COMPILED_SLICE.load(Ordering::Relaxed),
        false => SLICE,
    });
    (slice as i64, fuel - slice)
}

#[inline]
fn first_cursor(budget: u64, is_compiled: bool) -> Cursor {
    let budget = if budget == 0 { u64::MAX } else { budget };
    let (fuel, reserve) = first_slice(budget, is_compiled);
    Cursor {
        pc: 0,
        fuel,
        reserve,
        refill: Some((fuel, reserve)),
    }
}

/// What the inner loop or compiled code works on.
pub(super) type Core<'c> = (&'c mut Cursor, &'c mut Stacks, &'c mut Registers);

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
    stacks: Stacks,
    is_compiled: bool,
    is_spawned: bool,
    has_spawned: bool,
    /// The instruction that compiled code has left to the machine when the slice was over.
    due: Option<u32>,
}

impl Control {
    #[inline]
    pub fn new(budget: u64) -> Self {
        Self {
            regs: Registers([0; Reg::COUNT]),
            state: State::Running,
            failure: None,
            cursor: first_cursor(budget, false),
            stacks: Stacks::EMPTY,
            is_compiled: false,
            is_spawned: false,
            has_spawned: false,
            due: None,
        }
    }

    /// Assigning a new one would copy it several times.
    #[inline]
    pub fn reset(&mut self, budget: u64, is_compiled: bool) {
        self.regs.0.fill(0);
        (self.state, self.failure, self.due) = (State::Running, None, None);
        (self.cursor, self.is_compiled) = (first_cursor(budget, is_compiled), is_compiled);
        self.stacks.calls.clear();
        self.stacks.undos.clear();
        (self.is_spawned, self.has_spawned) = (false, false);
    }

    #[inline]
    pub fn spawn(&mut self, parent: &Control, target: u32, tag: u32) {
        let (fuel, reserve) = parent.cursor.refill.expect("no undo block spawns");
        self.reset(reserve + fuel as u64, parent.is_compiled);
        (self.cursor.pc, self.is_spawned) = (target, true);
        self.regs.0[1] = tag.into();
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
        mut compute: impl FnMut(Core<'_>, &mut Memory) -> Stop,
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
            let stop = match self.due.take() {
                Some(index) => Stop::Other(index),
                None => compute((&mut self.cursor, &mut self.stacks, &mut self.regs), memory),
            };
            match stop {
                Stop::Other(index) if self.cursor.fuel < 0 => {
                    self.due = Some(index);
                    self.go_on(self.cursor.pc, self.cursor.pc, 0);
                }
                Stop::Other(index) => {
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
                            match self.start_step(
                                step,
                                timeout,
                                pending,
                                placed.is_stoppable,
                                memory,
                            ) {
                                Ok(Some(due)) => return Event::Step(due),
                                other => other.map(drop),
                            }
                        }
                        Instruction::Spawn { .. } | Instruction::Stop { .. } => {
                            match self.ask_for_strand(placed) {
                                Ok(due) => return Event::Step(due),
                                Err(reason) => Err(reason),
                            }
                        }
                        _ => self.other(placed, memory),
                    };
                    if let Err(reason) = done {
                        self.fail(Failure::new(placed.main, reason));
                    }
                }
                Stop::Spent(target) | Stop::Goto(target) => self.go_on(self.cursor.pc, target, 0),
                Stop::PastTheEnd => self.exit(0, 0),
                Stop::Returned => self.end_strand(),
                Stop::Trap(Reason::BadIndex) => self.fail_at_index(program),
                Stop::Trap(reason) => self.fail(Failure::new(self.cursor.pc, reason)),
            }
        }
    }

    /// Starts a step. None is due if it has failed already.
    #[inline(always)]
    fn start_step(
        &mut self,
        step: &Step,
        timeout: Option<Operand>,
        pending: Pending,
        is_stoppable: bool,
        memory: &Memory,
    ) -> Result<Option<DueStep>, Reason> {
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
        let is_io = step.is_io();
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
        Ok(Some(DueStep {
            index: pending.main,
            wait,
            is_stoppable,
            action,
        }))
    }

    fn ask_for_strand(&mut self, placed: &Placed) -> Result<DueStep, Reason> {
        let action = match placed.instruction {
            _ if self.failure.is_some() => return Err(Reason::Limit),
            Instruction::Spawn { tag, target } => Action::Spawn {
                tag: self.regs.value(tag) as u32,
                target,
            },
            Instruction::Stop { tag } => Action::Stop {
                tag: self.regs.value(tag) as u32,
            },
            _ => unreachable!("the instruction is about strands"),
        };
        self.has_spawned |= matches!(action, Action::Spawn { .. });
        let (main, last) = (placed.main, placed.last);
        self.state = State::Waiting(Pending {
            main,
            last,
            dst: Reg::ZERO,
            catch: None,
        });
        Ok(DueStep {
            index: main,
            wait: Wait::Forever,
            is_stoppable: false,
            action,
        })
    }

    /// For a `RETURN` with nothing to pop. It also ends an undo block, as any failure does.
    fn end_strand(&mut self) {
        let index = self.cursor.pc;
        match self.is_spawned && self.failure.is_none() {
            true => {
                self.state = State::Ended(Ok(Exit {
                    index,
                    results: 0,
                    files: 0,
                }))
            }
            false => self.fail(Failure::new(index, Reason::Limit)),
        }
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
                bound: 0,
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
            Instruction::View { view, range } => {
                memory.bind(view, regs.value(range.addr), regs.value(range.len))?;
            }
            Instruction::Call { target } => {
                self.stacks.calls.push(next)?;
                next = target;
            }
            Instruction::Return => match self.stacks.calls.pop() {
                Some(after_call) => next = after_call,
                None => {
                    self.end_strand();
                    return Ok(());
                }
            },
            Instruction::Arm { .. } | Instruction::Disarm if undoing => return Err(Reason::Limit),
            Instruction::Arm { target } => self.stacks.undos.push(target)?,
            Instruction::Disarm => _ = self.stacks.undos.pop().ok_or(Reason::Limit)?,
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
                    bound: 0,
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
        // Compiled code pays for what it runs, and so is refunded nothing.
        let fuel = if self.is_compiled {
            1
        } else {
            dispatch::jump_fuel(from, target)
        };
        self.go_on(from, target, fuel);
    }

    #[inline]
    fn go_on(&mut self, from: u32, target: u32, fuel: i64) {
        match self.spend(fuel) {
            Ok(()) => self.cursor.pc = target,
            Err(reason) => self.fail(Failure::new(from, reason)),
        }
    }

    #[inline]
    fn refuel(&mut self, fuel: u64) {
        (self.cursor.fuel, self.cursor.reserve) = first_slice(fuel, self.is_compiled);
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
            None if self.is_spawned => self.fail(Failure::new(self.cursor.pc, Reason::Limit)),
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

    /// Fails with the operands of the `ASSERT` that the run is at.
    #[cold]
    fn fail_at_index(&mut self, program: &Verified) {
        let index = self.cursor.pc;
        let (Op::AssertLt(pair, _, imm) | Op::AssertLe(pair, _, imm) | Op::Assert(pair, .., imm)) =
            &program.ops[index as usize]
        else {
            unreachable!("only an assertion finds a bad index")
        };
        self.fail(Failure {
            detail: self.regs[pair.a],
            bound: self.regs[pair.b].wrapping_add(*imm),
            ..Failure::new(index, Reason::BadIndex)
        });
    }

    /// Ends the main program or the current undo block, and starts the next undo block if there is one.
    #[cold]
    pub fn fail(&mut self, failure: Failure) {
        // The undo blocks of other strands may come first.
        let yields = self.failure.is_none() && (self.is_spawned || self.has_spawned);
        if self.failure.is_none() {
            self.refuel(sys::COSY_UNDO_BUDGET.into());
            self.cursor.refill = None;
        }
        let first = *self.failure.get_or_insert(failure);
        self.due = None;
        self.stacks.calls.clear();
        self.state = match self.stacks.undos.pop() {
            Some(block) if self.cursor.fuel >= 0 => {
                self.cursor.pc = block;
                if yields { State::Spent } else { State::Running }
            }
            _ => State::Ended(Err(first)),
        };
    }
}
