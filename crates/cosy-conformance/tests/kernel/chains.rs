//! Inline chains: a head and its members, straight in the submission queue.

use crate::*;
use cosy_sys as sys;
use io_uring::types::Fd;
use std::mem::{offset_of, transmute};
use std::os::fd::AsRawFd;

fn insn(opcode: u32, fill: impl FnOnce(&mut sys::cosy_insn)) -> Sqe {
    let mut insn = sys::cosy_insn {
        opcode: opcode as u8,
        ..Default::default()
    };
    fill(&mut insn);
    // SAFETY: both are 64 bytes of integers.
    unsafe { transmute::<sys::cosy_insn, Sqe>(insn) }
}

/// A member that, as an ordinary request, would write to `file`.
fn stray_write(file: &File) -> Sqe {
    raw(
        opcode::Write::new(Fd(file.as_raw_fd()), b"stray".as_ptr(), 5)
            .build()
            .user_data(99),
    )
}

#[test]
fn a_hand_built_chain_loops_branches_computes_and_forwards() {
    const U64: u8 = sys::COSY_U64 as u8;
    let mut forward = Sqe::new(sys::COSY_OP_FORWARD as u8);
    forward.0[offset_of!(sys::cosy_forward, regs) + sys::COSY_FIELD_LEN as usize] = 3;
    // Copies at most r2 blocks of 100 bytes, and counts the bytes in r1.
    let members = [
        raw(opcode::ReadFixed::new(Fd(0), std::ptr::null_mut(), 100, 0)
            .offset(u64::MAX)
            .build()),
        insn(sys::COSY_OP_CAPTURE, |i| i.dst = 3),
        insn(sys::COSY_OP_BRANCH, |i| {
            (i.op, i.reg_a, i.target) = (sys::COSY_COND_EQ as u8, 3, 7)
        }),
        forward,
        raw(opcode::WriteFixed::new(Fd(1), std::ptr::null(), 0, 0)
            .offset(u64::MAX)
            .build()),
        insn(sys::COSY_OP_ALU, |i| {
            (i.op, i.type_, i.dst, i.reg_a, i.reg_b) = (sys::COSY_ALU_ADD as u8, U64, 1, 1, 3)
        }),
        insn(sys::COSY_OP_LOOP, |i| {
            (i.type_, i.dst, i.reg_b) = (U64, 4, 2)
        }),
        insn(sys::COSY_OP_EXIT, |i| i.op = 1),
    ];
    for mut rig in Rig::all() {
        for (blocks, copied) in [(3, 300), (1000, 1234)] {
            let (from, to) = (file_with(&pattern(1234)), file_with(b""));
            let run = Run::new(7).value(0).value(blocks).file(&from).file(&to);
            assert_eq!(rig.run_inline(&run, &members).values(), [copied]);
            assert_eq!(contents(&to), pattern(copied as usize));
        }
    }
}

#[test]
fn a_chain_may_fill_the_queue() {
    let members = build(|b| {
        (0..254).for_each(|_| b.mov(R1, R1 + 1));
        b.exit(1);
    });
    for mut rig in Rig::all() {
        assert_eq!(rig.run_inline(&Run::new(0), &members).values(), [254]);
    }
}

#[test]
fn chains_and_ordinary_requests_share_a_submission() {
    let members = build(|b| {
        b.alu(AluOp::Mul, Type::U64, R1, R1, 3);
        b.exit(1);
    });
    for mut rig in Rig::all() {
        let (program, runs) = (
            rig.load(&members),
            [1, 3, 4].map(|number| Run::new(number).value(number)),
        );
        let (first, second) = (rig.chain(&runs[0], &members), rig.chain(&runs[1], &members));
        rig.submit(
            &[
                vec![nop(0)],
                first,
                vec![nop(2)],
                second,
                vec![rig.head(&runs[2], &program), nop(5)],
            ]
            .concat(),
        );
        assert_eq!(
            rig.wait_for(6),
            Vec::from_iter((0..6).map(|number| (number, 0)))
        );
        assert_eq!(
            runs.map(|run| run.outcome(&rig.window, 0).values()),
            [[3], [9], [12]]
        );
    }
}

#[test]
fn a_run_is_one_link_between_ordinary_requests() {
    let members = build(|b| {
        b.step(
            R0,
            Step::Sleep {
                nanoseconds: MILLISECOND.into(),
            },
        );
        b.alu(AluOp::Div, Type::U64, R1, R1, R1);
    });
    for mut rig in Rig::all() {
        for (divisor, res, after) in [(1, 0, 0), (0, -libc::EDOM, -ECANCELED)] {
            let chain = rig.chain(&Run::new(1).value(divisor), &members);
            let linked = [nop(0)]
                .into_iter()
                .chain(chain)
                .map(|sqe| with_flags(sqe, Flags::IO_LINK));
            rig.submit(&Vec::from_iter(linked.chain([nop(2)])));
            assert_eq!([(); 3].map(|()| rig.wait()), [(0, 0), (1, res), (2, after)]);
        }
    }
}

#[test]
fn an_unlinked_last_member_ends_the_link() {
    for mut rig in Rig::all() {
        let failing = rig.chain(&Run::new(0), &build(|b| b.push(Instruction::Return)));
        rig.submit(&[failing, vec![nop(1)]].concat());
        assert_eq!(rig.wait_for(2), [(0, -libc::E2BIG), (1, 0)]);
    }
}

