cosy::cosy! {
    struct Log {
        file: File,
    }

    fn sync(log: &mut Log) -> Result<()> {
        log.file.sync_all()
    }
}

fn main() {}
