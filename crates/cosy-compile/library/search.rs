// Searching sorted slices.

impl<T> [T] {
    pub fn is_sorted(&self) -> bool { self.is_sorted_by(|a, b| *a <= *b) }
    pub fn is_sorted_by(&self, is_in_order: fn(&T, &T) -> bool) -> bool { self.windows(2).all(|pair| is_in_order(&pair[0], &pair[1])) }
    pub fn is_sorted_by_key<K>(&self, key: fn(&T) -> K) -> bool { self.is_sorted_by(|a, b| key(a) <= key(b)) }

    // Of equal elements these find the last, as `std` does.
    pub fn binary_search(&self, key: &T) -> Result<usize, usize> { T::search(self, key) }
    pub fn binary_search_by_key<K>(&self, wanted: &K, key: fn(&T) -> K) -> Result<usize, usize> { self.binary_search_by(|it| cmp::total(&key(it), wanted)) }
    pub fn binary_search_by(&self, order: fn(&T) -> Ordering) -> Result<usize, usize> {
        let behind = self.partition_point(|it| order(it).is_le());
        if behind > 0 && order(&self[behind - 1]).is_eq() { Ok(behind - 1) } else { Err(behind) }
    }
    pub fn partition_point(&self, is_before: fn(&T) -> bool) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = unsafe { (low + high) >> 1 };
            if is_before(unsafe { &self[middle] }) { low = unsafe { middle + 1 }; } else { high = middle; }
        }
        low
    }
}

trait Any {
    fn search(list: &[Self], key: &Self) -> Result<usize, usize> { list.binary_search_by(|it| cmp::total(it, key)) }
}

trait Wide {
    fn search(list: &[Self], key: &Self) -> Result<usize, usize> { list.binary_search_by(|it| it.cmp(key)) }
}

trait Integer {
    fn search(list: &[Self], key: &Self) -> Result<usize, usize> {
        let behind = sys::search_le(sys::address(sys::cast(list)), list.len(), size_of::<Self>(), *key, true);
        unsafe { if behind > 0 && list[behind - 1] == *key { Ok(behind - 1) } else { Err(behind) } }
    }
}

mod cmp {
    // `Ord::cmp`, also of references.
    fn total<T>(a: &T, b: &T) -> Ordering { if *a < *b { Ordering::Less } else if *a > *b { Ordering::Greater } else { Ordering::Equal } }
}

#[derive(PartialEq, Ord, Debug)]
pub struct Reverse<T>(pub T);

impl<T> Reverse<T> {
    pub fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        match cmp::order(&other.0, &self.0) {
            2 => None,
            order => Some(sys::cast(order)),
        }
    }
}
