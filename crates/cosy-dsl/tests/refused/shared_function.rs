#[cosy::shared]
fn parse(byte: u8) -> u8 {
    byte
}

fn main() {}
