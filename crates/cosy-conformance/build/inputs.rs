//! What a generated program is run on.

use std::fs::File;
use std::io::Write;

pub const INPUTS_PER_PROGRAM: usize = 24;
/// The grammar reads near this end of the file.
const FILE_BYTES: usize = 5000;

pub struct Input {
    pub values: [u64; 3],
    pub data: Vec<u8>,
}

/// It is large enough for the runtime to copy only a part of it.
pub type Output = [u8; 200];

impl Input {
    /// What `out` holds at the start. It differs from what the last run has left in the window.
    pub fn output(&self) -> Output {
        let seed = self
            .values
            .iter()
            .fold(0, |seed, value| seed * 31 + value % 251);
        let mut output = [0; _];
        fastrand::Rng::with_seed(seed + self.data.len() as u64).fill(&mut output);
        output
    }
}

pub fn file() -> File {
    let bytes: Vec<u8> = (0..FILE_BYTES).map(|at| (at * 7 % 251) as u8 + 1).collect();
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&bytes).unwrap();
    file
}

/// Values that are small, or at the edge of some type, or anything.
pub fn input(rng: &mut fastrand::Rng) -> Input {
    let gentle = rng.bool();
    let values = [(); 3].map(|()| match rng.u8(..4) {
        _ if gentle => rng.u64(..20),
        0 => rng.u64(..),
        1 => rng.i64(-3..20) as u64,
        _ => {
            let edge = 1u64 << [7, 8, 15, 16, 31, 32, 63][rng.usize(..7)];
            (if rng.bool() {
                edge
            } else {
                edge.wrapping_neg()
            })
            .wrapping_add_signed(rng.i64(-2..2))
        }
    });
    // Some are long enough for several strips of an unrolled loop.
    let limit = if rng.u8(..3) == 0 { 80 } else { 24 };
    let data = (0..rng.usize(..limit))
        .map(|_| if gentle { rng.u8(..8) } else { rng.u8(..) })
        .collect();
    Input { values, data }
}
