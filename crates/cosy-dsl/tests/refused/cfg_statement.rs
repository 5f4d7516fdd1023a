cosy::cosy! {
    fn sync(file: &File) -> Result<()> {
        #[cfg(debug_assertions)]
        file.sync_all()?;
        Ok(())
    }
}

fn main() {}
