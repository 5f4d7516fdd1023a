cosy::cosy! {
    #[cosy::shared]
    mod parser {}
}

fn main() {}