#[test]
fn the_tail_of_a_split_chain_is_discarded() {
    let (file, run) = (file_with(b""), Run::new(0));
    for mut rig in Rig::all() {
        for split in 1..4 {
            let chain = rig.chain(&run, &[stray_write(&file); 3]);
            rig.submit(&chain[..split]);
            let (user_data, res) = rig.wait();
            let (_, reason, errno) = run.outcome(&rig.window, res).failure();
            assert_eq!((user_data, reason, errno), (0, Reason::BadChain, EINVAL));
            chain[split..]
                .iter()
                .for_each(|&member| rig.submit(&[member]));
            rig.assert_quiet();
        }
    }
    assert_eq!(contents(&file), b"");
}

#[test]
fn a_chain_must_be_linked_as_counted() {
    let file = file_with(b"");
    for mut rig in Rig::all() {
        for unlinked in 0..3 {
            let run = Run::new(0);
            let mut chain = rig.chain(&run, &[stray_write(&file); 3]);
            chain[unlinked].0[1] = 0;
            rig.submit(&chain);
            assert_eq!(rig.finish(&run).failure().1, Reason::BadChain);
        }
    }
    assert_eq!(contents(&file), b"");
}

#[test]
fn a_failed_head_takes_its_members_with_it() {
    use sys::cosy_head as Head;
    let (file, run) = (file_with(b""), Run::new(0));
    let faults = [
        (offset_of!(Head, flags), 0x80, EINVAL),
        (
            offset_of!(Head, flags),
            Flags::BUFFER_SELECT.bits(),
            libc::EOPNOTSUPP,
        ),
        (offset_of!(Head, nr_shared), 7, EINVAL),
        (offset_of!(Head, reach), 1, EINVAL),
        (offset_of!(Head, reach) + 3, 0x41, EINVAL),
        (offset_of!(Head, run_flags), 4, EINVAL),
        (offset_of!(Head, personality), 1, EINVAL),
        (offset_of!(Head, nr_values), 17, EINVAL),
        (offset_of!(Head, frame), 4, EINVAL),
        (offset_of!(Head, addr), 4, EINVAL),
        (offset_of!(Head, buf_index), 1, EFAULT),
        (offset_of!(Head, len) + 3, 1, EFAULT),
    ];
    for mut rig in Rig::all() {
        for (offset, bits, errno) in faults {
            let mut chain = rig.chain(&run, &[stray_write(&file); 20]);
            chain[0].0[offset] |= bits;
            rig.submit(&[chain, vec![nop(1)]].concat());
            assert_eq!(rig.wait_for(2), [(0, -errno), (1, 0)], "byte {offset}");
            assert!(run.is_untouched(&rig.window), "byte {offset}");
        }
    }
    assert_eq!(contents(&file), b"");
}

#[test]
fn a_chain_behind_a_failed_link_does_not_run() {
    let (file, run) = (file_with(b""), Run::new(1));
    let bad_file = raw(opcode::Fsync::new(Fd(-1)).build());
    for mut rig in Rig::all() {
        for (first, errno) in [(bad_file, EBADF), (Sqe::new(100), EINVAL)] {
            let chain = rig.chain(&run, &[stray_write(&file); 2]);
            rig.submit(&[vec![with_flags(first, Flags::IO_LINK)], chain].concat());
            assert_eq!(rig.wait_for(2), [(0, -errno), (1, -ECANCELED)]);
        }
    }
    assert_eq!(contents(&file), b"");
}

#[test]
fn instructions_mean_nothing_outside_a_chain() {
    let mut rig = Rig::new(Mode::Plain, 1);
    for opcode in sys::COSY_OP_SOCKET_TIMEOUT..=sys::COSY_OP_ALU {
        rig.submit(&[Sqe::new(opcode as u8)]);
        assert_eq!(rig.wait(), (0, -EINVAL));
    }
}

fn drains_count_cqes() -> bool {
    kernel_version() == (6, 12)
}

#[test]
fn a_drain_after_a_chain_works_or_is_refused() {
    let expected = if drains_count_cqes() {
        -libc::EOPNOTSUPP
    } else {
        0
    };
    for mut rig in Rig::all() {
        rig.run_inline(&Run::new(0), &[nop(0)]).unwrap();
        rig.submit(&[with_flags(nop(1), Flags::IO_DRAIN)]);
        assert_eq!(rig.wait_for(1), [(1, expected)]);
    }
}

#[test]
fn a_drain_waits_for_a_loaded_run_and_no_chain_overtakes_it() {
    let file = file_with(b"");
    for mut rig in Rig::asynchronous() {
        let (ours, mut peer) = socket_pair();
        rig.start(&Run::new(0).file(&ours), &build(listen));
        rig.submit(&[with_flags(nop(1), Flags::IO_DRAIN)]);
        rig.submit(&rig.chain(&Run::new(2), &[stray_write(&file); 2]));
        if drains_count_cqes() {
            assert_eq!(rig.wait(), (2, -libc::EOPNOTSUPP));
        }
        peer.write_all(b"x").unwrap();
        assert_eq!([rig.wait(), rig.wait()], [(0, 0), (1, 0)]);
        if !drains_count_cqes() {
            let (user_data, result) = rig.wait();
            assert!(user_data == 2 && result < 0, "{user_data}, {result}");
        }
        rig.assert_quiet();
    }
    assert_eq!(contents(&file), b"");
}
