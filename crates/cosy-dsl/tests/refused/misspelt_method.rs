cosy::cosy! {
    fn fill(mut file: &File, buffer: &mut [u8]) -> Result<()> {
        file.read_exat(buffer)
    }
}

fn main() {}
