//! Rings with restrictions, which allow compounds step by step.

use crate::*;
use cosy_sys as sys;
use io_uring::{IoUring, register::Restriction};
use libc::EACCES;

const RUN: u8 = sys::IORING_OP_COSY_RUN as u8;
const CHAIN: u8 = sys::IORING_OP_COSY_CHAIN as u8;
const INFO: u8 = sys::IORING_REGISTER_COSY_INFO as u8;
const LOAD: u8 = sys::IORING_REGISTER_COSY_LOAD as u8;
const PROBE: u8 = 8;
const READ: u8 = opcode::Read::CODE;
const WRITE: u8 = opcode::Write::CODE;

fn disabled() -> IoUring {
    IoUring::builder().setup_r_disabled().build(16).unwrap()
}

/// Enables the rig's ring. It may then make these calls, these requests and NOPs.
fn restrict(rig: Rig, calls: &[u8], opcodes: &[u8]) -> Rig {
    let mut allowed = vec![
        Restriction::sqe_op(opcode::Nop::CODE),
        Restriction::sqe_flags_allowed(0xff),
    ];
    allowed.extend(calls.iter().map(|&call| Restriction::register_op(call)));
    allowed.extend(opcodes.iter().map(|&opcode| Restriction::sqe_op(opcode)));
    let submitter = rig.ring.submitter();
    submitter.register_restrictions(&mut allowed).unwrap();
    submitter.register_enable_rings().unwrap();
    rig
}

fn allowing(opcodes: &[u8]) -> Rig {
    restrict(Rig::around(disabled(), 1), &[LOAD], opcodes)
}

/// Copies the first byte of slot 0 behind itself, and gives 7.
fn double() -> Vec<Sqe> {
    build(|b| {
        b.mov(R1, 7);
        b.step(R0, Step::read(0, Span::new(0, 1)));
        b.step(R0, Step::write_all(0, Span::new(0, 1)));
        b.exit(1);
    })
}

fn rewound(bytes: &[u8]) -> File {
    let mut file = file_with(bytes);
    std::io::Seek::rewind(&mut file).unwrap();
    file
}

#[test]
fn a_restricted_ring_has_no_compounds_unless_it_names_them() {
    let rig = Rig::around(disabled(), 1);
    let (program, run) = (rig.load(&[nop(0)]), Run::new(0));
    let mut rig = restrict(rig, &[PROBE], &[]);
    assert_eq!(rig.handshake(), Err(EACCES));
    for sqes in [
        vec![rig.head(&run, &program)],
        rig.chain(&run, &[nop(5), nop(6)]),
    ] {
        rig.submit(&sqes);
        assert_eq!(rig.wait_for(1), [(0, -EACCES)]);
    }
}

#[test]
fn each_register_call_is_allowed_by_itself() {
    let memory = Window::new(4096);
    let share = |rig: &Rig| rig.try_share(memory.pointer(0, 1) as u64, 4096).err();
    let rig = restrict(Rig::unproven(disabled(), 1), &[INFO], &[]);
    rig.handshake().unwrap();
    assert_eq!(rig.try_load(&[nop(0)]).unwrap_err().0, EACCES);
    assert_eq!(share(&rig), Some(EACCES));

    let calls = [LOAD, sys::IORING_REGISTER_COSY_SHARE as u8];
    let rig = restrict(Rig::unproven(disabled(), 1), &calls, &[]);
    assert_eq!(rig.handshake(), Err(EACCES));
    rig.load(&[nop(0)]);
    assert_eq!(share(&rig), None);
}

#[test]
fn a_program_runs_if_all_its_steps_are_allowed() {
    let mut rig = allowing(&[RUN, CHAIN, READ, WRITE]);
    for start in [Rig::run, Rig::run_inline] {
        let file = rewound(b"a");
        let outcome = start(&mut rig, &Run::new(0).file(&file), &double());
        assert_eq!((outcome.values(), contents(&file)), ([7], b"aa".into()));
    }
}

#[test]
fn a_program_with_a_forbidden_step_does_nothing() {
    let mut rig = allowing(&[RUN, CHAIN, READ]);
    let write = double().iter().position(|sqe| sqe.0[0] == WRITE).unwrap();
    for start in [Rig::run, Rig::run_inline] {
        let file = rewound(b"a");
        let outcome = start(&mut rig, &Run::new(0).file(&file), &double());
        assert_eq!(outcome.failure(), (write as u32, Reason::Step, EACCES));
        assert_eq!(rig.window.read(0, 1), [0]);
        assert_eq!(contents(&file), b"a");
    }
}

#[test]
fn a_step_that_stock_io_uring_lacks_has_its_own_number() {
    let nap = build(|b| sleep(b, 1));
    let refused = allowing(&[RUN, opcode::Timeout::CODE]).run(&Run::new(0), &nap);
    assert_eq!(refused.failure().2, EACCES);
    let mut rig = allowing(&[RUN, sys::COSY_OP_SLEEP as u8]);
    rig.run(&Run::new(0), &nap).unwrap();
}

#[test]
fn a_chain_needs_both_heads_and_its_members_never_run_alone() {
    for heads in [[RUN], [CHAIN]] {
        let mut rig = allowing(&heads);
        rig.submit(&rig.chain(&Run::new(0), &[nop(5), nop(6)]));
        assert_eq!(rig.wait_for(1), [(0, -EACCES)]);
    }
}

#[test]
fn a_number_that_means_nothing_cannot_be_allowed() {
    for nonsense in [
        Restriction::sqe_op(200),
        Restriction::sqe_op(sys::COSY_OP_ALU as u8),
        Restriction::register_op(252),
    ] {
        let refusal = disabled()
            .submitter()
            .register_restrictions(&mut [nonsense]);
        assert_eq!(refusal.unwrap_err().raw_os_error(), Some(EINVAL));
    }
}
