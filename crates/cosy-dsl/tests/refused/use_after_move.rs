cosy::cosy! {
    fn sync(file: File) -> Result<()> {
        drop(file);
        file.sync_all()
    }
}

fn main() {}
