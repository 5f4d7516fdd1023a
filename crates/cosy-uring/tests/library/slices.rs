//! Sorting, searching, splitting and reading slices.

twins! {
    use std::io::BufRead;
    use crate::text::Text;

    pub fn sorted(keys: &[u8], wanted: u8) -> Result<Text> {
        let mut text = Text::new();
        let mut pairs: [(u8, usize); 80] = std::array::from_fn(|at| (keys.get(at).copied().unwrap_or(0), at));
        let mut wide = pairs.map(|pair| (pair.0 as u128) << 70);
        let (pairs, wide) = (&mut pairs[..keys.len()], &mut wide[..keys.len()]);
        pairs.sort_by_key(|pair| pair.0);
        text.note((&*pairs, pairs.binary_search_by_key(&wanted, |pair| pair.0), pairs.binary_search(&(wanted, 3))));
        pairs.sort_unstable_by_key(|&pair| cmp::Reverse(pair));
        text.note((&*pairs, pairs.is_sorted()));
        wide.sort_unstable();
        text.note((wide.is_sorted(), wide.binary_search(&((wanted as u128) << 70))));
        Ok(text)
    }

    pub fn pieces(bytes: &[u8], size: usize) -> Result<Text> {
        let (mut text, is_zero) = (Text::new(), |byte: &u8| *byte == 0);
        text.list(bytes.chunks(size).rev().chain(bytes.chunks_exact(size).rev()).chain(bytes.windows(size).rev()));
        text.note([bytes.chunks(size).len(), bytes.chunks_exact(size).len(), bytes.windows(size).len()]);
        text.list(bytes.rsplit(is_zero).chain(bytes.rsplitn(2, is_zero)).chain(bytes.split_inclusive(is_zero)));
        text.note((bytes.as_chunks::<3>(), bytes.split_last_chunk::<2>()));
        let (mut rest, mut exact) = (bytes, bytes.chunks_exact(size));
        text.note([exact.next_back(), Some(exact.remainder()), rest.split_off(..size), rest.split_off(size..)]);
        text.note((rest.split_off_first(), rest.split_off_last(), rest));
        Ok(text)
    }

    pub fn cursor(bytes: &[u8], offset: i64) -> Result<Text> {
        let (mut text, mut cursor, mut part) = (Text::new(), Cursor::new(bytes), [0; 3]);
        text.note((cursor.skip_until(0)?, cursor.read(&mut part[..1])?, cursor.position()));
        text.note((cursor.seek(SeekFrom::Current(offset)).map_err(|error| error.kind()), cursor.fill_buf()?));
        text.note((cursor.read_exact(&mut part).is_ok(), part, cursor.position()));
        text.note(cursor.seek(SeekFrom::End(offset)).ok());
        text.list(cursor.by_ref().take(2).bytes().map(|byte| byte.ok()));
        let mut owner = Cursor::new([7; 4]);
        text.note((owner.write(bytes)?, owner.into_inner()));
        let mut growing = Cursor::new(bytes.to_vec());
        growing.set_position(offset.unsigned_abs());
        write!(growing, "{offset}|{offset:3}")?;
        text.note(growing.into_inner());
        let mut array = [0; 2];
        let mut named: Cursor<&mut [u8]> = Cursor::new(&mut array);
        text.note(named.write(bytes)?);
        Ok(text)
    }
}

#[test]
fn sorts_are_stable_where_rust_says_so() {
    for mut rng in crate::cases() {
        let limit = rng.u8(1..30);
        let (keys, wanted) = (
            Vec::from_iter((0..rng.u8(..=80)).map(|_| rng.u8(..limit))),
            rng.u8(..=limit),
        );
        succeed!(sorted(&keys, wanted));
    }
}

#[test]
fn pieces_and_cursors_agree_with_rust() {
    for mut rng in crate::cases() {
        let bytes = Vec::from_iter((0..rng.u8(..10)).map(|_| rng.u8(..4)));
        let (size, offset) = (rng.usize(1..5), rng.i64(-6..4));
        succeed!(pieces(&bytes, size));
        succeed!(cursor(&bytes, offset));
    }
}
