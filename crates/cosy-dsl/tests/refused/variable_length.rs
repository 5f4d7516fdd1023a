cosy::cosy! {
    fn read(mut file: &File, len: usize) -> Result<usize> {
        file.read(&mut [0; len])
    }
}

fn main() {}
