//! What people have wanted from chains of SQEs.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::thread;
use std::time::Instant;

use cosy::build::{AluOp, Cond, Path, Span, Step, Type};
use cosy::{Compound, Engine, ErrorKind};
use rustix::process::Resource;

use crate::kit::*;
use crate::support::{Way, async_runners, in_own_process, open_fds, runners, scaled};

/// What `peer` has received, once `ours` is closed.
fn received(ours: UnixStream, mut peer: UnixStream) -> Vec<u8> {
    drop(ours);
    let mut bytes = Vec::new();
    peer.read_to_end(&mut bytes).unwrap();
    bytes
}

#[test]
fn a_send_takes_the_length_that_was_received() {
    let echo = program(|b| {
        b.step(R4, recv(buffer(), 0, false));
        b.step(NONE, send(Span::new(R2, R4), 0, true));
    });
    for runner in runners() {
        let (ours, peer) = UnixStream::pair().unwrap();
        write_later(peer.try_clone().unwrap(), b"hello");
        runner
            .run(call(&echo, with(&ours).bytes(&[0xAA; 64])))
            .unwrap();
        assert_eq!(received(ours, peer), b"hello");
    }
}

#[test]
fn a_thousand_runs_each_read_their_own_file() {
    in_own_process(|| {
        set_limit(Resource::Nofile, None);
        let folder = tempfile::tempdir().unwrap();
        let paths: Vec<_> = (0..1000)
            .map(|n| folder.path().join(n.to_string()))
            .collect();
        for (number, path) in paths.iter().enumerate() {
            fs::write(path, number.to_le_bytes()).unwrap();
        }
        let read = program(|b| {
            let space = b.reserve(8, 8);
            b.step(R3, Step::open(path(), 0));
            b.step(NONE, Step::read(R3, space));
            b.load(Type::U64, R1, space.addr);
            b.exit(1);
        });
        for runner in runners() {
            runner.run(call(&read, with_path(&paths[0]))).unwrap();
            let before = open_fds();
            let results = runner.run_all(paths.iter().map(|p| call(&read, with_path(p))).collect());
            assert!(results.into_iter().map(Result::unwrap).eq(0..1000));
            assert_eq!(open_fds(), before);
        }
    });
}

#[test]
fn a_copy_is_exact_around_the_size_of_its_buffer() {
    for runner in runners() {
        for len in [0, 1, 4095, 4096, 4097] {
            let (from, to) = (file_of(&pattern(len)), file_of(b""));
            runner
                .run(call(&COPY, with(&from).file(to.as_fd())))
                .unwrap();
            assert_eq!(content_of(&to), pattern(len));
        }
    }
}

#[test]
fn a_short_read_is_a_value_and_the_next_step_runs() {
    let read = program(|b| {
        b.step(R1, Step::read(0, buffer()));
        b.step(R2, Step::Getpid);
        b.exit(2);
    });
    for runner in runners() {
        let file = file_of(b"hello");
        let (pipe, writer) = std::io::pipe().unwrap();
        let (socket, peer) = tcp_pair();
        write_later(writer, b"hello");
        write_later(peer, b"hello");
        for source in [file.as_fd(), pipe.as_fd(), socket.as_fd()] {
            let mut bytes = [0; 64];
            let arguments = with(&source).bytes_mut(&mut bytes);
            let results = runner.run(Compound::new(&read, arguments, |r| {
                [r.value(0), r.value(1)]
            }));
            assert_eq!(results.unwrap(), [5, std::process::id().into()]);
            assert_eq!(&bytes[..6], b"hello\0");
        }
    }
}

#[test]
fn a_file_sent_to_a_socket_arrives_whole() {
    for runner in runners() {
        let file = file_of(&pattern(200_001));
        let (ours, mut peer) = tcp_pair();
        let reader = thread::spawn(move || {
            let mut bytes = Vec::new();
            peer.read_to_end(&mut bytes).map(|_| bytes).unwrap()
        });
        runner
            .run(call(&COPY, with(&file).file(ours.as_fd())))
            .unwrap();
        ours.shutdown(Shutdown::Write).unwrap();
        assert!(reader.join().unwrap() == pattern(200_001));
    }
}

#[test]
fn write_all_keeps_its_order_for_a_slow_reader() {
    let (write, bytes) = (one_step(Step::write_all(0, buffer())), pattern(1 << 20));
    for runner in runners() {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let reader = thread::spawn(move || {
            let mut bytes = vec![0; 1 << 20];
            for piece in bytes.chunks_mut(100_000) {
                thread::sleep(SHORT / 10);
                peer.read_exact(piece).unwrap();
            }
            bytes
        });
        assert_eq!(
            runner.run(call(&write, with(&ours).bytes(&bytes))).unwrap(),
            1 << 20
        );
        assert!(reader.join().unwrap() == bytes);
    }
}

