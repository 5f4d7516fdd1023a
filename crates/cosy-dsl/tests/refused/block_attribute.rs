cosy::cosy! {
    #![inline]
    fn nothing() {}
}

fn main() {}
