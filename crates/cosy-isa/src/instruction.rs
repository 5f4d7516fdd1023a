//! Instructions in typed form.
//!
//! `T` is the type of a jump's target: a [`Label`] while a program is built, and an SQE's index once it is verified.

use crate::codes::{AluOp, AtomicOp, Cond, Reason, Type};
use crate::operand::{Operand, Reg, Span};
use crate::step::Step;

/// What an arithmetic instruction does when it overflows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Overflow<T = Label> {
    /// Stores the wrapped result.
    Wrap,
    /// Ends the run with [`Reason::Overflow`].
    Trap,
    /// Jumps, and leaves the destination alone.
    Jump(T),
}

/// The order of an integer's bytes in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Endian {
    /// The least significant byte comes first.
    #[default]
    Little,
    /// The most significant byte comes first.
    Big,
}

/// Where a run goes on when a step fails. The step's destination then holds the negative errno.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Catch<T = Label> {
    /// Receives the number of bytes that the step had moved.
    pub progress: Reg,
    /// The handler.
    pub target: T,
}

/// One instruction. A step takes up to four SQEs, and every other instruction one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Instruction<T = Label> {
    /// `dst = a op b`, fitted to `ty`. Unless [`AluOp::can_overflow`], `overflow` must be `Wrap`.
    Alu {
        op: AluOp,
        ty: Type,
        overflow: Overflow<T>,
        dst: Reg,
        a: Reg,
        b: Operand,
    },
    /// Jumps to `target`.
    Jump { target: T },
    /// Jumps to `target` if `a cond b`.
    Branch {
        cond: Cond,
        ty: Type,
        a: Reg,
        b: Operand,
        target: T,
    },
    /// Reads `limit`, adds 1 to `counter`, and jumps to `target` if `counter < limit`.
    Loop {
        ty: Type,
        counter: Reg,
        limit: Operand,
        target: T,
    },
    /// Unless `a cond b`, ends the run with `reason`: `Overflow`, `DivideByZero`, `BadIndex` or `Panic`.
    Assert {
        cond: Cond,
        ty: Type,
        a: Reg,
        b: Operand,
        reason: Reason,
    },
    /// Calls the function at `target`, which shares the caller's registers.
    Call { target: T },
    /// Returns from a function, or ends an undo block or a spawned strand.
    Return,
    /// Succeeds with registers 1 to `results`. If bit `i` of `files` is set, result `i` is a slot to return as an fd.
    Exit { results: u8, files: Operand },
    /// Ends the run with [`Reason::Fail`], the positive `errno` and `detail`.
    Fail { errno: Operand, detail: Operand },
    /// Arms the undo block at `target`, which runs if the run fails.
    Arm { target: T },
    /// Disarms the newest undo block.
    Disarm,
    /// Starts a strand at `target`, with the low 32 bits of `tag` in register 1. [`Step::Join`] gives them back.
    Spawn { tag: Operand, target: T },
    /// Has the [stoppable](crate::Builder::stoppable) steps of the strands with this `tag` fail.
    Stop { tag: Operand },
    /// Loads `dst` from the address `base + offset`.
    Load {
        ty: Type,
        endian: Endian,
        dst: Reg,
        base: Reg,
        offset: Operand,
    },
    /// Stores `value` at the address `base + offset`.
    Store {
        ty: Type,
        endian: Endian,
        base: Reg,
        offset: Operand,
        value: Reg,
    },
    /// Works on a range of bytes.
    Intrinsic(Intrinsic<T>),
    /// Makes the addresses from [`view_address(view)`](crate::view_address) on a second name for `range` of the window.
    View { view: u8, range: Span },
    /// Does `step` and puts its result in `dst`. It waits at most `timeout` nanoseconds, unless that is 0. A failure
    /// ends the run unless there is a `catch`.
    Step {
        step: Step,
        timeout: Option<Operand>,
        dst: Reg,
        catch: Option<Catch<T>>,
    },
}

/// Native work on a range of bytes. "None" is `u64::MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Intrinsic<T = Label> {
    /// Fills `to` with the bytes at address `from`. The ranges may overlap.
    Copy { to: Span, from: Operand },
    /// Fills `to` with `byte`.
    Fill { to: Span, byte: Operand },
    /// `dst` = -1, 0 or 1 as `left` is before, equal to or after `right` in dictionary order.
    Compare { dst: Reg, left: Span, right: Span },
    /// `dst` = the first index of `byte` in `haystack`, or none.
    FindByte {
        dst: Reg,
        haystack: Span,
        byte: Operand,
    },
    /// `dst` = the first index of `needle` in `haystack`, or none.
    Find {
        dst: Reg,
        haystack: Span,
        needle: Span,
    },
    /// `dst` = how many of `count` sorted keys, `stride` bytes apart from address `keys` on, are less than `key`, or
    /// with `inclusive` not greater.
    Search {
        dst: Reg,
        ty: Type,
        endian: Endian,
        inclusive: bool,
        keys: Operand,
        count: Operand,
        stride: Operand,
        key: Operand,
    },
    /// `dst` = the CRC32C of `bytes`, continuing from `seed` (0 to start).
    Crc32c {
        dst: Reg,
        bytes: Span,
        seed: Operand,
    },
    /// Writes `value` in decimal at the start of `to`. `dst` = the length, or none if it does not fit.
    Format {
        dst: Reg,
        ty: Type,
        to: Span,
        value: Operand,
    },
    /// `dst` = the decimal number that is `text`. If it is not one that fits `ty`, jumps to `invalid` instead.
    Parse {
        dst: Reg,
        ty: Type,
        text: Span,
        invalid: T,
    },
    /// `dst` = the integer at `address`, which `op` changes with `value` in the same instant. `value` is zero for
    /// [`AtomicOp::Load`], and `expected` for all but [`AtomicOp::Exchange`].
    Atomic {
        dst: Reg,
        op: AtomicOp,
        ty: Type,
        address: Operand,
        value: Operand,
        expected: Operand,
    },
}

/// A place in a program, which [`Builder::label`](crate::Builder::label) makes and [`Builder::bind`](crate::Builder::bind) fixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Label(pub(crate) u32);

impl<T: Copy> Instruction<T> {
    /// The place that the instruction names, if any.
    pub fn target(&self) -> Option<T> {
        match *self {
            Self::Alu {
                overflow: Overflow::Jump(target),
                ..
            }
            | Self::Jump { target }
            | Self::Branch { target, .. }
            | Self::Loop { target, .. }
            | Self::Call { target }
            | Self::Arm { target }
            | Self::Spawn { target, .. }
            | Self::Intrinsic(Intrinsic::Parse {
                invalid: target, ..
            })
            | Self::Step {
                catch: Some(Catch { target, .. }),
                ..
            } => Some(target),
            _ => None,
        }
    }
}

/// An instruction and the indices of its SQEs.
#[derive(Clone, Debug)]
pub(crate) struct Placed {
    pub instruction: Instruction<u32>,
    pub first: u32,
    /// The SQE that a failure is reported at: in a step, the step's own.
    #[cfg_attr(not(feature = "interpreter"), expect(dead_code))]
    pub main: u32,
    pub last: u32,
    pub is_stoppable: bool,
}
