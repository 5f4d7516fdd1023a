//! The counters in a ring's fdinfo, and those of a counted run.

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

#[test]
fn counts_lie_before_the_frame_and_need_their_room() {
    use std::mem::offset_of;
    const RECORD: usize = size_of::<cosy_sys::cosy_count>();
    let program = build(|b| {
        b.step(R0, Step::Getpid);
        let nanoseconds = 1_000_000.into();
        b.step(R0, Step::Sleep { nanoseconds });
        b.step(R0, Step::Pipe);
    });
    for mut rig in Rig::all() {
        let loaded = rig.load(&program);
        for (frame, result) in [(3 * RECORD - 8, -EINVAL), (3 * RECORD, 0)] {
            let frame = frame as u32;
            let run = Run {
                frame,
                ..patient(0)
            };
            rig.window.write(0, &[0; 3 * RECORD]);
            let mut head = rig.head(&run, &loaded);
            head.0[offset_of!(cosy_sys::cosy_head, run_flags)] |= cosy_sys::COSY_RUN_COUNTED as u8;
            rig.submit(&[head]);
            assert_eq!(rig.wait(), (0, result));
        }
        let count = |record: usize, field: usize| rig.window.read(record * RECORD + field, 1)[0];
        let fields = [
            offset_of!(cosy_sys::cosy_count, ended),
            offset_of!(cosy_sys::cosy_count, waits),
        ];
        let counts = [0, 1, 2].map(|record| fields.map(|field| count(record, field)));
        assert_eq!(counts, [[0, 0], [1, 1], [1, 0]]);
    }
}
