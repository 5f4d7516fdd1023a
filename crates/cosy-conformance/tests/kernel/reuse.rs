//! What a ring keeps from one run to the next shows in no later run.

use crate::*;
use cosy_isa::{Intrinsic, view_address};
use std::os::fd::{AsRawFd, OwnedFd};

fn constant(value: u64, before: Body) -> Vec<Sqe> {
    build(|b| {
        before(b);
        b.mov(R1, value);
        b.exit(1);
    })
}

fn run_loaded(rig: &mut Rig, program: &OwnedFd) -> u64 {
    let run = Run::new(0);
    rig.submit(&[rig.head(&run, program)]);
    rig.finish(&run).values::<1>()[0]
}

#[test]
fn an_fd_names_what_it_holds_now() {
    for mut rig in Rig::all() {
        let mut fd = rig.load(&constant(1, |_| {}));
        assert_eq!(run_loaded(&mut rig, &fd), 1);
        rustix::io::dup2(rig.load(&constant(2, |_| {})), &mut fd).unwrap();
        assert_eq!(run_loaded(&mut rig, &fd), 2);

        let kept = fd.try_clone().unwrap();
        rustix::io::dup2(file_with(b""), &mut fd).unwrap();
        // Far more fds than a ring has places for, so one of them shares the program's.
        let closed = (1 << 30..).take(64);
        for fd in closed.chain([fd.as_raw_fd()]) {
            rig.submit(&[rig.head(&Run::new(0), &fd)]);
            assert_eq!(rig.wait_for(1), [(0, -EBADF)]);
        }
        assert_eq!(run_loaded(&mut rig, &kept), 2);
    }
}

#[test]
fn parked_runs_keep_a_program_that_their_ring_has_forgotten() {
    const PARKED: u64 = 200;
    for mode in Mode::ALL {
        let mut rig = Rig::new(mode, PARKED as u32 + 1);
        let (ours, mut peer) = socket_pair();
        let mut fd = rig.load(&constant(7, listen));
        let runs = Vec::from_iter((1..=PARKED).map(|number| Run::new(number).file(&ours)));
        for run in &runs {
            rig.submit(&[rig.head(run, &fd)]);
        }
        rustix::io::dup2(rig.load(&constant(8, |_| {})), &mut fd).unwrap();
        assert_eq!(run_loaded(&mut rig, &fd), 8);
        drop(fd);

        peer.write_all(&[0; PARKED as usize]).unwrap();
        for (number, res) in rig.wait_for(PARKED as usize) {
            let run = &runs[number as usize - 1];
            assert_eq!(run.outcome(&rig.window, res).values(), [7]);
        }
    }
}

#[test]
fn a_view_ends_with_its_run() {
    let (file, view) = (file_with(b"contents"), view_address(0));
    let range = Span::new(0, 8);
    for mut rig in Rig::all() {
        for fails in [false, true] {
            let shows = build(|b| {
                b.push(Instruction::View { view: 0, range });
                b.step(R0, Step::read_at(0, Span::new(view, 8), 0));
                b.step(R0, Step::read_at(u64::from(fails), range, 0));
            });
            assert_eq!(rig.run(&Run::new(0).file(&file), &shows).is_err(), fails);
            let peeks = build(|b| b.load(Type::U8, R1, view));
            let failure = rig.run(&Run::new(0), &peeks).failure();
            assert_eq!(failure, (0, Reason::BadAddress, EFAULT));
        }
    }
}

#[test]
fn a_step_that_failed_half_done_leaves_no_progress() {
    let file = file_with(b"abc");
    let read = Step::Read {
        file: 0.into(),
        buffer: Span::new(0, 8),
        offset: Some(0.into()),
        all: true,
    };
    let cut_short = build(|b| b.step(R0, read));
    let to = Span::new(0, 4);
    let fill = build(|b| b.intrinsic(Intrinsic::Fill { to, byte: 1.into() }));
    for mut rig in Rig::all() {
        let failure = rig.run(&Run::new(0).file(&file), &cut_short).unwrap_err();
        assert_eq!(
            (failure.errno, failure.detail),
            (cosy_sys::COSY_ERROR_END_OF_FILE as i32, 3)
        );
        let run = Run::new(0);
        rig.run(&run, &fill).unwrap();
        assert_eq!(run.detail(&rig.window), 0);
        assert_eq!(rig.window.read(0, 4), [1; 4]);
    }
}
