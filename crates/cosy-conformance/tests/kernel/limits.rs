//! Each limit, just below it and just past it.

use crate::*;
use cosy_isa::{DATA_ADDRESS, Intrinsic, view_address};
use cosy_sys as sys;
use libc::{E2BIG, ELOOP};

#[test]
fn instructions() {
    let mut rig = Rig::new(Mode::Plain, 1);
    let mut longest = build(|b| {
        (1..sys::COSY_MAX_INSNS).for_each(|_| b.mov(R1, R1 + 1));
        b.exit(1);
    });
    assert_eq!(
        rig.run(&Run::new(0), &longest).values(),
        [u64::from(sys::COSY_MAX_INSNS) - 1]
    );
    longest.push(nop(0));
    for sqes in [&longest[..], &[]] {
        assert_eq!(
            rig.try_load(sqes).unwrap_err(),
            (EINVAL, 0, Some(Reason::BadLength))
        );
    }
    assert_eq!(
        rig.run_inline(&Run::new(0), &[]).failure(),
        (0, Reason::BadLength, EINVAL)
    );
}

#[test]
fn the_last_instruction_can_jump_past_the_end() {
    let program = build(|b| {
        let end = b.label();
        b.jump(end);
        (1..sys::COSY_MAX_INSNS).for_each(|_| b.push(Instruction::Return));
        b.bind(end);
    });
    Rig::new(Mode::Plain, 1)
        .run(&Run::new(0), &program)
        .unwrap();
}

#[test]
fn values() {
    let values = Vec::from_iter(1..=sys::COSY_MAX_VALUES.into());
    let run = Run {
        values: values.clone(),
        ..Run::new(0)
    };
    let program = build(|b| b.exit(sys::COSY_MAX_VALUES as u8));
    let mut rig = Rig::new(Mode::Plain, 1);
    assert_eq!(rig.run(&run, &program), Ok(values));
    rig.start(&run.value(0), &program);
    assert_eq!(rig.wait_for(1), [(0, -EINVAL)]);
}

#[test]
fn results_and_views() {
    let rig = Rig::new(Mode::Plain, 1);
    for (opcode, most) in [
        (sys::COSY_OP_EXIT, sys::COSY_MAX_VALUES),
        (sys::COSY_OP_VIEW, sys::COSY_MAX_VIEWS - 1),
    ] {
        let load = |op: u32| {
            let mut sqe = Sqe::new(opcode as u8);
            sqe.0[std::mem::offset_of!(sys::cosy_insn, op)] = op as u8;
            rig.try_load(&[sqe]).err()
        };
        assert_eq!(
            [most, most + 1].map(load),
            [None, Some((EINVAL, 0, Some(Reason::BadField)))]
        );
    }
}

#[test]
fn slots() {
    allow_files(FILES);
    let (mut rig, file) = (Rig::new(Mode::Plain, 64), file_with(b""));
    let with_files = |count| Run {
        window_bytes: Run::MEMORY_BYTES + 8192,
        ..(0..count).fold(Run::new(0), |run, _| run.file(&file))
    };
    let open_until_full = build(|b| {
        let (name, full) = (b.data(b"/dev/null"), b.label());
        let top = b.here();
        b.try_step(R2, Step::open(Path::new(name), 0), full);
        b.mov(R1, R1 + 1);
        b.jump(top);
        b.bind(full);
        b.exit(2);
    });
    for given in [0, 1, sys::COSY_MAX_SLOTS] {
        let opened = u64::from(sys::COSY_MAX_SLOTS - given);
        assert_eq!(
            rig.run(&with_files(given), &open_until_full).values(),
            [opened, -libc::EMFILE as u64]
        );
    }
    rig.start(&with_files(sys::COSY_MAX_SLOTS + 1), &open_until_full);
    assert_eq!(rig.wait_for(1), [(0, -EINVAL)]);

    let close = build(|b| b.step(R0, Step::Close { file: R1.into() }));
    for slot in [1, sys::COSY_MAX_SLOTS.into(), 1 << 32, u64::MAX] {
        assert_eq!(
            rig.run(&with_files(1).value(slot), &close).failure(),
            (1, Reason::Step, EBADF)
        );
    }
}

