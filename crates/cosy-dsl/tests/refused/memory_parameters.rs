cosy::cosy! {
    type Byte = Memory<u8>;

    fn by_value(memory: Memory<u8>) {}
    fn in_option(memory: Option<Memory<u8>>) {}
    fn bare_mutex(mutex: &Mutex<u8>) {}
    fn bare_atomic(count: &AtomicU64) {}
    fn seven(a: &Byte, b: &Byte, c: &Byte, d: &Byte, e: &Byte, f: &Byte, g: &Byte) {}
}

fn main() {}
