cosy::cosy! {
    fn lock(file: &File) -> Result<()> {
        file.lock_shared()
    }
}

fn main() {}
