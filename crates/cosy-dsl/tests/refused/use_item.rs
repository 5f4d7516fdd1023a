cosy::cosy! {
    fn size(path: &Path) -> Result<u64> {
        use std::os::unix::fs::MetadataExt;
        Ok(path.metadata()?.size())
    }
}

fn main() {}
