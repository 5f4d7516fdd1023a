//! Loads, stores, views and intrinsics.

use crate::*;
use cosy_isa::{DATA_ADDRESS, Endian, Instruction, Intrinsic, Label, Span, Type, view_address};

const NONE: u64 = u64::MAX;

/// Runs one intrinsic and gives r1, which starts as 77 and which a jump makes 99.
fn intrinsic(
    window: &mut [u8],
    make: impl FnOnce(&mut Builder, Label) -> Intrinsic,
) -> Result<u64, Reason> {
    let program = build(|b| {
        let jumped = b.label();
        let intrinsic = make(b, jumped);
        b.intrinsic(intrinsic);
        b.exit(1);
        b.bind(jumped);
        b.mov(R1, R1 + 22);
        b.exit(1);
    });
    compute(&program, &[77], window).map(|results| results[0])
}

#[test]
fn every_type_is_stored_and_loaded_in_both_orders() {
    let value = 0x8182_8384_8586_8788_u64;
    for (&ty, endian) in Type::ALL
        .iter()
        .flat_map(|ty| [(ty, Endian::Little), (ty, Endian::Big)])
    {
        let program = build(|b| {
            b.push(Instruction::Store {
                ty,
                endian,
                base: R2,
                offset: 1.into(),
                value: R1,
            });
            b.push(Instruction::Load {
                ty,
                endian,
                dst: R1,
                base: R0,
                offset: R2 + 1,
            });
            b.exit(1);
        });
        let mut want = value.to_le_bytes()[..ty.bytes() as usize].to_vec();
        if endian == Endian::Big {
            want.reverse();
        }
        let mut window = vec![0; want.len() + 3];
        assert_eq!(
            compute(&program, &[value, 3], &mut window),
            Err(Reason::BadAddress)
        );
        assert!(window.iter().all(|&byte| byte == 0));
        assert_eq!(
            compute(&program, &[value, 2], &mut window),
            Ok(vec![ty.fit(value)])
        );
        assert_eq!(window[3..], want);
    }
}

#[test]
fn regions_have_their_own_bounds() {
    let program = build(|b| {
        b.data(b"abc");
        b.push(Instruction::View {
            view: 5,
            range: Span::new(2, 3),
        });
        b.load(Type::U16, R1, R1);
        b.exit(1);
    });
    let load =
        |address| compute(&program, &[address], &mut [0, 1, 2, 3, 4, 5]).map(|results| results[0]);
    assert_eq!(
        load(DATA_ADDRESS + 1),
        Ok(u16::from_le_bytes(*b"bc").into())
    );
    assert_eq!(load(view_address(5) + 1), Ok(0x0403));
    for outside in [
        5,
        DATA_ADDRESS - 1,
        DATA_ADDRESS + 2,
        view_address(0),
        view_address(5) + 2,
        view_address(6),
        NONE,
    ] {
        assert_eq!(load(outside), Err(Reason::BadAddress), "{outside:#x}");
    }
}

#[test]
fn data_is_read_only_and_views_name_only_the_window() {
    let store = build(|b| {
        let data = b.data(b"abc");
        b.store(Type::U8, data.addr, R1);
    });
    assert_eq!(compute(&store, &[], &mut [0; 8]), Err(Reason::BadAddress));
    let bind = build(|b| {
        b.data(b"abc");
        b.push(Instruction::View {
            view: 0,
            range: Span::new(0, 8),
        });
        b.push(Instruction::View {
            view: 1,
            range: Span::new(R1, R2),
        });
    });
    for range in [[DATA_ADDRESS, 1], [view_address(0), 1], [1, 8], [1, NONE]] {
        assert_eq!(compute(&bind, &range, &mut [0; 8]), Err(Reason::BadAddress));
    }
    assert_eq!(compute(&bind, &[NONE, 0], &mut [0; 8]), Ok(vec![]));
}

#[test]
fn copies_may_overlap_and_a_bad_one_changes_nothing() {
    let mut window = *b"abcdef";
    let mut copy = |to, from: u64| {
        intrinsic(&mut window, |_, _| Intrinsic::Copy {
            to,
            from: from.into(),
        })
    };
    assert_eq!(copy(Span::new(1, 4), 0), Ok(77));
    assert_eq!(copy(Span::new(0, 4), 3), Err(Reason::BadAddress));
    assert_eq!(copy(Span::new(NONE, 0), NONE), Ok(77));
    intrinsic(&mut window, |b, _| Intrinsic::Copy {
        to: Span::new(0, 1),
        from: b.data(b"x").addr,
    })
    .unwrap();
    intrinsic(&mut window, |_, _| Intrinsic::Fill {
        to: Span::new(4, 2),
        byte: 0x12d.into(),
    })
    .unwrap();
    assert_eq!(&window, b"xabc--");
}

#[test]
fn texts_are_compared_and_found() {
    let (mut window, all) = (*b"abcabd", Span::new(0, 6));
    for (text, order, index) in [
        ("abd", NONE, 3),
        ("abc", 1, 0),
        ("abcabd", 0, 0),
        ("", 1, 0),
        ("abcabda", NONE, NONE),
    ] {
        let compare = |b: &mut Builder, _| Intrinsic::Compare {
            dst: R1,
            left: all,
            right: b.data(text.as_bytes()),
        };
        let find = |b: &mut Builder, _| Intrinsic::Find {
            dst: R1,
            haystack: all,
            needle: b.data(text.as_bytes()),
        };
        assert_eq!(
            (
                intrinsic(&mut window, compare),
                intrinsic(&mut window, find)
            ),
            (Ok(order), Ok(index)),
            "{text}"
        );
    }
    for (byte, index) in [(0x162, 1), (0, NONE)] {
        assert_eq!(
            intrinsic(&mut window, |_, _| Intrinsic::FindByte {
                dst: R1,
                haystack: all,
                byte: byte.into()
            }),
            Ok(index)
        );
    }
    let long = |_: &mut Builder, _| Intrinsic::Find {
        dst: R1,
        haystack: all,
        needle: Span::new(NONE, 4097),
    };
    assert_eq!(intrinsic(&mut window, long), Err(Reason::Limit));
}

