//! The steps on files, pipes and names.

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::time::{SystemTime, UNIX_EPOCH};

use cosy::build::{AluOp, Cond, Operand, Path, Span, Step, Type};
use cosy::{Arguments, Compound, ErrorKind, Shared};
use rustix::fs::{Advice, CWD, Mode};
use rustix::process::Resource;

use crate::kit::*;
use crate::support::{in_own_process, runners};

const FILE: Operand = Operand::ZERO;
const STATX_SIZE: usize = 40;

#[test]
fn positional_transfers_leave_the_position_alone() {
    let (read, write) = (
        Step::read_at(0, buffer(), 2),
        Step::write_all_at(0, buffer(), 8),
    );
    let (read, write) = (one_step(read), one_step(write));
    for runner in runners() {
        let (file, mut bytes) = (Shared::new(file_of(b"abcdef")), [0; 8]);
        assert_eq!(
            runner
                .run(call(&read, with(&file).bytes_mut(&mut bytes)))
                .unwrap(),
            4
        );
        assert_eq!(
            runner
                .run(call(&write, with(&file).bytes(&bytes[..4])))
                .unwrap(),
            4
        );
        assert_eq!(content_of(&file), b"abcdef\0\0cdef");
        assert_eq!((&*file).stream_position().unwrap(), 0);
        assert_eq!(
            runner
                .run(call(&READ, with(&file).bytes_mut(&mut bytes)))
                .unwrap(),
            8
        );
        assert_eq!((&*file).stream_position().unwrap(), 8);
    }
}

#[test]
fn an_offset_on_a_pipe_or_socket_is_refused_and_takes_nothing() {
    let steps = [
        Step::read_at(0, buffer(), 0),
        Step::write_all_at(0, buffer(), 0),
    ]
    .map(one_step);
    for runner in runners() {
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(b"data").unwrap();
        let (reader, writer) = (Shared::new(reader), Shared::new(writer));
        let socket = Shared::new(tcp_pair().0);
        let cases = [
            (0, reader.as_fd()),
            (1, writer.as_fd()),
            (0, socket.as_fd()),
            (1, socket.as_fd()),
        ];
        for (step, file) in cases {
            let error = runner.run(call(&steps[step], with(&file).bytes(b"1234")));
            assert_eq!(error.unwrap_err().errno(), libc::ESPIPE);
        }
        assert_eq!((&*reader).read(&mut [0; 16]).unwrap(), 4);
    }
}

#[test]
fn read_exact_past_the_end_is_unexpected_eof() {
    let read = one_step(Step::Read {
        file: FILE,
        buffer: buffer(),
        offset: None,
        all: true,
    });
    for runner in runners() {
        let file = file_of(b"abc");
        let error = runner
            .run(call(&read, with(&file).bytes(&[0; 8])))
            .unwrap_err();
        assert_eq!(
            (error.kind(), error.progress()),
            (ErrorKind::UnexpectedEof, 3)
        );
        assert_eq!(error.io_kind(), std::io::ErrorKind::UnexpectedEof);
    }
}

#[test]
fn a_read_of_a_partly_cached_file_is_not_short() {
    const LEN: usize = 1 << 20;
    for runner in runners() {
        let file = file_of(&pattern(LEN));
        file.sync_all().unwrap();
        rustix::fs::fadvise(&file, LEN as u64 / 2, None, Advice::DontNeed).unwrap();
        let mut bytes = vec![0; LEN + 1];
        let count = runner
            .run(call(&READ, with(&file).bytes_mut(&mut bytes)))
            .unwrap();
        assert!(bytes[..count as usize] == pattern(LEN));
    }
}

