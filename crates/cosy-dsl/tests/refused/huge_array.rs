cosy::cosy! {
    fn read(mut file: &File) -> Result<usize> {
        file.read(&mut [0; 1 << 31])
    }
}

fn main() {}
