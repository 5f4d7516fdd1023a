// Sorting. As in `std`, a stable sort has its spare room on the heap, and an unstable one needs none.

impl<T> [T] {
    pub fn sort(&mut self) { self.merge_sort(|a, b| *a < *b) }
    pub fn sort_by(&mut self, order: fn(&T, &T) -> Ordering) { self.merge_sort(|a, b| order(a, b).is_lt()) }
    pub fn sort_by_key<K>(&mut self, key: fn(&T) -> K) { self.merge_sort(|a, b| key(a) < key(b)) }
    pub fn sort_unstable(&mut self) { self.heap_sort(|a, b| *a < *b) }
    pub fn sort_unstable_by(&mut self, order: fn(&T, &T) -> Ordering) { self.heap_sort(|a, b| order(a, b).is_lt()) }
    pub fn sort_unstable_by_key<K>(&mut self, key: fn(&T) -> K) { self.heap_sort(|a, b| key(a) < key(b)) }

    // The first `len / 2` turns build the heap, and each of the others takes its top.
    fn heap_sort(&mut self, is_less: fn(&T, &T) -> bool) {
        for turn in (0..self.len() + self.len() / 2).rev() {
            let (mut parent, end) = (turn.saturating_sub(self.len()), turn.min(self.len()));
            if turn < self.len() {
                self.swap(0, turn);
            }
            while let left = 2 * parent + 1 && left < end {
                let child = left + (left + 1 < end && is_less(&self[left], &self[left + 1])) as usize;
                if !is_less(&self[parent], &self[child]) {
                    break;
                }
                self.swap(parent, child);
                parent = child;
            }
        }
    }

    // Only bits move, so the spare room never owns an item.
    fn merge_sort(&mut self, is_less: fn(&T, &T) -> bool) {
        let (len, mut width) = (self.len(), 1);
        let mut spare = Vec::<T>::with_capacity(len);
        let (mut from, mut to): (&mut [T], &mut [T]) = (&mut self[..], spare.room(0, len));
        while width < len {
            unsafe {
                let mut start = 0;
                while start < len {
                    let end = len.min(start + 2 * width);
                    to[start..end].merge(&from[start..end], width.min(end - start), is_less);
                    start = end;
                }
                (from, to, width) = (to, from, 2 * width);
            }
        }
        sys::copy(self, from);
    }

    fn merge(&mut self, from: &[T], middle: usize, is_less: fn(&T, &T) -> bool) {
        let (mut left, mut right) = (0, middle);
        for at in 0..from.len() {
            unsafe {
                let is_right = left == middle || right < from.len() && is_less(&from[right], &from[left]);
                sys::copy(&mut self[at..], &from[if is_right { right } else { left }..][..1]);
                (left, right) = (left + !is_right as usize, right + is_right as usize);
            }
        }
    }
}
