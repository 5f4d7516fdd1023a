cosy::cosy! {
    fn name(byte: u8) -> u8 {
        match byte {
            0 => 1,
            2.. => 3,
        }
    }
}

fn main() {}
