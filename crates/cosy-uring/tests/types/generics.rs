//! Type and const parameters, and closures as parameters.

use crate::twins::value;

twins! {
    struct Queue<T, const N: usize> {
        items: [T; N],
        head: usize,
        len: usize,
    }

    impl<T: Copy + Default, const N: usize> Queue<T, N> {
        const HALF: usize = N / 2;

        fn new() -> Self {
            Queue { items: [T::default(); N], head: 0, len: 0 }
        }

        fn push(&mut self, item: T) -> Option<T> {
            let oldest = (self.len == N).then(|| self.pop()).flatten();
            self.items[(self.head + self.len) % N] = item;
            self.len += 1;
            oldest
        }

        fn pop(&mut self) -> Option<T> {
            self.len = self.len.checked_sub(1)?;
            let item = self.items[self.head];
            self.head = (self.head + 1) % N;
            Some(item)
        }
    }

    pub fn queued(bytes: &[u8]) -> Result<(u32, Option<(u8, bool)>, usize)> {
        let (mut words, mut pairs) = (Queue::<u32, 3>::new(), Queue::<_, { 1 + 1 }>::new());
        let mut dropped = 0;
        for &byte in bytes {
            dropped += words.push(u32::from(byte) << 8).unwrap_or(1);
            pairs.push((byte, byte > 9));
        }
        Ok((dropped, pairs.pop(), Queue::<u8, 9>::HALF))
    }

    fn largest<T: PartialOrd + Copy>(items: &[T]) -> Option<T> {
        let mut best = *items.first()?;
        for &item in items {
            if item > best {
                best = item;
            }
        }
        Some(best)
    }

    fn array<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
        bytes[at..at + N].try_into().unwrap()
    }

    fn total<T, I>(items: I) -> u64
    where
        I: IntoIterator<Item = T>,
        T: Into<u64>,
    {
        items.into_iter().map(|item| item.into()).sum()
    }

    pub fn helpers(bytes: &[u8], at: usize) -> Result<(Option<u8>, Option<(i16, u8)>, u32, u64)> {
        let word = u32::from_be_bytes(array(bytes, at)) + u32::from(u16::from_le_bytes(array(bytes, 0)));
        let sum = total(bytes.iter().copied()) + total([7u16, 8]) + total(1u32..4);
        Ok((largest(bytes), largest(&[(-1, bytes[0]), (-1, bytes[1])]), word, sum))
    }

    enum Either<L, R = u8> {
        Left(L),
        Right(R),
    }

    impl<L, R> Either<L, R> {
        fn map_left<M>(self, change: impl FnOnce(L) -> M) -> Either<M, R> {
            match self {
                Either::Left(left) => Either::Left(change(left)),
                Either::Right(right) => Either::Right(right),
            }
        }
    }

    fn each_field<F>(line: &[u8], mut visit: F) -> Result<()>
    where
        F: FnMut(usize, &[u8]) -> Result<()>,
    {
        for (index, field) in line.split(|&byte| byte == b',').enumerate() {
            visit(index, field)?;
        }
        Ok(())
    }

    fn twice(work: &mut impl FnMut()) {
        work();
        work();
    }

    fn adder(amount: u64) -> impl Fn(u64) -> u64 {
        move |value| value + amount
    }

    fn evens(bytes: &[u8]) -> impl Iterator<Item = u8> + '_ {
        bytes.iter().copied().filter(|byte| byte % 2 == 0)
    }

    pub fn closures(line: &[u8]) -> Result<u64> {
        let mut sum = 0;
        each_field(line, |index, field| {
            let number: u64 = field.parse_decimal().ok_or(ErrorKind::InvalidData)?;
            sum += number << index;
            Ok(())
        })?;
        twice(&mut || sum *= 3);
        let (one, more) = (adder(1), adder(sum));
        let either: Either<u64> = if sum > 50 { Either::Left(sum) } else { Either::Right(3) };
        Ok(match either.map_left(|left| (one(left), more(left))) {
            Either::Left((a, b)) => a * b,
            Either::Right(right) => u64::from(right) + evens(line).count() as u64,
        })
    }
}

#[test]
fn a_generic_type_exists_for_each_of_its_arguments() {
    assert_eq!(
        agree!(queued(&[1, 2, 3, 40])),
        value((259, Some((3, false)), 4))
    );
    agree!(queued(b""));
}

#[test]
fn the_arguments_of_a_generic_helper_are_inferred() {
    for at in 0..4 {
        agree!(helpers(&[9, 200, 3, 4, 5, 6], at));
    }
}

#[test]
fn closures_are_parameters_and_results() {
    assert_eq!(agree!(closures(b"2,4")), value(91 * 180));
    for line in [&b"0,2"[..], b"1,x", b"18446744073709551615"] {
        agree!(closures(line));
    }
}
