//! `race`, and what its loser leaves behind.

use std::io::{Read, Write};

use crate::support::{runners, scaled};
use crate::twins::value;

twins! {
    pub fn quicker(first: u64, second: u64) -> Result<Vec<u64>> {
        let after = |millis| {
            thread::sleep(Duration::from_millis(millis));
            vec![millis]
        };
        Ok(race(|| after(first), || after(second)))
    }
}

/// Programs whose losers would never end as threads.
macro_rules! both {
    ($($items:tt)*) => {
        mod fast {
            cosy::cosy! { $($items)* }
        }
        mod slow {
            cosy::cosy! { #![optimize(false)] $($items)* }
        }
    };
}

both! {
    fn forever() {
        thread::sleep(Duration::from_secs(3600));
    }

    fn nap() {
        thread::sleep(Duration::from_millis(2));
    }

    fn is_closed(reader: &PipeReader) -> Result<bool> {
        reader.wait_readable(Some(Duration::ZERO))
    }

    #[inline(never)]
    fn take_byte(mut from: &PipeReader) -> Result<u8> {
        let mut byte = [0];
        from.read_exact(&mut byte)?;
        Ok(byte[0])
    }

    pub fn either(a: &PipeReader, b: &PipeReader) -> Result<u8> {
        race(|| take_byte(a), || take_byte(b))
    }

    pub fn unwinds() -> Result<(u8, bool, bool, Vec<u8>)> {
        let ((first, moved), (second, inner)) = (io::pipe()?, io::pipe()?);
        let mut log = Vec::new();
        let winner = race(
            || {
                let _moved = moved;
                let _guard = undo(|| log.push(1));
                thread::scope(|s| {
                    s.spawn(move || {
                        let _inner = &inner;
                        race(forever, || loop { nap() });
                    });
                    let handles = [1, 2, 3].map(|it| s.spawn(move || if it == 2 { forever() }));
                    handles.into_iter().for_each(|it| it.join().unwrap());
                });
                1
            },
            || {
                nap();
                2
            },
        );
        Ok((winner, is_closed(&first)?, is_closed(&second)?, log))
    }

    /// The heap and the slots would run out if a loser kept anything, or a second result were not dropped.
    pub fn leaks_nothing(turns: usize) -> Result<usize> {
        let mut sum = 0;
        for turn in 0..turns {
            let arm = |waits: bool| -> Result<(Vec<u8>, PipeReader)> {
                let (list, (reader, _writer)) = (Vec::with_capacity(1 << 20), io::pipe()?);
                if waits {
                    take_byte(&reader)?;
                }
                Ok((list, reader))
            };
            let late = || Ok((Vec::with_capacity(1 << 20), io::pipe()?.0));
            sum += race(|| arm(turn % 2 == 0), || arm(turn % 2 == 1))?.0.len() + 1;
            sum += race(late, || Ok::<_, Error>((vec![1u8; 1 << 16], io::pipe()?.0))).map(|_| 1)?;
            sum += race(|| Vec::<u8>::with_capacity(1 << 20), || Vec::with_capacity(1 << 20)).len();
        }
        Ok(sum)
    }

    pub fn in_a_pool() -> Result<[u8; 6]> {
        let mut winners = [0; 6];
        thread::scope(|s| {
            for (index, winner) in winners.iter_mut().enumerate() {
                let arm = move |own: usize| {
                    if index % 2 == own { nap() } else { forever() }
                    (index * 10 + own) as u8
                };
                s.spawn(move || *winner = race(|| arm(0), || arm(1)));
            }
        });
        Ok(winners)
    }
}

/// Runs a function of `both!` in every way, and gives each result to `check`.
macro_rules! each_way {
    ($function:ident($($argument:expr),*), $check:expr) => {
        for runner in runners() {
            $check(runner.run(fast::$function($($argument),*)).unwrap());
            $check(runner.run(slow::$function($($argument),*)).unwrap());
        }
    };
}

#[test]
fn the_first_result_counts() {
    assert_eq!(agree!(quicker(0, 1500)), value([0]));
    assert_eq!(agree!(quicker(1500, 1)), value([1]));
}

#[test]
fn the_loser_takes_nothing() {
    for runner in runners() {
        let ((mut a, mut to_a), (mut b, mut to_b)) =
            (std::io::pipe().unwrap(), std::io::pipe().unwrap());
        to_b.write_all(b"b").unwrap();
        assert_eq!(runner.run(fast::either(&a, &b)).unwrap(), b'b');
        to_a.write_all(b"a").unwrap();
        assert_eq!(runner.run(slow::either(&a, &b)).unwrap(), b'a');

        to_a.write_all(b"x").unwrap();
        to_b.write_all(b"x").unwrap();
        assert_eq!(runner.run(fast::either(&a, &b)).unwrap(), b'x');
        drop((to_a, to_b));
        let mut rest = Vec::new();
        a.read_to_end(&mut rest).unwrap();
        b.read_to_end(&mut rest).unwrap();
        assert_eq!(rest, b"x");
    }
}

#[test]
fn the_loser_leaves_its_scopes() {
    each_way!(unwinds(), |result| assert_eq!(
        result,
        (2, true, true, vec![1])
    ));
}

#[test]
fn races_in_a_loop_leak_nothing() {
    let turns = scaled(1100);
    each_way!(leaks_nothing(turns), |sum| assert_eq!(sum, 2 * turns));
}

#[test]
fn each_strand_of_a_pool_has_its_own_race() {
    each_way!(in_a_pool(), |winners| assert_eq!(
        winners,
        [0, 11, 20, 31, 40, 51]
    ));
}
