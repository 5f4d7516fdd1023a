//! Strands where the kernel's ways to wait, to block and to grow a window meet them.

use crate::*;
use cosy_isa::Reg;
use io_uring::types::CancelBuilder;

/// A step whose result or error is stored at `at`.
fn recorded(b: &mut Builder, step: Step, at: u64) {
    let after = b.label();
    b.try_step(R1, step, after);
    b.bind(after);
    b.store(Type::I64, at, R1);
}

fn record(rig: &Rig, at: usize) -> i64 {
    i64::from_le_bytes(rig.window.read(at, 8).try_into().unwrap())
}

#[test]
fn two_strands_open_the_ends_of_one_fifo_on_every_ring() {
    let fifo = Fifo::new();
    let program = build(|b| {
        spawn(b, 1, |b| fifo.open(b, libc::O_RDONLY));
        spawn(b, 2, |b| fifo.open(b, libc::O_WRONLY));
        join(b, 2);
    });
    for mut rig in Rig::all() {
        rig.run(&patient(0), &program).unwrap();
        rig.run_inline(&patient(0), &program).unwrap();
        // Their workers' requests post nothing.
        rig.assert_quiet();
        assert_eq!(rig.counter("CosyFiles"), 0);
    }
}

#[test]
fn direct_reads_are_in_flight_together_and_need_no_worker() {
    let bytes = pattern(8 << 12);
    let file = direct_file(&bytes);
    let program = build(|b| {
        for at in (0..8).map(|page| page << 12) {
            spawn(b, 0, |b| {
                b.step(R0, Step::read_at(0, Span::new(at, 4096), at))
            });
        }
        join(b, 8);
    });
    for mut rig in Rig::asynchronous() {
        // The first read of a file may have to fetch its extents.
        rig.run(&patient(0).file(&file), &program).unwrap();
        rig.window.write(0, &vec![0; bytes.len()]);
        let moves = rig.counter("CosyWorkerMoves");
        rig.run(&patient(0).file(&file), &program).unwrap();
        assert!(rig.window.read(0, bytes.len()) == bytes);
        assert_eq!(rig.counter("CosyWorkerMoves"), moves);
    }
}

#[test]
fn each_strand_gets_its_own_direct_read_also_at_the_end_of_a_slice() {
    let file = direct_file(&pattern(8 << 12));
    // The strands read different amounts, and spend enough fuel for slices to end anywhere.
    let program = build(|b| {
        for strand in 0..8u64 {
            spawn(b, 0, |b| {
                let (again, len) = (b.here(), 512 * (strand + 1));
                b.step(R2, Step::read_at(0, Span::new(strand << 12, len), 0));
                expect(b, Cond::Eq, R2, len);
                b.mov(R3, 0);
                let top = b.here();
                b.repeat(R3, 20_000 + 3001 * strand, top);
                (0..200).for_each(|_| sleep(b, 0));
                b.repeat(R4, scaled(100), again);
            });
        }
        join(b, 8);
    });
    for blocking in [false, true] {
        let mut rig = Rig::new(Mode::Plain, 1);
        rig.blocking = blocking;
        rig.run(&patient(0).file(&file), &program).unwrap();
    }
}

#[test]
fn a_step_whose_slot_is_refilled_while_it_waits_gives_ebadf() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let program = build(|b| {
        spawn(b, 0, |b| recorded(b, Step::read(0, Span::new(8, 1)), 0));
        sleep(b, 1_000_000);
        let path = Path::new(b.data(file.path().as_os_str().as_encoded_bytes()));
        let (flags, mode, slot) = (0, 0.into(), Some(0));
        b.step(
            R0,
            Step::Open {
                path,
                flags,
                mode,
                slot,
            },
        );
        let text = b.data(b"!");
        b.step(R0, Step::write_all(1, text));
        join(b, 1);
    });
    for mut rig in Rig::all() {
        let (ours, peer) = socket_pair();
        rig.run(&patient(0).file(&ours).file(&peer), &program)
            .unwrap();
        assert_eq!(record(&rig, 0), -i64::from(EBADF));
    }
}

#[test]
fn a_join_times_out_while_the_only_child_blocks() {
    let fifo = Fifo::new();
    let program = build(|b| {
        b.stoppable(true);
        let path = Path::new(b.data(fifo.name()));
        spawn(b, 7, |b| recorded(b, Step::open(path, 0), 0));
        b.stoppable(false);
        let (target, progress) = (b.label(), R0);
        let (timeout, catch) = (
            Some(1_000_000.into()),
            Some(cosy_isa::Catch { progress, target }),
        );
        b.push(Instruction::Step {
            step: Step::Join,
            timeout,
            dst: R1,
            catch,
        });
        b.bind(target);
        b.push(Instruction::Stop { tag: 7.into() });
        b.step(R2, Step::Join);
        b.exit(2);
    });
    for mut rig in Rig::all() {
        let results = rig.run(&patient(0), &program).values();
        assert_eq!(results, [-libc::ETIMEDOUT as u64, 7]);
        assert_eq!(record(&rig, 0), -i64::from(cosy_sys::COSY_ERROR_STOPPED));
    }
}

