fn checksum(bytes: &[u8]) -> u8 {
    bytes[0]
}

#[cosy::shared]
mod parser {
    pub fn is_valid(bytes: &[u8]) -> bool {
        super::checksum(bytes) == 0
    }
}

cosy::cosy! {
    fn check(bytes: &[u8]) -> bool {
        self::parser::is_valid(bytes)
    }
}

fn main() {}
