//! The table's hash function. It has a key, so that no client can choose keys that collide.

pub use inner::*;

#[cosy::shared]
mod inner {
    struct State(u64, u64, u64, u64);

    impl State {
        fn round(&mut self) {
            self.0 = self.0.wrapping_add(self.1);
            self.1 = self.1.rotate_left(13) ^ self.0;
            self.2 = self.2.wrapping_add(self.3);
            self.3 = self.3.rotate_left(16) ^ self.2;
            self.0 = self.0.rotate_left(32).wrapping_add(self.3);
            self.3 = self.3.rotate_left(21) ^ self.0;
            self.2 = self.2.wrapping_add(self.1);
            self.1 = self.1.rotate_left(17) ^ self.2;
            self.2 = self.2.rotate_left(32);
        }

        fn absorb(&mut self, word: u64) {
            self.3 ^= word;
            self.round();
            self.0 ^= word;
        }
    }

    /// SipHash-1-3, with the key `k0` and `k1`.
    #[inline(never)]
    pub fn sip_hash(k0: u64, k1: u64, bytes: &[u8]) -> u64 {
        let mut state = State(
            k0 ^ 0x736f_6d65_7073_6575,
            k1 ^ 0x646f_7261_6e64_6f6d,
            k0 ^ 0x6c79_6765_6e65_7261,
            k1 ^ 0x7465_6462_7974_6573,
        );
        let mut rest = bytes;
        while let Some((word, after)) = rest.split_first_chunk() {
            state.absorb(u64::from_le_bytes(*word));
            rest = after;
        }
        let last = rest
            .iter()
            .rfold(0u64, |word, &byte| word << 8 | u64::from(byte));
        state.absorb(last | (bytes.len() as u64) << 56);
        state.2 ^= 0xff;
        state.round();
        state.round();
        state.round();
        state.0 ^ state.1 ^ state.2 ^ state.3
    }
}
