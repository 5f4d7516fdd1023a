cosy::cosy! {
    fn size(path: &Path) -> Result<u64> {
        Ok(path.metadata().map_err(|error| Error::other(error))?.len())
    }
}

fn main() {}
