cosy::cosy! {
    fn chain() {
        thread::scope(|s| {
            let first = s.spawn(|| 1);
            s.spawn(move || first.join().unwrap() + 1);
        });
    }
}

fn main() {}
