mod runs {
    cosy::cosy! {
        use super::*;

        pub fn one() -> u8 {
            1
        }
    }
}

fn main() {}
