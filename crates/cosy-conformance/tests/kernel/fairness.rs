//! Runs that wake each other for ever must leave the submitting thread to its other work.

use crate::*;
use io_uring::types::CancelBuilder;
use std::io;

/// Starts runs 0 and 1, which pass a byte back and forth over two pipes. Returns once they have, many times.
fn start_rally(rig: &mut Rig) -> [Witness; 2] {
    let program = rig.load(&build(|b| {
        let top = b.here();
        listen(b);
        b.step(R0, Step::write_all(1, Span::new(0, 1)));
        b.jump(top);
    }));
    let [(in_0, mut to_0), (in_1, to_1)] = [(); 2].map(|()| io::pipe().unwrap());
    let [(witness_0, held_0), (witness_1, held_1)] = [(); 2].map(|()| Witness::pair());
    rig.submit(&[
        rig.head(&Run::new(0).file(&in_0).file(&to_1).file(&held_0), &program),
        rig.head(&Run::new(1).file(&in_1).file(&to_0).file(&held_1), &program),
    ]);
    rig.assert_quiet();
    to_0.write_all(b"x").unwrap();
    // That is more than task work may do in one go.
    rig.until("the runs have parked often", |rig| {
        rig.counter("CosyParks") > 2000
    });
    [witness_0, witness_1]
}

#[test]
fn a_rally_lets_other_requests_complete_and_is_canceled() {
    for mut rig in Rig::asynchronous() {
        let witnesses = start_rally(&mut rig);
        (0..3).for_each(|_| rig.assert_quiet());
        rig.submit(&[cancel(CancelBuilder::any())]);
        let cqes = rig.wait_for(3);
        // The second run may find its pipe closed before it sees the cancel.
        assert!(
            matches!(cqes[..], [(0, first), (1, second), (CANCEL, 2)] if first.max(second) < 0 && first.min(second) == -ECANCELED),
            "{cqes:?}"
        );
        witnesses.into_iter().for_each(Witness::assert_released);
    }
}

#[test]
fn sigkill_ends_a_rally() {
    kill_each(Mode::ALL.len(), "fairness::sigkill_ends_a_rally", |case| {
        let mut rig = Rig::new(Mode::ALL[case], 3);
        let _witnesses = start_rally(&mut rig);
        rig.run(
            &Run::new(2).file(&0),
            &build(|b| (say(b, "!"), listen(b)).1),
        )
    });
}
