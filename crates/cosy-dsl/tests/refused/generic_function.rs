cosy::cosy! {
    fn open<P: AsRef<Path>>(path: P) -> Result<File> {
        File::open(path)
    }
}

fn main() {}
