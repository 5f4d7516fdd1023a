cosy::cosy! {
    fn show(mut out: &File, path: &Path) -> Result<()> {
        write!(out, "{path}")
    }
}

fn main() {}
