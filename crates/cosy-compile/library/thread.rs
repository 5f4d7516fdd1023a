// Strands: `thread::scope` and `race`. `src/lower/strand.rs` has the primitives.
//
// Each strand has a **frame**, whose address is its tag. A frame starts with a header, which is
// followed by the strand's result. The frames of one `spawn` in the source are its **pool**.

mod thread {
    pub fn scope<T>(work: fn(&Scope) -> T) -> T { strand::scope(|scope| strand::call(work, scope)) }
    pub fn yield_now() { step::Sleep { off: 0u64, certain: true }.unwrap(); }
}

mod strand {
    // Runs `body`, in which `key` names a scope.
    fn open<T>(key: fn(), body: fn() -> T) -> T;
    // Calls a closure, which first takes over what it captures by value.
    fn call<T>(work: fn(&Scope) -> T, scope: &Scope) -> T;
    // A new pool of a scope, whose frames start with so many bytes.
    fn pool(key: fn(), bytes: usize) -> Pool;
    // Calls `work` here for each pool of a scope, also for those that are made later.
    fn each_pool(key: fn(), work: fn(Pool));
    // Marks the place from which the loops around a pool's `spawn` are counted.
    fn count_from_here(pool: u64);
    fn frames(pool: u64) -> u64;
    fn frame_bytes(pool: u64) -> u64;
    fn pool_bytes(pool: u64) -> u64;
    // Starts a strand that calls `work`, and then `end` with its frame and the result.
    fn start<T>(pool: u64, frame: u64, is_stoppable: bool, work: fn() -> T, end: fn(u64, T));
    fn stop(frame: u64);
    // Whether this may be in a loop that waits for another strand.
    fn may_poll() -> bool;

    fn give_way() {
        if strand::may_poll() {
            thread::yield_now();
        }
    }

    // A header has the address of its pool's cells, the next free frame, and three flags.
    const POOL: u64 = 0;
    const LINK: u64 = 8;
    // A handle refers to it.
    const IS_HELD: u64 = 16;
    // `JOIN` has not given it yet.
    const IS_RUNNING: u64 = 17;
    const HAS_RESULT: u64 = 18;
    const RESULT: u64 = 24;

    // A pool's cells have the address of its scope's count, the first free frame, the first that
    // was never used, and the number of those that are held.
    const SCOPE: u64 = 0;
    const FREE: u64 = 8;
    const FRESH: u64 = 16;
    const HELD: u64 = 24;
    // No frame has this address.
    const NONE: u64 = 1;

    fn get(base: u64, at: u64) -> u64 { sys::load(base.wrapping_add(at)) }
    fn set(base: u64, at: u64, value: u64) { sys::store(base.wrapping_add(at), value) }
    fn add(base: u64, at: u64, amount: u64) { strand::set(base, at, strand::get(base, at).wrapping_add(amount)) }
    fn flag(frame: u64, at: u64) -> bool { sys::load::<u8>(frame.wrapping_add(at)) != 0 }
    fn set_flag(frame: u64, at: u64, value: bool) { sys::store(frame.wrapping_add(at), value as u8) }
    // A file in a slice would be taken for a slot, so the result is in a tuple.
    fn result<T>(frame: u64) -> &mut [(T,)] { sys::cast((frame.wrapping_add(strand::RESULT), 1usize)) }

    fn scope<T>(body: fn(&Scope) -> T) -> T {
        let mut count = sys::uninit::<[u8; 8]>();
        let scope = Scope { key: || (), count: sys::address(&mut count) };
        strand::open(scope.key, || {
            strand::set(scope.count, 0, 0);
            strand::each_pool(scope.key, |pool| pool.reset(scope.count));
            let children = Children { scope: &scope };
            let value = body(&scope);
            scope.wait();
            sys::forget(children);
            value
        })
    }

    // Waits for the end of any child, which may be of an outer scope.
    fn join_any() {
        let frame = step::Join { certain: true }.unwrap();
        let pool = strand::get(frame, strand::POOL);
        strand::add(strand::get(pool, strand::SCOPE), 0, u64::MAX);
        strand::set_flag(frame, strand::IS_RUNNING, false);
        if !strand::flag(frame, strand::IS_HELD) {
            strand::free(pool, frame);
        }
    }

    fn free(pool: u64, frame: u64) {
        strand::set(frame, strand::LINK, strand::get(pool, strand::FREE));
        strand::set(pool, strand::FREE, frame);
    }

    // The handle is gone.
    fn release(frame: u64, is_running: bool) {
        let pool = strand::get(frame, strand::POOL);
        strand::add(pool, strand::HELD, u64::MAX);
        if is_running { strand::set_flag(frame, strand::IS_HELD, false) } else { strand::free(pool, frame) }
    }

    // Every way out of a scope has a drop of each handle, but few are taken.
    #[inline(never)]
    fn detach(frame: u64) { strand::release(frame, strand::flag(frame, strand::IS_RUNNING)) }

    // A strand whose handle is gone drops its own result.
    fn finish<T>(frame: u64, value: T) {
        if !sys::needs_drop::<T>() || strand::flag(frame, strand::IS_HELD) {
            sys::put(strand::result(frame), (value,));
            strand::set_flag(frame, strand::HAS_RESULT, true);
        }
    }

