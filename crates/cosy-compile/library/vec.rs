// `Vec`, and what slices and iterators make of one. Lowering relies on the order of its fields.

pub struct Vec<T> {
    items: &mut [T],
    capacity: usize,
}

impl<T> Vec<T> {
    pub fn new() -> Self { Vec { items: sys::cast((0u64, 0usize)), capacity: 0 } }
    pub fn default() -> Self { Self::new() }
    pub fn from<S: Source<Element = T>>(source: S) -> Self { source.into_vec() }
    fn into_vec(self) -> Self { self }

    pub fn with_capacity(capacity: usize) -> Self {
        let mut list = Self::new();
        list.reserve(capacity);
        list
    }

    pub fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut list = Self::new();
        list.extend(items);
        list
    }

    fn address(&self) -> u64 { sys::address(sys::cast(self.as_slice())) }
    fn deref(&self) -> &[T] { self.items }
    pub fn as_slice(&self) -> &[T] { self.items }
    pub fn as_mut_slice(&mut self) -> &mut [T] { self.items }
    pub fn len(&self) -> usize { self.items.len() }
    pub fn is_empty(&self) -> bool { self.len() == 0 }
    pub fn capacity(&self) -> usize { self.capacity }
    fn set_len(&mut self, len: usize) { self.items = sys::cast((self.address(), len)); }
    // The room for `len` items from `start` on, which may lie behind the last.
    fn room(&mut self, start: usize, len: usize) -> &mut [T] { sys::cast((unsafe { self.address() + (start * sys::stride::<T>()) as u64 }, len)) }

    pub fn reserve(&mut self, more: usize) {
        if more > unsafe { self.capacity - self.len() } {
            let (address, capacity) = heap::grow(self.address(), self.len() as u64, self.capacity as u64, more as u64, heap::stride::<T>());
            if address == 0 {
                sys::fail(libc::COSY_ERROR_HEAP_LIMIT, capacity);
            }
            (self.items, self.capacity) = (sys::cast((address, self.len())), capacity as usize);
        }
    }

    pub fn reserve_exact(&mut self, more: usize) { self.reserve(more) }
    pub fn shrink_to_fit(&mut self) {}

    // Lengthens the list by items that are still to be written.
    fn lengthen(&mut self, more: usize) -> &mut [T] {
        self.reserve(more);
        let len = self.len();
        self.set_len(unsafe { len + more });
        self.room(len, more)
    }

    pub fn push(&mut self, item: T) { sys::put(self.lengthen(1), item) }

    pub fn pop(&mut self) -> Option<T> {
        self.set_len(self.len().checked_sub(1)?);
        Some(unsafe { self.room(self.len(), 1)[0] })
    }

    pub fn insert(&mut self, index: usize, item: T) {
        assert!(index <= self.len());
        let behind = unsafe { self.len() - index };
        self.lengthen(1);
        sys::copy(self.room(unsafe { index + 1 }, behind), self.room(index, behind));
        sys::put(self.room(index, 1), item)
    }

    // Closes the gap that the items from `start` to `end` have left.
    fn close(&mut self, start: usize, end: usize) {
        let behind = unsafe { self.len() - end };
        sys::copy(self.room(start, behind), self.room(end, behind));
        self.set_len(unsafe { start + behind });
    }

    pub fn remove(&mut self, index: usize) -> T {
        assert!(index < self.len());
        let item = unsafe { self.items[index] };
        self.close(index, unsafe { index + 1 });
        item
    }

    pub fn swap_remove(&mut self, index: usize) -> T {
        assert!(index < self.len());
        self.items.swap(index, unsafe { self.len() - 1 });
        self.pop().unwrap()
    }

    pub fn truncate(&mut self, len: usize) {
        if len < self.len() {
            heap::drop_items(self.room(len, unsafe { self.len() - len }));
            self.set_len(len);
        }
    }

    pub fn clear(&mut self) {
        heap::drop_items(self.items);
        self.set_len(0);
    }

    pub fn resize(&mut self, len: usize, item: T) {
        if len <= self.len() {
            self.truncate(len);
        } else if sys::is_plain::<T>() {
            self.lengthen(unsafe { len - self.len() }).fill_bits(item);
        } else {
            self.resize_with(unsafe { len - 1 }, || item.clone());
            self.push(item);
        }
    }

    pub fn resize_with(&mut self, len: usize, make: fn() -> T) {
        self.truncate(len);
        self.reserve(unsafe { len - self.len() });
        while self.len() < len {
            self.push(make());
        }
    }

    // Takes over the bits of these items.
    fn adopt(&mut self, items: &[T]) { sys::copy(self.lengthen(items.len()), items) }

    pub fn extend_from_slice(&mut self, items: &[T]) {
        if sys::is_plain::<T>() {
            return self.adopt(items);
        }
        self.reserve(items.len());
        for item in items {
            self.push(T::clone(item));
        }
    }

    pub fn extend_from_within<R>(&mut self, range: R) {
        let (start, end) = range.within(self.len());
        self.reserve(self.items[start..end].len());
        self.extend_from_slice(unsafe { &self.items[start..end] });
    }

    // The items may be references to a `Copy` type, which have the same leaves.
    pub fn extend<I>(&mut self, items: I) where (T, I::Item): Extend<Owned = T> {
        for item in items {
            self.push(sys::cast(item));
        }
    }

    pub fn append(&mut self, other: &mut Self) {
        self.adopt(other.items);
        other.set_len(0);
    }

    fn cut(&mut self, start: usize, end: usize) -> Self {
        let mut part = Self::new();
        part.adopt(&self.items[start..end]);
        self.close(start, end);
        part
    }

    pub fn split_off(&mut self, at: usize) -> Self {
        assert!(at <= self.len());
        self.cut(at, self.len())
    }

    pub fn drain<R>(&mut self, range: R) -> Drain<T> {
        let (start, end) = range.within(self.len());
        self.cut(start, end).into_iter()
    }

    // Keeps the items for which `test` holds, which is given how many have been kept.
    fn sift(&mut self, test: fn(usize, usize) -> bool) {
        let mut kept = 0;
        for index in 0..self.len() {
            if test(kept, index) {
                self.items.swap(kept, index);
                unsafe { kept += 1 };
            }
        }
        self.truncate(kept);
    }

    pub fn retain(&mut self, test: fn(&T) -> bool) { self.sift(|_, index| test(unsafe { &self.items[index] })) }
    pub fn retain_mut(&mut self, test: fn(&mut T) -> bool) { self.sift(|_, index| test(unsafe { &mut self.items[index] })) }
    pub fn dedup_by_key<K>(&mut self, key: fn(&mut T) -> K) { self.sift(|kept, index| kept == 0 || unsafe { key(&mut self.items[index]) != key(&mut self.items[kept - 1]) }) }
    pub fn dedup(&mut self) { self.sift(|kept, index| kept == 0 || unsafe { self.items[index] != self.items[kept - 1] }) }
    pub fn into_iter(self) -> Drain<T> { Drain { rest: 0..self.len(), list: self } }

    pub fn clone(&self) -> Self { self.items.to_vec() }
    pub fn eq(&self, other: &[T]) -> bool { self.as_slice() == other }
    pub fn partial_cmp(&self, other: &Self) -> Option<Ordering> { <[T] as PartialOrd>::partial_cmp(self.items, other.items) }
    pub fn cmp(&self, other: &Self) -> Ordering { self.partial_cmp(other).unwrap() }
    fn debug<W, S>(&self, out: &mut W, style: S) -> Result<()> { self.items.debug(out, style) }
}

