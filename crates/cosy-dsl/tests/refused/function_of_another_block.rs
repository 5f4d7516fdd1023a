cosy::cosy! {
    pub fn double(value: u8) -> u8 {
        2 * value
    }
}

cosy::cosy! {
    fn imported(value: u8) -> u8 {
        crate::double(value)
    }
}

cosy::cosy! {
    fn named(value: u8) -> u8 {
        double(value)
    }
}

fn main() {}