#[test]
fn write_all_to_a_reader_that_closes_gives_the_count_and_no_signal() {
    in_own_process(|| {
        set_signal(libc::SIGPIPE, libc::SIG_DFL);
        let (write, bytes) = (one_step(Step::write_all(0, buffer())), pattern(1 << 20));
        for runner in runners() {
            let (ours, mut peer) = UnixStream::pair().unwrap();
            thread::spawn(move || peer.read_exact(&mut [0; 1000]).unwrap());
            let error = runner
                .run(call(&write, with(&ours).bytes(&bytes)))
                .unwrap_err();
            assert!(
                [libc::EPIPE, libc::ECONNRESET].contains(&error.errno()),
                "{error}"
            );
            assert!((1000..1 << 20).contains(&error.progress()), "{error}");
            let error = runner
                .run(call(&write, with(&ours).bytes(b"more")))
                .unwrap_err();
            assert!(
                [libc::EPIPE, libc::ECONNRESET].contains(&error.errno()),
                "{error}"
            );
        }
    });
}

/// Writes its bytes to its first file, syncs that, and acknowledges on its second file.
fn commit() -> cosy::Program {
    program(|b| {
        let acknowledgement = b.data(b"ok");
        b.step(NONE, Step::write_all(0, buffer()));
        b.step(
            NONE,
            Step::Fsync {
                file: 0.into(),
                data_only: false,
            },
        );
        b.step(NONE, Step::write_all(1, acknowledgement));
    })
}

#[test]
fn a_write_past_the_file_size_limit_is_not_acknowledged() {
    in_own_process(|| {
        set_signal(libc::SIGXFSZ, libc::SIG_IGN);
        set_limit(Resource::Fsize, Some(6000));
        let commit = commit();
        for runner in runners() {
            let (log, (ours, peer)) = (file_of(b""), UnixStream::pair().unwrap());
            let arguments = |bytes| with(&log).bytes(bytes).file(ours.as_fd());
            let error = runner
                .run(call(&commit, arguments(&[1; 8192])))
                .unwrap_err();
            assert_eq!((error.errno(), error.progress()), (libc::EFBIG, 6000));
            assert_eq!(received(ours, peer), b"");
        }
    });
}

#[test]
fn a_failed_fsync_is_not_acknowledged() {
    let commit = commit();
    for runner in runners() {
        let (_reader, unsyncable) = std::io::pipe().unwrap();
        let (log, (ours, peer)) = (file_of(b""), UnixStream::pair().unwrap());
        let error = runner.run(call(
            &commit,
            with(&unsyncable).bytes(b"x").file(ours.as_fd()),
        ));
        let error = error.unwrap_err();
        assert_eq!(
            (error.errno(), error.operation()),
            (libc::EINVAL, Some("fsync"))
        );
        runner
            .run(call(&commit, with(&log).bytes(b"x").file(ours.as_fd())))
            .unwrap();
        assert_eq!(received(ours, peer), b"ok");
    }
}

#[test]
fn a_failed_step_names_its_errno_operation_and_line_and_leaves_no_file_open() {
    in_own_process(|| {
        let mut line = 0;
        let five_steps = program(|b| {
            let (missing, text) = (b.data(b"/no/such/file"), b.data(b"late"));
            let null = b.data(b"/dev/null");
            b.step(NONE, Step::open(Path::new(null), 0));
            b.step(NONE, Step::Pipe);
            line = line!() + 1;
            b.step(NONE, Step::open(Path::new(missing), 0));
            b.step(NONE, Step::write_all(0, text));
            b.step(NONE, Step::Nop);
        });
        for runner in runners() {
            let out = file_of(b"");
            runner.run(call(&five_steps, with(&out))).unwrap_err();
            let before = open_fds();
            let error = runner.run(call(&five_steps, with(&out))).unwrap_err();
            assert_eq!(open_fds(), before);
            assert_eq!((error.kind(), error.errno()), (ErrorKind::Io, libc::ENOENT));
            assert_eq!(error.operation(), Some("openat"));
            let location = error.location().unwrap();
            assert_eq!((location.file, location.line), (file!(), line));
            let text = format!("openat: No such file or directory (os error 2), at {location}");
            assert_eq!(error.to_string(), text);
            assert_eq!(
                std::io::Error::from(error).kind(),
                std::io::ErrorKind::NotFound
            );
            assert_eq!(content_of(&out), b"");
        }
    });
}

/// Waits, and then reads 1,000 bytes one by one and counts them.
fn thousand_turns() -> cosy::Program {
    program(|b| {
        let byte = b.reserve(1, 1);
        b.step(NONE, sleep(SHORT));
        b.mov(R1, 0);
        let again = b.here();
        b.step(R3, Step::read_at(0, byte, R2));
        b.alu(AluOp::Add, Type::U64, R1, R1, R3);
        b.repeat(R2, 1000, again);
        b.exit(1);
    })
}

