cosy::cosy! {
    fn head(mut file: &File) -> Result<usize> {
        let mut buffer = vec![0; 4096];
        file.read(&mut buffer)
    }
}

fn main() {}
