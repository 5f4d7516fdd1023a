//! Adds shared memories to the arguments.

use std::sync::Arc;

use super::Arguments;
use crate::sync::memory::Memory;
use crate::sync::pages::Lendable;

impl<'a> Arguments<'a> {
    /// A shared memory, which the run uses in place. A run has up to 6.
    ///
    /// Its address takes no register: that of the n-th is
    /// [`shared_address(n)`](crate::build::shared_address). A `Memory<[T]>` takes one, for its length.
    ///
    /// # Safety
    ///
    /// The program must use the memory only as Rust may use a `&T`: it changes atomics with atomic
    /// instructions, touches what a mutex guards only while it holds that, writes nothing else, and
    /// leaves valid values wherever it is aborted.
    pub unsafe fn memory<T: ?Sized>(self, memory: &'a Memory<T>) -> Self {
        match Memory::lend(memory) {
            (pages, Some(len)) => self.lent(pages).value(len as u64),
            (pages, None) => self.lent(pages),
        }
    }

    pub(crate) fn lent(mut self, memory: Arc<dyn Lendable>) -> Self {
        self.lists.get_or_insert_default().memories.push(memory);
        self
    }

    #[inline]
    pub(crate) fn memories(&self) -> &[Arc<dyn Lendable>] {
        self.lists.as_ref().map_or(&[], |lists| &lists.memories)
    }

    #[inline(always)]
    pub(crate) fn take_memories(&mut self) -> Vec<Arc<dyn Lendable>> {
        let lists = self.lists.as_mut();
        lists.map_or(Vec::new(), |lists| std::mem::take(&mut lists.memories))
    }
}
