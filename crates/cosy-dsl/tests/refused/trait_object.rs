cosy::cosy! {
    fn greet(out: &mut dyn Write) -> Result<()> {
        out.write_all(b"hello")
    }
}

fn main() {}
