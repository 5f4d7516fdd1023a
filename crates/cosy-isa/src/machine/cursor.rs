//! Where a run is: what the interpreter's inner loop and compiled code both work on.

use crate::codes::Reason;
use cosy_sys as sys;

/// The instruction that a run is at, and its fuel.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cursor {
    pub pc: u32,
    /// What is left of the slice.
    pub fuel: i64,
    /// What is left of the budget beyond the slice.
    pub reserve: u64,
    /// The fuel and the reserve after an I/O step. Undo blocks get none.
    pub refill: Option<(i64, u64)>,
}

/// Why the inner loop or compiled code has stopped. The cursor is at the instruction that stopped it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The machine is to do the instruction with this index of the verified code.
    Other(u32),
    /// The instruction goes on at this target, and has spent more than the slice had.
    Spent(u32),
    /// Compiled code goes on at this target, in another of its functions.
    Goto(u32),
    /// The instruction is a `RETURN` with nothing to pop.
    Returned,
    /// It is past the last instruction.
    PastTheEnd,
    /// The instruction has failed.
    Trap(Reason),
}

#[derive(Debug)]
pub(super) struct Stack<const N: usize> {
    items: [u32; N],
    len: u8,
}

impl<const N: usize> Stack<N> {
    const EMPTY: Self = Self {
        items: [0; N],
        len: 0,
    };

    #[inline]
    pub fn push(&mut self, item: u32) -> Result<(), Reason> {
        *self
            .items
            .get_mut(usize::from(self.len))
            .ok_or(Reason::Limit)? = item;
        self.len += 1;
        Ok(())
    }

    #[inline]
    pub fn pop(&mut self) -> Option<u32> {
        self.len = self.len.checked_sub(1)?;
        Some(self.items[usize::from(self.len)])
    }

    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }
}

/// The places to return to, and the armed undo blocks.
#[derive(Debug)]
pub(super) struct Stacks {
    pub calls: Stack<{ sys::COSY_MAX_CALLS as usize }>,
    pub undos: Stack<{ sys::COSY_MAX_UNDOS as usize }>,
}

impl Stacks {
    pub const EMPTY: Stacks = Stacks {
        calls: Stack::EMPTY,
        undos: Stack::EMPTY,
    };
}
