cosy::cosy! {
    fn stat_all(path: &Path) -> Result<()> {
        thread::scope(|s| {
            for entry in fs::read_dir(path)? {
                let entry = entry?;
                s.spawn(move || entry.metadata());
            }
            Ok(())
        })
    }
}

fn main() {}
