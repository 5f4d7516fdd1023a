cosy::cosy! {
    static COUNT: u32 = 0;
}

fn main() {}