#[test]
fn calls() {
    let program = build(|b| {
        let (function, deepest) = (b.here(), b.label());
        b.branch(Cond::Eq, Type::U64, R1, 0, deepest);
        b.mov(R1, R1 + -1);
        b.push(Instruction::Call { target: function });
        b.bind(deepest);
    });
    let (mut rig, most) = (Rig::new(Mode::Plain, 1), sys::COSY_MAX_CALLS.into());
    rig.run(&Run::new(0).value(most), &program).unwrap();
    assert_eq!(
        rig.run(&Run::new(0).value(most + 1), &program).failure(),
        (2, Reason::Limit, E2BIG)
    );
}

#[test]
fn undo_blocks() {
    let program = build(|b| {
        let top = b.here();
        arm(b, |_| {});
        b.repeat(R2, R1, top);
    });
    let (mut rig, most) = (Rig::new(Mode::Plain, 1), sys::COSY_MAX_UNDOS.into());
    rig.run(&Run::new(0).value(most), &program).unwrap();
    assert_eq!(
        rig.run(&Run::new(0).value(most + 1), &program).failure(),
        (2, Reason::Limit, E2BIG)
    );
}

#[test]
fn text() {
    let (mut rig, most) = (Rig::new(Mode::Plain, 1), sys::COSY_MAX_TEXT.into());
    rig.window.write(0, &[b'0'; 8192]);
    let text = Span::new(0, R1);
    let find = build(|b| {
        b.intrinsic(Intrinsic::Find {
            dst: R1,
            haystack: Span::new(0, 8192),
            needle: text,
        })
    });
    let parse = build(|b| {
        let invalid = b.here();
        b.intrinsic(Intrinsic::Parse {
            dst: R1,
            ty: Type::U8,
            text,
            invalid,
        });
    });
    for program in [find, parse] {
        rig.run(&Run::new(0).value(most), &program).unwrap();
        assert_eq!(
            rig.run(&Run::new(0).value(most + 1), &program).failure(),
            (0, Reason::Limit, E2BIG)
        );
    }
}

#[test]
fn paths() {
    let program = build(|b| b.step(R0, Step::open(Path::new(Span::new(0, R1)), 0)));
    let mut rig = Rig::new(Mode::Plain, 1);
    rig.window.write(0, &[b'/'; 4096]);
    rig.run(&Run::new(0).value(4095), &program).unwrap();
    assert_eq!(
        rig.run(&Run::new(0).value(4096), &program).failure(),
        (1, Reason::Step, libc::ENAMETOOLONG)
    );
    rig.window.write(1, &[0]);
    assert_eq!(
        rig.run(&Run::new(0).value(2), &program).failure(),
        (1, Reason::Step, EINVAL)
    );
}

#[test]
fn a_run_reaches_only_its_regions() {
    let (mut rig, file) = (Rig::new(Mode::Plain, 64), file_with(b"12345678"));
    // The window ends inside the registered buffer, and behind the frame.
    let end = u64::from(Run::new(0).window_bytes);
    let view = view_address(sys::COSY_MAX_VIEWS as u8 - 1);
    let accesses: [(Body, bool); 4] = [
        (|b| b.load(Type::U64, R2, R1), false),
        (
            |b| b.step(R0, Step::write_all_at(0, Span::new(R1, 8), 8)),
            false,
        ),
        (|b| b.store(Type::U64, R1, R2), true),
        (|b| b.step(R0, Step::read_at(0, Span::new(R1, 8), 0)), true),
    ];
    for (access, writes) in accesses {
        let program = build(|b| {
            b.data(b"constant");
            b.push(Instruction::View {
                view: sys::COSY_MAX_VIEWS as u8 - 1,
                range: Span::new(64, 8),
            });
            access(b);
        });
        let mut reason = |address| {
            rig.run(&Run::new(0).value(address).file(&file), &program)
                .err()
                .map(|failure| failure.reason)
        };
        assert_eq!([end - 8, view].map(&mut reason), [None; 2]);
        assert_eq!(reason(DATA_ADDRESS), writes.then_some(Reason::BadAddress));
        for outside in [
            end - 7,
            DATA_ADDRESS - 4,
            DATA_ADDRESS + 1,
            view_address(0),
            view + 1,
            view + (1 << 32),
            u64::MAX,
        ] {
            assert_eq!(reason(outside), Some(Reason::BadAddress), "{outside:#x}");
        }
    }
    assert_eq!(rig.window.read(end as usize, 8), [0; 8]);
}

