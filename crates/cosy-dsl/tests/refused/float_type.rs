cosy::cosy! {
    fn mean(total: u64, count: u64) -> f64 {
        0
    }
}

fn main() {}
