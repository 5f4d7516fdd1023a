cosy::cosy! {
    fn len(bytes: &[u8]) -> usize {
        let range = 1..3;
        bytes[range].len()
    }
}

fn main() {}
