//! What strands borrow, take over and give back.

use std::io::ErrorKind;

use crate::twins::{Ending, value};

twins! {
    struct Job {
        name: String,
        bytes: [u8; 100],
        out: PipeWriter,
    }

    fn is_closed(reader: &PipeReader) -> Result<bool> {
        reader.wait_readable(Some(Duration::ZERO))
    }

    fn nap() {
        thread::sleep(Duration::from_millis(1));
    }

    pub fn two(a: u32, b: u32) -> Result<(u32, u32)> {
        Ok(thread::scope(|s| {
            let sum = s.spawn(|| a + b);
            let product = s.spawn(move || a * b);
            (product.join().unwrap(), sum.join().expect("no panic"))
        }))
    }

    pub fn borrows(n: u64) -> Result<(u64, (u8, u64), [u16; 3], Vec<u64>)> {
        let (mut count, mut pair, mut array, mut list) = (1, (2, 3), [0; 3], vec![n]);
        let second = &mut pair.1;
        thread::scope(|s| {
            s.spawn(|| {
                nap();
                count += n;
                array[1] = 7;
            });
            s.spawn(move || *second *= n);
            s.spawn(|| list.extend([1, 2, 3]));
        });
        Ok((count, pair, array, list))
    }

    /// Neither can end without the other.
    pub fn ping_pong(turns: u8) -> Result<u8> {
        let ((mut a_in, mut a_out), (mut b_in, mut b_out)) = (io::pipe()?, io::pipe()?);
        thread::scope(|s| {
            let echo = s.spawn(move || -> Result<()> {
                let mut byte = [0];
                while a_in.read(&mut byte)? == 1 {
                    b_out.write_all(&[byte[0] + 2])?;
                }
                Ok(())
            });
            let mut byte = [0];
            for _ in 0..turns {
                a_out.write_all(&byte)?;
                b_in.read_exact(&mut byte)?;
            }
            drop(a_out);
            echo.join().unwrap()?;
            Ok(byte[0])
        })
    }

    pub fn error_waits(fails: bool) -> Result<(bool, u8)> {
        let mut done = 0;
        let result = thread::scope(|s| {
            s.spawn(|| {
                nap();
                done = 1;
            });
            if fails {
                File::open("/no/such/file")?;
            }
            Ok::<_, Error>(())
        });
        Ok((result.is_err(), done))
    }

    pub fn error_is_a_value(passes_on: bool) -> Result<bool> {
        thread::scope(|s| {
            let opened = s.spawn(|| File::open("/no/such/file")).join().unwrap();
            if passes_on { opened.map(|_| true) } else { Ok(opened.is_ok()) }
        })
    }

    pub fn traps(index: usize) -> Result<u8> {
        let bytes = [1, 2, 3];
        thread::scope(|s| {
            s.spawn(nap);
            s.spawn(|| bytes[index]);
        });
        Ok(0)
    }

    pub fn gives(n: u8) -> Result<([u8; 600], String, u8)> {
        thread::scope(|s| {
            let array = s.spawn(|| [n; 600]);
            let text = s.spawn(|| format!("{n} {:.1}", n as f64 / 2.0));
            let file = s.spawn(|| -> Result<PipeReader> {
                let (reader, mut writer) = io::pipe()?;
                writer.write_all(&[n])?;
                Ok(reader)
            });
            let mut byte = [0];
            file.join().unwrap()?.read_exact(&mut byte)?;
            Ok((array.join().unwrap(), text.join().unwrap(), byte[0]))
        })
    }

    /// A result that nobody takes is dropped, whether the handle or the strand goes first.
    pub fn unclaimed(waits: bool) -> Result<(bool, bool)> {
        let (reader, writer) = io::pipe()?;
        let before = thread::scope(|s| {
            let handle = s.spawn(|| writer);
            while waits && !handle.is_finished() {}
            is_closed(&reader)
        })?;
        Ok((before, is_closed(&reader)?))
    }

    pub fn takes_fields() -> Result<(usize, bool, u8)> {
        let (reader, out) = io::pipe()?;
        let job = Job { name: String::from("seven"), bytes: [4; 100], out };
        let len = thread::scope(|s| s.spawn(move || job.name.len()).join().unwrap());
        let is_early = is_closed(&reader)?;
        thread::scope(|s| {
            s.spawn(|| {
                let mut out = job.out;
                out.write_all(&job.bytes[..1]).unwrap();
            });
        });
        let mut all = Vec::new();
        (&reader).read_to_end(&mut all)?;
        Ok((len, is_early, all[0]))
    }

    #[inline(never)]
    fn slowly(seed: u8) -> u32 {
        let bytes = [seed; 700];
        nap();
        bytes.iter().map(|&it| it as u32).sum()
    }

    fn inlined(seed: u8) -> u32 {
        let mut bytes = [0; 700];
        bytes.fill(seed);
        nap();
        bytes.iter().map(|&it| it as u32).sum()
    }

    fn start<'s>(s: &'s thread::Scope<'s, '_>, seed: u8) -> thread::ScopedJoinHandle<'s, u32> {
        s.spawn(move || slowly(seed) + inlined(seed + 1))
    }

    #[inline(never)]
    fn both(seed: u8) -> u32 {
        thread::scope(|s| {
            let (a, b) = (start(s, seed), start(s, seed + 10));
            let own = slowly(seed + 20) + inlined(seed + 30);
            let joined: thread::Result<u32> = a.join();
            joined.unwrap_or(0) * 3 + b.join().unwrap() * 2 + own
        })
    }

    pub fn helpers(seed: u8) -> Result<(u32, u32)> {
        Ok(thread::scope(|s| {
            let other = s.spawn(|| both(seed + 1));
            (both(seed), other.join().unwrap())
        }))
    }

    pub fn outer_scope_from_inner() -> Result<(u8, u8, u8)> {
        let (mut a, mut b) = (0, 0);
        let (mut reader, mut writer) = io::pipe()?;
        let c = thread::scope(|outer| -> Result<u8> {
            let early = outer.spawn(|| 5);
            thread::scope(|inner| {
                outer.spawn(|| a = reader.read(&mut [0]).unwrap() as u8);
                inner.spawn(|| {
                    nap();
                    b = 2;
                });
            });
            writer.write_all(b"x")?;
            Ok(early.join().unwrap() + b)
        })?;
        Ok((a, b, c))
    }
}

