cosy::cosy! {
    fn big() -> u64 {
        let bytes = 5_000_000_000;
        bytes as u64
    }
}

fn main() {}
