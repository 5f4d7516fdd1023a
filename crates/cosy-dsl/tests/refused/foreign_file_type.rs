cosy::cosy! {
    fn sync(file: &tokio::fs::File) -> Result<()> {
        file.sync_all()
    }
}

fn main() {}