#[test]
fn direct_io_finds_its_arguments_aligned() {
    let rewrite = program(|b| {
        b.step(NONE, Step::write_all_at(0, Span::new(R4, R5), 4096));
        b.step(R1, Step::read_at(0, Span::new(R6, 4096), 4096));
        b.exit(1);
    });
    let folder = tempfile::tempdir().unwrap();
    for runner in runners() {
        let mut options = OpenOptions::new();
        options
            .read(true)
            .write(true)
            .create(true)
            .custom_flags(libc::O_DIRECT);
        let file = Shared::new(options.open(folder.path().join("direct")).unwrap());
        file.set_len(0).unwrap();
        let (block, mut back) = (pattern(4096), [0; 4096]);
        let arguments = with(&file).bytes(b"odd").bytes(&block).bytes_mut(&mut back);
        assert_eq!(runner.run(call(&rewrite, arguments)).unwrap(), 4096);
        assert!(back == *block);
    }
}

#[test]
fn files_of_other_kinds_read_as_with_read() {
    let read = program(|b| {
        b.step(R5, Step::open(path(), 0));
        b.step(R1, Step::read(R5, Span::new(R3, R4)));
        b.exit(1);
    });
    let in_memory = tempfile::NamedTempFile::new_in("/dev/shm").unwrap();
    fs::write(&in_memory, b"abc").unwrap();
    let paths = ["/dev/zero", "/dev/null", "/proc/version", "/"].map(std::path::Path::new);
    for runner in runners() {
        for path in paths.into_iter().chain([in_memory.path()]) {
            let (mut got, mut expected) = ([1; 16], [1; 16]);
            let count = runner.run(call(&read, with_path(path).bytes_mut(&mut got)));
            let count = count
                .map(|count| count as usize)
                .map_err(|error| Some(error.errno()));
            let plain = File::open(path).unwrap().read(&mut expected);
            assert_eq!(
                (count, got),
                (plain.map_err(|e| e.raw_os_error()), expected),
                "{path:?}"
            );
        }
    }
}

#[test]
fn a_fifo_waits_for_its_other_end() {
    let from_fifo = program(|b| {
        b.step(R4, Step::open(path(), 0));
        copy_loop(b, R4, 0);
    });
    let to_fifo = program(|b| {
        b.step(R4, Step::open(path(), libc::O_WRONLY as u32));
        copy_loop(b, 0, R4);
    });
    let folder = tempfile::tempdir().unwrap();
    let fifo = folder.path().join("fifo");
    rustix::fs::mkfifoat(CWD, &fifo, Mode::RWXU).unwrap();
    for runner in runners() {
        let file = file_of(b"");
        std::thread::scope(|scope| {
            scope.spawn(|| {
                (
                    std::thread::sleep(SHORT),
                    fs::write(&fifo, pattern(100_000)).unwrap(),
                )
            });
            runner
                .run(call(&from_fifo, with_path(&fifo).file(file.as_fd())))
                .unwrap();
        });
        (&file).rewind().unwrap();
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| (std::thread::sleep(SHORT), fs::read(&fifo).unwrap()).1);
            runner
                .run(call(&to_fifo, with_path(&fifo).file(file.as_fd())))
                .unwrap();
            assert!(reader.join().unwrap() == pattern(100_000));
        });
    }
}

#[test]
fn names_are_made_changed_and_removed_beneath_a_folder() {
    let arrange = program(|b| {
        let names = [&b"sub"[..], b"sub/a", b"b", b"c", b"empty"];
        let [sub, a, to, c, empty] = names.map(|name| Path::at(0, b.data(name)));
        b.step(
            NONE,
            Step::Mkdir {
                path: sub,
                mode: 0o700.into(),
            },
        );
        b.step(
            NONE,
            Step::Mkdir {
                path: empty,
                mode: 0o700.into(),
            },
        );
        b.step(
            R4,
            Step::Open {
                path: a,
                flags: CREATE,
                mode: 0o600.into(),
                slot: None,
            },
        );
        b.step(NONE, Step::write_all(R4, buffer()));
        b.step(NONE, Step::Close { file: R4.into() });
        b.step(
            NONE,
            Step::Rename {
                from: a,
                to,
                flags: 0,
            },
        );
        b.step(NONE, Step::open(c, CREATE));
        b.step(
            NONE,
            Step::Unlink {
                path: c,
                directory: false,
            },
        );
        b.step(
            NONE,
            Step::Unlink {
                path: empty,
                directory: true,
            },
        );
        b.step(
            NONE,
            Step::Rename {
                from: sub,
                to,
                flags: libc::RENAME_NOREPLACE,
            },
        );
    });
    for runner in runners() {
        let folder = tempfile::tempdir().unwrap();
        let root = File::open(&folder).unwrap();
        let error = runner
            .run(call(&arrange, with(&root).bytes(b"text")))
            .unwrap_err();
        assert_eq!(
            (error.errno(), error.operation()),
            (libc::EEXIST, Some("renameat"))
        );
        let mode = |name| fs::metadata(folder.path().join(name)).unwrap().mode();
        assert_eq!([mode("sub"), mode("b")], [0o40700, 0o100600]);
        assert_eq!(fs::read(folder.path().join("b")).unwrap(), b"text");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
    }
}