impl Vec<u8> {
    pub fn write_all(&mut self, bytes: &[u8]) -> Result<()> { Ok(self.adopt(bytes)) }
    pub fn flush(&mut self) -> Result<()> { Ok(()) }
    fn write_decimal<T>(&mut self, value: T) -> Result<()> { self.write_all(value.text()) }
    fn copy_from_file(&mut self, from: &File, left: &mut u64) -> Result<()> { io::copy_through(from, self, left) }

    pub fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        self.adopt(bytes);
        Ok(bytes.len())
    }
}

// The items that it has given own nothing any more, so it is dropped as its list is.
struct Drain<T> {
    rest: Range<usize>,
    list: Vec<T>,
}

impl<T> Drain<T> {
    pub fn next(&mut self) -> Option<T> { Some(unsafe { self.list.items[self.rest.next()?] }) }
    pub fn next_back(&mut self) -> Option<T> { Some(unsafe { self.list.items[self.rest.next_back()?] }) }
    pub fn len(&self) -> usize { self.rest.len() }
}

// `vec!`.
mod vec {
    fn of<T, const N: usize>(items: [T; N]) -> Vec<T> {
        let mut list = Vec::new();
        list.adopt(&items);
        if sys::owns_glue::<T>() {
            sys::forget(items);
        }
        list
    }

