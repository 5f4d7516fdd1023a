cosy::cosy! {
    fn both(a: &Path, b: &Path) -> Result<()> {
        let files = [File::open(a)?, File::open(b)?];
        files[0].sync_all()
    }
}

fn main() {}
