//! Views show what a read would, and share the page cache's pages where that is safe.

use crate::*;
use cosy_isa::{Intrinsic, view_address};
use std::fs::{self, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::time::{Duration, SystemTime};

pub const PAGE: usize = 4096;
pub const VIEW_BYTES: usize = 4 * PAGE;
pub const VIEW: u64 = view_address(0);
/// Where programs leave a copy of the view. The view itself lies at the start of the window.
pub const COPY: usize = VIEW_BYTES;
const UNREAD: u8 = 0;

/// Runs `body` with a bound view and `files`. Gives r1, what the view then shows, and how many reads shared pages.
pub fn through_view(
    rig: &mut Rig,
    files: &[&File],
    body: impl FnOnce(&mut Builder),
) -> (u64, Vec<u8>, u64) {
    let program = build(|b| {
        b.push(Instruction::View {
            view: 0,
            range: Span::new(0, VIEW_BYTES),
        });
        body(b);
        b.intrinsic(Intrinsic::Copy {
            to: Span::new(COPY, VIEW_BYTES),
            from: VIEW.into(),
        });
        b.exit(1);
    });
    rig.window.write(0, &[UNREAD; 2 * VIEW_BYTES]);
    let before = rig.counter("CosySharedReads");
    let [result] = rig
        .run(
            &files.iter().fold(Run::new(0), |run, file| run.file(*file)),
            &program,
        )
        .values();
    (
        result,
        rig.window.read(COPY, VIEW_BYTES),
        rig.counter("CosySharedReads") - before,
    )
}

pub fn read(b: &mut Builder, offset: usize, len: usize) {
    b.step(R1, Step::read_at(0, Span::new(VIEW, len), offset));
}

/// Checks one read, and gives how many reads shared pages.
#[track_caller]
fn check_read(rig: &mut Rig, file: &File, bytes: &[u8], offset: usize, len: usize) -> u64 {
    let (count, shown, shared) = through_view(rig, &[file], |b| read(b, offset, len));
    let wanted = &bytes[offset.min(bytes.len())..(offset + len).min(bytes.len())];
    assert_eq!(count as usize, wanted.len());
    assert!(shown == padded(wanted), "{len} bytes at {offset}");
    shared
}

fn padded(bytes: &[u8]) -> Vec<u8> {
    [bytes, &vec![UNREAD; VIEW_BYTES - bytes.len()]].concat()
}

#[test]
fn cached_reads_of_a_disk_and_of_tmpfs_are_not_copied() {
    cosy_conformance::with_loans(|| {
        let bytes = pattern(5 * PAGE + 100);
        for mut rig in Rig::all() {
            for dir in ["/tmp", "/dev/shm"] {
                let file = tempfile::tempfile_in(dir).unwrap();
                file.write_all_at(&bytes, 0).unwrap();
                for (offset, len) in [
                    (0, 1),
                    (0, PAGE),
                    (PAGE - 1, 2),
                    (7, VIEW_BYTES),
                    (4 * PAGE, VIEW_BYTES),
                ] {
                    cosy_conformance::assert_lent(
                        check_read(&mut rig, &file, &bytes, offset, len),
                        1,
                    );
                    // The ABI leaves these bytes unspecified. That they are untouched shows that nothing was copied.
                    assert!(rig.window.read(0, VIEW_BYTES) == padded(&[]));
                }
                assert_eq!(check_read(&mut rig, &file, &bytes, bytes.len(), PAGE), 0);
            }
        }
    });
}

#[test]
fn holes_read_as_zeros() {
    let bytes = [vec![1; 10], vec![0; 3 * PAGE], vec![2; 10]].concat();
    for mut rig in Rig::all() {
        for dir in ["/tmp", "/dev/shm"] {
            let file = tempfile::tempfile_in(dir).unwrap();
            file.write_all_at(&bytes[..10], 0).unwrap();
            file.write_all_at(&[2; 10], bytes.len() as u64 - 10)
                .unwrap();
            let (_, shown, _) = through_view(&mut rig, &[&file], |b| {
                b.intrinsic(Intrinsic::Fill {
                    to: Span::new(VIEW, bytes.len()),
                    byte: 0xaa.into(),
                });
                read(b, 0, VIEW_BYTES);
            });
            assert!(shown == padded(&bytes), "{dir}");
        }
    }
}

#[test]
fn a_cold_file_is_read() {
    let bytes = pattern(16 * VIEW_BYTES);
    let fill = build(|b| b.step(R0, Step::write_all(0, Span::new(0, bytes.len()))));
    for mut rig in Rig::all() {
        // A direct write leaves nothing in the page cache.
        let file = tempfile::NamedTempFile::new_in("/tmp").unwrap();
        let direct = OpenOptions::new()
            .write(true)
            .custom_flags(libc::O_DIRECT)
            .open(&file)
            .unwrap();
        rig.window.write(0, &bytes);
        rig.run(&Run::new(0).file(&direct), &fill).unwrap();
        let file = file.into_file();
        let shared = (0..16)
            .map(|i| check_read(&mut rig, &file, &bytes, i * VIEW_BYTES, VIEW_BYTES))
            .collect::<Vec<_>>();
        assert!(shared.contains(&1), "readahead went {shared:?}");
    }
}

#[test]
fn direct_io_falls_back_to_a_copy() {
    let (bytes, named) = (
        pattern(VIEW_BYTES),
        tempfile::NamedTempFile::new_in("/tmp").unwrap(),
    );
    fs::write(&named, &bytes).unwrap();
    let file = OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_DIRECT)
        .open(&named)
        .unwrap();
    for mut rig in Rig::all() {
        assert_eq!(check_read(&mut rig, &file, &bytes, PAGE, VIEW_BYTES), 0);
    }
}

