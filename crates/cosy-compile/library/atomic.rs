// The atomics. `AtomicU32` and its kin are names for `Atomic<u32>`, and a `&` to one is its address.
// Every operation is sequentially consistent, so an ordering is only checked.

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum AtomicOrdering {
    Relaxed,
    Release,
    Acquire,
    AcqRel,
    SeqCst,
}

impl AtomicOrdering {
    fn for_load(self) { assert!(!matches!(self, Self::Release | Self::AcqRel), "there is no such thing as a release load") }
    fn for_store(self) { assert!(!matches!(self, Self::Acquire | Self::AcqRel), "there is no such thing as an acquire store") }
}

mod atomic {
    pub fn fence(order: AtomicOrdering) { assert!(!matches!(order, AtomicOrdering::Relaxed), "there is no such thing as a relaxed fence") }
    pub fn compiler_fence(order: AtomicOrdering) { atomic::fence(order) }
}

mod hint {
    pub fn spin_loop() { strand::give_way() }
}

#[repr(C)]
struct Atomic<T> {
    value: T,
}

impl<T> Atomic<T> {
    pub fn new(value: T) -> Self { Atomic { value } }
    pub fn default() -> Self { Self::new(T::default()) }
    pub fn into_inner(self) -> T { self.value }
    pub fn get_mut(&mut self) -> &mut T { &mut self.value }
    fn debug<W, S>(&self, out: &mut W, style: S) -> Result<()> { self.get().debug(out, style) }

    fn address(&self) -> u64 { sys::cast(self) }
    fn get(&self) -> T { sys::atomic_load(self.address()) }

    pub fn load(&self, order: AtomicOrdering) -> T {
        order.for_load();
        strand::give_way();
        self.get()
    }

    pub fn store(&self, value: T, order: AtomicOrdering) {
        order.for_store();
        sys::atomic_swap(self.address(), value);
    }

    pub fn swap(&self, value: T, _order: AtomicOrdering) -> T {
        strand::give_way();
        sys::atomic_swap(self.address(), value)
    }

    pub fn fetch_add(&self, value: T, _order: AtomicOrdering) -> T { sys::atomic_add(self.address(), value) }
    pub fn fetch_sub(&self, value: T, order: AtomicOrdering) -> T { self.fetch_add(T::default().wrapping_sub(value), order) }
    pub fn fetch_and(&self, value: T, _order: AtomicOrdering) -> T { sys::atomic_and(self.address(), value) }
    pub fn fetch_or(&self, value: T, _order: AtomicOrdering) -> T { sys::atomic_or(self.address(), value) }
    pub fn fetch_xor(&self, value: T, _order: AtomicOrdering) -> T { sys::atomic_xor(self.address(), value) }
    pub fn fetch_not(&self, order: AtomicOrdering) -> T { self.fetch_xor(!T::default(), order) }
    pub fn fetch_nand(&self, value: T, _order: AtomicOrdering) -> T { self.change(|old| !(old & value)) }
    pub fn fetch_min(&self, value: T, _order: AtomicOrdering) -> T { self.change(|old| old.min(value)) }
    pub fn fetch_max(&self, value: T, _order: AtomicOrdering) -> T { self.change(|old| old.max(value)) }

    pub fn compare_exchange(&self, current: T, new: T, _success: AtomicOrdering, failure: AtomicOrdering) -> Result<T, T> {
        failure.for_load();
        strand::give_way();
        let old = sys::atomic_exchange(self.address(), new, current);
        if old == current { Ok(old) } else { Err(old) }
    }

    pub fn compare_exchange_weak(&self, current: T, new: T, success: AtomicOrdering, failure: AtomicOrdering) -> Result<T, T> { self.compare_exchange(current, new, success, failure) }
    pub fn try_update(&self, set: AtomicOrdering, fetch: AtomicOrdering, make: fn(T) -> Option<T>) -> Result<T, T> { self.fetch_update(set, fetch, make) }

    pub fn fetch_update(&self, _set: AtomicOrdering, fetch: AtomicOrdering, make: fn(T) -> Option<T>) -> Result<T, T> {
        fetch.for_load();
        let mut old = self.get();
        while let Some(new) = make(old) {
            let found = sys::atomic_exchange(self.address(), new, old);
            if found == old {
                return Ok(old);
            }
            old = found;
        }
        Err(old)
    }

    pub fn update(&self, _set: AtomicOrdering, fetch: AtomicOrdering, make: fn(T) -> T) -> T {
        fetch.for_load();
        self.change(make)
    }

    fn change(&self, make: fn(T) -> T) -> T { self.fetch_update(AtomicOrdering::SeqCst, AtomicOrdering::SeqCst, |old| Some(make(old))).unwrap_or_else(|old| old) }
}
