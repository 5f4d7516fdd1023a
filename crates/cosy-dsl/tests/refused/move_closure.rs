cosy::cosy! {
    fn count(mut total: u8) -> u8 {
        let mut next = move || {
            total += 1;
            total
        };
        let mut copy = next;
        next() + copy()
    }
}

fn main() {}