#[test]
fn a_file_that_is_not_open_for_reading_shows_nothing() {
    let named = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    fs::write(&named, b"secret").unwrap();
    let write_only = OpenOptions::new().write(true).open(&named).unwrap();
    let path_only = OpenOptions::new()
        .read(true)
        .custom_flags(libc::O_PATH)
        .open(&named)
        .unwrap();
    for mut rig in Rig::all() {
        for file in [&write_only, &path_only] {
            let (result, shown, _) = through_view(&mut rig, &[file], |b| {
                let caught = b.label();
                b.try_step(R1, Step::read_at(0, Span::new(VIEW, 6), 0), caught);
                b.bind(caught);
            });
            assert!((result, shown) == (-EBADF as u64, padded(&[])));
        }
    }
}

#[test]
fn changing_a_view_leaves_the_file_alone() {
    cosy_conformance::with_loans(|| {
        let bytes = pattern(VIEW_BYTES);
        let file = file_with(&bytes);
        let changes: [Body; 3] = [
            |b| b.store(Type::U16, VIEW + PAGE as u64 - 1, R0),
            |b| {
                b.intrinsic(Intrinsic::Fill {
                    to: Span::new(VIEW + PAGE as u64 - 1, 2),
                    byte: 0.into(),
                })
            },
            |b| {
                b.step(
                    R0,
                    Step::read_at(1, Span::new(VIEW + PAGE as u64 - 1, 2), 0),
                )
            },
        ];
        let mut changed = bytes.clone();
        changed[PAGE - 1..][..2].fill(0);
        for mut rig in Rig::all() {
            for change in changes {
                let (_, shown, shared) =
                    through_view(&mut rig, &[&file, &file_with(&[0; 2])], |b| {
                        (read(b, 0, VIEW_BYTES), change(b)).1
                    });
                assert!(shown == changed && contents(&file) == bytes);
                cosy_conformance::assert_lent(shared, 1);
            }
        }
    });
}

#[test]
fn changing_the_file_leaves_a_view_alone() {
    cosy_conformance::with_loans(|| {
        let bytes = pattern(VIEW_BYTES);
        let (file, offset, len) = (
            Operand::from(1),
            Operand::from(PAGE + 1),
            Operand::from(PAGE),
        );
        let punch = (libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE) as u32;
        let changes = [
            Step::write_all_at(file, Span::new(COPY, PAGE), offset),
            Step::write_all(file, Span::new(COPY, 10)),
            Step::Truncate { file, len: offset },
            Step::Fallocate {
                file,
                offset,
                len,
                mode: punch,
            },
            Step::CopyRange {
                from: file,
                from_offset: Some(0.into()),
                to: file,
                to_offset: Some(offset),
                len,
            },
            Step::open(
                Path::new(Span::new(2 * VIEW_BYTES, R2)),
                (libc::O_WRONLY | libc::O_TRUNC) as u32,
            ),
        ];
        for mut rig in Rig::all() {
            for change in changes {
                let named = tempfile::NamedTempFile::new_in("/tmp").unwrap();
                let name = named.path().as_os_str().as_encoded_bytes();
                fs::write(&named, &bytes).unwrap();
                rig.window.write(2 * VIEW_BYTES, name);
                let (_, shown, shared) = through_view(
                    &mut rig,
                    &[&File::open(&named).unwrap(), named.as_file()],
                    |b| {
                        read(b, 0, VIEW_BYTES);
                        b.mov(R2, name.len());
                        b.step(R0, change);
                    },
                );
                assert!(
                    shown == bytes && contents(named.as_file()) != bytes,
                    "{change}"
                );
                cosy_conformance::assert_lent(shared, 1);
            }
        }
    });
}

