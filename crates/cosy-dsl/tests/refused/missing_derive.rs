cosy::cosy! {
    struct Key(u64);

    fn is_same(a: u64, b: u64) -> bool {
        Key(a) == Key(b)
    }
}

fn main() {}
