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
    pub fn cloned(self) -> Map<Self, Self::Item, Self::Copied> { self.map(|item| Self::Copied::clone(item)) }
    pub fn by_ref(&mut self) -> &mut Self { self }
    pub fn chain<J>(self, other: J) -> Chain<Self, J> { Chain { inner: self, other, switched: false } }
    pub fn flatten(self) -> Flatten<Self, Self::Item::IntoIter> { Flatten { inner: self, current: None } }
    pub fn flat_map<U>(self, change: fn(Self::Item) -> U) -> Flatten<Map<Self, Self::Item, U>, U::IntoIter> { self.map(change).flatten() }
    pub fn filter_map<U>(self, change: fn(Self::Item) -> Option<U>) -> Flatten<Map<Self, Self::Item, Option<U>>, Once<U>> { self.map(change).flatten() }
    pub fn map_while<U>(self, change: fn(Self::Item) -> Option<U>) -> Scan<Self, (), Self::Item, U> { self.scan((), move |_, item| change(item)) }
    pub fn scan<S, U>(self, state: S, step: fn(&mut S, Self::Item) -> Option<U>) -> Scan<Self, S, Self::Item, U> { Scan { inner: self, state, step } }
    pub fn inspect(self, look: fn(&Self::Item)) -> Filter<Self, Self::Item> { self.filter(move |item| { look(item); true }) }
    pub fn peekable(self) -> Peekable<Self> { Peekable { inner: self, peeked: None } }
    pub fn fuse(self) -> Chain<Self, Once<Self::Item>> { self.chain(None) }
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
    pub fn rfind(&mut self, test: fn(&Self::Item) -> bool) -> Option<Self::Item> { self.rev().find(test) }
    pub fn rposition(&mut self, test: fn(Self::Item) -> bool) -> Option<usize> {
        while !test(self.next_back()?) {}
        Some(self.len())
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
    pub fn rfold<U>(self, total: U, add: fn(U, Self::Item) -> U) -> U { self.rev().fold(total, add) }
    pub fn try_fold<U, R>(&mut self, mut total: U, add: fn(U, Self::Item) -> R) -> R {
        while let Some(item) = self.next() {
            match add(total, item).output() {
                Ok(next) => total = next,
                Err(stop) => return stop,
            }
        }
        R::of_output(total)
    }
    pub fn try_for_each<R>(&mut self, work: fn(Self::Item) -> R) -> R { self.try_fold((), |_, item| work(item)) }
    pub fn reduce(mut self, add: fn(Self::Item, Self::Item) -> Self::Item) -> Option<Self::Item> {
        let first = self.next()?;
        Some(self.fold(first, add))
    }
    pub fn eq<J>(mut self, other: J) -> bool {
        let mut other = other.into_iter();
        self.all(|item| other.next().is_some_and(|its| item == its)) && other.next().is_none()
    }
    pub fn ne<J>(self, other: J) -> bool { !self.eq(other) }
    pub fn is_sorted(mut self) -> bool { self.next().is_none_or(|first| self.try_fold(first, |last, item| (last <= item).then_some(item)).is_some()) }
    pub fn for_each(self, work: fn(Self::Item)) { self.fold((), |_, item| work(item)) }
    pub fn last(self) -> Option<Self::Item> { self.fold(None, |_, item| Some(item)) }
    pub fn product<U>(self) -> U { self.fold(1u8 as U, |total: U, item| total * item) }
    pub fn min_by_key<K>(self, key: fn(&Self::Item) -> K) -> Option<Self::Item> { self.best(key, false) }
    pub fn max_by_key<K>(self, key: fn(&Self::Item) -> K) -> Option<Self::Item> { self.best(key, true) }
    // The first of the least, or the last of the greatest.
    fn best<K>(self, key: fn(&Self::Item) -> K, greatest: bool) -> Option<Self::Item> {
        let mut pairs = self.map(|item| (key(&item), item));
        let first = pairs.next()?;
        Some(pairs.fold(first, |best, pair| if (pair.0 >= best.0) == greatest { pair } else { best }).1)
    }
    pub fn count(self) -> usize { self.fold(0, |count: usize, _| unsafe { count + 1 }) }
    pub fn sum<U>(self) -> U { U::sum_of(self) }
    pub fn min(self) -> Option<Self::Item> { self.reduce(|best, item| if item < best { item } else { best }) }
    pub fn max(self) -> Option<Self::Item> { self.reduce(|best, item| if item >= best { item } else { best }) }
    pub fn min_by(self, order: fn(&Self::Item, &Self::Item) -> Ordering) -> Option<Self::Item> { self.reduce(|best, item| if order(&best, &item).is_gt() { item } else { best }) }
    pub fn max_by(self, order: fn(&Self::Item, &Self::Item) -> Ordering) -> Option<Self::Item> { self.reduce(|best, item| if order(&best, &item).is_gt() { best } else { item }) }

    // The next item of a `Flatten` whose parts are of this type.
    fn next_flat<I>(parts: &mut I, current: &mut Option<Self>) -> Option<Self::Item> {
        loop {
            if let Some(part) = current && let Some(item) = part.next() {
                return Some(item);
            }
            *current = None;
            *current = Some(parts.next()?.into_iter());
        }
    }
}

