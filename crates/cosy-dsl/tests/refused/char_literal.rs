cosy::cosy! {
    fn is_slash(byte: u8) -> bool {
        byte == '/' as u8
    }
}

fn main() {}
