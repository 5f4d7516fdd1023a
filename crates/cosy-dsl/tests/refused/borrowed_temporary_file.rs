cosy::cosy! {
    fn sync(path: &Path) -> Result<()> {
        let file = &File::open(path)?;
        file.sync_all()
    }
}

fn main() {}
