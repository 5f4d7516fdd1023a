cosy::cosy! {
    fn twice(file: &File) -> Result<File> {
        file.try_clone()
    }
}

fn main() {}
