//! Each refusal has its index, its reason and a message that names the fault.

use crate::*;
use cosy_isa::Sqe;
use cosy_sys::*;
use linux_raw_sys::io_uring::io_uring_op::{IORING_OP_FSYNC, IORING_OP_NOP, IORING_OP_SPLICE};

const NOP: u32 = IORING_OP_NOP as u32;

/// An SQE with bytes set at the given offsets.
fn sqe(opcode: u32, bytes: &[(usize, u8)]) -> Sqe {
    let mut sqe = Sqe::new(opcode as u8);
    bytes
        .iter()
        .for_each(|&(offset, byte)| sqe.0[offset] = byte);
    sqe
}

fn bare(opcodes: &[u32]) -> Vec<Sqe> {
    opcodes.iter().map(|&opcode| sqe(opcode, &[])).collect()
}

#[track_caller]
fn refused(sqes: &[Sqe], message: &str) {
    assert_eq!(verify(sqes).unwrap_err().to_string(), message);
}

#[test]
fn length() {
    assert!(verify(&bare(&vec![NOP; 65536])).is_ok());
    refused(
        &[],
        "bad length at SQE 0: a program has 1 to 65536 SQEs, not 0",
    );
    refused(
        &bare(&vec![NOP; 65537]),
        "bad length at SQE 0: a program has 1 to 65536 SQEs, not 65537",
    );
}

#[test]
fn opcodes_and_flags() {
    refused(
        &bare(&[NOP, IORING_OP_SPLICE as u32]),
        "bad opcode at SQE 1: IORING_OP_SPLICE is not supported in a program",
    );
    refused(
        &[sqe(100, &[(1, 0xff)])],
        "bad opcode at SQE 0: opcode 100 is not supported in a program",
    );
    assert!(verify(&[sqe(NOP, &[(1, 5), (4, 0xff), (32, 1)])]).is_ok());
    refused(
        &[sqe(COSY_OP_CAPTURE, &[(1, 5)])],
        "bad flags at SQE 0: CAPTURE does not support the IOSQE_ flags 0x1",
    );
}

#[test]
fn order() {
    refused(
        &[sqe(COSY_OP_CAPTURE, &[(63, 1)])],
        "bad order at SQE 0: CAPTURE cannot come first",
    );
    refused(
        &bare(&[NOP, COSY_OP_CAPTURE, COSY_OP_CAPTURE]),
        "bad order at SQE 2: CAPTURE cannot follow CAPTURE",
    );
    refused(
        &bare(&[COSY_OP_FORWARD, COSY_OP_TIMEOUT, NOP]),
        "bad order at SQE 1: TIMEOUT cannot follow FORWARD",
    );
    refused(
        &bare(&[NOP, COSY_OP_TIMEOUT]),
        "bad order at SQE 1: TIMEOUT has no step behind it",
    );
    refused(
        &bare(&[COSY_OP_DATA, NOP]),
        "bad order at SQE 1: NOP cannot follow DATA",
    );
}

#[test]
fn fields_come_before_registers() {
    refused(
        &[sqe(COSY_OP_ALU, &[(40, 32)])],
        "bad register at SQE 0: ALU names register 32 in `dst`, but the last is 31",
    );
    refused(
        &[sqe(COSY_OP_ALU, &[(40, 32), (44, 32)])],
        "bad field at SQE 0: ALU does not use `reg_a`, which must be zero",
    );
    refused(
        &[sqe(COSY_OP_ALU, &[(3, 8)])],
        "bad field at SQE 0: ALU does not support 8 in `type`",
    );
    refused(
        &[sqe(COSY_OP_DATA, &[(2, 57)])],
        "bad field at SQE 0: DATA does not support 57 in `len`",
    );
    refused(
        &[sqe(COSY_OP_EXIT, &[(63, 1)])],
        "bad field at SQE 0: EXIT has reserved bytes that are not zero",
    );
    refused(
        &[sqe(NOP, &[(42, 1)])],
        "bad field at SQE 0: NOP does not use `personality`, which must be zero",
    );
}

#[test]
fn a_forward_must_suit_its_step() {
    let fsync = |forward| {
        [
            sqe(COSY_OP_FORWARD, &[forward]),
            sqe(IORING_OP_FSYNC as u32, &[]),
        ]
    };
    assert!(verify(&fsync((8, 31))).is_ok());
    refused(
        &fsync((8, 32)),
        "bad register at SQE 0: FORWARD names register 32 in `fd`, but the last is 31",
    );
    refused(
        &fsync((9, 1)),
        "bad field at SQE 1: FSYNC takes no register in `off`",
    );
    refused(
        &fsync((2, 1)),
        "bad field at SQE 1: FSYNC does not support COSY_STEP_ALL",
    );
}

#[test]
fn targets_are_checked_last() {
    let jump = |target, last| {
        [
            vec![sqe(COSY_OP_BRANCH, &[(4, target)])],
            bare(&[COSY_OP_FORWARD, NOP, last]),
        ]
        .concat()
    };
    for target in [0, 1, 3] {
        assert!(verify(&jump(target, COSY_OP_DATA)).is_ok());
    }
    refused(
        &jump(2, COSY_OP_DATA),
        "bad target at SQE 0: target 2 is inside a step",
    );
    refused(
        &jump(3, COSY_OP_CAPTURE),
        "bad target at SQE 0: target 3 is inside a step",
    );
    refused(
        &jump(4, COSY_OP_DATA),
        "bad target at SQE 0: target 4 is past the end of the code",
    );
    refused(
        &jump(9, 100),
        "bad opcode at SQE 3: opcode 100 is not supported in a program",
    );
}
