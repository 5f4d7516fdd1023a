//! Lists of parts, addresses of sockets, links, attributes and locks, at their edges.

use crate::*;
use cosy_isa::{DATA_ADDRESS, view_address};
use libc::{EAGAIN, ENAMETOOLONG, ENOENT, ENOTSOCK, ESPIPE, ETIMEDOUT, LOCK_EX, LOCK_NB};
use std::net::UdpSocket;

/// Slots
const FILE: u16 = 0;
const SOCKET: u16 = 1;
const FOLDER: u16 = 2;
const EMPTY: u16 = 9;

/// An address in no region
const NOWHERE: u64 = 9 << 32;

fn list(b: &mut Builder, entries: &[[u64; 2]]) -> Operand {
    let bytes = entries.iter().flatten().flat_map(|word| word.to_le_bytes());
    b.data(&Vec::from_iter(bytes)).addr
}

fn vectored(
    b: &mut Builder,
    file: u16,
    writes: bool,
    entries: &[[u64; 2]],
    offset: Option<u64>,
) -> Step {
    let (file, parts, count) = (file.into(), list(b, entries), (entries.len() as u64).into());
    let offset = offset.map(Operand::from);
    match writes {
        true => Step::WriteVectored {
            file,
            parts,
            count,
            offset,
        },
        false => Step::ReadVectored {
            file,
            parts,
            count,
            offset,
        },
    }
}

/// Each step with its errno. `EFAULT` stands for a bad address.
#[rustfmt::skip]
fn faults(b: &mut Builder) -> Vec<(Step, i32)> {
    let [file, socket, empty] = [FILE, SOCKET, EMPTY].map(Operand::from);
    let (zero, nowhere, constant) = (Operand::ZERO, Operand::from(NOWHERE), b.data(&[1; 256]).addr);
    let (some, beyond, long) = (Span::new(0, 8), Span::new(nowhere, 8), Span::new(0, 129));
    let mut name = |text: &[u8]| Path::at(FOLDER, b.data(text));
    let (old, new, nul, none, endless) = (name(b"file"), name(b"new"), name(b"a\0"), name(b""), name(&[b'x'; 4096]));
    let (lost, astray) = (Path::at(FOLDER, beyond), Path { dir: empty, ..new });
    vec![
        (vectored(b, FILE, true, &[[0, 8], [NOWHERE, 1]], None), EFAULT),
        (vectored(b, FILE, true, &[[0, 8], [8, u64::MAX]], None), EFAULT),
        (vectored(b, FILE, true, &[[view_address(0), 1]], None), EFAULT),
        (vectored(b, EMPTY, false, &[[DATA_ADDRESS, 1]], None), EFAULT),
        (vectored(b, EMPTY, false, &[], None), EBADF),
        (vectored(b, FOLDER, true, &[[NOWHERE, 0]], None), EBADF),
        (vectored(b, FILE, true, &[[0, 1]; 1025], None), EINVAL),
        (vectored(b, FILE, true, &[[0, 1]], Some(1 << 63)), EINVAL),
        (vectored(b, SOCKET, true, &[[0, 1]], Some(0)), ESPIPE),
        (Step::WriteVectored { file, parts: nowhere, count: 1.into(), offset: None }, EFAULT),
        (Step::Bind { file: empty, address: beyond }, EFAULT),
        (Step::Bind { file: socket, address: long }, EINVAL),
        (Step::Bind { file, address: some }, ENOTSOCK),
        (Step::Listen { file: socket, backlog: zero }, libc::EOPNOTSUPP),
        (Step::Listen { file: empty, backlog: zero }, EBADF),
        (Step::ReuseAddress { file, on: zero }, ENOTSOCK),
        (Step::SocketName { file: socket, of_peer: zero, to: constant }, EFAULT),
        (Step::SocketName { file: socket, of_peer: 1.into(), to: zero }, libc::ENOTCONN),
        (Step::RecvFrom { file: socket, buffer: some, peer: constant, flags: 0 }, EFAULT),
        (Step::RecvFrom { file: socket, buffer: beyond, peer: zero, flags: 0 }, EFAULT),
        (Step::RecvFrom { file, buffer: some, peer: zero, flags: 0 }, ENOTSOCK),
        (Step::RecvFrom { file: socket, buffer: some, peer: zero, flags: libc::MSG_DONTWAIT as u32 }, EAGAIN),
        (Step::SendTo { file: socket, buffer: beyond, peer: long, flags: 0 }, EFAULT),
        (Step::SendTo { file: socket, buffer: some, peer: beyond, flags: 0 }, EFAULT),
        (Step::SendTo { file: socket, buffer: some, peer: long, flags: 0 }, EINVAL),
        (Step::SendTo { file: socket, buffer: some, peer: Span::new(0, 0), flags: 0 }, libc::EDESTADDRREQ),
        (Step::Flock { file: empty, operation: LOCK_EX as u32 }, EBADF),
        (Step::Link { from: nul, to: lost, follows: false }, EFAULT),
        (Step::Link { from: old, to: nul, follows: false }, EINVAL),
        (Step::Link { from: old, to: astray, follows: true }, EBADF),
        (Step::Symlink { target: lost, path: new }, EFAULT),
        (Step::Symlink { target: endless, path: new }, ENAMETOOLONG),
        (Step::Symlink { target: none, path: new }, ENOENT),
        (Step::Symlink { target: old, path: astray }, EBADF),
        (Step::Readlink { path: old, buffer: Span::new(constant, 8) }, EFAULT),
        (Step::Readlink { path: new, buffer: Span::new(0, 0) }, EINVAL),
        (Step::Readlink { path: old, buffer: some }, EINVAL),
        (Step::Readlink { path: none, buffer: some }, ENOENT),
        (Step::Chmod { path: lost, mode: zero }, EFAULT),
        (Step::Chmod { path: none, mode: zero }, ENOENT),
        (Step::Fchmod { file: empty, mode: zero }, EBADF),
        (Step::Futimens { file: empty, times: nowhere }, EFAULT),
        (Step::Futimens { file: empty, times: constant }, EBADF),
        (Step::Futimens { file, times: constant }, EINVAL),
    ]
}

