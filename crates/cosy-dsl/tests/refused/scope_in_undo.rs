cosy::cosy! {
    fn flush(file: &File) {
        let _guard = undo(|| {
            thread::scope(|s| {
                s.spawn(|| file.sync_all());
            })
        });
    }
}

fn main() {}
