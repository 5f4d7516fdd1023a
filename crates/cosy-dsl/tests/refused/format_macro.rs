cosy::cosy! {
    fn name(number: u32) -> Result<File> {
        File::open(format!("{number}.log"))
    }
}

fn main() {}
