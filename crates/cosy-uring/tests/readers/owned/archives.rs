//! Lists of files: tar, zip's directory and a git index.

#[cosy::shared]
mod readers {
    use crate::owned::input::{Fault, Input, Parsed};

    #[derive(Debug, PartialEq)]
    pub struct Member {
        pub name: String,
        pub size: usize,
    }

    pub fn tar(bytes: &[u8]) -> Parsed<Vec<Member>> {
        let (mut input, mut members) = (Input(bytes), Vec::new());
        loop {
            let header = input.take(512)?;
            if header.iter().all(|&byte| byte == 0) {
                return Ok(members);
            }
            let field = |range: std::ops::Range<usize>| {
                String::from_utf8_lossy(&header[range])
                    .trim_matches(['\0', ' '])
                    .to_owned()
            };
            let size = usize::from_str_radix(&field(124..136), 8)?;
            let name = match field(345..500) {
                prefix if prefix.is_empty() => field(0..100),
                prefix => format!("{prefix}/{}", field(0..100)),
            };
            input.take(size.next_multiple_of(512))?;
            members.push(Member { name, size });
        }
    }

    pub fn zip(bytes: &[u8]) -> Parsed<Vec<Member>> {
        let end = bytes.windows(4).rposition(|it| it == b"PK\x05\x06");
        let mut end = Input::at(
            bytes,
            end.ok_or_else(|| Fault::Invalid("no directory".into()))? + 10,
        )?;
        let (count, _size, start) = (end.le(2)?, end.le(4)?, end.le(4)?);
        let mut input = Input::at(bytes, start)?;
        let members = (0..count).map(|_| {
            input.take(24)?;
            let (size, name_len) = (input.le(4)?, input.le(2)?);
            let extra = input.le(2)? + input.le(2)?;
            input.take(12)?;
            let name = input.text(name_len)?;
            input.take(extra)?;
            Ok(Member { name, size })
        });
        members.collect()
    }

    pub fn git(bytes: &[u8]) -> Parsed<Vec<(Member, String)>> {
        let (mut input, mut members) = (Input::at(bytes, 8)?, Vec::new());
        for _ in 0..input.be(4)? {
            let before = input.0.len();
            input.take(36)?;
            let size = input.be(4)?;
            let hash = input
                .take(20)?
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect();
            if input.be(2)? & 0x4000 != 0 {
                input.take(2)?;
            }
            let name = input.until(0)?;
            input.take((before - input.0.len()).wrapping_neg() % 8)?;
            members.push((Member { name, size }, hash));
        }
        members.sort_by(|a, b| {
            b.0.size
                .cmp(&a.0.size)
                .then_with(|| a.0.name.cmp(&b.0.name))
        });
        Ok(members)
    }
}

super::owned_tests!(tar: readers::Member, zip: readers::Member, git: (readers::Member, String));
