//! The searches for a byte and for a string.

use memchr::arch::all::packedpair::Pair;

/// In a haystack as short as this, preparing a proper search takes longer than trying each start.
const SHORT_BYTES: usize = 128;

/// Most bytes that are looked for end a name or a field, and are too near to be worth a call.
#[inline(always)]
pub(super) fn find_byte(haystack: &[u8], byte: u8) -> Option<usize> {
    const ONES: u128 = u128::from_ne_bytes([1; 16]);
    if let Some(&near) = haystack.first_chunk() {
        let differ = u128::from_le_bytes(near) ^ u128::from_ne_bytes([byte; 16]);
        let zeros = differ.wrapping_sub(ONES) & !differ & ONES << 7;
        if zeros != 0 {
            return Some(zeros.trailing_zeros() as usize / 8);
        }
    }
    memchr::memchr(byte, haystack)
}

/// The rarest two bytes of the last needle, which a run probably looks for again. Any other two
/// would give the same results, so a needle is known by its place and length alone.
#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
pub(super) struct Finder(Option<((usize, usize), Pair)>);

impl Finder {
    pub fn find(&mut self, haystack: &[u8], needle: &[u8]) -> Option<usize> {
        if let (Some(&first), ..=SHORT_BYTES) = (needle.first(), haystack.len()) {
            let mut starts = memchr::memchr_iter(first, haystack);
            return starts.find(|&at| haystack[at..].starts_with(needle));
        }
        #[cfg(target_arch = "x86_64")]
        if let Some(found) = self.find_by_pair(haystack, needle) {
            return found;
        }
        memchr::memmem::find(haystack, needle)
    }

    /// What `memmem` does with a short needle. `None` leaves the search to it.
    #[cfg(target_arch = "x86_64")]
    fn find_by_pair(&mut self, haystack: &[u8], needle: &[u8]) -> Option<Option<usize>> {
        /// A longer needle could make the search quadratic.
        const MAX_PAIRED_BYTES: usize = 32;
        let place = (needle.as_ptr().addr(), needle.len());
        if self.0.is_none_or(|(known, _)| known != place) {
            let pair = (needle.len() <= MAX_PAIRED_BYTES).then(|| Pair::new(needle));
            self.0 = pair.flatten().map(|pair| (place, pair));
        }
        let finder = memchr::arch::x86_64::avx2::packedpair::Finder::with_pair(needle, self.0?.1)?;
        (haystack.len() >= finder.min_haystack_len()).then(|| finder.find(haystack, needle))
    }
}
