cosy::cosy! {
    fn show(mut out: &File) -> Result<()> {
        write!(out, "{} bytes")
    }
}

fn main() {}