    fn repeat<T>(item: T, len: usize) -> Vec<T> {
        let mut list = Vec::new();
        list.resize(len, item);
        list
    }
}

impl<T> [T] {
    pub fn to_owned(&self) -> Vec<T> { self.to_vec() }
    fn into_vec(&self) -> Vec<T> { self.to_vec() }

    pub fn to_vec(&self) -> Vec<T> {
        let mut list = Vec::new();
        list.extend_from_slice(self);
        list
    }

    pub fn repeat(&self, count: usize) -> Vec<T> {
        let mut list = Vec::with_capacity(self.len().saturating_mul(count));
        for _ in 0..if self.is_empty() { 0 } else { count } {
            list.adopt(self);
        }
        list
    }

    pub fn concat(&self) -> T::Joined {
        let mut all = T::Joined::new();
        self.iter().for_each(|part| all.add_part(part));
        all
    }

    pub fn join<S>(&self, separator: S) -> T::Joined {
        let mut all = T::Joined::new();
        for index in 0..self.len() {
            if index > 0 {
                all.add_part(separator);
            }
            all.add_part(&self[index]);
        }
        all
    }
}

impl<T> Vec<T> {
    fn add_part(&mut self, part: &[T]) { self.extend_from_slice(part) }
}

trait Iterator {
    pub fn collect<C: FromIterator<Collects = Self::Item>>(self) -> C { C::from_iter(self) }

    pub fn unzip<A, B, C, D>(self) -> (C, D) where Self: Iterator<Item = (A, B)>, C: FromIterator<Collects = A>, D: FromIterator<Collects = B> {
        let mut both = (C::default(), D::default());
        for (a, b) in self {
            both.0.add_item(a);
            both.1.add_item(b);
        }
        both
    }

    pub fn partition<C>(self, test: fn(&Self::Item) -> bool) -> (C, C) where (C::Collects, Self::Item): Extend<Owned = C::Collects> {
        let mut both = (C::default(), C::default());
        for item in self {
            if test(&item) { both.0.extend(Some(item)) } else { both.1.extend(Some(item)) }
        }
        both
    }
}

impl<C> Option<C> {
    pub fn as_deref(&self) -> Option<&C::Target> { if let Some(owner) = self { Some(&**owner) } else { None } }
    fn from_iter<I>(items: I) -> Self { Result::<C, ()>::from_iter(items.map(|item| item.ok_or(()))).ok() }
}

impl<C, E> Result<C, E> {
    fn from_iter<I>(items: I) -> Self {
        let mut all = C::default();
        for item in items {
            all.add_item(item?);
        }
        Ok(all)
    }
}

impl<T> Vec<T> {
    fn add_item(&mut self, item: T) { self.push(item) }
}
