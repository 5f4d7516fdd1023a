//! PNG chunks, ELF sections, a LevelDB table and a DNS answer.

#[cosy::shared]
mod readers {
    use crate::owned::input::{Fault, Input, Parsed};

    pub type Named = (String, Vec<u8>);

    pub fn png(bytes: &[u8]) -> Parsed<Vec<Named>> {
        let (mut input, mut chunks) = (Input::at(bytes, 8)?, Vec::<Named>::new());
        while chunks.last().is_none_or(|(kind, _)| kind != "IEND") {
            let (len, kind) = (input.be(4)?, input.text(4)?);
            let data = input.take(len)?;
            match chunks.last_mut() {
                Some((last, all)) if *last == kind => all.extend_from_slice(data),
                _ => chunks.push((kind, data.to_vec())),
            }
            input.take(4)?;
        }
        Ok(chunks)
    }

    pub fn elf(bytes: &[u8]) -> Parsed<Vec<(String, usize)>> {
        let field = |at, len| Input::at(bytes, at)?.le(len);
        let (table, stride) = (field(40, 8)?, field(58, 2)?);
        let headers = (0..field(60, 2)?).map(|index| table + index * stride);
        let headers = headers.map(|at| Ok([field(at, 4)?, field(at + 24, 8)?, field(at + 32, 8)?]));
        let headers = headers.collect::<Parsed<Vec<_>>>()?;
        let [_, names, _] = *headers.get(field(62, 2)?).ok_or(Fault::Truncated)?;
        let named =
            |[name, _, size]: [usize; 3]| Ok((Input::at(bytes, names + name)?.until(0)?, size));
        headers.into_iter().map(named).collect()
    }

    fn varint(input: &mut Input) -> Parsed<usize> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = input.le(1)?;
            value |= (byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
        Ok(value)
    }

    fn block(file: &[u8], handle: &mut Input) -> Parsed<Vec<(Vec<u8>, Vec<u8>)>> {
        let bytes = Input::at(file, varint(handle)?)?.take(varint(handle)?)?;
        let restarts = Input::at(bytes, bytes.len().saturating_sub(4))?.le(4)?;
        let len = bytes
            .len()
            .checked_sub(4 * (restarts + 1))
            .ok_or(Fault::Truncated)?;
        let (mut input, mut key, mut entries) = (Input(&bytes[..len]), Vec::new(), vec![]);
        while !input.0.is_empty() {
            key.truncate(varint(&mut input)?);
            let (own, value_len) = (varint(&mut input)?, varint(&mut input)?);
            key.extend(input.take(own)?);
            entries.push((key.clone(), input.take(value_len)?.to_owned()));
        }
        Ok(entries)
    }

    pub fn leveldb(bytes: &[u8]) -> Parsed<Vec<(Vec<u8>, Vec<u8>)>> {
        let mut footer = Input::at(bytes, bytes.len().saturating_sub(48))?;
        let _meta = (varint(&mut footer)?, varint(&mut footer)?);
        let mut entries = Vec::new();
        for (_, handle) in block(bytes, &mut footer)? {
            entries.append(&mut block(bytes, &mut Input(&handle))?);
        }
        Ok(entries)
    }

    fn domain<'a>(message: &'a [u8], input: &mut Input<'a>) -> Parsed<String> {
        let (mut labels, mut cursor, mut resume) = (Vec::new(), Input(input.0), None);
        for _ in 0..128 {
            match cursor.be(1)? {
                0 => {
                    input.0 = resume.unwrap_or(cursor.0);
                    return Ok(labels.join("."));
                }
                high @ 0xc0.. => {
                    let target = (high & 0x3f) << 8 | cursor.be(1)?;
                    resume.get_or_insert(cursor.0);
                    cursor = Input::at(message, target)?;
                }
                len => labels.push(cursor.text(len)?.to_ascii_lowercase()),
            }
        }
        Err(Fault::Invalid(format!("a loop after {labels:?}")))
    }

    pub fn dns(bytes: &[u8]) -> Parsed<Vec<Named>> {
        let mut input = Input::at(bytes, 4)?;
        let (questions, answers, _others) = (input.be(2)?, input.be(2)?, input.be(4)?);
        let mut records = Vec::with_capacity(answers);
        for index in 0..questions + answers {
            let (name, _kind) = (domain(bytes, &mut input)?, input.be(4)?);
            if index >= questions {
                let (_ttl, len) = (input.be(4)?, input.be(2)?);
                records.push((name, input.take(len)?.into()));
            }
        }
        Ok(records)
    }
}

super::owned_tests!(png: readers::Named, elf: (String, usize), leveldb: (Vec<u8>, Vec<u8>), dns: readers::Named);
