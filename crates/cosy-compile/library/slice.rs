// Slices and arrays.

impl<T> [T] {
    pub fn len(&self) -> usize;
    pub fn is_empty(&self) -> bool { self.len() == 0 }
    pub fn get(&self, index: usize) -> Option<&T> { if index < self.len() { Some(unsafe { &self[index] }) } else { None } }
    fn get_range<R>(&self, range: R) -> Option<&[T]> {
        let (start, end) = range.within(self.len());
        if start <= end && end <= self.len() { Some(unsafe { &self[start..end] }) } else { None }
    }
    fn index<R>(&self, range: R) -> &[T] { range.part_of(self) }
    pub fn as_ref(&self) -> &[T] { self }
    pub fn as_mut(&mut self) -> &mut [T] { self }
    pub fn first(&self) -> Option<&T> { self.get(0) }
    pub fn last(&self) -> Option<&T> { self.get(self.len().wrapping_sub(1)) }
    pub fn split_first(&self) -> Option<(&T, &[T])> { Some((self.get(0)?, unsafe { &self[1..] })) }
    pub fn split_last(&self) -> Option<(&T, &[T])> { Some((self.last()?, unsafe { &self[..self.len() - 1] })) }
    pub fn split_at_checked(&self, at: usize) -> Option<(&[T], &[T])> { Some((self.get(..at)?, unsafe { &self[at..] })) }
    pub fn first_chunk<const N: usize>(&self) -> Option<&[T; N]> { self.get(..N)?.try_into().ok() }
    pub fn last_chunk<const N: usize>(&self) -> Option<&[T; N]> { self[self.len().checked_sub(N)?..].first_chunk() }
    pub fn split_first_chunk<const N: usize>(&self) -> Option<(&[T; N], &[T])> { Some((self.first_chunk()?, unsafe { &self[N..] })) }
    pub fn split_last_chunk<const N: usize>(&self) -> Option<(&[T], &[T; N])> { self.last_chunk().map(|last| (unsafe { &self[..self.len() - N] }, last)) }
    pub fn as_chunks<const N: usize>(&self) -> (&[[T; N]], &[T]) {
        let whole = unsafe { &self[..self.len() / N] };
        (sys::cast(whole), unsafe { &self[whole.len() * N..] })
    }
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> { if index < self.len() { Some(unsafe { &mut self[index] }) } else { None } }
    fn get_mut_range<R>(&mut self, range: R) -> Option<&mut [T]> { sys::cast(self.get_range(range)) }
    pub fn first_mut(&mut self) -> Option<&mut T> { self.get_mut(0) }
    pub fn last_mut(&mut self) -> Option<&mut T> { self.get_mut(self.len().wrapping_sub(1)) }
    pub fn split_at(&self, at: usize) -> (&[T], &[T]) { (&self[..at], unsafe { &self[at..] }) }
    pub fn split_at_mut(&mut self, at: usize) -> (&mut [T], &mut [T]) { (&mut self[..at], unsafe { &mut self[at..] }) }

    fn fill_bits(&mut self, value: T);
    pub fn fill(&mut self, value: T) { if sys::is_plain::<T>() { self.fill_bits(value) } else { self.iter_mut().for_each(|item| *item = T::clone(&value)) } }
    pub fn copy_from_slice(&mut self, from: &[T]) {
        sys::same_len(from.len(), self.len());
        sys::copy(self, from);
    }
    pub fn copy_within<R>(&mut self, range: R, to: usize) {
        let from = self.index(range);
        sys::in_range(to <= unsafe { self.len() - from.len() });
        sys::copy(unsafe { &mut self[to..] }, from);
    }

    // An item that is moved out twice would be dropped.
    pub fn swap(&mut self, a: usize, b: usize) {
        if !sys::needs_drop::<T>() || a != b || a >= self.len() {
            (self[a], self[b]) = (self[b], self[a]);
        }
    }

    pub fn reverse(&mut self) {
        for index in 0..self.len() / 2 {
            self.swap(index, unsafe { self.len() - 1 - index });
        }
    }
    pub fn rotate_left(&mut self, count: usize) {
        self[..count].reverse();
        self[count..].reverse();
        self.reverse();
    }
    pub fn rotate_right(&mut self, count: usize) { self.rotate_left(self[count..].len()) }

