cosy::cosy! {
    struct Header {
        len: u32,
    }
}

fn main() {}
