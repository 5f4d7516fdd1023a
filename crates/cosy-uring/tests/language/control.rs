//! Control flow, patterns, references and the order of evaluation.

use std::io::ErrorKind;

use crate::twins::{Ending, value};

twins! {
    const LIMIT: u32 = 40;

    pub fn classify(number: u32, other: Option<i8>) -> Result<i64> {
        Ok(match (number, other) {
            (0, None) => -1,
            (1 | 2, _) => -2,
            (LIMIT, Some(..0)) => -3,
            (small @ 3..10, Some(offset)) if offset % 2 == 0 => small as i64 + offset as i64,
            (10..=LIMIT, Some(i8::MAX | 0)) => -4,
            (u32::MAX, ..) => -5,
            (large, _) => large.into(),
        })
    }

    pub fn guard_for_each_alternative(a: u8, b: u8) -> Result<(u8, u8)> {
        let mut tries = 0;
        let found = match (a, b) {
            (x, _) | (_, x) if { tries += 1; x > 5 } => x,
            _ => 0,
        };
        Ok((found, tries))
    }

    pub fn labels(limit: u32) -> Result<(u32, u32, u32)> {
        let mut visits = 0;
        let pair = 'search: {
            'rows: for row in 1..limit {
                let mut column = 0;
                while column < limit {
                    column += 1;
                    visits += 1;
                    if column > row {
                        continue 'rows;
                    } else if row * column == 24 {
                        break 'search (row, column);
                    }
                }
            }
            loop {
                if visits % 7 == 0 {
                    break (0, 0);
                }
                visits += 1;
            }
        };
        Ok((pair.0, pair.1, visits))
    }

    pub fn ranges(low: u8, high: u8, step: usize) -> Result<[u32; 7]> {
        let mut sums = [0u32; 7];
        for i in low..=high { sums[0] += i as u32; }
        for i in (low..high).rev() { sums[1] = sums[1].wrapping_mul(3) ^ i as u32; }
        for i in (low..=high).step_by(step) { sums[2] += i as u32; }
        for (n, i) in (low..high).step_by(step).enumerate() { sums[3] += n as u32 * i as u32; }
        for i in (low..=high).rev().skip(2).take(3) { sums[4] += i as u32; }
        for i in low as u32.. { if i > high as u32 { break; } sums[5] += 1; }
        for mut i in 250..=255u8 { i -= 1; sums[6] += (low..high).contains(&i) as u32; }
        Ok(sums)
    }

    fn half(number: u32) -> Option<u32> {
        (number % 2 == 0).then(|| number / 2)
    }

    pub fn options(number: u32) -> Result<(Option<u32>, u32, bool)> {
        let quarter = |number| half(half(number)?);
        let Some(first) = half(number).or(number.checked_sub(3)) else {
            return Err(Error::new(ErrorKind::InvalidData, "too small"));
        };
        let (mut rest, mut halvings) = (Some(first), 0);
        while let Some(value) = rest.take() && value > 0 {
            (rest, halvings) = (half(value), halvings + 1);
        }
        let late;
        if let Some(value) = quarter(number).filter(|&value| value > 1) { late = value; } else { late = 0; }
        let odd = half(number).ok_or(ErrorKind::Other).is_err();
        Ok((quarter(number).map(|value| value + late), halvings, odd || matches!(half(number), Some(n) if n > 4)))
    }

    fn bump(counter: &mut u32) -> u32 {
        *counter += 1;
        *counter
    }

    pub fn order(start: u32) -> Result<([u32; 4], u32, (u32, u32), u32)> {
        let (mut n, mut cells) = (start, [0; 4]);
        cells[bump(&mut n) as usize] = bump(&mut n);
        cells[n as usize - 2] += bump(&mut n);
        let sum = n + { n *= 2; n } + n;
        let pair = (n, bump(&mut n));
        let _ = n > 100 && bump(&mut n) > 0 || bump(&mut n) == 0;
        Ok((cells, sum, pair, n))
    }

    fn larger<'a>(a: &'a mut u32, b: &'a mut u32) -> &'a mut u32 {
        if *a > *b { a } else { b }
    }

    pub fn references(mut a: u32, mut b: u32) -> Result<(u32, u32, (u8, Option<u16>), [u8; 2])> {
        *larger(&mut a, &mut b) += 100;
        let mut target = &mut a;
        for turn in 0..3 {
            *target += turn;
            target = &mut b;
        }
        let mut nested = (1, Some(2));
        if let (first, Some(second)) = &mut nested {
            *first += 1;
            *second *= 5;
        }
        let mut bytes = [1, 2];
        let copy = bytes;
        let [ref mut head, _] = bytes;
        *head += copy[1];
        Ok((a, b, nested, [bytes[0], copy[0]]))
    }

    pub fn compare(a: (u8, i8), b: (u8, i8), c: Option<u8>) -> Result<[u8; 8]> {
        let all = [a == b, a != b, a < b, a <= b, a > b, a >= b, c == Some(a.0), c != None];
        let mut bits = [0; 8];
        for (bit, &holds) in bits.iter_mut().zip(&all) {
            *bit = holds as u8;
        }
        Ok(bits)
    }

    pub fn panics(which: u8) -> Result<u8> {
        assert!(which != 0, "not {which}");
        assert_eq!(which.min(2), 2);
        assert_ne!(which, 2, "{} is two", which);
        match which {
            3 => panic!(),
            4 => unreachable!("four"),
            5 => Ok(half(5).expect("odd") as u8),
            _ => Ok(which),
        }
    }

    pub fn kinds(errno: i32) -> Result<(u8, Option<i32>, Option<i32>)> {
        let error = Error::from_raw_os_error(errno);
        let class = match error.kind() {
            ErrorKind::NotFound | ErrorKind::AlreadyExists => 1,
            ErrorKind::PermissionDenied => 2,
            ErrorKind::Unsupported => 3,
            ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted => 4,
            ErrorKind::InvalidData | ErrorKind::WriteZero | ErrorKind::Other => 5,
            ErrorKind::InvalidInput | ErrorKind::InvalidFilename | ErrorKind::CrossesDevices => 6,
            _ => 0,
        };
        Ok((class, error.raw_os_error(), Error::from(error.kind()).raw_os_error()))
    }

    pub fn undone(fail_at: u8, log: &mut [u8; 3]) -> Result<()> {
        let [first, second, inner] = log;
        let _first = undo(|| *first = 1);
        let guard = undo(|| *second = 2);
        for turn in 0..2 {
            let _inner = undo(|| *inner += 1);
            if fail_at == turn {
                return Err(ErrorKind::InvalidData.into());
            }
        }
        let _ = 10 / (fail_at - 2);
        if fail_at == 3 {
            guard.dismiss();
        }
        Ok(())
    }
}