#[test]
fn strands_give_their_results() {
    assert_eq!(agree_every_way!(two(3, 4)), value((12, 7)));
    assert_ne!(agree!(gives(9)), Ending::Trap);
}

#[test]
fn strands_change_what_they_borrow() {
    let expected = value((6, (2, 15), [0, 7, 0], [5, 1, 2, 3]));
    assert_eq!(agree!(borrows(5)), expected);
}

#[test]
fn strands_wait_for_each_other() {
    assert_eq!(agree_every_way!(ping_pong(20)), value(40));
}

#[test]
fn a_scope_joins_its_strands_after_an_error() {
    assert_eq!(agree!(error_waits(true)), value((true, 1)));
    assert_eq!(agree!(error_waits(false)), value((false, 1)));
}

#[test]
fn an_error_of_a_strand_is_a_value() {
    assert_eq!(agree!(error_is_a_value(false)), value(false));
    let missing = Ending::Error(ErrorKind::NotFound);
    assert_eq!(agree!(error_is_a_value(true)), missing);
}

#[test]
fn a_trap_in_a_strand_ends_the_run() {
    assert_eq!(agree!(traps(2)), value(0));
    assert_eq!(agree_every_way!(traps(3)), Ending::Trap);
}

#[test]
fn a_result_that_is_not_joined_is_dropped() {
    assert_eq!(agree!(unclaimed(true)), value((false, true)));
    assert_eq!(agree!(unclaimed(false)), value((false, true)));
}

#[test]
fn a_closure_takes_only_the_fields_that_it_names() {
    assert_eq!(agree!(takes_fields()), value((5, false, 4)));
}

#[test]
fn each_strand_has_the_arrays_of_its_helpers() {
    assert_ne!(agree!(helpers(1)), Ending::Trap);
}

#[test]
fn an_inner_scope_waits_only_for_its_own_strands() {
    assert_eq!(agree!(outer_scope_from_inner()), value((1, 2, 7)));
}

/// The array of a variant that the value is not has no place of its own.
mod other_variants {
    use crate::twins::value;

    twins! {
        #[derive(Clone, Copy)]
        enum Shape {
            Flat([u8; 4]),
            Deep([u32; 2], u64),
        }

        fn weight(shape: Shape) -> u64 {
            match shape {
                Shape::Flat(bytes) => bytes[3].into(),
                Shape::Deep(words, more) => u64::from(words[1]) ^ more,
            }
        }

        pub fn in_strands(seed: u64) -> Result<u64> {
            let shape = Shape::Deep([1, seed as u32], seed);
            let lent = &shape;
            let copies = thread::scope(|s| {
                let handles = [1, 2].map(|turn: u64| s.spawn(move || {
                    thread::yield_now();
                    (*lent, seed.wrapping_mul(turn).rotate_left(9) ^ weight(*lent))
                }));
                handles.map(|handle| handle.join().unwrap())
            });
            Ok(weight(copies[0].0) ^ copies[1].1)
        }

        pub fn in_a_loop(seed: u64, turns: usize) -> Result<u64> {
            let (deep, flat) = (Shape::Deep([1, seed as u32], seed), Shape::Flat([seed as u8; 4]));
            let (mut lent, mut copies) = (&deep, Vec::new());
            for _ in 0..turns {
                copies.push(*lent);
                lent = &flat;
            }
            Ok(copies.into_iter().map(weight).fold(0, |sum, it| sum ^ it))
        }
    }

    #[test]
    fn an_enum_is_copied_through_a_reference_in_a_variable() {
        let seed = 0xfedc_ba98_0000_0007u64;
        let rest = seed.wrapping_mul(2).rotate_left(9);
        assert_eq!(agree!(in_strands(seed)), value(rest));
        assert_eq!(agree!(in_a_loop(seed, 2)), value(seed));
    }
}
