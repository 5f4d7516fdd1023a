cosy::cosy! {
    async fn size(file: &File) -> u64 {
        0
    }
}

fn main() {}
