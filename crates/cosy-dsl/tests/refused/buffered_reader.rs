cosy::cosy! {
    fn head(file: File) -> Result<usize> {
        BufReader::new(file).read(&mut [0; 16])
    }
}

fn main() {}
