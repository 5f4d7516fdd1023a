cosy::cosy! {
    enum State {
        Idle,
    }
}

fn main() {}
