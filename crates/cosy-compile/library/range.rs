// Ranges.

#[derive(PartialEq)]
pub struct Range<T> {
    pub start: T,
    pub end: T,
}

impl<T> Range<T> {
    pub fn next(&mut self) -> Option<T> {
        let value = self.start;
        if value < self.end { self.start = unsafe { value + 1 }; Some(value) } else { None }
    }
    pub fn next_back(&mut self) -> Option<T> {
        if self.start < self.end { unsafe { self.end -= 1 }; Some(self.end) } else { None }
    }
    pub fn len(&self) -> usize { if self.start < self.end { self.end.abs_diff(self.start).saturating_usize() } else { 0 } }
    pub fn is_empty(&self) -> bool { self.start >= self.end }
    pub fn contains(&self, value: &T) -> bool { self.start <= *value && *value < self.end }
    // The ends of the range as indices into `len` elements.
    fn within(&self, _len: usize) -> (T, T) { (self.start, self.end) }
    fn part_of<U>(&self, list: &[U]) -> &[U] { &list[self.start..self.end] }
    pub fn nth(&mut self, skipped: usize) -> Option<T> {
        self.start = if skipped < self.len() { self.start.wrapping_add(skipped as T) } else { self.start.max(self.end) };
        self.next()
    }
    fn nth_back(&mut self, skipped: usize) -> Option<T> {
        self.end = if skipped < self.len() { self.end.wrapping_sub(skipped as T) } else { self.start.min(self.end) };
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
        if value < self.end { self.start = unsafe { value + 1 }; } else { self.exhausted = true; }
        Some(value)
    }
    pub fn next_back(&mut self) -> Option<T> {
        let value = self.end;
        if self.is_empty() {
            return None;
        }
        if self.start < value { self.end = unsafe { value - 1 }; } else { self.exhausted = true; }
        Some(value)
    }
    pub fn is_empty(&self) -> bool { self.exhausted || self.start > self.end }
    pub fn contains(&self, value: &T) -> bool { self.start <= *value && *value <= self.end && !self.exhausted }
    fn within(&self, _len: usize) -> (T, T) { (self.start, self.end.saturating_add(1)) }
    fn part_of<U>(&self, list: &[U]) -> &[U] { &list[self.start..=self.end] }
    pub fn nth(&mut self, skipped: usize) -> Option<T> {
        if self.is_empty() || skipped > self.end.abs_diff(self.start).saturating_usize() {
            self.exhausted = true;
            return None;
        }
        self.start = self.start.wrapping_add(skipped as T);
        self.next()
    }
    fn nth_back(&mut self, skipped: usize) -> Option<T> {
        if self.is_empty() || skipped > self.end.abs_diff(self.start).saturating_usize() {
            self.exhausted = true;
            return None;
        }
        self.end = self.end.wrapping_sub(skipped as T);
        self.next_back()
    }
}

pub struct RangeFrom<T> {
    start: T,
}

impl<T> RangeFrom<T> {
    pub fn next(&mut self) -> Option<T> {
        let value = self.start;
        self.start += 1;
        Some(value)
    }
    pub fn nth(&mut self, skipped: usize) -> Option<T> {
        sys::no_overflow(skipped <= self.start.abs_diff(T::MAX).saturating_usize());
        self.start = self.start.wrapping_add(skipped as T);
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
    pub fn contains(&self, value: &T) -> bool { *value < self.end }
    fn within(&self, _len: usize) -> (usize, T) { (0, self.end) }
    fn part_of<U>(&self, list: &[U]) -> &[U] { &list[..self.end] }
}

pub struct RangeToInclusive<T> {
    end: T,
}

impl<T> RangeToInclusive<T> {
    pub fn contains(&self, value: &T) -> bool { *value <= self.end }
    fn within(&self, _len: usize) -> (usize, T) { (0, self.end.saturating_add(1)) }
    fn part_of<U>(&self, list: &[U]) -> &[U] { &list[..=self.end] }
}

pub struct RangeFull {}

impl RangeFull {
    fn within(&self, len: usize) -> (usize, usize) { (0, len) }
    fn part_of<U>(&self, list: &[U]) -> &[U] { &list[..] }
}
