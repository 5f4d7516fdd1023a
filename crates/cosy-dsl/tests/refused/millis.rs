cosy::cosy! {
    fn millis(time: Duration) -> bool {
        time.as_millis() > 5
    }
}

fn main() {}
