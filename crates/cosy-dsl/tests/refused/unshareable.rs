cosy::cosy! {
    pub struct Loose {
        pub count: u64,
    }

    pub enum State {
        Idle,
    }

    #[repr(C)]
    pub struct Holder<T> {
        pub held: Mutex<[T; 2]>,
    }

    fn without_repr(memory: &Memory<Loose>) {}
    fn with_enum(memory: &Memory<Holder<State>>) {}
    fn with_option(memory: &Memory<[Option<u8>]>) {}
    fn with_vec(memory: &Memory<Mutex<Vec<u8>>>) {}
    fn with_char(memory: &Memory<char>) {}
    fn with_wide(memory: &Memory<u128>) {}
    fn too_large(memory: &Memory<[u64; 1 << 28]>) {}
}

fn main() {}
