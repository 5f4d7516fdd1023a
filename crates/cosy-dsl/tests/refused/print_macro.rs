cosy::cosy! {
    fn greet() {
        println!("hello");
    }
}

fn main() {}
