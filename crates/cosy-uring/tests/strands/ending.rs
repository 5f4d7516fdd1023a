//! A failure, a cancel and a deadline end all strands.

use std::io::{PipeReader, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use cosy::build::{Builder, Cond, Operand, Path, Step, Type};
use cosy::{Arguments, ErrorKind, Program};

use crate::kit::*;
use crate::parts::*;
use crate::support::{Runner, async_runners, in_own_process, open_fds, poll_once, rings, runners};

/// Its strands wait in all manners, and each has an undo block that writes its digit to slot 0. When all are
/// there, it writes a dot and does `then`. Slot 1 is an empty pipe, and slot 2 a file for direct reads.
fn busy(fifo: &std::path::Path, then: impl FnOnce(&mut Builder)) -> Program {
    program(|b| {
        let (begun, mutex, buffer) = (cell(b), cell(b), bytes(b, 8));
        let (page, name) = (b.reserve(4096, 4096), b.data(fifo.as_os_str().as_bytes()));
        let (address, waits) = (mutex, true);
        let begin = |b: &mut Builder, digit: &str| {
            // A block sees the registers of its own strand.
            let digit = b.data(digit.as_bytes());
            b.mov(R5, digit.addr);
            let digit = cosy::build::Span::new(R5, 1);
            arm(b, |b| b.step(NONE, Step::write_all(0, digit)));
            increment(b, begun);
        };
        begin(b, "0");
        b.step(NONE, Step::Lock { address, waits });
        // Its block is dropped, and its place is used again.
        spawn(b, 0, |b| arm(b, |b| say(b, 0, "ended")));
        spawn(b, 0, |b| {
            begin(b, "1");
            b.step(NONE, Step::read(1, buffer));
        });
        await_count(b, begun, 2);
        spawn(b, 0, |b| {
            begin(b, "2");
            spawn(b, 0, |b| {
                begin(b, "3");
                b.step(NONE, sleep(FOREVER));
            });
            join(b, 1);
        });
        await_count(b, begun, 4);
        join(b, 1);
        spawn(b, 0, |b| {
            begin(b, "4");
            b.step(NONE, Step::open(Path::new(name), libc::O_WRONLY as u32));
        });
        spawn(b, 0, |b| {
            begin(b, "5");
            let again = b.here();
            b.step(NONE, Step::read_at(2, page, 0));
            b.jump(again);
        });
        spawn(b, 0, |b| {
            begin(b, "6");
            b.step(NONE, Step::Lock { address, waits });
        });
        await_count(b, begun, 7);
        say(b, 0, ".");
        then(b);
        b.step(NONE, sleep(FOREVER));
    })
}

const UNDONE: &str = ".6543210";

struct Scene {
    log: (PipeReader, std::io::PipeWriter),
    empty: (PipeReader, std::io::PipeWriter),
    file: std::fs::File,
}

impl Scene {
    fn new() -> Scene {
        let pipe = || std::io::pipe().unwrap();
        Scene {
            log: pipe(),
            empty: pipe(),
            file: direct_file(4096),
        }
    }

    fn arguments(&self) -> Arguments<'_> {
        (with(&self.log.1).file(self.empty.0.as_fd())).file(self.file.as_fd())
    }

    fn await_log(&self, runner: &Runner, len: usize) {
        runner.wait_until(|| rustix::io::ioctl_fionread(&self.log.0).unwrap() >= len as u64);
    }

    /// All have undone, and none reads any more.
    #[track_caller]
    fn assert_undone(&self) {
        assert_eq!(heard(&self.log.0), UNDONE);
        (&self.empty.1).write_all(b"x").unwrap();
        assert_eq!(heard(&self.empty.0), "x");
    }
}

#[test]
fn a_failure_in_any_strand_undoes_all_from_the_newest() {
    let (_folder, path) = fifo();
    for in_child in [false, true] {
        let mut index = 0;
        let program = busy(&path, |b| {
            let mut failure = |b: &mut Builder| {
                index = b.next_index();
                fail(b, libc::EDOM);
            };
            if in_child {
                spawn(b, 0, failure)
            } else {
                failure(b)
            }
        });
        let check = |scene: &Scene, error: cosy::Error| {
            assert_eq!(
                (error.errno(), error.instruction()),
                (libc::EDOM, Some(index))
            );
            scene.assert_undone();
        };
        for runner in runners() {
            let scene = Scene::new();
            check(
                &scene,
                runner.run(call(&program, scene.arguments())).unwrap_err(),
            );
        }
        for ring in rings() {
            let scene = Scene::new();
            check(
                &scene,
                ring.trace(call(&program, scene.arguments()), |_| {})
                    .unwrap_err(),
            );
        }
    }
}

#[test]
fn a_deadline_ends_all_strands() {
    let (_folder, path) = fifo();
    let program = busy(&path, |_| {});
    for runner in runners() {
        // On a slow machine the strands may not all have begun.
        for doublings in 0.. {
            let (scene, time) = (Scene::new(), SHORT * (1 << doublings));
            let result = runner.run(call(&program, scene.arguments()).deadline(time));
            assert_eq!(result.unwrap_err().kind(), ErrorKind::Deadline);
            let log = heard(&scene.log.0);
            if log.starts_with('.') {
                assert_eq!(log, UNDONE);
                break;
            }
        }
    }
}