    pub fn contains(&self, value: &T) -> bool {
        match sys::as_byte(value) {
            Some(byte) => sys::find_byte(sys::cast(self), byte) != usize::MAX,
            None => self.iter().any(|element| element == value),
        }
    }
    pub fn starts_with(&self, prefix: &[T]) -> bool { self.len() >= prefix.len() && unsafe { &self[..prefix.len()] } == prefix }
    pub fn ends_with(&self, suffix: &[T]) -> bool { self.len() >= suffix.len() && unsafe { &self[self.len() - suffix.len()..] } == suffix }
    pub fn strip_prefix(&self, prefix: &[T]) -> Option<&[T]> { if self.starts_with(prefix) { Some(unsafe { &self[prefix.len()..] }) } else { None } }
    pub fn strip_suffix(&self, suffix: &[T]) -> Option<&[T]> {
        if self.ends_with(suffix) { Some(unsafe { &self[..self.len() - suffix.len()] }) } else { None }
    }

    pub fn try_into<A>(&self) -> Result<A, A::Error> { A::try_from(self) }
    pub fn iter(&self) -> Iter<T> { Iter { elements: self, next: 0, end: self.len() } }
    pub fn iter_mut(&mut self) -> IterMut<T> { IterMut { elements: self, next: 0, end: self.len() } }
    pub fn chunks(&self, size: usize) -> Chunks<T> { self.pieces(1, size, size) }
    pub fn chunks_exact(&self, size: usize) -> Chunks<T> { self.pieces(size, size, size) }
    pub fn windows(&self, size: usize) -> Chunks<T> { self.pieces(size, size, 1) }
    pub fn chunks_mut(&mut self, size: usize) -> ChunksMut<T> { ChunksMut { chunks: self.chunks(size) } }
    pub fn chunks_exact_mut(&mut self, size: usize) -> ChunksMut<T> { ChunksMut { chunks: self.chunks_exact(size) } }
    pub fn split(&self, is_separator: fn(&T) -> bool) -> Split<T> { Split { rest: Some(self), is_separator } }
    pub fn splitn(&self, count: usize, is_separator: fn(&T) -> bool) -> SplitN<Split<T>> { SplitN { inner: self.split(is_separator), count } }
    pub fn rsplit(&self, is_separator: fn(&T) -> bool) -> Rev<Split<T>> { self.split(is_separator).rev() }
    pub fn rsplitn(&self, count: usize, is_separator: fn(&T) -> bool) -> SplitN<Rev<Split<T>>> { SplitN { inner: self.rsplit(is_separator), count } }
    pub fn split_inclusive(&self, is_separator: fn(&T) -> bool) -> SplitInclusive<T> { SplitInclusive { rest: self, is_separator } }
    fn pieces(&self, least: usize, most: usize, stride: usize) -> Chunks<T> {
        assert!(most != 0);
        Chunks { whole: self, rest: self, least, most, stride }
    }
}

impl<T> &[T] {
    pub fn default() -> Self { &sys::uninit::<[T; 0]>() }
    pub fn split_off_first(&mut self) -> Option<&T> { self.split_off(..1)?.first() }
    pub fn split_off_last(&mut self) -> Option<&T> { self.split_off(self.len().checked_sub(1)?..)?.first() }
    pub fn split_off<R>(&mut self, range: R) -> Option<&[T]> {
        let (taken, (start, end)) = (self.get_range(range)?, range.within(self.len()));
        *self = unsafe { if R::IS_TO_THE_END { &self[..start] } else { &self[end..] } };
        Some(taken)
    }
}

mod array {
    pub fn from_fn<T, const N: usize>(make: fn(usize) -> T) -> [T; N] { <[T; N]>::of_each(make) }
}

impl<T, const N: usize> [T; N] {
    pub fn map<U>(self, change: fn(T) -> U) -> [U; N] { array::from_fn(|index| change(self[index])) }
    fn of_each(make: fn(usize) -> T) -> Self {
        let mut array: Self = sys::uninit();
        if sys::owns_glue::<T>() {
            for index in 0..N {
                let item = make(index);
                sys::put(unsafe { &mut array[index..index + 1] }, item);
            }
            return array;
        }
        for index in 0..N {
            array[index] = make(index);
        }
        sys::take(&mut array)
    }
    pub fn as_slice(&self) -> &[T] { self }
    pub fn as_mut_slice(&mut self) -> &mut [T] { self }
    pub fn into_iter(self) -> IntoIter<T, N> { IntoIter { elements: self, rest: 0..N } }
    pub fn try_from(slice: &[T]) -> Result<Self, TryFromSliceError> { Ok(*<&[T; N]>::try_from(slice)?) }
}

impl<T, const N: usize> &[T; N] {
    pub fn try_from(slice: &[T]) -> Result<Self, TryFromSliceError> {
        if slice.len() == N { Ok(sys::cast(sys::address(sys::cast(slice)))) } else { Err(TryFromSliceError(())) }
    }
}

