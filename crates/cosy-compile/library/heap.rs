// The allocator. A block is a power of two, and a free one is in the list for its size, linked
// through its first word. `HeapCell` of `cosy-isa` has the first four cells; the lists follow.

mod heap {
    const START: u64 = 0;
    const END: u64 = 1;
    const TOP: u64 = 2;
    const PEAK: u64 = 3;
    const LEAST: u64 = 32;
    const MOST: u64 = 1 << 30;

    fn get(cell: u64) -> u64 { sys::load::<u32>(unsafe { sys::heap() + cell * 4 }) as u64 }
    fn set(cell: u64, value: u64) { sys::store(unsafe { sys::heap() + cell * 4 }, value as u32) }
    // The cell of the list for blocks of at least so many bytes, which is the logarithm of their size.
    fn class(bytes: u64) -> u64 { unsafe { 64 - (bytes.max(heap::LEAST) - 1).leading_zeros() as u64 } }
    fn stride<T>() -> u64 { sys::stride::<T>().max(1) as u64 }

    fn raise_top(top: u64) {
        heap::set(heap::TOP, top);
        heap::set(heap::PEAK, heap::get(heap::PEAK).max(top));
    }

    fn link(block: u64, class: u64) {
        sys::store(block, heap::get(class) as u32);
        heap::set(class, block);
    }

    #[inline(never)]
    fn free(block: u64, bytes: u64) {
        let class = heap::class(bytes);
        if unsafe { block + (1 << class) } == heap::get(heap::TOP) { heap::set(heap::TOP, block) } else { heap::link(block, class) }
    }

    // Gives 0 if there is no room. A larger free block is split only then.
    fn allocate(class: u64) -> u64 {
        unsafe {
            let (top, mut larger) = (heap::get(heap::TOP), class);
            if heap::get(class) == 0 && top + (1 << class) <= heap::get(heap::END) {
                heap::raise_top(top + (1 << class));
                return top;
            }
            while heap::get(larger) == 0 {
                if 1 << larger == heap::MOST {
                    return 0;
                }
                larger += 1;
            }
            let block = heap::get(larger);
            heap::set(larger, sys::load::<u32>(block) as u64);
            while larger > class {
                larger -= 1;
                heap::link(block + (1 << larger), larger);
            }
            block
        }
    }

    // The address and the capacity of a list with room for `more`, or else 0 and the heap's limit.
    #[inline(never)]
    fn grow(old: u64, len: u64, capacity: u64, more: u64, stride: u64) -> (u64, u64) {
        unsafe {
            let (bytes, end) = ((len + more.min(heap::MOST + 1)) * stride, heap::get(heap::END));
            let (class, mut new) = (heap::class(bytes), 0);
            let is_last = capacity != 0 && old + (1 << heap::class(capacity * stride)) == heap::get(heap::TOP);
            if is_last && old + (1 << class) <= end {
                heap::raise_top(old + (1 << class));
                return (old, (1 << class) / stride);
            }
            if bytes <= heap::MOST {
                new = heap::allocate(class);
            }
            if new == 0 {
                return (0, end - heap::get(heap::START));
            }
            if capacity != 0 {
                sys::copy::<u8>(sys::cast((new, len * stride)), sys::cast((old, len * stride)));
                heap::free(old, capacity * stride);
            }
            (new, (1 << class) / stride)
        }
    }

    // What lowering calls for a `Vec` whose capacity is not 0.
    fn drop<T>(items: &mut [T], capacity: usize) {
        heap::drop_items(items);
        heap::free(sys::address(sys::cast(items)), unsafe { capacity as u64 * heap::stride::<T>() });
    }

    fn drop_items<T>(items: &mut [T]) {
        if sys::needs_drop::<T>() {
            heap::drop_each(items);
        }
    }

    // An item that has been moved out owns nothing any more.
    #[inline(never)]
    fn drop_each<T>(items: &mut [T]) {
        for index in 0..items.len() {
            drop(unsafe { items[index] });
        }
    }
}
