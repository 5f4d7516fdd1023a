//! `#[repr(C)]` structs with padding, in shared memory and as they cross.

use std::sync::atomic::Ordering::Relaxed;

use cosy::sync::{Memory, Mutex};

use crate::support::runners;
use records::{Cell, Padded};

#[cosy::shared]
mod records {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[repr(C)]
    pub struct Padded {
        pub flag: bool,
        pub wide: u64,
        pub bytes: [u8; 3],
        pub inner: Cell<i16>,
        pub real: f32,
        pub last: u8,
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[repr(C)]
    pub struct Cell<T>(pub u8, pub T);

    impl Padded {
        pub fn of(seed: u8) -> Padded {
            Padded {
                flag: seed % 2 == 1,
                wide: u64::MAX / 255 * seed as u64,
                bytes: [seed, 1, 2],
                inner: Cell(!seed, -(seed as i16)),
                real: seed as f32,
                last: seed ^ 0x55,
            }
        }
    }
}

cosy::cosy! {
    use super::layouts::records::{Cell, Padded};

    #[repr(C, align(64))]
    struct Line {
        hits: AtomicU16,
    }

    #[repr(C)]
    struct Whole {
        version: u8,
        lines: [Line; 2],
        unit: Mutex<()>,
        byte: Mutex<u8>,
        rows: Mutex<[Padded; 3]>,
        fixed: Cell<Padded>,
    }

    /// A `char` is not shareable, so a run has this without padding.
    #[derive(Debug, PartialEq)]
    #[repr(C)]
    struct Mixed {
        small: u8,
        letter: char,
        padded: Padded,
    }

    fn rotate(whole: &Memory<Whole>) -> (u8, u16, [Padded; 3]) {
        let (_unit, mut rows) = (whole.unit.lock().unwrap(), whole.rows.lock().unwrap());
        let before = *rows;
        rows[0] = whole.fixed.1;
        rows[1].inner.1 -= 1;
        rows[2] = Padded::of(whole.fixed.0);
        *whole.byte.lock().unwrap() += 1;
        (whole.version, whole.lines[1].hits.fetch_add(1, atomic::Ordering::Relaxed), before)
    }

    fn cross(one: Cell<u64>, many: &mut [Padded], mixed: Mixed) -> (Cell<u64>, Vec<Padded>, Option<Mixed>, Padded) {
        let all = many.to_vec();
        many.reverse();
        many[0].last = one.0;
        let (padded, small) = (mixed.padded, mixed.small + 1);
        (Cell(one.0, one.1 + 1), all, Some(Mixed { small, ..mixed }), padded)
    }

    fn sizes() -> [usize; 3] {
        [size_of::<Padded>(), size_of::<Line>(), size_of::<Whole>()]
    }

    fn in_registers(padded: &Padded) -> Padded {
        Padded { last: padded.bytes[0], ..*padded }
    }
}

#[test]
fn both_sides_find_each_field() {
    for runner in runners() {
        let line = |hits: u16| Line { hits: hits.into() };
        let whole = Memory::new(Whole {
            version: 9,
            lines: [line(1), line(500)],
            unit: Mutex::new(()),
            byte: Mutex::new(6),
            rows: Mutex::new([1, 2, 3].map(Padded::of)),
            fixed: Cell(200, Padded::of(77)),
        });
        let whole = whole.unwrap();
        let expected = [size_of::<Padded>(), size_of::<Line>(), size_of::<Whole>()];
        assert_eq!(runner.run(sizes()).unwrap(), expected);
        let seen = runner.run(rotate(&whole)).unwrap();
        assert_eq!(seen, (9, 500, [1, 2, 3].map(Padded::of)));
        let mut rows = [77, 2, 200].map(Padded::of);
        rows[1].inner.1 -= 1;
        assert_eq!(*whole.rows.lock().unwrap(), rows);
        assert_eq!(*whole.byte.lock().unwrap(), 7);
        let hits = whole.lines.each_ref().map(|line| line.hits.load(Relaxed));
        assert_eq!(hits, [1, 501]);
    }
}

#[test]
fn padded_structs_cross() {
    let mixed = |small| Mixed {
        small,
        letter: 'é',
        padded: Padded::of(8),
    };
    for runner in runners() {
        let mut many = [4, 5].map(Padded::of);
        let crossed = runner.run(cross(Cell(3, 1 << 40), &mut many, mixed(1)));
        let all = [4, 5].map(Padded::of).to_vec();
        let expected = (Cell(3, (1 << 40) + 1), all, Some(mixed(2)), Padded::of(8));
        assert_eq!(crossed.unwrap(), expected);
        let changed = |seed, last| Padded {
            last,
            ..Padded::of(seed)
        };
        assert_eq!(many, [changed(5, 3), Padded::of(4)]);
        let returned = runner.run(in_registers(&Padded::of(6))).unwrap();
        assert_eq!(returned, changed(6, 6));
    }
}
