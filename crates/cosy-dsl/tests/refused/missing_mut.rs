cosy::cosy! {
    fn fill(mut file: &File) -> Result<usize> {
        let buffer = [0; 16];
        file.read(&mut buffer)
    }
}

fn main() {}
