cosy::cosy! {
    fn route(a: &str, b: &str, c: &str, d: &str, e: &str, f: &str, g: &str, h: &str, port: u16) {}
}

fn main() {}