#[test]
fn a_view_can_be_written_over_the_range_that_it_shows() {
    let bytes = pattern(VIEW_BYTES);
    for mut rig in Rig::all() {
        let file = file_with(&bytes);
        through_view(&mut rig, &[&file], |b| {
            read(b, 0, VIEW_BYTES);
            b.step(R0, Step::write_all_at(0, Span::new(VIEW, R1), 100));
        });
        assert!(contents(&file) == [&bytes[..100], &bytes].concat());
    }
}

#[test]
fn a_short_read_keeps_the_rest_of_the_one_before() {
    cosy_conformance::with_loans(|| {
        let bytes = pattern(VIEW_BYTES + 10);
        let file = file_with(&bytes);
        for mut rig in Rig::all() {
            let (count, shown, shared) = through_view(&mut rig, &[&file], |b| {
                read(b, 0, VIEW_BYTES);
                read(b, VIEW_BYTES, VIEW_BYTES);
            });
            assert!(
                count == 10 && shown == [&bytes[VIEW_BYTES..], &bytes[10..VIEW_BYTES]].concat()
            );
            cosy_conformance::assert_lent(shared, 2);
        }
    });
}

#[test]
fn a_view_is_sent_and_survives_a_wait_in_which_its_file_is_truncated() {
    cosy_conformance::with_loans(|| {
        let bytes = pattern(VIEW_BYTES + 1);
        for (mut rig, zero_copy) in Rig::asynchronous().zip([false, true, true]) {
            let (file, (ours, mut peer)) = (file_with(&bytes), socket_pair());
            let send = Step::Send {
                file: 0.into(),
                buffer: Span::new(VIEW, R1),
                flags: 0,
                all: true,
                zero_copy,
            };
            let program = build(|b| {
                b.push(Instruction::View {
                    view: 0,
                    range: Span::new(PAGE, VIEW_BYTES),
                });
                b.step(R1, Step::read_at(1, Span::new(VIEW, VIEW_BYTES), 1));
                b.step(R0, send);
                listen(b);
                b.step(R0, send);
            });
            let (run, mut sent) = (Run::new(0).file(&ours).file(&file), vec![0; VIEW_BYTES]);
            rig.start(&run, &program);
            peer.read_exact(&mut sent).unwrap();
            assert!(sent == bytes[1..]);
            rig.until("the run waits", |rig| rig.counter("CosyParks") > 0);
            file.set_len(0).unwrap();
            peer.write_all(b"x").unwrap();
            rig.finish(&run).unwrap();
            assert!(received(ours, peer) == bytes[1..]);
            cosy_conformance::assert_lent(rig.counter("CosySharedReads"), 1);
        }
    });
}

#[test]
fn a_cached_read_updates_the_access_time_as_a_read_does() {
    let (mut rig, hour) = (Rig::new(Mode::Plain, 1), Duration::from_secs(3600));
    // A time in the future is newer than the last change, so relatime leaves it alone.
    for (accessed, updated) in [
        (SystemTime::now() - hour, true),
        (SystemTime::now() + hour, false),
    ] {
        for to in [
            Span::new(VIEW, 100),
            Span::new(VIEW, VIEW_BYTES),
            Span::new(COPY, 100),
        ] {
            let file = file_with(&pattern(VIEW_BYTES));
            file.set_times(fs::FileTimes::new().set_accessed(accessed))
                .unwrap();
            through_view(&mut rig, &[&file], |b| b.step(R0, Step::read_at(0, to, 0)));
            assert_eq!(
                file.metadata().unwrap().accessed().unwrap() != accessed,
                updated,
                "{to:?}"
            );
        }
    }
}
