cosy::cosy! {
    fn create(path: &Path) {
        undo(|| drop(fs::remove_file(path)));
    }
}

fn main() {}
