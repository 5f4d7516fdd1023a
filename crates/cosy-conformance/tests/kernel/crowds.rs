//! Runs that ask more of their thread than it can give must leave it to its other work.

use crate::*;
use io_uring::types::{CancelBuilder, SubmitArgs, Timespec};
use std::io::{self, PipeWriter};
use std::os::unix::process::CommandExt;
use std::sync::{Barrier, Mutex};
use std::thread;
use std::time::Duration;

const MOMENT: Duration = Duration::from_millis(50);

/// Starts runs that get busy once the result is dropped. After each sleep, a run sets the byte that has its number.
fn gather(rig: &mut Rig, numbers: std::ops::Range<u64>) -> PipeWriter {
    let (gate, keeper) = io::pipe().unwrap();
    let program = rig.load(&build(|b| {
        listen(b);
        let top = b.here();
        sleep(b, MILLISECOND);
        for _ in 0..100 {
            b.step(R0, Step::Getpid);
        }
        b.mov(R2, 1);
        b.store(Type::U8, R1, R2);
        b.jump(top);
    }));
    let runs = numbers.map(|number| Run::new(number).value(number).file(&gate));
    let heads = Vec::from_iter(runs.map(|run| rig.head(&run, &program)));
    heads.chunks(256).for_each(|heads| rig.submit(heads));
    rig.assert_quiet();
    keeper
}

fn assert_a_wait_times_out(rig: &Rig) {
    let timeout = Timespec::from(MOMENT);
    let args = SubmitArgs::new().timespec(&timeout);
    let error = rig.ring.submitter().submit_with_args(1, &args).unwrap_err();
    assert_eq!(error.raw_os_error(), Some(libc::ETIME));
}

fn until_all_have_had_a_turn(rig: &mut Rig, runs: u64) {
    rig.until("each run has had a turn", |rig| {
        rig.window.read(0, runs as usize) == vec![1; runs as usize]
    });
}

fn cancel_all(rig: &mut Rig, runs: u64) {
    rig.submit(&[cancel(CancelBuilder::any())]);
    let cqes = rig.wait_for(runs as usize + 1);
    let canceled = cqes.iter().filter(|cqe| cqe.1 == -ECANCELED);
    assert_eq!(canceled.count() as u64, runs);
}

#[test]
fn a_crowd_takes_turns_and_lets_waits_time_out_and_requests_complete() {
    let runs = scaled(5000);
    for mode in Mode::ALL {
        let mut rig = Rig::new(mode, runs as u32);
        drop(gather(&mut rig, 0..runs));
        assert_a_wait_times_out(&rig);
        rig.assert_quiet();
        until_all_have_had_a_turn(&mut rig, runs);
        cancel_all(&mut rig, runs);
    }
}

#[test]
fn crowds_on_several_rings_leave_time_to_their_one_thread() {
    let runs = scaled(1000);
    let modes = [Mode::Plain, Mode::CoopTaskrun, Mode::Plain];
    let mut rigs = modes.map(|mode| Rig::new(mode, runs as u32));
    drop(rigs.each_mut().map(|rig| gather(rig, 0..runs)));
    for rig in &mut rigs {
        assert_a_wait_times_out(rig);
        until_all_have_had_a_turn(rig, runs);
    }
    rigs.iter_mut().for_each(|rig| cancel_all(rig, runs));
}

/// The thread enters the deferred ring only while the other one's crowd rests.
#[test]
fn a_crowd_leaves_time_to_the_runs_of_a_deferred_ring() {
    let runs = scaled(1000);
    let mut deferred = Rig::new(Mode::DeferTaskrun, 1);
    let mut crowded = Rig::new(Mode::Plain, runs as u32);
    drop(gather(&mut deferred, 0..1));
    until_all_have_had_a_turn(&mut deferred, 1);
    drop(gather(&mut crowded, 0..runs));
    for _ in 0..3 {
        deferred.window.write(0, &[0]);
        // The run itself may be the one that finds the streak full.
        assert!((0..2).any(|_| {
            thread::sleep(MOMENT);
            deferred.until("it has been entered once", |_| true);
            deferred.window.read(0, 1) == [1]
        }));
    }
    cancel_all(&mut crowded, runs);
}

/// With no worker, the thread itself waits in each of these opens, and each interrupts the other.
#[test]
fn stand_ins_leave_time_to_their_thread() {
    in_own_process(|| {
        let (mut rig, fifo) = (Rig::new(Mode::Plain, 3), Fifo::new());
        set_limit(rustix::process::Resource::Nproc, 0);
        let program = rig.load(&build(|b| fifo.open(b, libc::O_RDONLY)));
        for number in 0..3 {
            rig.submit(&[rig.head(&Run::new(number), &program)]);
        }
        assert_a_wait_times_out(&rig);
        cancel_all(&mut rig, 3);
    });
}

/// The threads sleep for the ring's lock, which is no rest.
#[test]
fn crowds_on_one_ring_leave_time_to_each_of_their_threads() {
    let runs = scaled(1000);
    let rig = Mutex::new(Rig::new(Mode::Plain, 2 * runs as u32));
    let both = Barrier::new(2);
    let play = |first| {
        let keeper = gather(&mut rig.lock().unwrap(), first..first + runs);
        both.wait();
        drop(keeper);
        (0..3).for_each(|_| thread::sleep(MOMENT));
        both.wait();
        if first == 0 {
            let mut rig = rig.lock().unwrap();
            until_all_have_had_a_turn(&mut rig, 2 * runs);
            cancel_all(&mut rig, 2 * runs);
        }
        both.wait();
    };
    thread::scope(|scope| {
        scope.spawn(|| play(runs));
        play(0);
    });
}

/// A busy crowd's thread is in user space only while the crowd rests.
#[test]
fn a_thread_can_end_while_its_crowd_rests() {
    let runs = scaled(1000);
    let mut rig = Rig::new(Mode::Plain, runs as u32);
    thread::scope(|scope| {
        scope.spawn(|| {
            drop(gather(&mut rig, 0..runs));
            until_all_have_had_a_turn(&mut rig, runs);
        });
    });
    let cqes = rig.wait_for(runs as usize);
    assert!(cqes.iter().all(|cqe| cqe.1 < 0), "{cqes:?}");
}

#[test]
fn a_thread_can_exec_while_its_crowd_rests() {
    const AFTER: &str = "COSY_AFTER_EXEC";
    in_own_process(|| {
        let runs = scaled(1000);
        let mut rig = Rig::new(Mode::Plain, runs as u32);
        drop(gather(&mut rig, 0..runs));
        until_all_have_had_a_turn(&mut rig, runs);
        if std::env::var_os(AFTER).is_none() {
            let mut again = Command::new(std::env::current_exe().unwrap());
            let error = again.args(std::env::args().skip(1)).env(AFTER, "1").exec();
            panic!("{error}");
        }
        cancel_all(&mut rig, runs);
    });
}
