//! Programs that the kernel has compiled. Where the JIT is off they are interpreted, and must do the same.

use crate::*;
use cosy_sys as sys;
use io_uring::types::CancelBuilder;
use std::os::fd::OwnedFd;

#[track_caller]
fn load_compiled(rig: &Rig, sqes: &[Sqe]) -> OwnedFd {
    let (program, execution) = rig.load_for(sqes, 0);
    assert_eq!(execution, usual_execution());
    program
}

/// Loops of each shape that compiled code has, none of which does I/O or ends.
const LOOPS: [Body; 5] = [
    spin,
    |b| {
        let top = b.here();
        b.load(Type::U8, R2, 0);
        b.store(Type::U8, 1, R2);
        b.repeat(R1, u64::MAX, top);
    },
    |b| {
        let (top, function, start) = (b.label(), b.label(), b.label());
        b.jump(start);
        b.bind(top);
        b.push(Instruction::Call { target: function });
        b.bind(start);
        b.push(Instruction::Call { target: function });
        b.jump(top);
        b.bind(function);
        b.push(Instruction::Return);
    },
    |b| {
        let top = b.here();
        b.step(R1, Step::Getpid);
        b.jump(top);
    },
    // Compiled code declines this division, so the loop keeps changing hands.
    |b| {
        let top = b.here();
        b.wrapping(AluOp::Div, Type::I64, R1, R1, u64::MAX);
        b.jump(top);
    },
];

fn endless(body: Body) -> Vec<Sqe> {
    build(|b| {
        arm(b, |b| say(b, "undone"));
        say(b, "!");
        body(b);
    })
}

#[test]
fn a_cancel_and_a_deadline_end_every_loop() {
    let mut rig = Rig::new(Mode::Plain, 1);
    for (body, canceled) in LOOPS
        .into_iter()
        .flat_map(|body| [(body, true), (body, false)])
    {
        let (program, (ours, mut peer)) = (load_compiled(&rig, &endless(body)), socket_pair());
        let mut run = Run::new(0).file(&ours);
        run.deadline_ns = if canceled { 0 } else { 200 * MILLISECOND };
        rig.submit(&[rig.head(&run, &program)]);
        let (outcome, reason) = if canceled {
            peer.read_exact(&mut [0]).unwrap();
            rig.submit(&[cancel(CancelBuilder::any())]);
            let (_, result) = rig.wait_for(2)[0];
            (run.outcome(&rig.window, result), Reason::Canceled)
        } else {
            (rig.finish(&run), Reason::Deadline)
        };
        assert_eq!(outcome.failure().1, reason);
        assert!(received(ours, peer).ends_with(b"undone"));
    }
}

#[test]
fn a_signal_ends_every_loop() {
    kill_each(LOOPS.len(), "compiled::a_signal_ends_every_loop", |case| {
        let mut rig = Rig::new(Mode::Plain, 1);
        rig.blocking = case % 2 == 0;
        let (run, program) = (
            Run::new(0).file(&0),
            load_compiled(&rig, &endless(LOOPS[case])),
        );
        rig.submit(&[rig.head(&run, &program)]);
        rig.finish(&run)
    });
}

/// The kernel does not preempt, so a loop that never yielded would keep the processor for ever.
#[test]
fn another_thread_goes_on_beside_every_loop_on_one_processor() {
    let in_thread = |body: Body| {
        let mut one = rustix::thread::CpuSet::new();
        one.set(rustix::thread::sched_getcpu());
        rustix::thread::sched_setaffinity(None, &one).unwrap();
        let (mut rig, (ours, mut peer)) = (Rig::new_blocking(Mode::Plain, 1), socket_pair());
        let (run, program) = (patient(0).file(&ours), load_compiled(&rig, &endless(body)));
        let ring = std::os::fd::AsRawFd::as_raw_fd(&rig.ring);
        let neighbour = std::thread::spawn(move || {
            peer.read_exact(&mut [0]).unwrap();
            (0..5).for_each(|_| std::thread::sleep(std::time::Duration::from_millis(1)));
            cancel_all_now(ring);
            peer
        });
        rig.submit(&[rig.head(&run, &program)]);
        assert_eq!(rig.finish(&run).failure().1, Reason::Canceled);
        neighbour.join().unwrap();
    };
    for body in LOOPS {
        std::thread::spawn(move || in_thread(body)).join().unwrap();
    }
}

fn cancel_all_now(ring: i32) {
    use rustix::io_uring::{IoringAsyncCancelFlags, IoringRegisterOp, io_uring_sync_cancel_reg};
    let mut request = io_uring_sync_cancel_reg::default();
    request.flags = IoringAsyncCancelFlags::ANY;
    (request.timeout.tv_sec, request.timeout.tv_nsec) = (-1, -1);
    let opcode = IoringRegisterOp::RegisterSyncCancel as u32;
    // SAFETY: the call takes one such request.
    let result = unsafe { libc::syscall(libc::SYS_io_uring_register, ring, opcode, &request, 1) };
    assert!(result >= 0, "{}", std::io::Error::last_os_error());
}

/// Adds up the first `count` bytes twice, with a way out from the first of them to the end.
fn long_sum(count: u64) -> Vec<Sqe> {
    build(|b| {
        let (top, end) = (b.here(), b.label());
        b.branch(Cond::Eq, Type::U64, R3, 2, end);
        for at in 0..count {
            b.load(Type::U8, R2, at);
            b.alu(AluOp::Add, Type::U32, R1, R1, R2);
        }
        b.repeat(R3, 9, top);
        b.bind(end);
        b.exit(1);
    })
}

#[test]
fn long_programs_jump_far_and_longer_ones_are_interpreted() {
    let (mut rig, bytes) = (Rig::new(Mode::Plain, 1), pattern(30_000));
    rig.window.write(0, &bytes);
    let too_large = match usual_execution() {
        sys::COSY_COMPILED => sys::COSY_INTERPRETED_TOO_LARGE,
        off => off,
    };
    for (count, expected) in [(4000, usual_execution()), (30_000, too_large)] {
        let (program, execution) = rig.load_for(&long_sum(count), 0);
        assert_eq!(execution, expected);
        rig.submit(&[rig.head(&Run::new(0), &program)]);
        let sum: u64 = bytes[..count as usize]
            .iter()
            .map(|&byte| u64::from(byte))
            .sum();
        assert_eq!(rig.finish(&Run::new(0)).unwrap()[0], 2 * sum);
    }
}

#[test]
fn a_window_is_at_least_as_long_as_the_load_promised() {
    let (mut rig, run) = (Rig::new(Mode::Plain, 1), Run::new(0));
    let last = build(|b| b.load(Type::U8, R1, run.window_bytes - 1));
    for (promised, result) in [(run.window_bytes, 0), (run.window_bytes + 1, -EINVAL)] {
        let (program, _) = rig.load_for(&last, promised);
        rig.submit(&[rig.head(&run, &program)]);
        assert_eq!(rig.wait_for(1), [(0, result)]);
    }
}

#[test]
fn a_ring_tells_how_it_runs_a_block() {
    use cosy::{Engine, Execution, Ring};
    let compound = cosy::cosy!(|| -> Result<u64> { Ok(7) });
    let on = |engine| {
        let ring = Ring::builder().engine(engine).build().unwrap();
        ring.execution(compound.program()).unwrap()
    };
    let expected = match usual_execution() {
        sys::COSY_COMPILED => Execution::Compiled,
        _ => Execution::Disabled,
    };
    assert_eq!(on(Engine::Kernel), expected);
    assert_eq!(on(Engine::Syscall), Execution::CompiledByRustc);
}
