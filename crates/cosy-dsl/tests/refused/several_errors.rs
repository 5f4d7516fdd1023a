cosy::cosy! {
    fn first(text: &str) -> usize {
        let pi = 3.14;
        let letters = text.chars();
        pi + letters.count()
    }

    fn second() -> String {}
}

fn main() {}