    fn finish_arm<T>(frame: u64, rival: u64, value: T) {
        if !strand::flag(rival, strand::HAS_RESULT) {
            strand::stop(rival);
            strand::finish(frame, value);
        }
    }

    pub fn race<T>(first: fn() -> T, second: fn() -> T) -> T {
        strand::scope(|scope| {
            let (one, other) = (scope.pool::<T>(), scope.pool::<T>());
            let a = scope.start(one, true, first, |frame, value| strand::finish_arm(frame, other.first, value));
            let b = scope.start(other, true, second, |frame, value| strand::finish_arm(frame, one.first, value));
            scope.wait();
            strand::take(if strand::flag(a.frame, strand::HAS_RESULT) { a.frame } else { b.frame })
        })
    }

    fn take<T>(frame: u64) -> T {
        strand::set_flag(frame, strand::HAS_RESULT, false);
        unsafe { strand::result::<T>(frame)[0].0 }
    }
}

pub struct Scope {
    // Closures exist only at compile time, so lowering knows a scope by this one.
    key: fn(),
    // The address of the number of its strands that are running.
    count: u64,
}

impl Scope {
    pub fn spawn<T>(&self, work: fn() -> T) -> ScopedJoinHandle<T> {
        self.start(self.pool::<T>(), false, work, |frame, value| strand::finish(frame, value))
    }

    fn pool<T>(&self) -> Pool { strand::pool(self.key, strand::RESULT as usize + sys::stride::<T>()) }

    fn start<T>(&self, pool: Pool, is_stoppable: bool, work: fn() -> T, end: fn(u64, T)) -> ScopedJoinHandle<T> {
        let frame = if pool.is_single { pool.first } else { pool.take() };
        strand::set(frame, strand::POOL, pool.cells);
        // All three flags.
        strand::set(frame, strand::IS_HELD, 0x0101);
        strand::add(self.count, 0, 1);
        strand::start(pool.number, frame, is_stoppable, work, end);
        ScopedJoinHandle { frame }
    }

    fn wait(&self) {
        while strand::get(self.count, 0) != 0 {
            strand::join_any();
        }
    }
}

// The strands of a scope. Only a strand that was stopped drops them.
struct Children {
    scope: &Scope,
}

impl Children {
    fn on_drop(&self) {
        if sys::is_stopping() {
            strand::each_pool(self.scope.key, |pool| pool.stop());
            self.scope.wait();
        }
    }
}

struct Pool {
    number: u64,
    cells: u64,
    first: u64,
    // No loop lies between its scope and its `spawn`, so it has one frame.
    is_single: bool,
}

impl Pool {
    fn reset(self, count: u64) {
        strand::set(self.cells, strand::SCOPE, count);
        if self.is_single {
            return strand::set_flag(self.first, strand::IS_RUNNING, false);
        }
        strand::count_from_here(self.number);
        strand::set(self.cells, strand::FREE, strand::NONE);
        strand::set(self.cells, strand::FRESH, self.first);
        strand::set(self.cells, strand::HELD, 0);
    }

    fn take(self) -> u64 {
        let held = strand::get(self.cells, strand::HELD);
        if held == strand::frames(self.number) {
            panic!("one `spawn` has at most 64 handles at once, or up to 1,024 if a constant bounds its loop; join some, or bound it with `take`");
        }
        strand::set(self.cells, strand::HELD, held.wrapping_add(1));
        loop {
            let free = strand::get(self.cells, strand::FREE);
            if free != strand::NONE {
                strand::set(self.cells, strand::FREE, strand::get(free, strand::LINK));
                return free;
            }
            let fresh = strand::get(self.cells, strand::FRESH);
            if fresh != self.first.wrapping_add(strand::pool_bytes(self.number)) {
                strand::set(self.cells, strand::FRESH, fresh.wrapping_add(strand::frame_bytes(self.number)));
                return fresh;
            }
            strand::join_any();
        }
    }

    fn stop(self) {
        let mut frame = self.first;
        while self.is_single || frame != strand::get(self.cells, strand::FRESH) {
            if strand::flag(frame, strand::IS_RUNNING) {
                strand::stop(frame);
            }
            if self.is_single {
                break;
            }
            frame = frame.wrapping_add(strand::frame_bytes(self.number));
        }
    }
}

pub struct ScopedJoinHandle<T> {
    frame: u64,
}

// What `join` would give after a panic, which instead ends the run.
#[derive(Debug)]
pub struct Panicked {}

impl<T> ScopedJoinHandle<T> {
    pub fn join(self) -> Result<T, Panicked> {
        while strand::flag(self.frame, strand::IS_RUNNING) {
            strand::join_any();
        }
        let (frame, value) = (self.frame, strand::take(self.frame));
        sys::forget(self);
        strand::release(frame, false);
        Ok(value)
    }

    // It gives way, or else a loop that polls it would starve the strand.
    pub fn is_finished(&self) -> bool {
        thread::yield_now();
        strand::flag(self.frame, strand::HAS_RESULT)
    }

    fn on_drop(&self) {
        if sys::needs_drop::<T>() && strand::flag(self.frame, strand::HAS_RESULT) {
            drop(strand::take::<T>(self.frame));
        }
        strand::detach(self.frame);
    }
}
