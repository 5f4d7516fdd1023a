cosy::cosy! {
    fn open(path: impl AsRef<Path>) -> Result<File> {
        File::open(path)
    }
}

fn main() {}
