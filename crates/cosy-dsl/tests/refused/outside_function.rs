fn checksum(bytes: &[u8]) -> u32 {
    bytes.len() as u32
}

cosy::cosy! {
    fn check(bytes: &[u8]) -> bool {
        checksum(bytes) == 0
    }
}

fn main() {}