#[test]
fn a_confined_open_stays_beneath_its_folder() {
    let open = program(|b| {
        let how = b
            .data(&[0, 0, libc::RESOLVE_BENEATH].map(u64::to_ne_bytes).concat())
            .addr;
        b.step(
            R1,
            Step::Open2 {
                path: Path::at(0, buffer()),
                how,
                slot: Some(7),
            },
        );
        b.exit(1);
    });
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("inside"), b"").unwrap();
    std::os::unix::fs::symlink("..", folder.path().join("link")).unwrap();
    let root = Shared::new(File::open(&folder).unwrap());
    for runner in runners() {
        let open = |name: &[u8]| {
            runner
                .run(call(&open, with(&root).bytes(name)))
                .map_err(|e| e.errno())
        };
        assert_eq!(open(b"inside"), Ok(7));
        assert_eq!([open(b".."), open(b"link")], [Err(libc::EXDEV); 2]);
        assert_eq!(open(b"in\0side"), Err(libc::EINVAL));
        assert_eq!(open(b""), Err(libc::ENOENT));
        assert_eq!(open(&[b'a'; 4096]), Err(libc::ENAMETOOLONG));
    }
}

#[test]
fn sizes_and_positions_are_set_and_seen() {
    let resize = program(|b| {
        let status = b.reserve(256, 8).addr;
        b.step(
            NONE,
            Step::Truncate {
                file: FILE,
                len: (5u64 << 30).into(),
            },
        );
        b.step(
            NONE,
            Step::Fstat {
                file: FILE,
                to: status,
            },
        );
        b.load(Type::U64, R4, status + STATX_SIZE as i64);
        b.step(
            NONE,
            Step::Truncate {
                file: FILE,
                len: 0.into(),
            },
        );
        b.step(
            NONE,
            Step::Fallocate {
                file: FILE,
                offset: 100.into(),
                len: 23.into(),
                mode: 0,
            },
        );
        b.step(
            NONE,
            Step::Fadvise {
                file: FILE,
                offset: 0.into(),
                len: 0.into(),
                advice: 1,
            },
        );
        b.step(
            NONE,
            Step::Fsync {
                file: FILE,
                data_only: true,
            },
        );
        b.step(
            NONE,
            Step::Statx {
                path: path(),
                flags: 0,
                mask: libc::STATX_SIZE,
                to: status,
            },
        );
        b.load(Type::U64, R1, status + STATX_SIZE as i64);
        b.step(
            R2,
            Step::Seek {
                file: FILE,
                offset: (-3).into(),
                whence: libc::SEEK_END as u32,
            },
        );
        b.exit(4);
    });
    for runner in runners() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let arguments = with_path(file.path()).file(file.as_fd());
        let results = runner.run(Compound::new(&resize, arguments, |r| {
            [3, 0, 1].map(|i| r.value(i))
        }));
        assert_eq!(results.unwrap(), [5 << 30, 123, 120]);
        assert_eq!(file.stream_position().unwrap(), 120);
    }
}