#[test]
fn the_frame_lies_in_the_window_and_the_window_in_the_buffer() {
    let (mut rig, file) = (Rig::new(Mode::Plain, 1), file_with(b""));
    let (whole, frame_end) = (
        Run::new(0).window_bytes,
        Run::MEMORY_BYTES + size_of::<sys::cosy_frame>() as u32 + 4,
    );
    let sizes = [
        (frame_end, 0),
        (frame_end - 1, EINVAL),
        (whole, 0),
        (whole + 1, EFAULT),
        (sys::COSY_MAX_WINDOW + 1, EINVAL),
    ];
    for (window_bytes, errno) in sizes {
        rig.start(
            &Run {
                window_bytes,
                ..Run::new(0).file(&file)
            },
            &[nop(0)],
        );
        assert_eq!(rig.wait_for(1), [(0, -errno)], "{window_bytes}");
    }
}

#[test]
fn the_budget_bounds_work_between_io_steps() {
    let file = file_with(b"x");
    let turns = |body: Body| {
        build(|b| {
            let top = b.here();
            body(b);
            b.repeat(R1, 1000, top);
        })
    };
    let computing: [Body; 4] = [
        |_| {},
        |b| b.step(R0, Step::Nop),
        |b| b.step(R0, Step::Getpid),
        |b| b.step(R0, Step::Clock { clock: 0 }),
    ];
    let fill = build(|b| {
        b.intrinsic(Intrinsic::Fill {
            to: Span::new(0, 16_000),
            byte: 0.into(),
        })
    });
    for mut rig in Rig::all() {
        let mut run = |budget, program: &[Sqe]| {
            rig.run(
                &Run {
                    budget,
                    ..Run::new(0).file(&file)
                },
                program,
            )
        };
        for program in computing.map(turns).iter().chain([&fill]) {
            let (_, reason, errno) = run(500, program).failure();
            assert_eq!((reason, errno), (Reason::OutOfFuel, ELOOP));
            run(4000, program).unwrap();
        }
        run(
            500,
            &turns(|b| b.step(R0, Step::read_at(0, Span::new(0, 1), 0))),
        )
        .unwrap();
    }
}

#[test]
fn without_a_budget_a_loop_goes_on_to_its_end() {
    /// More than 2^28 fuel
    const TURNS: u64 = 1_100_000;
    // This is paid for by its length, and costs much less than as many instructions would.
    let program = build(|b| {
        let (top, invalid) = (b.here(), b.label());
        b.intrinsic(Intrinsic::Parse {
            dst: R2,
            ty: Type::U8,
            text: Span::new(0, sys::COSY_MAX_TEXT),
            invalid,
        });
        b.bind(invalid);
        b.repeat(R1, TURNS, top);
        b.exit(1);
    });
    let outcome = Rig::new(Mode::Plain, 1).run(&Run::new(0), &program);
    assert_eq!(outcome.values(), [TURNS]);
}

#[test]
fn programs_are_limited_only_as_fds_are() {
    allow_files(FILES);
    let rig = Rig::new(Mode::Plain, 1);
    let programs = Vec::from_iter((0..scaled(4100)).map(|_| rig.try_load(&[nop(0)])));
    assert!(programs.iter().all(Result::is_ok));
}
