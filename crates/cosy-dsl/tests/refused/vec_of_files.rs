cosy::cosy! {
    fn open_twice(path: &Path) -> Result<usize> {
        Ok(vec![File::open(path)?, File::open(path)?].len())
    }
}

fn main() {}