#[test]
fn a_cancel_a_drop_and_the_end_of_the_ring_end_all_strands() {
    let (_folder, path) = fifo();
    let program = busy(&path, |_| {});
    for runner in async_runners() {
        let begin = |scene| {
            let mut run = runner.start(call(&program, Scene::arguments(scene)));
            assert!(runner.block_on(async { poll_once(&mut run) }).is_pending());
            scene.await_log(&runner, 1);
            run
        };
        let scenes = [(); 3].map(|()| Scene::new());
        let error = runner.block_on(begin(&scenes[0]).cancel()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Canceled);
        scenes[0].assert_undone();

        drop(begin(&scenes[1]));
        scenes[1].await_log(&runner, UNDONE.len());
        scenes[1].assert_undone();

        std::mem::forget(begin(&scenes[2]));
        drop(runner);
        scenes[2].assert_undone();
    }
}

#[test]
fn a_strand_that_only_computes_is_ended_too() {
    let program = program(|b| {
        spawn(b, 0, |b| b.step(NONE, sleep(FOREVER)));
        b.step(NONE, sleep(Duration::from_millis(1)));
        spawn(b, 0, |b| {
            let again = b.here();
            b.jump(again);
        });
        join(b, 2);
    });
    for runner in runners() {
        let compound = || call(&program, Arguments::new());
        let late = runner.run(compound().deadline(SHORT)).unwrap_err();
        let spent = runner.run(compound().budget(100_000)).unwrap_err();
        assert_eq!(
            (late.kind(), spent.kind()),
            (ErrorKind::Deadline, ErrorKind::OutOfFuel)
        );
    }
}

#[test]
fn a_panic_of_the_tracer_ends_all_strands() {
    let (_folder, path) = fifo();
    let program = busy(&path, |b| b.step(NONE, Step::Getpid));
    for ring in rings() {
        let scene = Scene::new();
        let tracer = |step: &cosy::Trace<'_>| assert!(!step.to_string().contains("Getpid"));
        let trace = || ring.trace(call(&program, scene.arguments()), tracer);
        assert!(catch_unwind(AssertUnwindSafe(trace)).is_err());
        scene.assert_undone();
    }
}

#[test]
fn strands_with_a_locked_file_can_be_dropped() {
    use rustix::fs::{FlockOperation, fcntl_lock};
    let (_folder, path) = fifo();
    let program = busy(&path, |_| {});
    for runner in async_runners() {
        // Such a file gets no duplicate, so the run uses the borrowed fd.
        let scene = Scene::new();
        fcntl_lock(&scene.file, FlockOperation::LockExclusive).unwrap();
        let mut run = runner.start(call(&program, scene.arguments()));
        assert!(runner.block_on(async { poll_once(&mut run) }).is_pending());
        scene.await_log(&runner, 1);
        drop(run);
        scene.await_log(&runner, UNDONE.len());
        scene.assert_undone();
    }
}

/// Three strands make files and use them. The one that comes to the run's step number `gate` writes a
/// byte to slot 0 just before, so that a cancel finds it at or near that step, and it goes no further.
fn gated(folder: &std::path::Path, gate: i32) -> (Program, i32) {
    let mut steps = 0;
    let program = program(|b| {
        let name = b.data(folder.as_os_str().as_bytes());
        let mut step = |b: &mut Builder, dst, step| {
            if steps == gate {
                say(b, 0, ".");
            }
            b.step(dst, step);
            if steps == gate {
                b.step(NONE, sleep(FOREVER));
            }
            steps += 1;
        };
        for _ in 0..3 {
            let (page, flags) = (b.reserve(4096, 4096), libc::O_TMPFILE | libc::O_RDWR);
            spawn(b, 0, |b| {
                step(b, R2, Step::open(Path::new(name), flags as u32));
                step(b, NONE, Step::write_all_at(R2, page, 0));
                step(b, R3, Step::Pipe);
                let (file, data_only) = (Operand::from(R2), true);
                step(b, NONE, Step::Fsync { file, data_only });
                step(b, NONE, Step::read_at(1, page, 0));
                step(b, NONE, sleep(Duration::from_micros(200)));
                step(b, NONE, Step::Close { file });
            });
        }
        let again = b.here();
        caught(b, R2, Step::Join);
        b.branch(Cond::Eq, Type::U64, R2, 0, again);
        b.exit(1);
    });
    (program, steps)
}

#[test]
fn a_cancel_at_each_step_of_each_strand_leaves_no_fd() {
    in_own_process(|| {
        let (folder, file) = (tempfile::tempdir().unwrap(), direct_file(4096));
        let (reader, writer) = std::io::pipe().unwrap();
        let (whole, steps) = gated(folder.path(), -1);
        for runner in async_runners() {
            let arguments = || with(&writer).file(file.as_fd());
            runner.run(call(&whole, arguments())).unwrap();
            let before = open_fds();
            for gate in 0..steps {
                let program = gated(folder.path(), gate).0;
                let mut run = runner.start(call(&program, arguments()));
                let error = runner.block_on(async {
                    assert!(poll_once(&mut run).is_pending());
                    while heard(&reader).is_empty() {
                        tokio::task::yield_now().await;
                    }
                    run.cancel().await.unwrap_err()
                });
                assert_eq!(error.kind(), ErrorKind::Canceled);
                drop(program);
                runner.wait_until(|| open_fds() <= before);
            }
        }
    });
}
