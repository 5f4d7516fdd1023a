// Ranges.

#[derive(PartialEq)]
pub struct Range<T> {
    pub start: T,
    pub end: T,
}

impl<T> Range<T> {
    pub fn next(&mut self) -> Option<T> {
        let value = self.start;
        if value < self.end { self.start = value.successor(); Some(value) } else { None }
    }
    pub fn next_back(&mut self) -> Option<T> {
        if self.start < self.end { self.end = self.end.predecessor(); Some(self.end) } else { None }
    }
    pub fn len(&self) -> usize { if self.start < self.end { self.start.steps_to(self.end) } else { 0 } }
    pub fn is_empty(&self) -> bool { self.start >= self.end }
    pub fn contains(&self, value: &T) -> bool { self.start <= *value && *value < self.end }
    // The ends of the range as indices into `len` elements.
    fn within(&self, _len: usize) -> (T, T) { (self.start, self.end) }
    fn part_of<U>(&self, list: &[U]) -> &[U] { &list[self.start..self.end] }
    pub fn nth(&mut self, skipped: usize) -> Option<T> {
        self.start = if skipped < self.len() { self.start.forward(skipped) } else { self.start.max(self.end) };
        self.next()
    }
    fn nth_back(&mut self, skipped: usize) -> Option<T> {
        self.end = if skipped < self.len() { self.end.backward(skipped) } else { self.start.min(self.end) };
        self.next_back()
    }
}

pub struct RangeInclusive<T> {
    start: T,
    end: T,
    exhausted: bool,
}

impl<T> RangeInclusive<T> {
    pub fn next(&mut self) -> Option<T> {
        let value = self.start;
        if self.is_empty() {
            return None;
        }
        if value < self.end { self.start = value.successor(); } else { self.exhausted = true; }
        Some(value)
    }
    pub fn next_back(&mut self) -> Option<T> {
        let value = self.end;
        if self.is_empty() {
            return None;
        }
        if self.start < value { self.end = value.predecessor(); } else { self.exhausted = true; }
        Some(value)
    }
    pub fn start(&self) -> &T { &self.start }
    pub fn end(&self) -> &T { &self.end }
    pub fn is_empty(&self) -> bool { self.exhausted || self.start > self.end }
    pub fn contains(&self, value: &T) -> bool { self.start <= *value && *value <= self.end && !self.exhausted }
    fn within(&self, _len: usize) -> (T, T) { (self.start, self.end.saturating_add(1)) }
    fn part_of<U>(&self, list: &[U]) -> &[U] { &list[self.start..=self.end] }
    pub fn nth(&mut self, skipped: usize) -> Option<T> {
        if self.is_empty() || skipped > self.start.steps_to(self.end) {
            self.exhausted = true;
            return None;
        }
        self.start = self.start.forward(skipped);
        self.next()
    }
    fn nth_back(&mut self, skipped: usize) -> Option<T> {
        if self.is_empty() || skipped > self.start.steps_to(self.end) {
            self.exhausted = true;
            return None;
        }
        self.end = self.end.backward(skipped);
        self.next_back()
    }
}

pub struct RangeFrom<T> {
    start: T,
}

impl<T> RangeFrom<T> {
    const IS_TO_THE_END: bool = true;
    pub fn next(&mut self) -> Option<T> {
        let value = self.start;
        self.start += 1;
        Some(value)
    }
    pub fn nth(&mut self, skipped: usize) -> Option<T> {
        sys::no_overflow(skipped <= self.start.steps_to(T::MAX));
        self.start = self.start.forward(skipped);
        self.next()
    }
    pub fn contains(&self, value: &T) -> bool { self.start <= *value }
    fn within(&self, len: usize) -> (T, usize) { (self.start, len) }
    fn part_of<U>(&self, list: &[U]) -> &[U] { &list[self.start..] }
}

pub struct RangeTo<T> {
    end: T,
}

impl<T> RangeTo<T> {
    const IS_TO_THE_END: bool = false;
    pub fn contains(&self, value: &T) -> bool { *value < self.end }
    fn within(&self, _len: usize) -> (usize, T) { (0, self.end) }
    fn part_of<U>(&self, list: &[U]) -> &[U] { &list[..self.end] }
}

pub struct RangeToInclusive<T> {
    end: T,
}

impl<T> RangeToInclusive<T> {
    const IS_TO_THE_END: bool = false;
    pub fn contains(&self, value: &T) -> bool { *value <= self.end }
    fn within(&self, _len: usize) -> (usize, T) { (0, self.end.saturating_add(1)) }
    fn part_of<U>(&self, list: &[U]) -> &[U] { &list[..=self.end] }
}

pub struct RangeFull {}

impl RangeFull {
    fn within(&self, len: usize) -> (usize, usize) { (0, len) }
    fn part_of<U>(&self, list: &[U]) -> &[U] { &list[..] }
}

// Steps within a range, which therefore cannot overflow.
trait Integer {
    fn successor(self) -> Self { unsafe { self + 1 } }
    fn predecessor(self) -> Self { unsafe { self - 1 } }
    fn forward(self, count: usize) -> Self { self.wrapping_add(count as Self) }
    fn backward(self, count: usize) -> Self { self.wrapping_sub(count as Self) }
    fn steps_to(self, end: Self) -> usize { end.abs_diff(self) as usize }
}

trait Wide {
    fn steps_to(self, end: Self) -> usize { usize::try_from(end.abs_diff(self)).unwrap_or(usize::MAX) }
}

impl char {
    fn successor(self) -> char { self.forward(1) }
    fn predecessor(self) -> char { self.backward(1) }
    fn forward(self, count: usize) -> char { char::of_rank(self.rank() + count as u32) }
    fn backward(self, count: usize) -> char { char::of_rank(self.rank() - count as u32) }
    fn steps_to(self, end: char) -> usize { (end.rank() - self.rank()) as usize }
    // How many characters come before it. The surrogates are none.
    fn rank(self) -> u32 { self as u32 - if self > '\u{d7ff}' { 0x800 } else { 0 } }
    fn of_rank(rank: u32) -> char { sys::cast(rank + if rank > 0xd7ff { 0x800 } else { 0 }) }
}
