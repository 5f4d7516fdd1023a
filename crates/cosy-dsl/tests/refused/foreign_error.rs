cosy::cosy! {
    fn narrow(number: u64) -> Result<u8> {
        Ok(u8::try_from(number)?)
    }
}

fn main() {}