#[test]
fn search_is_partition_point() {
    let keys = [-300i16, -1, 0, 0, 0, 7, 300];
    let mut window: Vec<u8> = keys
        .iter()
        .flat_map(|key| [&key.to_be_bytes()[..], &[0xff]].concat())
        .collect();
    window.pop();
    let mut search = |inclusive, count: u64, stride: u64, key: i64| {
        let (ty, endian) = (Type::I16, Endian::Big);
        let [keys, count, stride, key] = [0, count, stride, key as u64].map(Into::into);
        intrinsic(&mut window, |_, _| Intrinsic::Search {
            dst: R1,
            ty,
            endian,
            inclusive,
            keys,
            count,
            stride,
            key,
        })
    };
    for key in [-301, -300, -1, 0, 1, 300, 301] {
        assert_eq!(
            search(false, 7, 3, key.into()),
            Ok(keys.partition_point(|&k| k < key) as u64)
        );
        assert_eq!(
            search(true, 7, 3, key.into()),
            Ok(keys.partition_point(|&k| k <= key) as u64)
        );
    }
    assert_eq!(search(false, 0, 1000, 0), Ok(0));
    for (count, stride) in [(8, 3), (1 << 32, 0), (1, 1 << 32)] {
        assert_eq!(search(false, count, stride, -999), Err(Reason::BadAddress));
    }
}

#[test]
fn crc32c_has_the_check_value_and_continues() {
    let crc = |bytes, seed: u64| {
        intrinsic(&mut { *b"123456789" }, |_, _| Intrinsic::Crc32c {
            dst: R1,
            bytes,
            seed: seed.into(),
        })
    };
    assert_eq!(crc(Span::new(0, 9), 0), Ok(0xe306_9283));
    assert_eq!(
        crc(Span::new(4, 5), crc(Span::new(0, 4), 0).unwrap() | 1 << 40),
        Ok(0xe306_9283)
    );
}

#[test]
fn numbers_are_formatted_whole_or_not_at_all() {
    for (ty, value, text) in [
        (Type::U8, 256, "0"),
        (Type::I8, 128, "-128"),
        (Type::U64, NONE, "18446744073709551615"),
    ] {
        let format = |window: &mut [u8]| {
            let to = Span::new(0, window.len());
            intrinsic(window, |_, _| Intrinsic::Format {
                dst: R1,
                ty,
                to,
                value: value.into(),
            })
        };
        let mut window = vec![0; text.len()];
        assert_eq!(format(&mut window[1..]), Ok(NONE));
        assert!(window.iter().all(|&byte| byte == 0));
        assert_eq!(
            (format(&mut window), &window[..]),
            (Ok(text.len() as u64), text.as_bytes())
        );
    }
}

#[test]
fn numbers_are_parsed_as_rust_does() {
    let parse = |ty, text: &str| {
        intrinsic(&mut [], |b, invalid| Intrinsic::Parse {
            dst: R1,
            ty,
            text: b.data(text.as_bytes()),
            invalid,
        })
    };
    let texts = [
        "",
        "+",
        "-",
        "-0",
        "+5",
        "007",
        "127",
        "128",
        "-128",
        "-129",
        "255",
        "256",
        " 1",
        "1x",
        "18446744073709551615",
        "18446744073709551616",
    ];
    for text in texts {
        assert_eq!(
            parse(Type::U8, text),
            Ok(text.parse::<u8>().map_or(99, u64::from)),
            "{text}"
        );
        assert_eq!(
            parse(Type::I8, text),
            Ok(text.parse::<i8>().map_or(99, |value| value as u64)),
            "{text}"
        );
        assert_eq!(
            parse(Type::U64, text),
            Ok(text.parse().unwrap_or(99)),
            "{text}"
        );
    }
    assert_eq!(parse(Type::U8, &"0".repeat(4096)), Ok(0));
    assert_eq!(parse(Type::U8, &"0".repeat(4097)), Err(Reason::Limit));
}

#[test]
fn a_needle_that_changes_in_place_is_found_as_it_now_is() {
    const HAYSTACK: usize = 300;
    let (haystack, needle) = (Span::new(0, HAYSTACK), Span::new(HAYSTACK, 8));
    let program = build(|b| {
        for (dst, word) in [(R1, b"a~aaaa!a"), (R2, b"^aaaaaa@"), (R3, b"a~bbbb!b")] {
            b.mov(dst, u64::from_le_bytes(*word));
            b.store(Type::U64, HAYSTACK, dst);
            b.intrinsic(Intrinsic::Find {
                dst,
                haystack,
                needle,
            });
        }
        b.exit(3);
    });
    let mut window = [b'a'; HAYSTACK + 8];
    window[100..108].copy_from_slice(b"a~aaaa!a");
    window[HAYSTACK - 8..HAYSTACK].copy_from_slice(b"^aaaaaa@");
    assert_eq!(
        compute(&program, &[], &mut window),
        Ok(vec![100, HAYSTACK as u64 - 8, u64::MAX])
    );
}
