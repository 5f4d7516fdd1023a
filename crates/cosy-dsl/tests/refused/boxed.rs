cosy::cosy! {
    fn boxed(number: u8) -> u8 {
        *Box::new(number)
    }
}

fn main() {}
