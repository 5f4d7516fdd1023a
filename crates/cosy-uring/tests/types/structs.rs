//! Structs, their methods and what they derive.

use crate::twins::{Ending, value};

twins! {
    type Offset = u32;

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    struct Span {
        start: Offset,
        len: u16,
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
    struct Tagged(u8, Span);

    #[derive(Clone, Debug, Default, PartialEq)]
    struct Nothing;

    impl Span {
        const EMPTY: Span = Span { start: 0, len: 0 };
        const MOST: u16 = 1 << 12;

        fn new(start: Offset, len: u16) -> Self {
            Self { start, len: len.min(Self::MOST) }
        }

        fn end(&self) -> Offset {
            self.start + Offset::from(self.len)
        }

        fn advance(&mut self, by: u16) -> &mut Self {
            self.start += Offset::from(by);
            self.len -= by;
            self
        }

        fn longer(self, by: u16) -> Span {
            Span { len: self.len + by, ..self }
        }
    }

    pub fn methods(start: u32, len: u16, by: u16) -> Result<(u32, u32, bool)> {
        let mut span = Span::new(start, len);
        let before = span;
        span.advance(by).advance(1);
        Ok((span.longer(3).end(), Span::end(&before), before == Span::EMPTY))
    }

    pub fn patterns(start: u32, len: u16) -> Result<u32> {
        let mut tagged = Tagged(len as u8, Span { len, start });
        let Tagged(tag, Span { start: ref mut first, .. }) = tagged;
        *first += u32::from(tag);
        Ok(match tagged {
            Tagged(_, Span::EMPTY) => 0,
            Tagged(1, Span { len: 1..=9, start }) => start,
            Tagged(.., span @ Span { start: 7, .. }) => span.end(),
            Tagged { 0: tag, 1: Span { start, len } } => u32::from(tag) ^ start ^ u32::from(len),
        })
    }

    pub fn ordered(a: u32, b: u16, c: u32, d: u16) -> Result<(i8, bool, bool, u32, bool)> {
        let (x, y) = (Tagged(1, Span::new(a, b)), Tagged(1, Span::new(c, d)));
        let is_default = x.1 == Span::default() && Nothing == Nothing.clone();
        Ok((x.cmp(&y) as i8, x <= y, [x, y] > [y, x], x.max(y).1.end(), is_default))
    }

    pub fn in_arrays(count: usize, pick: usize) -> Result<(u32, u16)> {
        let mut spans = [Span::EMPTY; 8];
        for (index, span) in spans.iter_mut().enumerate().take(count) {
            *span = Span::new(index as u32 * 100, 10);
            span.advance(index as u16);
        }
        spans.swap(0, pick);
        spans[pick].len += 1;
        Ok((spans.iter().map(Span::end).sum(), spans[0].len))
    }

    #[derive(Clone, Default)]
    struct Stack {
        items: [u16; 6],
        len: usize,
    }

    impl Stack {
        fn push(&mut self, item: u16) {
            self.items[self.len] = item;
            self.len += 1;
        }

        fn pop(&mut self) -> Option<u16> {
            self.len = self.len.checked_sub(1)?;
            Some(self.items[self.len])
        }
    }

    /// A clone does not share its array.
    pub fn cloned(count: u16) -> Result<(u16, u16)> {
        let mut stack = Stack::default();
        (0..count).for_each(|item| stack.push(item * 3));
        let mut copy = stack.clone();
        copy.pop();
        copy.push(99);
        Ok((stack.pop().unwrap_or(1), copy.pop().unwrap_or(2)))
    }

    struct Reader<'a> {
        rest: &'a [u8],
    }

    impl<'a> Reader<'a> {
        fn take(&mut self, len: usize) -> Option<&'a [u8]> {
            let (taken, rest) = self.rest.split_at_checked(len)?;
            self.rest = rest;
            Some(taken)
        }

        #[inline(never)]
        fn field(&mut self) -> Option<&'a [u8]> {
            let len = self.take(1)?[0];
            self.take(len.into())
        }
    }

    pub fn borrowed(bytes: &[u8]) -> Result<(u32, usize)> {
        let (mut reader, mut crc) = (Reader { rest: bytes }, 0);
        while let Some(field) = reader.field() {
            crc = field.crc32c_append(crc);
        }
        Ok((crc, reader.rest.len()))
    }

    pub fn shown(start: u32) -> Result<[u8; 100]> {
        let mut text = [0; 100];
        let span = Span::new(start, 2);
        write!(&mut text[..], "{:?} {Nothing:?} {:?}", Tagged(1, span), (Some(true), [-1i8, 2], ()))?;
        Ok(text)
    }

    /// The fields of a literal are evaluated as they are written, and the base last.
    pub fn evaluated() -> Result<(u32, u16, u32)> {
        let mut count = 0u16;
        let mut next = || {
            count += 1;
            count
        };
        let first = Span { len: next(), start: next().into() };
        let second = Span { len: next(), ..Span::new(next().into(), 0) };
        Ok((first.start, first.len, second.start))
    }
}

#[test]
fn methods_take_self_in_every_way() {
    assert_eq!(agree!(methods(5, 20, 4)), value((28, 25, false)));
    assert_eq!(agree!(methods(0, 0, 0)), Ending::Trap);
    agree!(methods(u32::MAX - 9000, 9000, 100));
    assert_eq!(agree!(evaluated()), value((2, 1, 4)));
}

#[test]
fn patterns_bind_and_test_fields() {
    for (start, len) in [(0, 0), (3, 1), (3, 257), (5, 2), (80, 80), (u32::MAX, 1)] {
        agree!(patterns(start, len));
    }
}

#[test]
fn derived_orders_compare_field_by_field() {
    for bits in 0..16u16 {
        let [a, b, c, d] = [0, 1, 2, 3].map(|bit| bits >> bit & 1);
        agree!(ordered(u32::from(a), b, u32::from(c), d));
    }
}

#[test]
fn structs_live_in_arrays_and_hold_them() {
    for count in 0..=8 {
        agree!(in_arrays(count, 8 - count));
        agree!(cloned(count as u16));
    }
    assert_eq!(agree!(cloned(3)), value((6, 99)));
}

#[test]
fn a_struct_may_borrow() {
    for bytes in [&b""[..], b"\x02ab\x00\x01c", b"\x01a\x09bc"] {
        agree!(borrowed(bytes));
    }
}

#[test]
fn debug_is_derived() {
    agree!(shown(77));
}
