//! Loops with no steps.

twins! {
    const CRC_TABLE: [u32; 256] = {
        let mut table = [0; 256];
        let mut index = 0;
        while index < 256 {
            let (mut crc, mut bit) = (index as u32, 0);
            while bit < 8 {
                crc = if crc & 1 == 1 { crc >> 1 ^ 0xedb8_8320 } else { crc >> 1 };
                bit += 1;
            }
            table[index] = crc;
            index += 1;
        }
        table
    };

    const BETWEEN: u8 = 0;
    const BARE: u8 = 1;
    const QUOTED: u8 = 2;
    const ESCAPED: u8 = 3;

    /// FNV-1a.
    pub fn hash(bytes: &[u8]) -> u64 {
        let mut hash = 0xcbf2_9ce4_8422_2325u64;
        for &byte in bytes {
            hash = (hash ^ byte as u64).wrapping_mul(0x100_0000_01b3);
        }
        hash
    }

    /// The sum of numbers in LEB128.
    pub fn varints(bytes: &[u8]) -> u64 {
        let (mut at, mut sum) = (0, 0u64);
        while at < bytes.len() {
            let (mut value, mut shift) = (0u64, 0u32);
            loop {
                let byte = bytes[at];
                at += 1;
                value |= ((byte & 0x7f) as u64) << shift;
                if byte < 0x80 {
                    break;
                }
                shift += 7;
            }
            sum = sum.wrapping_add(value);
        }
        sum
    }

    fn sift_down(heap: &mut [u32], mut parent: usize) {
        loop {
            let mut child = 2 * parent + 1;
            if child >= heap.len() {
                return;
            }
            if child + 1 < heap.len() && heap[child] < heap[child + 1] {
                child += 1;
            }
            if heap[parent] >= heap[child] {
                return;
            }
            heap.swap(parent, child);
            parent = child;
        }
    }

    /// Heapsort.
    pub fn sort(items: &mut [u32]) {
        for parent in (0..items.len() / 2).rev() {
            sift_down(items, parent);
        }
        for end in (1..items.len()).rev() {
            items.swap(0, end);
            sift_down(&mut items[..end], 0);
        }
    }

    /// The CRC-32 of zlib, a byte at a time.
    pub fn crc(bytes: &[u8]) -> u32 {
        let mut crc = u32::MAX;
        for &byte in bytes {
            crc = CRC_TABLE[((crc ^ byte as u32) & 0xff) as usize] ^ crc >> 8;
        }
        !crc
    }

    /// Counts the words of a text, of which one in quotes may hold spaces and escapes.
    pub fn words(text: &[u8]) -> u64 {
        let (mut state, mut words) = (BETWEEN, 0);
        for &byte in text {
            state = match (state, byte) {
                (BETWEEN | BARE, b' ' | b'\n') => BETWEEN,
                (BETWEEN, _) => {
                    words += 1;
                    if byte == b'"' { QUOTED } else { BARE }
                }
                (QUOTED, b'"') => BETWEEN,
                (QUOTED, b'\\') => ESCAPED,
                (ESCAPED, _) => QUOTED,
                _ => state,
            };
        }
        words
    }
}
