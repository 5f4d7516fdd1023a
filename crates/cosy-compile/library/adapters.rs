// The iterators that wrap others.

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
    pub fn nth(&mut self, skipped: usize) -> Option<(usize, I::Item)> {
        let item = self.inner.nth(skipped)?;
        let index = self.count + skipped;
        self.count = index + 1;
        Some((index, item))
    }
    pub fn next_back(&mut self) -> Option<(usize, I::Item)> {
        let item = self.inner.next_back()?;
        Some((self.count + self.inner.len(), item))
    }
    pub fn len(&self) -> usize { self.inner.len() }
}

struct Rev<I> {
    inner: I,
}

impl<I> Rev<I> {
    pub fn next(&mut self) -> Option<I::Item> { self.inner.next_back() }
    pub fn next_back(&mut self) -> Option<I::Item> { self.inner.next() }
    pub fn nth(&mut self, skipped: usize) -> Option<I::Item> { self.inner.nth_back(skipped) }
    pub fn len(&self) -> usize { self.inner.len() }
    fn remainder(&mut self) -> Option<I::Item> { self.inner.remainder() }
}

struct Zip<I, J> {
    inner: I,
    other: J,
}

impl<I, J> Zip<I, J> {
    pub fn next(&mut self) -> Option<(I::Item, J::Item)> { Some((self.inner.next()?, self.other.next()?)) }
    pub fn len(&self) -> usize { self.inner.len().min(self.other.len()) }
    pub fn next_back(&mut self) -> Option<(I::Item, J::Item)> {
        let len = self.len();
        let (item, other) = (self.inner.nth_back(self.inner.len() - len), self.other.nth_back(self.other.len() - len));
        item.zip(other)
    }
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
    pub fn len(&self) -> usize { self.inner.len().min(self.count) }
    pub fn next_back(&mut self) -> Option<I::Item> {
        let beyond = self.inner.len().saturating_sub(self.count);
        self.count = self.count.checked_sub(1)?;
        self.inner.nth_back(beyond)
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
    pub fn len(&self) -> usize { self.inner.len().saturating_sub(self.skipped).div_ceil(self.gap + 1) }
    pub fn next_back(&mut self) -> Option<I::Item> {
        let behind_first = self.inner.len().checked_sub(self.skipped)?.checked_sub(1)?;
        self.inner.nth_back(behind_first % (self.gap + 1))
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
    pub fn len(&self) -> usize { self.inner.len() }
}

struct Filter<I, T> {
    inner: I,
    test: fn(&T) -> bool,
}

impl<I, T> Filter<I, T> {
    pub fn next(&mut self) -> Option<T> { self.inner.find(self.test) }
    pub fn next_back(&mut self) -> Option<T> { self.inner.rfind(self.test) }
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

struct SkipWhile<I, T> {
    inner: I,
    test: fn(&T) -> bool,
    done: bool,
}

impl<I, T> SkipWhile<I, T> {
    pub fn next(&mut self) -> Option<T> {
        let item = self.inner.find(|item| self.done || !(self.test)(item))?;
        self.done = true;
        Some(item)
    }
}

struct Flatten<I, J> {
    inner: I,
    current: Option<J>,
}

impl<I, J> Flatten<I, J> {
    pub fn next(&mut self) -> Option<J::Item> { J::next_flat(&mut self.inner, &mut self.current) }
}

struct Scan<I, S, T, U> {
    inner: I,
    state: S,
    step: fn(&mut S, T) -> Option<U>,
}

impl<I, S, T, U> Scan<I, S, T, U> {
    pub fn next(&mut self) -> Option<U> { (self.step)(&mut self.state, self.inner.next()?) }
}

pub struct Peekable<I> {
    inner: I,
    peeked: Option<Option<I::Item>>,
}

impl<I> Peekable<I> {
    pub fn next(&mut self) -> Option<I::Item> { self.peeked.take().unwrap_or_else(|| self.inner.next()) }
    pub fn peek(&mut self) -> Option<&I::Item> { self.peeked.get_or_insert_with(|| self.inner.next()).as_ref() }
    pub fn peek_mut(&mut self) -> Option<&mut I::Item> { self.peeked.get_or_insert_with(|| self.inner.next()).as_mut() }
    pub fn next_if(&mut self, test: fn(&I::Item) -> bool) -> Option<I::Item> { if test(self.peek()?) { self.peeked.take()? } else { None } }
    pub fn next_if_eq<T>(&mut self, wanted: &T) -> Option<I::Item> { self.next_if(|item| item == wanted) }
}

struct Chain<I, J> {
    inner: I,
    other: J,
    switched: bool,
}

impl<I, J> Chain<I, J> {
    pub fn next(&mut self) -> Option<I::Item> {
        if !self.switched && let Some(item) = self.inner.next() {
            return Some(item);
        }
        self.switched = true;
        self.other.next()
    }
}
