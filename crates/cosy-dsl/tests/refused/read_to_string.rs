cosy::cosy! {
    fn text(mut file: &File, out: &mut [u8]) -> Result<usize> {
        file.read_to_string(out)
    }
}

fn main() {}
