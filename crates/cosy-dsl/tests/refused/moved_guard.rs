cosy::cosy! {
    fn create(path: &Path) {
        let guard = undo(|| drop(fs::remove_file(path)));
        drop(guard);
    }
}

fn main() {}
