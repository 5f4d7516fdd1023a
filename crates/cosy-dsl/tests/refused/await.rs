cosy::cosy! {
    fn size(file: &File) -> Result<u64> {
        Ok(file.metadata().await?.len())
    }
}

fn main() {}
