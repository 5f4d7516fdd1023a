mod parser {
    pub fn parse(byte: u8) -> u8 {
        byte
    }
}

cosy::cosy! {
    use parser::parse;

    fn first(bytes: &[u8]) -> u8 {
        parse(bytes[0])
    }
}

fn main() {}
