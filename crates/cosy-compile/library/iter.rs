// Ranges and iterators. An iterator is a struct with a method `next`.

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
    pub fn len(&self) -> usize { if self.start < self.end { self.end.abs_diff(self.start) as usize } else { 0 } }
    pub fn is_empty(&self) -> bool { self.start >= self.end }
    pub fn contains(&self, value: &T) -> bool { self.start <= *value && *value < self.end }
    // The ends of the range as indices into `len` elements.
    fn within(&self, _len: usize) -> (T, T) { (self.start, self.end) }
    fn nth(&mut self, skipped: usize) -> Option<T> {
        self.start = if skipped < self.len() { self.start.wrapping_add(skipped as T) } else { self.start.max(self.end) };
        self.next()
    }
}

struct RangeInclusive<T> {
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
    fn nth(&mut self, skipped: usize) -> Option<T> {
        if self.is_empty() || skipped > self.end.abs_diff(self.start) as usize {
            self.exhausted = true;
            return None;
        }
        self.start = self.start.wrapping_add(skipped as T);
        self.next()
    }
}

struct RangeFrom<T> {
    start: T,
}

impl<T> RangeFrom<T> {
    pub fn next(&mut self) -> Option<T> {
        let value = self.start;
        self.start += 1;
        Some(value)
    }
    pub fn contains(&self, value: &T) -> bool { self.start <= *value }
    fn within(&self, len: usize) -> (T, usize) { (self.start, len) }
}

struct RangeTo<T> {
    end: T,
}

impl<T> RangeTo<T> {
    pub fn contains(&self, value: &T) -> bool { *value < self.end }
    fn within(&self, _len: usize) -> (usize, T) { (0, self.end) }
}

struct RangeToInclusive<T> {
    end: T,
}

impl<T> RangeToInclusive<T> {
    pub fn contains(&self, value: &T) -> bool { *value <= self.end }
    fn within(&self, _len: usize) -> (usize, T) { (0, self.end.saturating_add(1)) }
}

struct RangeFull {}

impl RangeFull {
    fn within(&self, len: usize) -> (usize, usize) { (0, len) }
}

trait Iterator {
    pub fn into_iter(self) -> Self { self }
    pub fn enumerate(self) -> Enumerate<Self> { Enumerate { inner: self, count: 0 } }
    pub fn rev(self) -> Rev<Self> { Rev { inner: self } }
    pub fn zip<J>(self, other: J) -> Zip<Self, J> { Zip { inner: self, other } }
    pub fn take(self, count: usize) -> First<Self> { First { inner: self, count } }
    pub fn skip(self, count: usize) -> StepBy<Self> { StepBy { inner: self, skipped: count, gap: 0 } }
    pub fn step_by(self, step: usize) -> StepBy<Self> {
        assert!(step != 0);
        StepBy { inner: self, skipped: 0, gap: step - 1 }
    }
    pub fn copied(self) -> Copied<Self, Self::Copied> { Copied { inner: self } }
    pub fn map<U>(self, change: fn(Self::Item) -> U) -> Map<Self, Self::Item, U> { Map { inner: self, change } }
    pub fn filter(self, test: fn(&Self::Item) -> bool) -> Filter<Self, Self::Item> { Filter { inner: self, test } }
    pub fn take_while(self, test: fn(&Self::Item) -> bool) -> TakeWhile<Self, Self::Item> { TakeWhile { inner: self, test, done: false } }

    fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        for _ in 0..skipped {
            self.next()?;
        }
        self.next()
    }
    pub fn position(&mut self, test: fn(Self::Item) -> bool) -> Option<usize> {
        let mut index = 0;
        while !test(self.next()?) {
            unsafe { index += 1 };
        }
        Some(index)
    }
    pub fn find(&mut self, test: fn(&Self::Item) -> bool) -> Option<Self::Item> {
        loop {
            let item = self.next()?;
            if test(&item) {
                return Some(item);
            }
        }
    }
    pub fn any(&mut self, test: fn(Self::Item) -> bool) -> bool { !self.all(|item| !test(item)) }
    pub fn all(&mut self, test: fn(Self::Item) -> bool) -> bool {
        while let Some(item) = self.next() {
            if !test(item) {
                return false;
            }
        }
        true
    }
    pub fn fold<U>(self, mut total: U, add: fn(U, Self::Item) -> U) -> U {
        for item in self {
            total = add(total, item);
        }
        total
    }
    pub fn count(self) -> usize { self.fold(0, |count: usize, _| unsafe { count + 1 }) }
    pub fn sum<U>(self) -> U { self.fold(0, |total: U, item| total + item) }
    pub fn min(mut self) -> Option<Self::Item> {
        let first = self.next()?;
        Some(self.fold(first, |best, item| if item < best { item } else { best }))
    }
    pub fn max(mut self) -> Option<Self::Item> {
        let first = self.next()?;
        Some(self.fold(first, |best, item| if item >= best { item } else { best }))
    }
}

struct Enumerate<I> {
    inner: I,
    count: usize,
}

impl<I> Enumerate<I> {
    pub fn next(&mut self) -> Option<(usize, I::Item)> {
        let (index, item) = (self.count, self.inner.next()?);
        self.count = unsafe { index + 1 };
        Some((index, item))
    }
    pub fn next_back(&mut self) -> Option<(usize, I::Item)> {
        let item = self.inner.next_back()?;
        Some((self.count + self.inner.len(), item))
    }
}

struct Rev<I> {
    inner: I,
}

impl<I> Rev<I> {
    pub fn next(&mut self) -> Option<I::Item> { self.inner.next_back() }
    pub fn next_back(&mut self) -> Option<I::Item> { self.inner.next() }
}

struct Zip<I, J> {
    inner: I,
    other: J,
}

impl<I, J> Zip<I, J> {
    pub fn next(&mut self) -> Option<(I::Item, J::Item)> { Some((self.inner.next()?, self.other.next()?)) }
}

// What `Iterator::take` gives.
struct First<I> {
    inner: I,
    count: usize,
}

impl<I> First<I> {
    pub fn next(&mut self) -> Option<I::Item> {
        self.count = self.count.checked_sub(1)?;
        self.inner.next()
    }
}

struct StepBy<I> {
    inner: I,
    skipped: usize,
    gap: usize,
}

impl<I> StepBy<I> {
    pub fn next(&mut self) -> Option<I::Item> {
        let skipped = self.skipped;
        self.skipped = self.gap;
        self.inner.nth(skipped)
    }
}

struct Copied<I, T> {
    inner: I,
}

impl<I, T> Copied<I, T> {
    pub fn next(&mut self) -> Option<T> { self.inner.next().copied() }
    pub fn next_back(&mut self) -> Option<T> { self.inner.next_back().copied() }
    pub fn len(&self) -> usize { self.inner.len() }
}

struct Map<I, T, U> {
    inner: I,
    change: fn(T) -> U,
}

impl<I, T, U> Map<I, T, U> {
    pub fn next(&mut self) -> Option<U> { self.inner.next().map(self.change) }
    pub fn next_back(&mut self) -> Option<U> { self.inner.next_back().map(self.change) }
}

struct Filter<I, T> {
    inner: I,
    test: fn(&T) -> bool,
}

impl<I, T> Filter<I, T> {
    pub fn next(&mut self) -> Option<T> { self.inner.find(self.test) }
}

struct TakeWhile<I, T> {
    inner: I,
    test: fn(&T) -> bool,
    done: bool,
}

impl<I, T> TakeWhile<I, T> {
    pub fn next(&mut self) -> Option<T> {
        if self.done {
            return None;
        }
        let item = self.inner.next()?;
        self.done = !(self.test)(&item);
        if self.done { None } else { Some(item) }
    }
}
