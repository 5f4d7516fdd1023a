cosy::cosy! {
    fn close(file: File, now: bool) {
        now.then(|| drop(file));
    }
}

fn main() {}
