cosy::cosy! {
    fn longest(numbers: [u8; 2]) -> usize {
        numbers.map(|number| number.to_string()).len()
    }
}

fn main() {}
