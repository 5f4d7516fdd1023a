//! A program that knows nothing of compounds, and uses their numbers by mistake.

use crate::*;
use io_uring::types::CancelBuilder;
use io_uring::{IoUring, register::Restriction};
use std::os::fd::AsRawFd;

/// An opcode that is as invalid with the patch as without.
const UNUSED: u8 = 200;

/// What comes of one submission and of a drain after it: the counts submitted, and the CQEs.
fn trace(ring: IoUring, sqes: &[Sqe]) -> (Vec<usize>, Vec<(u64, i32)>) {
    let mut rig = Rig::unproven(ring, 1);
    rig.push(sqes);
    let mut counts = Vec::new();
    while !rig.ring.submission().is_empty() {
        counts.push(rig.ring.submit().unwrap());
    }
    rig.submit(&[with_flags(nop(99), Flags::IO_DRAIN)]);
    let mut cqes = vec![rig.wait()];
    while cqes.last().unwrap().0 != 99 {
        cqes.push(rig.wait());
    }
    (counts, cqes)
}

fn among_nops(mut stray: Sqe, opcode: u8, flags: Flags) -> Vec<Sqe> {
    let mut sqes = Vec::from_iter((0..17).map(nop));
    stray.0[0] = opcode;
    sqes[8] = with_flags(stray, flags);
    sqes
}

#[test]
fn a_stray_head_ends_its_submission() {
    for opcode in [254, 255] {
        let sqes = among_nops(nop(8), opcode, Flags::empty());
        let (counts, cqes) = trace(IoUring::new(32).unwrap(), &sqes);
        assert_eq!((counts, cqes.len()), (vec![9, 8], 18));
        assert_eq!((cqes[8], cqes[17]), ((8, -EINVAL), (99, 0)));
    }
}

#[test]
fn a_stray_head_fails_as_any_unknown_opcode_does() {
    let rings: [fn() -> IoUring; 2] = [
        || IoUring::new(32).unwrap(),
        || IoUring::builder().setup_submit_all().build(32).unwrap(),
    ];
    let flags = [
        Flags::empty(),
        Flags::IO_LINK,
        Flags::IO_HARDLINK,
        Flags::IO_DRAIN,
        Flags::SKIP_SUCCESS,
        Flags::BUFFER_SELECT,
    ];
    // The fd of a stray SQE is where a chain has its length.
    let read = |fd| opcode::Read::new(io_uring::types::Fd(fd), std::ptr::null_mut(), 4096);
    for stray in [2, 1000].map(|fd| raw(read(fd).build().user_data(8))) {
        for (ring, flags) in rings
            .iter()
            .flat_map(|ring| flags.map(|flags| (ring, flags)))
        {
            let expected = trace(ring(), &among_nops(stray, UNUSED, flags));
            for opcode in [254, 255] {
                let seen = trace(ring(), &among_nops(stray, opcode, flags));
                assert_eq!(seen, expected, "{opcode} with {flags:?}");
            }
        }
    }
}

fn restricted_ring() -> IoUring {
    let ring = IoUring::builder().setup_r_disabled().build(8).unwrap();
    let mut allowed = [Restriction::sqe_op(opcode::Nop::CODE)];
    let submitter = ring.submitter();
    submitter.register_restrictions(&mut allowed).unwrap();
    submitter.register_enable_rings().unwrap();
    ring
}

#[test]
fn a_restricted_ring_calls_a_stray_head_invalid() {
    for opcode in [254, 255] {
        let mut rig = Rig {
            ring: restricted_ring(),
            window: Window::new(1),
            blocking: false,
        };
        rig.submit(&[among_nops(nop(8), opcode, Flags::empty())[8]]);
        assert_eq!(rig.wait_for(1), [(8, -EINVAL)]);
    }
}

fn fdinfo(ring: &IoUring) -> String {
    std::fs::read_to_string(format!("/proc/self/fdinfo/{}", ring.as_raw_fd())).unwrap()
}

#[test]
fn a_register_call_without_the_magic_is_invalid_and_leaves_no_trace() {
    let (ring, restricted, file) = (IoUring::new(8).unwrap(), restricted_ring(), file_with(b""));
    let garbage = [0x5a_u8; 64];
    for fd in [
        ring.as_raw_fd(),
        restricted.as_raw_fd(),
        file.as_raw_fd(),
        -1,
    ] {
        for argument in [garbage.as_ptr(), std::ptr::null()] {
            for (opcode, count) in [(254, 0), (254, 1), (255, 0), (255, 1)] {
                // SAFETY: the kernel may at most read `garbage`.
                let result = unsafe {
                    libc::syscall(libc::SYS_io_uring_register, fd, opcode, argument, count)
                };
                let errno = std::io::Error::last_os_error().raw_os_error();
                assert_eq!((result, errno), (-1, Some(EINVAL)), "{opcode} on {fd}");
            }
        }
    }
    assert!(!fdinfo(&ring).contains("Cosy"));
}

#[test]
fn fdinfo_names_no_unknown_opcode() {
    let mut rig = Rig::unproven(IoUring::new(256).unwrap(), 1);
    rig.push(&Vec::from_iter((UNUSED..u8::MAX).map(Sqe::new)));
    let listed = fdinfo(&rig.ring);
    let count = |text| listed.matches(text).count();
    assert_eq!(count("opcode:"), count("opcode:INVALID"), "{listed}");
    rig.submit(&[]);
    assert!(!fdinfo(&rig.ring).contains("Cosy"));
}

#[test]
fn a_program_fd_runs_without_a_handshake() {
    let program = Rig::new(Mode::Plain, 1).load(&[nop(0)]);
    for mode in Mode::ALL {
        let mut rig = Rig::unproven(mode.builder().build(8).unwrap(), 1);
        rig.submit(&[rig.head(&Run::new(0), &program)]);
        rig.finish(&Run::new(0)).unwrap();
    }
}

#[test]
fn only_a_heads_opcode_cancels_a_run() {
    const IORING_ASYNC_CANCEL_OP: u32 = 1 << 5;
    let by_opcode = |opcode: u8| {
        let mut sqe = cancel(CancelBuilder::user_data(0));
        sqe.0[24] = opcode;
        sqe.0[28..32].copy_from_slice(&IORING_ASYNC_CANCEL_OP.to_ne_bytes());
        sqe
    };
    let mut rig = Rig::new(Mode::Plain, 1);
    for head in [254, 255] {
        let (ours, mut peer) = socket_pair();
        start_undoable(&mut rig, &Run::new(0).file(&ours), &mut peer, spin);
        for opcode in [opcode::Nop::CODE, opcode::Listen::CODE] {
            rig.submit(&[by_opcode(opcode)]);
            assert_eq!(rig.wait_for(1), [(CANCEL, -libc::ENOENT)]);
        }
        rig.submit(&[by_opcode(head)]);
        assert_eq!(rig.wait_for(2)[0], (0, -ECANCELED));
    }
}

#[test]
fn the_probe_lists_the_heads_after_the_handshake() {
    let rig = Rig::unproven(IoUring::new(8).unwrap(), 1);
    let supported = || {
        let mut probe = io_uring::Probe::new();
        rig.ring.submitter().register_probe(&mut probe).unwrap();
        Vec::from_iter((0..=u8::MAX).filter(|&opcode| probe.is_supported(opcode)))
    };
    let stock = supported();
    assert!(stock.contains(&opcode::Listen::CODE) && stock.last() < Some(&UNUSED));
    rig.handshake().unwrap();
    assert_eq!(supported(), [&stock[..], &[254, 255]].concat());
}
