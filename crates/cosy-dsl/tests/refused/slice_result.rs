cosy::cosy! {
    fn tail(bytes: &[u8]) -> &[u8] {
        &bytes[1..]
    }
}

fn main() {}