#[test]
fn a_thousand_turns_of_a_loop_post_one_cqe_on_the_kernel_engine() {
    in_own_process(|| {
        let sum = thousand_turns();
        for runner in runners() {
            let (file, before) = (file_of(&pattern(1000)), ring_counter("CqTail"));
            assert_eq!(runner.run(call(&sum, with(&file))).unwrap(), 1000);
            // A ring's thread also has completions for being woken.
            if runner.engine() == Engine::Kernel && runner.way != Way::Async {
                assert_eq!(ring_counter("CqTail") - before, 1);
            }
        }
    });
}

#[test]
fn a_thousand_turns_of_a_loop_wake_the_task_once() {
    let sum = thousand_turns();
    for runner in async_runners() {
        let file = file_of(&pattern(1000));
        let mut run = runner.start(call(&sum, with(&file)));
        let (total, polls) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
        // An unordered set polls a future only when that future's own waker was woken.
        let counted = std::future::poll_fn(|cx| {
            polls.update(|count| count + 1);
            std::pin::pin!(&mut run)
                .poll(cx)
                .map(|sum| total.set(sum.unwrap()))
        });
        let mut set: futures_util::stream::FuturesUnordered<_> = [counted].into_iter().collect();
        runner.block_on(futures_util::StreamExt::next(&mut set));
        assert_eq!(total.get(), 1000);
        assert!(polls.get() <= 2, "{} polls", polls.get());
    }
}

#[test]
fn a_write_after_a_sleep_comes_no_sooner() {
    let late = program(|b| {
        b.step(NONE, sleep(SHORT));
        b.step(NONE, Step::write_all(0, buffer()));
    });
    for runner in runners() {
        let (ours, mut peer) = UnixStream::pair().unwrap();
        let start = Instant::now();
        let reader = thread::spawn(move || peer.read_exact(&mut [0]).map(|()| start.elapsed()));
        runner.run(call(&late, with(&ours).bytes(b"x"))).unwrap();
        assert!(reader.join().unwrap().unwrap() >= SHORT);
    }
}

#[test]
fn a_timeout_keeps_the_bytes_that_had_arrived() {
    let steps = [
        recv(buffer(), 0, true),
        Step::Read {
            file: 0.into(),
            buffer: buffer(),
            offset: None,
            all: true,
        },
    ];
    for runner in runners() {
        for step in steps {
            let (ours, mut peer) = UnixStream::pair().unwrap();
            peer.write_all(b"abc").unwrap();
            let (read, mut bytes) = (timed_step(step, Some(SHORT)), [0; 8]);
            let error = runner
                .run(call(&read, with(&ours).bytes_mut(&mut bytes)))
                .unwrap_err();
            assert_eq!((error.kind(), error.progress()), (ErrorKind::TimedOut, 3));
            assert_eq!(&bytes, b"abc\0\0\0\0\0");
        }
    }
}

#[test]
fn a_large_folder_lists_as_with_read_dir() {
    let folder = tempfile::tempdir().unwrap();
    for name in (1..scaled(10_000))
        .map(|n| n.to_string())
        .chain(["n".repeat(255)])
    {
        File::create(folder.path().join(name)).unwrap();
    }
    let entries = fs::read_dir(&folder).unwrap();
    let mut expected: BTreeSet<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    expected.extend([".".into(), "..".into()]);
    let list = program(|b| {
        b.step(R5, Step::open(path(), libc::O_DIRECTORY as u32));
        b.mov(R1, 0);
        let again = b.here();
        b.step(
            R6,
            Step::Getdents {
                file: R5.into(),
                buffer: Span::new(R3, 4096),
            },
        );
        b.alu(AluOp::Add, Type::U64, R3, R3, R6);
        b.alu(AluOp::Add, Type::U64, R1, R1, R6);
        b.branch(Cond::Ne, Type::U64, R6, 0, again);
        b.exit(1);
    });
    for runner in runners() {
        let mut records = vec![0; 400_000];
        let arguments = with_path(folder.path()).bytes_mut(&mut records);
        let len = runner.run(call(&list, arguments)).unwrap();
        let (mut rest, mut names) = (&records[..len as usize], BTreeSet::new());
        while let Some(header) = rest.first_chunk::<19>() {
            let name = rest[19..].split(|&byte| byte == 0).next().unwrap();
            names.insert(OsStr::from_bytes(name).to_owned());
            rest = &rest[u16::from_ne_bytes([header[16], header[17]]).into()..];
        }
        assert!(names == expected);
    }
}
