cosy::cosy! {
    fn flush(file: File) {
        let work = move || file.sync_all();
        thread::scope(|s| {
            s.spawn(work);
        });
    }
}

fn main() {}