pub struct Iter<T> {
    elements: &[T],
    next: usize,
    end: usize,
}

impl<T> Iter<T> {
    pub fn next(&mut self) -> Option<&T> {
        unsafe { if self.next < self.end { let item = &self.elements[self.next]; self.next += 1; Some(item) } else { None } }
    }
    pub fn next_back(&mut self) -> Option<&T> {
        unsafe { if self.next < self.end { self.end -= 1; Some(&self.elements[self.end]) } else { None } }
    }
    pub fn len(&self) -> usize { unsafe { self.end - self.next } }
    pub fn as_slice(&self) -> &[T] { unsafe { &self.elements[self.next..self.end] } }
}

struct IterMut<T> {
    elements: &mut [T],
    next: usize,
    end: usize,
}

impl<T> IterMut<T> {
    pub fn next(&mut self) -> Option<&mut T> {
        unsafe { if self.next < self.end { let item = &mut self.elements[self.next]; self.next += 1; Some(item) } else { None } }
    }
    pub fn next_back(&mut self) -> Option<&mut T> {
        unsafe { if self.next < self.end { self.end -= 1; Some(&mut self.elements[self.end]) } else { None } }
    }
    pub fn len(&self) -> usize { unsafe { self.end - self.next } }
}

struct IntoIter<T, const N: usize> {
    elements: [T; N],
    rest: Range<usize>,
}

impl<T, const N: usize> IntoIter<T, N> {
    pub fn next(&mut self) -> Option<T> { Some(unsafe { self.elements[self.rest.next()?] }) }
    pub fn next_back(&mut self) -> Option<T> { Some(unsafe { self.elements[self.rest.next_back()?] }) }
    pub fn len(&self) -> usize { self.rest.len() }
}

// Pieces of `least` to `most` elements, `stride` apart.
struct Chunks<T> {
    whole: &[T],
    rest: &[T],
    least: usize,
    most: usize,
    stride: usize,
}

impl<T> Chunks<T> {
    pub fn remainder(&self) -> &[T] { &self.whole[self.whole.len() - self.whole.len() % self.most..] }
    pub fn next(&mut self) -> Option<&[T]> {
        let rest = self.rest;
        if rest.len() < self.least {
            return None;
        }
        self.rest = unsafe { &rest[self.stride.min(rest.len())..] };
        Some(unsafe { &rest[..self.most.min(rest.len())] })
    }
    pub fn len(&self) -> usize { self.rest.len().checked_sub(self.least).map_or(0, |spare| spare / self.stride + 1) }
    pub fn next_back(&mut self) -> Option<&[T]> {
        let start = self.len().checked_sub(1)? * self.stride;
        let last = &self.rest[start..];
        self.rest = &self.rest[..start + self.least.saturating_sub(self.stride)];
        Some(&last[..self.most.min(last.len())])
    }
}

struct ChunksMut<T> {
    chunks: Chunks<T>,
}

impl<T> ChunksMut<T> {
    pub fn next(&mut self) -> Option<&mut [T]> { sys::cast(self.chunks.next()) }
}

struct Split<T> {
    rest: Option<&[T]>,
    is_separator: fn(&T) -> bool,
}

impl<T> Split<T> {
    pub fn next(&mut self) -> Option<&[T]> {
        let rest = self.rest.take()?;
        let Some(at) = rest.iter().position(self.is_separator) else { return Some(rest) };
        self.rest = Some(unsafe { &rest[at + 1..] });
        Some(unsafe { &rest[..at] })
    }
    pub fn next_back(&mut self) -> Option<&[T]> {
        let rest = self.rest.take()?;
        let Some(at) = rest.iter().rposition(self.is_separator) else { return Some(rest) };
        self.rest = Some(unsafe { &rest[..at] });
        Some(unsafe { &rest[at + 1..] })
    }
    fn remainder(&mut self) -> Option<&[T]> { self.rest.take() }
}

struct SplitInclusive<T> {
    rest: &[T],
    is_separator: fn(&T) -> bool,
}

impl<T> SplitInclusive<T> {
    pub fn next(&mut self) -> Option<&[T]> {
        let end = self.rest.iter().position(self.is_separator).map_or(self.rest.len(), |at| at + 1);
        self.rest.split_off(..end).filter(|piece| !piece.is_empty())
    }
}

struct SplitN<I> {
    inner: I,
    count: usize,
}

impl<I> SplitN<I> {
    pub fn next(&mut self) -> Option<I::Item> {
        self.count = self.count.checked_sub(1)?;
        if self.count == 0 { self.inner.remainder() } else { self.inner.next() }
    }
}
