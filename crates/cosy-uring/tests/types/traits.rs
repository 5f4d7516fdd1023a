//! The user's traits, and those of `std` for the user's types.

use crate::twins::value;

twins! {
    use std::fmt;
    use std::ops::{Add, AddAssign, Deref, Index, Neg};

    trait Decode: Sized {
        const LEN: usize;
        type Wide: Into<u64>;

        fn decode(bytes: &[u8]) -> Self;
        fn widen(self) -> Self::Wide;

        fn nth(bytes: &[u8], index: usize) -> Option<Self> {
            bytes.get(index * Self::LEN..(index + 1) * Self::LEN).map(Self::decode)
        }
    }

    impl Decode for u8 {
        const LEN: usize = 1;
        type Wide = u16;

        fn decode(bytes: &[u8]) -> u8 {
            bytes[0]
        }

        fn widen(self) -> u16 {
            u16::from(self) * 257
        }
    }

    impl<A: Decode, B: Decode> Decode for (A, B) {
        const LEN: usize = A::LEN + B::LEN;
        type Wide = u64;

        fn decode(bytes: &[u8]) -> Self {
            (A::decode(bytes), B::decode(&bytes[A::LEN..]))
        }

        fn widen(self) -> u64 {
            self.0.widen().into() * 3 + self.1.widen().into()
        }
    }

    fn wide<T: Decode>(bytes: &[u8], index: usize) -> Option<u64> {
        Some(T::nth(bytes, index)?.widen().into())
    }

    pub fn decoded(bytes: &[u8], index: usize) -> Result<(Option<u64>, Option<u64>, u8)> {
        let first: u8 = Decode::decode(bytes);
        Ok((wide::<u8>(bytes, index), wide::<(u8, (u8, u8))>(bytes, index), first + <u8 as Decode>::decode(bytes)))
    }

    trait Named {
        fn name(&self) -> u8 {
            1
        }
    }

    trait Loud: Named {
        fn shout(&self) -> u8 {
            self.name() * 10
        }
    }

    impl<T: Named> Loud for T {}

    struct Quiet;
    struct Own;

    impl Named for Quiet {}

    impl Named for Own {
        fn name(&self) -> u8 {
            2
        }
    }

    impl Own {
        fn name(&self) -> u8 {
            3
        }
    }

    fn name_of(named: &impl Named) -> u8 {
        named.name()
    }

    /// An inherent method comes first, but generic code sees only that of its bound.
    pub fn chosen() -> Result<[u8; 6]> {
        Ok([Quiet.name(), Own.name(), Named::name(&Own), name_of(&Own), Quiet.shout(), Own.shout()])
    }

    struct Varints<'a>(&'a [u8]);

    impl Iterator for Varints<'_> {
        type Item = u64;

        fn next(&mut self) -> Option<Self::Item> {
            let len = self.0.iter().position(|byte| byte & 0x80 == 0)? + 1;
            let (bytes, rest) = self.0.split_at(len);
            self.0 = rest;
            Some(bytes.iter().rev().fold(0, |value, &byte| value << 7 | u64::from(byte & 0x7f)))
        }
    }

    struct Record<'a> {
        bytes: &'a [u8],
    }

    impl<'a> IntoIterator for &Record<'a> {
        type Item = u64;
        type IntoIter = Varints<'a>;

        fn into_iter(self) -> Varints<'a> {
            Varints(self.bytes)
        }
    }

    impl Deref for Record<'_> {
        type Target = [u8];

        fn deref(&self) -> &[u8] {
            self.bytes
        }
    }

    pub fn iterated(bytes: &[u8]) -> Result<(u64, Option<u64>, usize, usize)> {
        let (record, mut sum) = (Record { bytes }, 0);
        for value in &record {
            sum += value;
        }
        let mut values = Varints(bytes);
        let large = values.by_ref().skip(1).find(|&value| value > 127);
        Ok((sum, large, values.zip(0..).filter(|&(value, at)| value > at).count(), record.len()))
    }

    #[derive(Clone, Copy)]
    struct Cents(i32);

    impl Add for Cents {
        type Output = Cents;

        fn add(self, other: Cents) -> Cents {
            Cents(self.0 + other.0)
        }
    }

    impl AddAssign<i32> for Cents {
        fn add_assign(&mut self, other: i32) {
            self.0 += other * 100;
        }
    }

    impl Neg for Cents {
        type Output = Self;

        fn neg(self) -> Self {
            Cents(-self.0)
        }
    }

    impl PartialEq for Cents {
        fn eq(&self, other: &Cents) -> bool {
            self.0 / 100 == other.0 / 100
        }
    }

    impl fmt::Display for Cents {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            if self.0 < 0 {
                f.write_str("-")?;
            }
            write!(f, "{}.{:02}", self.0.unsigned_abs() / 100, self.0.unsigned_abs() % 100)
        }
    }

    impl TryFrom<u64> for Cents {
        type Error = u8;

        fn try_from(value: u64) -> std::result::Result<Cents, u8> {
            i32::try_from(value).map(Cents).map_err(|_| 7)
        }
    }

    struct Prices([Cents; 2]);

    impl Index<bool> for Prices {
        type Output = Cents;

        fn index(&self, is_last: bool) -> &Cents {
            &self.0[usize::from(is_last)]
        }
    }

    pub fn operators(a: u64, b: i32) -> Result<([u8; 32], bool)> {
        let mut cents: Cents = a.try_into().unwrap_or_else(|code: u8| Cents(code.into()));
        cents += b;
        let (prices, mut text) = (Prices([cents + Cents(5), -cents]), [0; 32]);
        write!(&mut text[..], "{} {}", prices[false], prices[true])?;
        Ok((text, Some((prices[false], 1)) == Some((cents, 1))))
    }

    struct Counted<W> {
        inner: W,
        bytes: usize,
    }

    impl<W: Write> Write for Counted<W> {
        fn write(&mut self, bytes: &[u8]) -> Result<usize> {
            let len = self.inner.write(&bytes[..bytes.len().min(2)])?;
            self.bytes += len;
            Ok(len)
        }

        fn flush(&mut self) -> Result<()> {
            self.inner.flush()
        }
    }

    fn word<R: Read>(mut from: R) -> Result<u16> {
        let mut bytes = [0; 2];
        from.read_exact(&mut bytes)?;
        Ok(u16::from_be_bytes(bytes))
    }

    pub fn adapted(mut bytes: &[u8]) -> Result<([u8; 9], usize)> {
        let mut text = [0; 9];
        let mut out = Counted { inner: &mut text[..], bytes: 0 };
        write!(out, "{}+{}", word(&mut bytes)?, word(bytes)?)?;
        let len = out.bytes;
        Ok((text, len))
    }
}

#[test]
fn a_trait_has_constants_types_and_provided_methods() {
    for index in 0..4 {
        agree!(decoded(&[1, 2, 3, 4, 5, 6, 7], index));
    }
}

#[test]
fn methods_are_chosen_as_rustc_chooses_them() {
    assert_eq!(agree!(chosen()), value([1, 3, 2, 2, 10, 20]));
}

#[test]
fn a_type_of_the_user_is_an_iterator_with_all_adapters() {
    assert_eq!(
        agree!(iterated(&[1, 2, 0x80, 1, 5, 0, 0x80])),
        value((136, Some(128), 1, 7))
    );
}

#[test]
fn operators_and_formats_call_the_impls() {
    for (a, b) in [(1234, 1), (99, -3), (u64::MAX, 0), (1, i32::MAX)] {
        agree!(operators(a, b));
    }
}

#[test]
fn readers_and_writers_are_generic() {
    for bytes in [&[0, 1, 1, 0][..], &[255; 4], &[1, 2, 3]] {
        agree!(adapted(bytes));
    }
}
