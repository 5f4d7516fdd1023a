//! Runs that must end with an error, and what the error says.

use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use cosy::build::{self, AluOp, Builder, Instruction, Intrinsic, Path, Sqe, Step, Type};
use cosy::{Arguments, Compound, ErrorKind, Program, Ring};

use crate::kit::*;
use crate::support::{Way, in_own_process, open_fds, rings, runners, runners_with};

pub fn endless() -> Program {
    program(|b| {
        let again = b.here();
        b.jump(again);
    })
}

#[test]
fn a_refused_program_names_its_instruction_and_reason() {
    let mut builder = Builder::new("refused");
    builder.step(NONE, Step::Nop);
    let mut sqes = builder.finish().unwrap().sqes().to_vec();
    sqes.push(Sqe::new(200));
    let code = build::Program::from_sqes("refused", sqes, 0);
    let packed = Program::from_static(code.to_bytes().leak(), file!(), |_, _, _| unreachable!(), 0);
    let mut errors = vec![Program::new(code).unwrap_err()];
    errors.extend(runners().map(|runner| runner.run(call(&packed, Arguments::new())).unwrap_err()));
    for error in errors {
        assert_eq!(
            (error.kind(), error.instruction()),
            (ErrorKind::Refused, Some(1))
        );
        assert!(
            error.to_string().contains(build::Reason::BadOpcode.name()),
            "{error}"
        );
    }
}

#[test]
fn a_budget_ends_an_endless_computation() {
    let endless = program(|b| {
        let (to, again) = (b.reserve(16 << 10, 64), b.here());
        b.intrinsic(Intrinsic::Copy { to, from: to.addr });
        b.jump(again);
    });
    for ring in rings() {
        let error = ring
            .run_blocking(call(&endless, Arguments::new()).budget(1 << 20))
            .unwrap_err();
        assert_eq!(
            (error.kind(), error.errno()),
            (ErrorKind::OutOfFuel, libc::ELOOP)
        );
    }
}

#[test]
fn a_compounds_budget_overrides_the_rings() {
    let count = program(|b| {
        let again = b.here();
        b.repeat(R1, 200_000, again);
        b.exit(1);
    });
    for runner in runners_with(Ring::builder().budget(1000), &[Way::Blocking, Way::Local]) {
        let count = || call(&count, Arguments::new());
        assert_eq!(
            runner.run(count()).unwrap_err().kind(),
            ErrorKind::OutOfFuel
        );
        assert_eq!(runner.run(count().budget(1 << 20)).unwrap(), 200_000);
    }
}

#[test]
fn no_budget_cuts_off_a_long_copy_or_a_busy_connection() {
    // Each spends many budgets in all.
    let bytes = pattern(100 * 4096);
    for runner in runners_with(Ring::builder().budget(20), &[Way::Blocking, Way::Local]) {
        let (from, to) = (file_of(&bytes), file_of(b""));
        runner
            .run(call(&COPY, with(&from).file(to.as_fd())))
            .unwrap();
        assert!(content_of(&to) == bytes);

        let (ours, mut peer) = UnixStream::pair().unwrap();
        let client = std::thread::spawn(move || {
            for _ in 0..50 {
                std::io::Write::write_all(&mut peer, b"x").unwrap();
                std::io::Read::read_exact(&mut peer, &mut [0]).unwrap();
            }
            peer.shutdown(std::net::Shutdown::Write).unwrap();
            peer
        });
        runner
            .run(call(&COPY, with(&ours).file(ours.as_fd())))
            .unwrap();
        client.join().unwrap();
    }
}

#[test]
fn a_deadline_ends_a_wait_a_computation_and_endless_io() {
    let (zero, null) = (
        File::open("/dev/zero").unwrap(),
        File::create("/dev/null").unwrap(),
    );
    let (endless, nap) = (endless(), one_step(sleep(SHORT * 1000)));
    for runner in runners() {
        let (silent, _peer) = UnixStream::pair().unwrap();
        for compound in [
            call(&READ, with(&silent).bytes(b"x")),
            call(&nap, Arguments::new()),
            call(&endless, Arguments::new()).budget(u64::MAX),
            call(&COPY, with(&zero).file(null.as_fd())),
        ] {
            let error = runner.run(compound.deadline(SHORT)).unwrap_err();
            assert_eq!(
                (error.kind(), error.errno()),
                (ErrorKind::Deadline, libc::ETIME)
            );
        }
    }
    for runner in runners_with(Ring::builder().deadline(SHORT), &[Way::Blocking]) {
        assert_eq!(
            runner.run(call(&nap, Arguments::new())).unwrap_err().kind(),
            ErrorKind::Deadline
        );
    }
}

#[test]
fn traps_have_their_own_kinds() {
    let divide = program(|b| b.alu(AluOp::Div, Type::U64, R1, R1, R2));
    let overflow = program(|b| b.alu(AluOp::Sub, Type::U64, R1, R1, 1));
    let outside = program(|b| b.load(Type::U8, R1, 1 << 20));
    let cases = [
        (divide, ErrorKind::DivideByZero),
        (overflow, ErrorKind::Overflow),
        (outside, ErrorKind::BadAddress),
    ];
    for runner in runners() {
        for (program, kind) in &cases {
            let error = runner.run(call(program, Arguments::new())).unwrap_err();
            assert_eq!(
                (error.kind(), error.location().unwrap().file),
                (*kind, file!())
            );
        }
    }
}

