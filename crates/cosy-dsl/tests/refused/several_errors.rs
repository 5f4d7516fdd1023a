cosy::cosy! {
    fn first(text: &str) -> usize {
        let len = unsafe { text.len() };
        let letters = text.letters();
        len + letters.count()
    }

    fn second() -> Missing {}
}

fn main() {}
