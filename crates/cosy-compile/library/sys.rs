// The primitives on which the rest is built. `src/library.rs` says how to read these files.

mod sys {
    // The same leaves as another type.
    fn cast<T, U>(value: T) -> U;
    // `Some` if `T` is `u8`.
    fn as_byte<T>(value: &T) -> Option<u8>;
    fn address(bytes: &[u8]) -> u64;
    fn slot<F>(file: &F) -> u64;
    // The file in a slot, which the value now owns.
    fn own<F>(slot: u64) -> F;

    // A new array with any content.
    fn uninit<A>() -> A;
    // The array of a variable that is not used again, without a copy.
    fn take<A>(array: &mut A) -> A;
    fn align<const N: usize>(bytes: [u8; N]) -> Aligned<N>;
    // Memory that any function may use until it calls another.
    fn scratch() -> &mut [u8; 256];

    fn load<T>(address: u64) -> T;
    fn store<T>(address: u64, value: T);
    // Copies all of `from`, whatever the length of `to`.
    fn copy<T>(to: &mut [T], from: &[T]);
    // Stores a value over the first element, which is not dropped.
    fn put<T>(to: &mut [T], value: T);
    fn stride<T>() -> usize;
    fn needs_drop<T>() -> bool;
    // Its drop can call an `on_drop`.
    fn owns_glue<T>() -> bool;
    // In an `on_drop`: the value is dropped because its strand was stopped, as the loser of a race is.
    fn is_stopping() -> bool;
    // Takes a value and does not drop it.
    fn forget<T>(value: T);
    // It holds no struct or enum, so a clone is a copy.
    fn is_plain<T>() -> bool;
    fn is_file<T>() -> bool;
    // The address of the heap's cells.
    fn heap() -> u64;
    fn fail(code: i32, detail: u64) -> !;
    fn compare(a: &[u8], b: &[u8]) -> i8;
    // These three give `usize::MAX` for none.
    fn find_byte(bytes: &[u8], byte: u8) -> usize;
    fn find(bytes: &[u8], needle: &[u8]) -> usize;
    fn format<T>(to: &mut [u8], value: T) -> usize;
    fn parse<T>(text: &[u8]) -> Option<T>;
    fn search_le<T>(first: u64, count: usize, stride: usize, key: T, inclusive: bool) -> usize;
    fn search_be<T>(first: u64, count: usize, stride: usize, key: T, inclusive: bool) -> usize;

    // Each gives the old value. The address is in the window, or aligned and in shared memory.
    fn atomic_load<T>(address: u64) -> T;
    fn atomic_swap<T>(address: u64, value: T) -> T;
    fn atomic_add<T>(address: u64, value: T) -> T;
    fn atomic_and<T>(address: u64, value: T) -> T;
    fn atomic_or<T>(address: u64, value: T) -> T;
    fn atomic_xor<T>(address: u64, value: T) -> T;
    fn atomic_exchange<T>(address: u64, value: T, expected: T) -> T;
    // Waits for a `wake` if the 32 bits at the address are `value`. It may also end for no reason.
    fn wait(address: u64, value: u32) { let _ = step::Wait { addr: address, off: value, certain: true }; }
    fn wake(address: u64, count: u32) { let _ = step::Wake { addr: address, len: count, certain: true }; }

    // A line for each errno that has a kind: its number, and the name and description of that.
    fn error_kinds() -> &str;

    // Each ends the run with its own trap.
    fn in_range(holds: bool);
    fn same_len(from: usize, to: usize);
    fn no_overflow(holds: bool);
    // The detail of an error that blames the current call.
    fn blame() -> u64;

    fn found(index: usize) -> Option<usize> {
        if index == usize::MAX { None } else { Some(index) }
    }
}

mod mem {
    pub fn drop<T>(_value: T) {}
    pub fn size_of<T>() -> usize;
    pub fn swap<T>(a: &mut T, b: &mut T) { (*a, *b) = (*b, *a); }
    pub fn replace<T>(place: &mut T, mut value: T) -> T {
        mem::swap(place, &mut value);
        value
    }
    pub fn take<T>(place: &mut T) -> T { mem::replace(place, T::default()) }
}

#[repr(align(4096))]
pub struct Aligned<const N: usize> {
    bytes: [u8; N],
}

impl<const N: usize> Aligned<N> {
    pub fn new(bytes: [u8; N]) -> Self { sys::align(bytes) }
    fn deref(&self) -> &[u8] { &self.bytes }
}

struct Undo {
    armed: bool,
}

impl Undo {
    pub fn dismiss(&mut self) { self.armed = false; }
}
