cosy::cosy! {
    static mut COUNT: u32 = 0;
}

fn main() {}
