cosy::cosy! {
    fn sum(a: u8, b: u8) -> u8 {
        let sum = a + ;
        sum
    }
}

fn main() {}
