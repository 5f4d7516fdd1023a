cosy::cosy! {
    fn scale(bytes: u64) -> u64 {
        (bytes * 1.5) as u64
    }
}

fn main() {}
