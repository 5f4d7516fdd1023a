cosy::cosy! {
    struct Temporary<'a>(&'a Path);

    impl Drop for Temporary<'_> {
        fn drop(&mut self) {
            _ = fs::remove_file(self.0);
        }
    }

    fn touch(path: &Path) -> Result<()> {
        File::create(Temporary(path).0).map(drop)
    }
}

fn main() {}
