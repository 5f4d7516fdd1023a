//! The tracepoints.

use crate::*;
use io_uring::opcode;
use libc::EBADF;

#[test]
fn tracepoints_show_start_steps_and_end() {
    let _alone = alone();
    let mut rig = Rig::new(Mode::Plain, 1);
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
