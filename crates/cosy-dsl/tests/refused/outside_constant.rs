const PAGE: usize = 4096;

cosy::cosy! {
    fn read(mut file: &File) -> Result<usize> {
        file.read(&mut [0; PAGE])
    }
}

fn main() {}
