cosy::cosy! {
    fn lock(file: &File) -> Result<()> {
        file.lock_exclusive()
    }
}

fn main() {}
