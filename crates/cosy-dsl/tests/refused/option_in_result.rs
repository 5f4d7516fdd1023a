cosy::cosy! {
    fn first(bytes: &[u8]) -> Result<u8> {
        Ok(*bytes.first()?)
    }
}

fn main() {}
