cosy::cosy! {
    fn add(a: u8, b: Option<u8>) -> Option<u8> {
        b.map(move |b| a + b)
    }
}

fn main() {}
