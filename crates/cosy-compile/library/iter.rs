// Iterators. An iterator is a struct with a method `next`.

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
    pub fn cloned(self) -> Map<Self, Self::Item, Self::Copied> { self.map(|item| item.clone()) }
    pub fn by_ref(&mut self) -> &mut Self { self }
    pub fn chain<J>(self, other: J) -> Chain<Self, J> { Chain { inner: self, other, switched: false } }
    pub fn flatten(self) -> Flatten<Self, Self::Payload> { Flatten { inner: self } }
    pub fn filter_map<U>(self, change: fn(Self::Item) -> Option<U>) -> Flatten<Map<Self, Self::Item, Option<U>>, U> { self.map(change).flatten() }
    pub fn skip_while(self, test: fn(&Self::Item) -> bool) -> SkipWhile<Self, Self::Item> { SkipWhile { inner: self, test, done: false } }
    pub fn map<U>(self, change: fn(Self::Item) -> U) -> Map<Self, Self::Item, U> { Map { inner: self, change } }
    pub fn filter(self, test: fn(&Self::Item) -> bool) -> Filter<Self, Self::Item> { Filter { inner: self, test } }
    pub fn take_while(self, test: fn(&Self::Item) -> bool) -> TakeWhile<Self, Self::Item> { TakeWhile { inner: self, test, done: false } }

    pub fn nth(&mut self, skipped: usize) -> Option<Self::Item> {
        for _ in 0..skipped {
            self.next()?;
        }
        self.next()
    }
    fn nth_back(&mut self, skipped: usize) -> Option<Self::Item> {
        for _ in 0..skipped {
            self.next_back()?;
        }
        self.next_back()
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
    pub fn find_map<U>(&mut self, change: fn(Self::Item) -> Option<U>) -> Option<U> {
        loop {
            if let Some(found) = change(self.next()?) {
                return Some(found);
            }
        }
    }
    pub fn try_for_each<E>(&mut self, work: fn(Self::Item) -> Result<(), E>) -> Result<(), E> {
        while let Some(item) = self.next() {
            work(item)?;
        }
        Ok(())
    }
    pub fn for_each(self, work: fn(Self::Item)) { self.fold((), |_, item| work(item)) }
    pub fn last(self) -> Option<Self::Item> { self.fold(None, |_, item| Some(item)) }
    pub fn product<U>(self) -> U { self.fold(1, |total: U, item| total * item) }
    pub fn min_by_key<K>(self, key: fn(&Self::Item) -> K) -> Option<Self::Item> { self.best(key, false) }
    pub fn max_by_key<K>(self, key: fn(&Self::Item) -> K) -> Option<Self::Item> { self.best(key, true) }
    // The first of the least, or the last of the greatest.
    fn best<K>(self, key: fn(&Self::Item) -> K, greatest: bool) -> Option<Self::Item> {
        let mut pairs = self.map(|item| (key(&item), item));
        let first = pairs.next()?;
        Some(pairs.fold(first, |best, pair| if (pair.0 >= best.0) == greatest { pair } else { best }).1)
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
}

struct Rev<I> {
    inner: I,
}

impl<I> Rev<I> {
    pub fn next(&mut self) -> Option<I::Item> { self.inner.next_back() }
    pub fn next_back(&mut self) -> Option<I::Item> { self.inner.next() }
    pub fn nth(&mut self, skipped: usize) -> Option<I::Item> { self.inner.nth_back(skipped) }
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

// Over `Option`s or `Result`s.
struct Flatten<I, T> {
    inner: I,
}

impl<I, T> Flatten<I, T> {
    pub fn next(&mut self) -> Option<T> { self.inner.find_map(|item| item.payload()) }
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
