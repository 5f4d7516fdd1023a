//! The counters in a ring's fdinfo, and the tracepoints.

use crate::*;
use std::fs;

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

/// Only the debug kernel is built with tracing.
#[test]
fn tracepoints_show_start_steps_and_end() {
    let mut rig = Rig::new(Mode::Plain, 1);
    let traces = fs::exists("/sys/kernel/tracing/events/io_uring_cosy").unwrap();
    assert_eq!(traces, on_debug_kernel());
    if !traces {
        return;
    }
    let (file, instance) = (file_with(b"abc"), "/sys/kernel/tracing/instances/cosy");
    let run = Run {
        user_data: 0x7ace,
        ..Run::new(0).file(&file)
    };
    fs::create_dir(instance).unwrap();
    fs::write(
        format!("{instance}/events/io_uring_cosy/filter"),
        "user_data == 0x7ace",
    )
    .unwrap();
    fs::write(format!("{instance}/events/io_uring_cosy/enable"), "1").unwrap();
    let program = build(|b| (0..2).for_each(|slot| b.step(R0, Step::read(slot, Span::new(0, 8)))));
    rig.run(&run, &program).unwrap_err();
    let trace = fs::read_to_string(format!("{instance}/trace")).unwrap();
    fs::remove_dir(instance).unwrap();

    let event = |line: &str| {
        let (name, fields) = line.split_once("io_uring_cosy_")?.1.split_once(':')?;
        Some(format!("{name}{}", fields.split_once("0x7ace")?.1))
    };
    let (read, step) = (opcode::Read::CODE, Reason::Step as u8);
    let expected = [
        "start".to_owned(),
        format!("step, opcode {read}, result 3"),
        format!("step, opcode {read}, result -{EBADF}"),
        format!("end, result -{EBADF}, reason {step}, insn 1"),
    ];
    assert_eq!(Vec::from_iter(trace.lines().filter_map(event)), expected);
}
