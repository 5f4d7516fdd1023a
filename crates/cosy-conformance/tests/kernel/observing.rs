//! The counters in a ring's fdinfo.

use crate::*;

#[test]
fn counters_follow_a_run() {
    let names = [
        "Active",
        "Ended",
        "Failed",
        "Steps",
        "Parks",
        "WorkerMoves",
        "Files",
    ];
    let counters = |rig: &Rig| names.map(|name| rig.counter(&format!("Cosy{name}")));
    let program = build(|b| {
        b.step(R0, Step::Pipe);
        listen(b);
        (0..3).for_each(|_| {
            b.step(
                R0,
                Step::Fsync {
                    file: 1.into(),
                    data_only: false,
                },
            )
        });
        b.push(Instruction::Return);
    });
    for mut rig in Rig::asynchronous() {
        let ((ours, mut peer), file) = (socket_pair(), file_with(b""));
        let run = Run::new(0).file(&ours).file(&file);
        assert_eq!(counters(&rig), [0; 7]);
        rig.start(&run, &program);
        assert_eq!(counters(&rig), [1, 0, 0, 0, 1, 0, 2]);
        peer.write_all(b"x").unwrap();
        rig.finish(&run).unwrap_err();
        assert_eq!(counters(&rig), [0, 1, 1, 5, 1, 1, 0]);
    }
}
