cosy::cosy! {
    fn is_root(path: &Path) -> bool {
        path == Path::new("/")
    }
}

fn main() {}
