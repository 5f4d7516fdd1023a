//! A `spawn` in a loop, each of whose strands has a frame of a pool.

use crate::support::rings;
use crate::twins::{Ending, value};

twins! {
    fn nap() {
        thread::sleep(Duration::from_millis(1));
    }

    /// Its array and its variables must outlast a step.
    fn work(seed: usize) -> usize {
        let mut bytes = [0u8; 600];
        bytes[seed % 600] = 3;
        nap();
        seed * 1000 + bytes.iter().position(|&it| it == 3).unwrap()
    }

    pub fn from_fn() -> Result<usize> {
        Ok(thread::scope(|s| {
            let handles: [_; 100] = std::array::from_fn(|index| s.spawn(move || work(index)));
            handles.into_iter().fold(0, |sum: usize, it| sum.wrapping_mul(3).wrapping_add(it.join().unwrap()))
        }))
    }

    pub fn mapped(seeds: [usize; 3]) -> Result<[usize; 3]> {
        Ok(thread::scope(|s| seeds.map(|seed| s.spawn(move || work(seed))).map(|it| it.join().unwrap())))
    }

    pub fn collected(seeds: &[u32]) -> Result<Vec<usize>> {
        Ok(thread::scope(|s| {
            let handles = seeds.iter().map(|&seed| s.spawn(move || work(seed as usize))).collect::<Vec<_>>();
            handles.into_iter().map(|it| it.join().unwrap()).collect()
        }))
    }

    pub fn taken(seeds: &[u32]) -> Result<usize> {
        Ok(thread::scope(|s| {
            let handles: Vec<_> = seeds.iter().take(200).map(|seed| s.spawn(|| work(*seed as usize))).collect();
            handles.into_iter().map(|it| it.join().unwrap()).sum()
        }))
    }

    pub fn asserted(seeds: &[u32]) -> Result<usize> {
        assert!(seeds.len() <= 300);
        Ok(thread::scope(|s| Vec::from_iter(seeds.iter().map(|_| s.spawn(nap))).len()))
    }

    pub fn pushed(count: usize) -> Result<Vec<String>> {
        thread::scope(|s| {
            let mut handles = Vec::new();
            for index in 0..count.min(150) {
                let mut text = format!("{index}:");
                handles.push(s.spawn(|| {
                    nap();
                    text.push('x');
                    text
                }));
            }
            let mut all = Vec::new();
            while let Some(handle) = handles.pop() {
                all.push(handle.join().map_err(|_| ErrorKind::Other)?);
            }
            Ok(all)
        })
    }

    pub fn rounds(count: u32) -> Result<usize> {
        let (mut round, mut sum) = (0, 0);
        thread::scope(|s| {
            while round < count {
                let mut handles = Vec::new();
                let mut index = 0;
                while index <= 69 {
                    handles.push(s.spawn(move || vec![index; 3]));
                    index += 1;
                }
                handles.truncate(50);
                sum += handles.into_iter().take(40).map(|it| it.join().unwrap()[2]).sum::<usize>();
                round += 1;
            }
        });
        Ok(sum)
    }

    pub fn chunks(len: usize) -> Result<u64> {
        let mut numbers = vec![0u32; len];
        thread::scope(|s| {
            for (index, chunk) in numbers.chunks_mut(3).enumerate() {
                s.spawn(move || chunk.fill(work(index) as u32));
            }
        });
        Ok(numbers.iter().fold(0, |hash: u64, &it| hash.wrapping_mul(31) ^ it as u64))
    }

    pub fn moved_arrays() -> Result<[u32; 4]> {
        let mut sums = [0; 4];
        thread::scope(|s| {
            let mut bytes = [1u8; 512];
            for sum in &mut sums {
                let scale = move |it: u32| it * bytes[0] as u32;
                s.spawn(move || {
                    nap();
                    bytes[1] += 1;
                    *sum = scale(bytes.iter().map(|&it| it as u32).sum());
                });
                bytes[0] += 1;
            }
        });
        Ok(sums)
    }

    pub fn nested() -> Result<[[usize; 3]; 4]> {
        let mut table = [[0; 3]; 4];
        thread::scope(|s| {
            for (row, cells) in table.iter_mut().enumerate() {
                s.spawn(move || {
                    let (own, mut extra) = ([row; 80], 0);
                    thread::scope(|s| {
                        s.spawn(|| extra = work(own[79]));
                        for (column, cell) in cells.iter_mut().enumerate() {
                            let own = &own;
                            s.spawn(move || {
                                thread::scope(|s| {
                                    s.spawn(|| *cell = work(column) + own[column] * 100);
                                })
                            });
                        }
                    });
                    cells[0] += extra;
                });
            }
        });
        Ok(table)
    }

    #[inline(never)]
    fn crowded(seed: u64) -> u64 {
        let next = |it: u64| (it * 7 + 1, it ^ 5, it * it, it / 3, it + seed, it % 11, it * 9, it | 64);
        let (a, b, c, d, e) = (next(seed), next(seed + 1), next(seed + 2), next(seed + 3), next(seed + 4));
        nap();
        let mix = |sum: u64, it: (u64, u64, u64, u64, u64, u64, u64, u64)| {
            (sum.rotate_left(9) ^ it.0).wrapping_add(it.1 * it.2 + it.3 * it.4 + it.5 * it.6 + it.7)
        };
        mix(mix(mix(mix(mix(0, a), b), c), d), e)
    }

    pub fn spills(first: u64) -> Result<[u64; 5]> {
        Ok(thread::scope(|s| {
            let start = |index| s.spawn(move || crowded(first + index as u64));
            std::array::from_fn(start).map(|it| it.join().unwrap())
        }))
    }

    pub fn undone(mut out: &PipeWriter, last: u8) -> Result<()> {
        out.flush()?;
        thread::scope(|s| {
            for index in 0..4u8 {
                s.spawn(move || {
                    let mark = b'a' + index;
                    let guard = undo(|| _ = (&*out).write(&[mark]));
                    thread::sleep(Duration::from_millis(if index == last { 5 } else { 600_000 }));
                    assert!(index != last);
                    guard.dismiss();
                });
            }
        });
        Ok(())
    }
}

