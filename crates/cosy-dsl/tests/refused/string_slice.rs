cosy::cosy! {
    fn is_get(line: &str) -> bool {
        &line[..3] == "GET"
    }
}

fn main() {}