#[test]
fn a_range_is_copied_from_an_offset_to_a_position() {
    let copy = one_step(Step::CopyRange {
        from: 0.into(),
        from_offset: Some(2.into()),
        to: 1.into(),
        to_offset: None,
        len: 100.into(),
    });
    for runner in runners() {
        let (mut from, mut to) = (file_of(b"abcdef"), file_of(b""));
        assert_eq!(
            runner
                .run(call(&copy, with(&from).file(to.as_fd())))
                .unwrap(),
            4
        );
        assert_eq!(content_of(&to), b"cdef");
        assert_eq!(
            [
                from.stream_position().unwrap(),
                to.stream_position().unwrap()
            ],
            [0, 4]
        );
    }
}

#[test]
fn a_pipe_of_the_run_carries_bytes_and_then_its_end() {
    let through = program(|b| {
        b.step(R4, Step::Pipe);
        b.wrapping(AluOp::Shr, Type::U64, R5, R4, 32);
        b.wrapping(AluOp::Mov, Type::U32, R4, NONE, R4);
        b.step(NONE, Step::write_all(R5, buffer()));
        b.step(NONE, Step::Close { file: R5.into() });
        copy_loop(b, R4, 0);
    });
    for runner in runners() {
        let out = file_of(b"");
        runner
            .run(call(&through, with(&out).bytes(b"piped")))
            .unwrap();
        assert_eq!(content_of(&out), b"piped");
    }
}

#[test]
fn closing_an_argument_empties_only_its_slot() {
    let close = program(|b| {
        b.step(NONE, Step::Close { file: FILE });
        b.step(NONE, Step::read(0, buffer()));
    });
    for runner in runners() {
        let file = file_of(b"open");
        let error = runner
            .run(call(&close, with(&file).bytes(b"x")))
            .unwrap_err();
        assert_eq!(
            (error.errno(), error.operation()),
            (libc::EBADF, Some("read"))
        );
        assert_eq!(content_of(&file), b"open");
    }
}

#[test]
fn a_run_holds_at_most_1024_files() {
    in_own_process(|| {
        set_limit(Resource::Nofile, None);
        let hoard = program(|b| {
            let (null, full) = (b.data(b"/dev/null"), b.label());
            let again = b.here();
            b.try_step(R2, Step::open(Path::new(null), 0), full);
            b.repeat(R1, 2000, again);
            b.bind(full);
            b.exit(2);
        });
        for runner in runners() {
            let results = runner.run(Compound::new(&hoard, Arguments::new(), |r| {
                [r.value(0), r.value(1)]
            }));
            assert_eq!(results.unwrap(), [1024, -libc::EMFILE as u64]);
        }
    });
}

#[test]
fn the_clock_is_the_systems() {
    let clock = one_step(Step::Clock {
        clock: libc::CLOCK_REALTIME as u32,
    });
    let now = || {
        SystemTime::now()
            .duration_since(UNIX_EPOCH)
            .unwrap()
            .as_nanos() as u64
    };
    for runner in runners() {
        let before = now();
        let time = runner.run(call(&clock, Arguments::new())).unwrap();
        assert!((before..=now()).contains(&time));
    }
}

#[test]
fn lists_of_files_and_of_bytes_arrive_in_order() {
    // Writes row i of the table to file i of the list.
    let scatter = program(|b| {
        let [address, len] = [7, 8].map(cosy::build::Reg::new);
        let again = b.here();
        b.load(Type::U64, address, R4);
        b.load(Type::U64, len, R4 + 8);
        b.step(NONE, Step::write_all(R2, Span::new(address, len)));
        b.mov(R4, R4 + 16);
        b.mov(R2, R2 + 1);
        b.mov(R3, R3 + -1);
        b.branch(Cond::Ne, Type::U64, R3, 0, again);
        b.mov(R1, R6);
        b.exit(1);
    });
    let texts = [&b"one"[..], b"", b"three"];
    for runner in runners() {
        let (other, files) = (file_of(b""), texts.map(|_| file_of(b"")));
        let arguments = with(&other)
            .files(files.iter().map(AsFd::as_fd))
            .byte_lists(texts);
        let last_slot = runner
            .run(call(&scatter, arguments.owned_file(file_of(b""))))
            .unwrap();
        assert_eq!(files.each_ref().map(content_of), texts);
        assert_eq!(last_slot, 4);
    }
}
