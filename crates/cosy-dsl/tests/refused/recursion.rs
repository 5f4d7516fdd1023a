cosy::cosy! {
    pub fn depth(number: u32) -> u32 {
        if number == 0 { 0 } else { 1 + depth(number / 2) }
    }
}

fn main() {}
