cosy::cosy! {
    fn product(a: u64, b: u64) -> u64 {
        (a as u128 * b as u128) as u64
    }
}

fn main() {}