#[test]
fn each_fault_has_its_error_and_no_effect() {
    let folder = tempfile::tempdir().unwrap();
    let file = File::create_new(folder.path().join("file")).unwrap();
    let (socket, directory) = (
        UdpSocket::bind("127.0.0.1:0").unwrap(),
        File::open(&folder).unwrap(),
    );
    let run = patient(0).file(&file).file(&socket).file(&directory);
    let cases = faults(&mut Builder::new("cases"));
    for mut rig in Rig::all() {
        for (index, &(step, errno)) in cases.iter().enumerate() {
            let program = build(|b| {
                faults(b);
                b.step(R0, step);
            });
            let failure = rig.run(&run, &program).unwrap_err();
            let reason = if errno == EFAULT {
                Reason::BadAddress
            } else {
                Reason::Step
            };
            assert_eq!(
                (failure.reason, failure.errno),
                (reason, errno),
                "{index}: {step}"
            );
        }
    }
    assert_eq!(file.metadata().unwrap().len(), 0);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn the_verifier_knows_the_operations_of_a_lock() {
    let rig = Rig::new(Mode::Plain, 1);
    for operation in (0..=64).chain([u32::MAX]) {
        let mut sqe = Sqe::new(cosy_sys::COSY_OP_FLOCK as u8);
        sqe.0[24..28].copy_from_slice(&operation.to_le_bytes());
        let (sqes, is_known) = ([sqe], [1, 2, 8].contains(&(operation & !(LOCK_NB as u32))));
        assert_eq!(rig.try_load(&sqes).is_ok(), is_known, "{operation}");
        assert_eq!(cosy_isa::verify(&sqes).is_ok(), is_known, "{operation}");
    }
}

#[test]
fn parts_may_lie_in_a_view_with_lent_pages_and_overlap() {
    let mut source = tempfile::tempfile().unwrap();
    source.write_all(&pattern(8192)).unwrap();
    let program = build(|b| {
        let (range, view) = (Span::new(0, 8192), view_address(0));
        b.push(Instruction::View { view: 0, range });
        b.step(R0, Step::read_at(0, Span::new(view, 8192), 0));
        let step = vectored(
            b,
            1,
            true,
            &[[view + 4000, 200], [NOWHERE, 0], [view + 4100, 3]],
            Some(0),
        );
        b.step(R1, step);
        b.exit(1);
    });
    for mut rig in Rig::all() {
        let (mut copy, mut bytes) = (tempfile::tempfile().unwrap(), Vec::new());
        let run = Run::new(0).file(&source).file(&copy);
        assert_eq!(rig.run(&run, &program).values(), [203]);
        copy.read_to_end(&mut bytes).unwrap();
        assert_eq!(
            bytes,
            [&pattern(8192)[4000..4200], &pattern(8192)[4100..4103]].concat()
        );
    }
}

#[test]
fn a_wait_for_a_lock_ends_at_its_timeout_and_does_not_begin_in_an_undo_block() {
    let held = tempfile::NamedTempFile::new().unwrap();
    held.as_file().lock().unwrap();
    let (other, step) = (
        held.reopen().unwrap(),
        Step::Flock {
            file: FILE.into(),
            operation: LOCK_EX as u32,
        },
    );
    let program = build(|b| {
        arm(b, |b| {
            let refused = b.label();
            b.try_step(R1, step, refused);
            b.bind(refused);
            b.store(Type::I32, 0, R1);
        });
        b.push(Instruction::Step {
            step,
            timeout: Some(MILLISECOND.into()),
            dst: R0,
            catch: None,
        });
    });
    for mut rig in Rig::all() {
        let failure = rig.run(&patient(0).file(&other), &program).unwrap_err();
        assert_eq!((failure.reason, failure.errno), (Reason::Step, ETIMEDOUT));
        assert_eq!(rig.window.read(0, 4), (-EAGAIN).to_le_bytes());
    }
}

#[test]
fn both_verifiers_allow_the_same_fields() {
    let rig = Rig::new(Mode::Plain, 1);
    let mut steps = faults(&mut Builder::new("cases"));
    steps.dedup_by_key(|(step, _)| step.name());
    for (step, _) in steps {
        let own = *build(|b| b.step(R0, step)).last().unwrap();
        let sqes = [Sqe::new(cosy_sys::COSY_OP_FORWARD as u8), own];
        // Of the `FORWARD`, these are its registers.
        for (index, byte) in (8..15).map(|at| (0, at)).chain((2..64).map(|at| (1, at))) {
            for value in [1, 4] {
                let mut sqes = sqes;
                sqes[index].0[byte] = value;
                let verdicts = (rig.try_load(&sqes).is_ok(), cosy_isa::verify(&sqes).is_ok());
                assert_eq!(verdicts.0, verdicts.1, "{step}: {index}, {byte}");
            }
        }
    }
}
