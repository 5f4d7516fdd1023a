//! Constants that are computed.

use crate::twins::value;

twins! {
    const fn squares(sign: i16) -> [i16; 40] {
        let (mut table, mut at) = ([0; 40], 0);
        while at < table.len() {
            table[at] = sign * (at * at) as i16;
            at += 1;
        }
        table
    }

    pub const FALLING: [i16; 40] = squares(-1);
    const PAIR: (u64, &[i16]) = (3u64.pow(20), &squares(2));
    const GRID: [[u8; 2]; 3] = {
        let mut grid = [[1, 2]; 3];
        grid[2] = (FALLING[30] as u16).to_be_bytes();
        grid
    };
    const NAMES: [&[u8]; 2] = [b"one", b"three"];
    const ZEROS: [u32; 100_000] = [0; 100_000];

    pub fn looks_up(at: usize) -> Result<(i16, u64, i16, u8)> {
        Ok((FALLING[at], PAIR.0, PAIR.1[at], GRID[at % 3][at % 2]))
    }

    pub fn changes_a_copy(at: usize) -> Result<(i16, i16, usize, u32)> {
        let (mut table, mut zeros) = (FALLING, ZEROS);
        table[at] += 1;
        zeros[at] += 1;
        Ok((table[3], FALLING[3], NAMES[at % 2].len(), zeros[3]))
    }
}

#[test]
fn a_table_is_computed_by_the_compiler() {
    for at in [0, 2, 5, 39, 40] {
        agree!(looks_up(at));
    }
    assert_eq!(optimised::FALLING, rust::FALLING);
    for compound in [optimised::looks_up(0), plain::looks_up(0)] {
        let listing = compound.program().to_string();
        assert!(!listing.contains("store"), "{listing}");
    }
}

#[test]
fn a_copy_of_a_table_can_change() {
    assert_eq!(agree!(changes_a_copy(3)), value((-8, -9, 5, 1)));
    assert_eq!(agree!(changes_a_copy(4)), value((-9, -9, 3, 0)));
}
