cosy::cosy! {
    fn longest(number: u8) -> usize {
        [number.to_string(), String::new()].len()
    }
}

fn main() {}
