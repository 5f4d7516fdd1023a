cosy::cosy! {
    fn last(dir: &Path) -> Result<u64> {
        let mut last = None;
        for entry in fs::read_dir(dir)? {
            last.replace(entry?);
        }
        Ok(last.map_or(0, |entry| entry.ino()))
    }
}

fn main() {}
