cosy::cosy! {
    fn collect(file: &File) -> Result<usize> {
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)
    }
}

fn main() {}