trait Integer {
    fn sum_of<I>(items: I) -> Self { items.fold(0, |total: Self, item| total + item) }
}

trait Float {
    fn sum_of<I>(items: I) -> Self { items.fold(-0.0, |total: Self, item| total + item) }
}

impl Duration {
    fn sum_of<I>(items: I) -> Self { items.fold(Duration::ZERO, |total, item| total + item) }
}

impl<T> Option<T> {
    fn sum_of<I>(items: I) -> Self { Result::<T, ()>::sum_of(items.map(|item| item.ok_or(()))).ok() }
}

impl<T, E> Result<T, E> {
    fn sum_of<I>(items: I) -> Self {
        let mut failure = Ok(());
        let total = T::sum_of(items.map_while(|item| item.map_err(|error| failure = Err(error)).ok()));
        failure.map(|()| total)
    }
}

mod iter {
    pub fn empty<T>() -> Once<T> { Once { item: None } }
    pub fn once<T>(item: T) -> Once<T> { Once { item: Some(item) } }
    pub fn repeat<T>(item: T) -> Repeat<T> { Repeat { item } }
    pub fn repeat_n<T>(item: T, count: usize) -> First<Repeat<T>> { iter::repeat(item).take(count) }
    pub fn repeat_with<T>(make: fn() -> T) -> FromFn<T> { FromFn { make: move || Some(make()) } }
    pub fn from_fn<T>(make: fn() -> Option<T>) -> FromFn<T> { FromFn { make } }
    pub fn successors<T>(first: Option<T>, step: fn(&T) -> Option<T>) -> Successors<T> { Successors { next: first, step } }
    pub fn zip<I, J>(inner: I, other: J) -> Zip<I::IntoIter, J::IntoIter> { inner.into_iter().zip(other) }
}

pub struct Once<T> {
    item: Option<T>,
}

impl<T> Once<T> {
    pub fn next(&mut self) -> Option<T> { self.item.take() }
    pub fn next_back(&mut self) -> Option<T> { self.item.take() }
    // Nothing is left of a part for the next call.
    fn next_flat<I>(parts: &mut I, _current: &mut Option<Self>) -> Option<T> { parts.find_map(|part| part.into_iter().item) }
}

struct Repeat<T> {
    item: T,
}

impl<T> Repeat<T> {
    pub fn next(&mut self) -> Option<T> { Some(T::clone(&self.item)) }
}

struct FromFn<T> {
    make: fn() -> Option<T>,
}

impl<T> FromFn<T> {
    pub fn next(&mut self) -> Option<T> { (self.make)() }
}

struct Successors<T> {
    next: Option<T>,
    step: fn(&T) -> Option<T>,
}

impl<T> Successors<T> {
    pub fn next(&mut self) -> Option<T> {
        let item = self.next.take()?;
        self.next = (self.step)(&item);
        Some(item)
    }
}
