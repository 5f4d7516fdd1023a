cosy::cosy! {
    fn end(offset: u64, bytes: &[u8]) -> u64 {
        offset + bytes.len()
    }
}

fn main() {}
