cosy::cosy! {
    fn twice() {
        thread::scope(|s| {
            s.spawn(move || {
                s.spawn(|| 1);
            });
        });
    }
}

fn main() {}