#[test]
fn an_error_that_is_raised_again_blames_its_step() {
    let raise = program(|b| {
        let (step, handler) = (b.here(), b.label());
        b.try_step(R4, Step::Close { file: 9.into() }, handler);
        b.bind(handler);
        b.wrapping(AluOp::Sub, Type::I64, R4, NONE, R4);
        let fail = Instruction::Fail {
            errno: R4.into(),
            detail: (1u64 << 32 | 7).into(),
        };
        b.push_with_index(fail, step, 32);
    });
    let own = program(|b| {
        b.locate(12, 3, "bad page");
        b.push(Instruction::Fail {
            errno: cosy::build::COSY_ERROR_INVALID_DATA.into(),
            detail: 0.into(),
        });
    });
    for ring in rings() {
        let error = ring
            .run_blocking(call(&raise, Arguments::new()))
            .unwrap_err();
        assert_eq!(
            (error.errno(), error.operation(), error.progress()),
            (libc::EBADF, Some("close"), 7)
        );
        let error = ring.run_blocking(call(&own, Arguments::new())).unwrap_err();
        assert_eq!(error.io_kind(), std::io::ErrorKind::InvalidData);
        assert_eq!(
            error.to_string(),
            format!("bad page: invalid data, at {}:12:3", file!())
        );
    }
}

#[test]
fn undo_blocks_run_newest_first_and_never_wait() {
    let undone = program(|b| {
        let (older, newer) = (b.label(), b.label());
        let (first, second) = (b.data(b"1"), b.data(b"2"));
        b.push(Instruction::Arm { target: older });
        b.push(Instruction::Arm { target: newer });
        b.step(NONE, Step::Close { file: 9.into() });
        b.bind(older);
        b.step(NONE, Step::write_all(1, second));
        b.push(Instruction::Return);
        b.bind(newer);
        b.step(NONE, Step::write_all(1, first));
        b.step(NONE, Step::read(0, buffer()));
        b.step(NONE, Step::write_all(1, first));
        b.push(Instruction::Return);
    });
    for runner in runners() {
        let ((silent, _peer), log) = (UnixStream::pair().unwrap(), file_of(b""));
        let error = runner.run(call(&undone, with(&silent).bytes(b"x").file(log.as_fd())));
        assert_eq!(error.unwrap_err().errno(), libc::EBADF);
        assert_eq!(content_of(&log), b"12");
    }
}

#[test]
fn files_are_returned_all_or_none_and_closed_unless_taken() {
    in_own_process(|| {
        // Returns a file that it opens, twice, and then the slot in its second register.
        let give = program(|b| {
            let null = b.data(b"/dev/null");
            b.step(R1, Step::open(Path::new(null), 0));
            b.mov(R3, R1);
            b.push(Instruction::Exit {
                results: 4,
                files: 0b111.into(),
            });
        });
        for runner in runners() {
            let argument = file_of(b"mine");
            let run = |slot| {
                runner.run(Compound::new(
                    &give,
                    with(&argument).value(slot),
                    |results| [1, 1, 2, 3].map(|index| results.take_file(index).map(File::from)),
                ))
            };
            run(0).unwrap();
            let before = open_fds();
            let files = run(0).unwrap();
            assert_eq!(
                files.each_ref().map(Option::is_some),
                [true, false, true, false]
            );
            assert_eq!(content_of(files[0].as_ref().unwrap()), b"mine");
            assert_eq!(run(9).unwrap_err().errno(), libc::EBADF);
            assert_eq!(open_fds(), before + 2);
        }
    });
}

#[test]
fn too_many_arguments_are_refused_by_name() {
    let (nop, file) = (one_step(Step::Nop), file_of(b""));
    let values = |count| (0..count).fold(Arguments::new(), Arguments::value);
    for ring in rings() {
        let refusal = |arguments| {
            ring.run_blocking(call(&nop, arguments))
                .unwrap_err()
                .to_string()
        };
        ring.run_blocking(call(&nop, values(16))).unwrap();
        assert_eq!(
            refusal(values(15).bytes(b"x")),
            "the arguments take 17 registers, and the limit is 16"
        );
        let files = |count| Arguments::new().files(std::iter::repeat_n(file.as_fd(), count));
        ring.run_blocking(call(&nop, files(1024))).unwrap();
        assert!(refusal(files(usize::MAX)).contains("limit of 1024"));
        let huge = program(|b| _ = b.reserve(1 << 30, 8));
        let error = ring
            .run_blocking(call(&huge, Arguments::new()))
            .unwrap_err();
        assert!(
            error.to_string().ends_with("the limit is 1073741824"),
            "{error}"
        );
    }
}

#[test]
fn result_bytes_outside_of_the_window_are_an_error() {
    let same = program(|b| b.exit(2));
    let decode = |r: &mut cosy::Results<'_>| r.bytes(r.value(0), r.value(1)).to_vec();
    for ring in rings() {
        let run = |arguments| ring.run_blocking(Compound::new(&same, arguments, decode));
        assert_eq!(run(Arguments::new().bytes(b"abc")).unwrap(), b"abc");
        let error = run(Arguments::new().value(1).value(u64::MAX)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::BadAddress);
    }
}

#[test]
fn a_trace_shows_each_step_with_its_result() {
    for ring in rings() {
        let (from, to, mut steps) = (file_of(b"abc"), file_of(b""), Vec::new());
        let copy = call(&COPY, with(&from).file(to.as_fd()));
        assert!(copy.program().to_string().contains("read"));
        let traced = ring.trace(copy, |step| {
            assert!(
                step.to_string()
                    .starts_with(&step.location().unwrap().to_string())
            );
            steps.push(format!("{} {:?}", step.operation().unwrap(), step.result()));
        });
        traced.unwrap();
        assert_eq!(
            steps,
            ["read Ok(3)", "write Ok(3)", "read Ok(0)", "write Ok(0)"]
        );
    }
}
