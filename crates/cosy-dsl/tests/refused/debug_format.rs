cosy::cosy! {
    fn show(mut out: &File, number: u32) -> Result<()> {
        write!(out, "{number:?}")
    }
}

fn main() {}
