cosy::cosy! {
    fn size(path: &Path) -> Result<usize> {
        Ok(fs::read(path)?.len())
    }
}

fn main() {}