#[test]
fn arrays_hold_handles() {
    assert_ne!(agree!(from_fn()), Ending::Trap);
    assert_eq!(
        agree_every_way!(mapped([1, 2, 3])),
        value([1001, 2002, 3003])
    );
}

#[test]
fn vecs_hold_handles() {
    let seeds = Vec::from_iter(0..300);
    assert_eq!(agree!(collected(&seeds[..0])), value([0; 0]));
    assert_ne!(agree!(collected(&seeds[..64])), Ending::Trap);
    assert_eq!(agree!(taken(&seeds)), value(1001 * 199 * 100));
    assert_eq!(agree!(asserted(&seeds)), value(300));
    assert_ne!(agree!(pushed(999)), Ending::Trap);
}

#[test]
fn frames_are_used_again() {
    assert_eq!(agree!(rounds(5)), value(5 * 39 * 20));
    assert_ne!(agree_every_way!(chunks(1000)), Ending::Trap);
}

#[test]
fn too_many_handles_end_the_run_with_advice() {
    for ring in rings() {
        let error = ring.run_blocking(optimised::collected(&[0; 65]));
        let message = error.unwrap_err().to_string();
        assert!(
            message.contains("64 handles") && message.contains("`take`"),
            "{message}"
        );
    }
}

#[test]
fn each_strand_has_its_own_memory() {
    assert_eq!(
        agree!(moved_arrays()),
        value([513, 514 * 2, 515 * 3, 516 * 4])
    );
    assert_ne!(agree!(nested()), Ending::Trap);
    assert_ne!(agree!(spills(3)), Ending::Trap);
}

#[test]
fn a_panic_runs_the_undo_blocks_of_every_strand() {
    let _ = rust::undone;
    for ring in rings() {
        for undone in [optimised::undone, plain::undone] {
            let (reader, writer) = std::io::pipe().unwrap();
            let error = ring.run_blocking(undone(&writer, 1)).unwrap_err();
            assert_eq!(error.kind(), cosy::ErrorKind::Panic);
            drop(writer);
            assert_eq!(std::io::read_to_string(reader).unwrap(), "dcba");
        }
    }
}
