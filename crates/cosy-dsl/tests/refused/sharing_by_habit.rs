cosy::cosy! {
    static HITS: AtomicU64 = AtomicU64::new(0);

    fn other_ordering(count: &Memory<AtomicU64>) -> u64 {
        count.load(Ordering::Relaxed)
    }

    fn own_memory() {
        let _memory = Memory::new(0u8);
    }

    fn counted() {
        let _shared = std::sync::Arc::new(0u8);
    }
}

cosy::cosy! {
    fn closure_takes_guard(mutex: &Memory<Mutex<u8>>, is_done: bool) {
        let guard = mutex.lock().unwrap();
        is_done.then(|| drop(guard));
    }
}

fn main() {}
