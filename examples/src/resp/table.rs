//! A hash table of byte strings in a fixed amount of memory.
//!
//! An entry is its key and then its value, in a chain of cells. All cells have one size, so any
//! that are free serve any entry. Cells name each other by their indices, and 0 is none.

pub use inner::*;

#[cosy::shared]
mod inner {
    use std::ops::Range;

    use crate::resp::hash::sip_hash;

    const CELLS: usize = 1 << 19;
    const CELL_BYTES: usize = 108;

    /// Only `more` and `bytes` count in the later cells of an entry.
    #[repr(C)]
    struct Cell {
        /// The next entry of the bucket.
        next: u32,
        /// The next cell of the entry, or the next free one.
        more: u32,
        hash: u32,
        key_len: u32,
        value_len: u32,
        bytes: [u8; CELL_BYTES],
    }

    /// It is empty when it is all zero.
    #[repr(C)]
    pub struct Table {
        /// The key of the hash function.
        pub seed: [u64; 2],
        /// The cell that was freed last.
        free: u32,
        /// How many cells entries have. With none freed, these are the first.
        used: u32,
        /// After the mutex's word, this makes each cell start a cache line.
        padding: [u8; 32],
        buckets: [u32; CELLS],
        cells: [Cell; CELLS],
    }

    /// A position in the bytes of an entry.
    #[derive(Clone, Copy)]
    struct Place {
        cell: usize,
        at: usize,
    }

    /// Where a key is, or would be. It holds until the table changes.
    #[derive(Clone, Copy)]
    pub struct Slot {
        hash: u32,
        /// The entry before it in the bucket.
        before: usize,
        entry: usize,
        value: Place,
    }

    /// The table has too few free cells.
    pub struct Full;

    fn cells_for(bytes: usize) -> usize {
        bytes.saturating_sub(1) / CELL_BYTES + 1
    }

    impl Table {
        pub fn find(&self, key: &[u8]) -> Slot {
            let hash = sip_hash(self.seed[0], self.seed[1], key) as u32;
            let (mut before, mut entry) = (0, self.buckets[hash as usize % CELLS] as usize);
            loop {
                let (cell, mut value) = (&self.cells[entry], Place { cell: entry, at: 0 });
                if entry == 0
                    || cell.hash == hash
                        && cell.key_len as usize == key.len()
                        && self.pass(&mut value, key)
                {
                    return Slot {
                        hash,
                        before,
                        entry,
                        value,
                    };
                }
                (before, entry) = (entry, cell.next as usize);
            }
        }

        /// The length of the value, if there is one.
        pub fn value_len(&self, slot: Slot) -> Option<usize> {
            (slot.entry != 0).then(|| self.cells[slot.entry].value_len as usize)
        }

        /// Fills `into` from the value, which is at least as long.
        pub fn read(&self, slot: Slot, into: &mut [u8]) {
            let (mut place, mut done) = (slot.value, 0);
            while done < into.len() {
                let piece = self.advance(&mut place, into.len() - done);
                let bytes = &self.cells[place.cell].bytes[piece];
                into[done..done + bytes.len()].copy_from_slice(bytes);
                done += bytes.len();
            }
        }

        /// Gives `key`, whose slot this is, a value. A failure changes nothing.
        pub fn store(&mut self, mut slot: Slot, key: &[u8], value: &[u8]) -> Result<(), Full> {
            let old = self
                .value_len(slot)
                .map_or(0, |len| cells_for(key.len() + len));
            let new = cells_for(key.len() + value.len());
            if new != old {
                if self.used as usize + new - old >= CELLS {
                    return Err(Full);
                }
                self.remove(slot);
                slot = self.insert(slot.hash, key, new);
            }
            self.cells[slot.entry].value_len = value.len() as u32;
            self.write(&mut slot.value, value);
            Ok(())
        }

        /// Frees the entry, and returns whether there was one.
        pub fn remove(&mut self, slot: Slot) -> bool {
            if slot.entry == 0 {
                return false;
            }
            let first = &self.cells[slot.entry];
            let count = cells_for(first.key_len as usize + first.value_len as usize);
            let next = first.next;
            match slot.before {
                0 => self.buckets[slot.hash as usize % CELLS] = next,
                before => self.cells[before].next = next,
            }
            let last = (1..count).fold(slot.entry, |cell, _| self.cells[cell].more as usize);
            self.cells[last].more = self.free;
            self.free = slot.entry as u32;
            self.used -= count as u32;
            true
        }

        /// Makes an entry of `count` cells, which has yet to get its value.
        fn insert(&mut self, hash: u32, key: &[u8], count: usize) -> Slot {
            let entry = self.take_cell();
            let mut last = entry;
            for _ in 1..count {
                let cell = self.take_cell();
                self.cells[last].more = cell as u32;
                last = cell;
            }
            let (first, bucket) = (&mut self.cells[entry], hash as usize % CELLS);
            first.hash = hash;
            first.key_len = key.len() as u32;
            first.next = self.buckets[bucket];
            self.buckets[bucket] = entry as u32;
            let mut value = Place { cell: entry, at: 0 };
            self.write(&mut value, key);
            Slot {
                hash,
                before: 0,
                entry,
                value,
            }
        }

        fn take_cell(&mut self) -> usize {
            self.used += 1;
            let cell = self.free as usize;
            if cell == 0 {
                return self.used as usize;
            }
            self.free = self.cells[cell].more;
            cell
        }

        /// Moves `place` over at most `len` bytes of one cell, and gives their range in that.
        fn advance(&self, place: &mut Place, len: usize) -> Range<usize> {
            if place.at >= CELL_BYTES {
                place.cell = self.cells[place.cell].more as usize;
                place.at = 0;
            }
            let start = place.at;
            place.at = (start + len).min(CELL_BYTES);
            start..place.at
        }

        /// Moves `place` over `bytes`, and returns whether they are what it has passed.
        fn pass(&self, place: &mut Place, mut bytes: &[u8]) -> bool {
            while !bytes.is_empty() {
                let piece = self.advance(place, bytes.len());
                let (head, rest) = bytes.split_at(piece.end - piece.start);
                if self.cells[place.cell].bytes[piece] != *head {
                    return false;
                }
                bytes = rest;
            }
            true
        }

        fn write(&mut self, place: &mut Place, mut bytes: &[u8]) {
            while !bytes.is_empty() {
                let piece = self.advance(place, bytes.len());
                let (head, rest) = bytes.split_at(piece.end - piece.start);
                self.cells[place.cell].bytes[piece].copy_from_slice(head);
                bytes = rest;
            }
        }
    }
}
