cosy::cosy! {
    fn size(metadata: Metadata) -> u64 {
        metadata.len()
    }
}

fn main() {}