#[test]
fn patterns_choose_the_arm_that_rust_does() {
    for number in [0, 1, 2, 3, 9, 10, 40, 41, u32::MAX] {
        for other in [None, Some(-2), Some(0), Some(3), Some(127)] {
            agree!(classify(number, other));
        }
    }
    assert_eq!(agree!(guard_for_each_alternative(1, 9)), value((9, 2)));
    assert_eq!(agree!(guard_for_each_alternative(7, 9)), value((7, 1)));
}

#[test]
fn loops_end_where_they_do_in_rust() {
    for limit in [0, 3, 6, 9] {
        agree!(labels(limit));
    }
    for (low, high) in [(0, 0), (5, 2), (3, 17), (0, 255), (251, 255), (255, 255)] {
        for step in [0, 1, 4, 300, usize::MAX] {
            agree!(ranges(low, high, step));
        }
    }
}

#[test]
fn options_and_closures_pass_values_on() {
    assert_eq!(agree!(options(1)), Ending::Error(ErrorKind::InvalidData));
    for number in [0, 4, 7, 8, 10, 48] {
        agree!(options(number));
    }
}

#[test]
fn operands_are_evaluated_in_the_order_of_rust() {
    assert_eq!(agree!(order(0)), value(([0, 3, 1, 0], 15, (6, 7), 8)));
    assert_eq!(agree!(order(2)), Ending::Trap);
}

#[test]
fn references_reach_the_variable_chosen_at_run_time() {
    assert_eq!(
        agree!(references(5, 3)),
        value((105, 6, (2, Some(10)), [3, 1]))
    );
    agree!(references(3, 5));
}

#[test]
fn tuples_and_options_compare_by_their_parts() {
    let pairs = [(1, -1), (1, 1), (2, -1)];
    for (a, b) in pairs.into_iter().flat_map(|a| pairs.map(|b| (a, b))) {
        agree!(compare(a, b, Some(1)));
        agree!(compare(a, b, None::<u8>));
    }
}

#[test]
fn panics_end_the_run() {
    for which in 0..6 {
        assert_eq!(agree!(panics(which)), Ending::Trap);
    }
    assert_eq!(agree!(panics(6)), value(6));
}

#[test]
fn errnos_have_the_kinds_of_std() {
    for errno in 1..134 {
        agree!(kinds(errno));
    }
}

#[test]
fn undo_blocks_run_on_errors_traps_and_at_the_end_of_their_scope() {
    for (fail_at, expected) in [
        (0, [1, 2, 1]),
        (1, [1, 2, 2]),
        (2, [1, 2, 2]),
        (3, [1, 0, 2]),
        (4, [1, 2, 2]),
    ] {
        let mut log = [0; 3];
        let ending = crate::twins::in_rust(|| rust::undone(fail_at, &mut log));
        assert_eq!(log, expected);
        for ring in crate::support::rings() {
            for undone in [optimised::undone, plain::undone] {
                let mut log = [0; 3];
                assert_eq!(
                    crate::twins::ending(ring.run_blocking(undone(fail_at, &mut log))),
                    ending
                );
                assert_eq!(log, expected, "failing at {fail_at}");
            }
        }
    }
}