#[test]
fn strands_that_only_jump_forward_earn_no_fuel() {
    let program = build(|b| {
        let (top, target, end) = (b.here(), b.label(), b.label());
        b.push(Instruction::Spawn {
            tag: 0.into(),
            target,
        });
        join(b, 1);
        b.jump(top);
        b.bind(target);
        b.jump(end);
        (0..4000).for_each(|_| b.mov(Reg::new(5), 1));
        b.bind(end);
        b.push(Instruction::Return);
    });
    // Only the end of a slice lets a run that never waits be cancelled from its own thread.
    for mut rig in Rig::asynchronous() {
        rig.start(&Run::new(0), &program);
        rig.submit(&[cancel(CancelBuilder::user_data(0))]);
        assert_eq!(rig.wait_for(2)[0], (0, -ECANCELED));
    }
}

#[test]
fn without_workers_the_submitter_stands_in_for_a_strand() {
    in_own_process(|| {
        let mut rig = Rig::new(Mode::Plain, 1);
        set_limit(rustix::process::Resource::Nproc, 0);
        let file = file_with(b"");
        let program = build(|b| {
            spawn(b, 0, |b| say(b, "a"));
            spawn(b, 0, |b| fsync(b, 0));
            spawn(b, 0, |b| say(b, "a"));
            join(b, 3);
        });
        rig.run(&patient(0).file(&file), &program).unwrap();
        assert_eq!((contents(&file), workers()), (b"aa".to_vec(), 0));
    });
}

/// Its strands wait in every way, and then it writes to slot 0. Slot 1 is for direct reads.
fn busy(fifo: &Fifo) -> Vec<Sqe> {
    build(|b| {
        spawn(b, 0, listen);
        spawn(b, 0, sleep_long);
        spawn(b, 0, |b| fifo.open(b, libc::O_WRONLY));
        spawn(b, 0, |b| {
            let again = b.here();
            b.step(R0, Step::read_at(1, Span::new(4096, 4096), 0));
            b.jump(again);
        });
        sleep(b, 10_000_000);
        say(b, "!");
        join(b, 4);
    })
}

#[test]
fn the_end_of_a_ring_or_a_thread_ends_all_strands() {
    let (fifo, file) = (Fifo::new(), direct_file(&pattern(4096)));
    for (mode, closes) in Mode::ALL
        .into_iter()
        .flat_map(|it| [(it, true), (it, false)])
    {
        let (ours, mut peer) = socket_pair();
        let start = || {
            let mut rig = Rig::new(mode, 1);
            rig.start(&Run::new(0).file(&ours).file(&file), &busy(&fifo));
            rig.until("all wait", |_| {
                rustix::io::ioctl_fionread(&peer).unwrap() > 0
            });
            (!closes && !matches!(mode, Mode::SqPoll(_))).then_some(rig)
        };
        let _rig = std::thread::scope(|scope| scope.spawn(start).join()).unwrap();
        drop(ours);
        let mut said = Vec::new();
        peer.read_to_end(&mut said).unwrap();
        assert_eq!(said, b"!");
    }
}

#[test]
fn a_thread_can_end_while_a_strand_computes_and_another_is_ready() {
    let program = build(|b| {
        spawn(b, 0, |_| {});
        spin(b);
    });
    for mode in Mode::ALL {
        let (witness, held) = Witness::pair();
        let start = || {
            let mut rig = Rig::new(mode, 1);
            rig.start(&Run::new(0).file(&held), &program);
            rig.until("it has come back from a worker", |rig| {
                rig.counter("CosyWorkerMoves") > 1
            });
            rig
        };
        drop(std::thread::scope(|scope| scope.spawn(start).join()).unwrap());
        drop(held);
        witness.assert_released();
    }
}

#[test]
fn a_kill_ends_all_strands() {
    kill_each(2, "strands::a_kill_ends_all_strands", |case| {
        let (fifo, file) = (Fifo::new(), direct_file(&pattern(4096)));
        let mut rig = Rig::new(Mode::Plain, 1);
        rig.blocking = case == 1;
        rig.run(
            &Run::new(0).file(&std::io::stdin()).file(&file),
            &busy(&fifo),
        )
    });
}
