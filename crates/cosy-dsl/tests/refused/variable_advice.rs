cosy::cosy! {
    fn advise(file: &File, advice: i32) -> Result<()> {
        file.advise(0, 0, advice)
    }
}

fn main() {}
