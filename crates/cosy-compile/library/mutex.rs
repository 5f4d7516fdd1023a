// Shared memory and mutexes. A `&Mutex` is its address. Each `deref` gives a `&mut`, whatever the
// block may do with it, so that `*guard` is a place in memory and no copy.

pub struct Memory<T> {
    target: &mut T,
}

impl<T> Memory<T> {
    fn deref(&self) -> &mut T { self.target }
}

#[repr(C)]
pub struct Mutex<T> {
    word: Atomic<u32>,
    data: T,
}

impl<T> Mutex<T> {
    pub fn new(data: T) -> Self { Mutex { word: Atomic::new(0), data } }
    pub fn default() -> Self { Self::new(T::default()) }
    pub fn is_poisoned(&self) -> bool { Self::shows_poison(self.word.get()) }
    pub fn clear_poison(&self) { sys::atomic_and(self.word.address(), !(libc::COSY_MUTEX_POISONED as u32)); }
    pub fn get_mut(&mut self) -> Result<&mut T, PoisonError<&mut T>> { PoisonError::judge(&mut self.data, Self::shows_poison(self.word.value)) }
    pub fn into_inner(self) -> Result<T, PoisonError<T>> { PoisonError::judge(self.data, Self::shows_poison(self.word.value)) }
    fn shows_poison(word: u32) -> bool { word & libc::COSY_MUTEX_POISONED as u32 != 0 }

    // There is no guard until the step has succeeded, so a strand that is stopped in it unlocks nothing.
    pub fn lock(&self) -> Result<MutexGuard<T>, PoisonError<MutexGuard<T>>> {
        let poisoned = step::Lock { addr: self.word.address(), certain: true }.unwrap_or(0);
        PoisonError::judge(MutexGuard { mutex: self }, poisoned != 0)
    }

    pub fn try_lock(&self) -> Result<MutexGuard<T>, TryLockError<MutexGuard<T>>> {
        match (step::Lock { addr: self.word.address(), flags: libc::COSY_LOCK_TRY }) {
            Ok(poisoned) => PoisonError::judge(MutexGuard { mutex: self }, poisoned != 0).map_err(TryLockError::Poisoned),
            Err(error) if error.errno == libc::EAGAIN => Err(TryLockError::WouldBlock),
            Err(error) => sys::fail(error.errno, error.detail),
        }
    }
}

pub struct MutexGuard<T> {
    mutex: &Mutex<T>,
}

impl<T> MutexGuard<T> {
    fn deref(&self) -> &mut T { &mut self.mutex.data }
    fn on_drop(&self) { let _ = step::Unlock { addr: self.mutex.word.address(), len: sys::is_stopping(), certain: true }; }
}

pub struct PoisonError<G> {
    guard: G,
}

impl<G> PoisonError<G> {
    pub fn new(guard: G) -> Self { PoisonError { guard } }
    pub fn into_inner(self) -> G { self.guard }
    pub fn get_ref(&self) -> &G { &self.guard }
    pub fn get_mut(&mut self) -> &mut G { &mut self.guard }
    fn judge(guard: G, is_poisoned: bool) -> Result<G, Self> { if is_poisoned { Err(PoisonError { guard }) } else { Ok(guard) } }
    fn debug<W, S>(&self, out: &mut W, _style: S) -> Result<()> { out.write_all(b"PoisonError { .. }") }
    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> { style.pad(out, "poisoned lock: another task failed inside") }
}

pub enum TryLockError<G> {
    Poisoned(PoisonError<G>),
    WouldBlock,
}

impl<G> TryLockError<G> {
    fn debug<W, S>(&self, out: &mut W, style: S) -> Result<()> { (if let Self::WouldBlock = self { "WouldBlock" } else { "Poisoned(..)" }).debug(out, style) }

    fn show<W, S>(&self, out: &mut W, style: S) -> Result<()> {
        match self {
            Self::Poisoned(error) => error.show(out, style),
            Self::WouldBlock => style.pad(out, "try_lock failed because the operation would block"),
        }
    }
}
