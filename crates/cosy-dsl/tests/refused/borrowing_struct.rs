cosy::cosy! {
    struct Name<'a> {
        bytes: &'a [u8],
    }

    pub fn length(name: Name<'_>) -> usize {
        name.bytes.len()
    }

    pub fn name(bytes: &[u8]) -> Option<Name<'_>> {
        Some(Name { bytes })
    }
}

fn main() {}
