cosy::cosy! {
    fn step(up: bool, number: u8) -> u8 {
        let change = if up { |n: u8| n + 1 } else { |n: u8| n - 1 };
        change(number)
    }
}

fn main() {}
