cosy::cosy! {
    fn count(names: Vec<String>) -> usize {
        names.len()
    }
}

fn main() {}
