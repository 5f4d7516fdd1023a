//! Nobody can tell that a view's pages are lent: it keeps the bytes that were read, whoever changes the file.

use crate::views::{COPY, PAGE, VIEW, VIEW_BYTES, read, through_view};
use crate::*;
use cosy_isa::{Intrinsic, view_address};
use rustix::fs::{FallocateFlags, fallocate};
use std::fs;
use std::os::unix::fs::OpenOptionsExt;

fn bind(b: &mut Builder, view: u8, at: usize) {
    let range = Span::new(at, VIEW_BYTES);
    b.push(Instruction::View { view, range });
}

#[repr(align(4096))]
struct Zeros([u8; VIEW_BYTES]);

type Change = fn(&tempfile::NamedTempFile);

const CHANGES: [Change; 5] = [
    |named| named.as_file().write_all_at(&[0; VIEW_BYTES], 0).unwrap(),
    |named| Mapping::new(named.as_file(), VIEW_BYTES).store(&[0; VIEW_BYTES]),
    |named| {
        let mut options = File::options();
        let direct = options.write(true).custom_flags(libc::O_DIRECT).open(named);
        let zeros = Zeros([0; VIEW_BYTES]);
        direct.unwrap().write_all_at(&zeros.0, 0).unwrap();
    },
    |named| named.as_file().set_len(10).unwrap(),
    |named| {
        let punch = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        fallocate(named, punch, 10, 100).unwrap();
    },
];

#[test]
fn a_peer_that_changes_the_file_during_a_wait_leaves_the_view_alone() {
    cosy_conformance::with_loans(|| {
        let bytes = pattern(VIEW_BYTES);
        for mut rig in Rig::all() {
            for (dir, len) in [("/tmp", PAGE), ("/tmp", VIEW_BYTES), ("/dev/shm", PAGE)] {
                let program = build(|b| {
                    bind(b, 0, PAGE);
                    b.step(R0, Step::read_at(1, Span::new(VIEW, len), 0));
                    say(b, "!");
                    listen(b);
                    b.step(R0, Step::write_all(0, Span::new(VIEW, len)));
                });
                for (number, change) in CHANGES.into_iter().enumerate() {
                    let named = tempfile::NamedTempFile::new_in(dir).unwrap();
                    fs::write(&named, &bytes).unwrap();
                    let (ours, mut peer) = socket_pair();
                    let before = rig.counter("CosySharedReads");
                    std::thread::scope(|scope| {
                        scope.spawn(|| {
                            peer.read_exact(&mut [0]).unwrap();
                            change(&named);
                            peer.write_all(b"!").unwrap();
                        });
                        let run = Run::new(0).file(&ours).file(&named);
                        rig.run(&run, &program).unwrap();
                    });
                    assert_ne!(fs::read(&named).unwrap(), bytes);
                    assert!(received(ours, peer) == bytes[..len], "{dir}, {number}");
                    cosy_conformance::assert_lent(rig.counter("CosySharedReads") - before, 1);
                }
            }
        }
    });
}

#[test]
fn pages_that_can_change_without_their_lock_are_copied() {
    cosy_conformance::with_loans(|| {
        let bytes = pattern(VIEW_BYTES);
        for mut rig in Rig::all() {
            let file = tempfile::tempfile_in("/dev/shm").unwrap();
            file.write_all_at(&bytes, 0).unwrap();
            let mut shared_reads = || {
                [PAGE, VIEW_BYTES].map(|len| {
                    let (_, shown, shared) = through_view(&mut rig, &[&file], |b| read(b, 0, len));
                    assert!(shown[..len] == bytes[..len]);
                    shared
                })
            };
            let mapping = Mapping::new(&file, VIEW_BYTES);
            mapping.store(&bytes);
            assert_eq!(shared_reads(), [0, 0], "mapped");

            let ring = io_uring::IoUring::new(1).unwrap();
            // SAFETY: the kernel pins the pages, and no request uses them.
            unsafe { ring.submitter().register_buffers(&[mapping.iovec()]) }.unwrap();
            drop(mapping);
            assert_eq!(shared_reads(), [0, 0], "pinned");

            ring.submitter().unregister_buffers().unwrap();
            cosy_conformance::assert_lent(shared_reads().iter().sum(), 2);
        }
    });
}

#[test]
fn a_mapped_file_on_a_disk_lends_its_pages_while_they_are_clean() {
    let bytes = pattern(VIEW_BYTES);
    for mut rig in Rig::all() {
        let file = file_with(&bytes);
        let mapping = Mapping::new(&file, VIEW_BYTES);
        let mut shared_reads = || through_view(&mut rig, &[&file], |b| read(b, 0, VIEW_BYTES)).2;
        mapping.store(&bytes);
        file.sync_data().unwrap();
        assert_eq!(shared_reads(), 1);
        // Writeback may come at any time, but not every time.
        assert!((0..10).any(|_| {
            mapping.store(&bytes[..1]);
            shared_reads() == 0
        }));
    }
}

#[test]
fn reads_that_meet_in_a_page_are_all_lent() {
    let bytes = pattern(VIEW_BYTES);
    let file = file_with(&bytes);
    // Writeback has no reason to lock a clean page.
    file.sync_data().unwrap();
    for mut rig in Rig::all() {
        let (_, shown, shared) = through_view(&mut rig, &[&file], |b| {
            bind(b, 1, 2 * VIEW_BYTES);
            read(b, 0, 100);
            read(b, 100, 100);
            read(b, 1, 2 * PAGE);
            b.step(R0, Step::read_at(0, Span::new(view_address(1), PAGE), 0));
            read(b, 2, 2 * PAGE);
            b.intrinsic(Intrinsic::Copy {
                to: Span::new(VIEW + 2 * PAGE as u64, PAGE),
                from: view_address(1).into(),
            });
        });
        assert!(shown[..3 * PAGE] == [&bytes[2..][..2 * PAGE], &bytes[..PAGE]].concat());
        assert_eq!(shared, 5);
    }
}

#[test]
fn a_failed_read_leaves_the_view_for_an_undo_block() {
    let bytes = pattern(VIEW_BYTES);
    let file = file_with(&bytes);
    let program = build(|b| {
        bind(b, 0, 0);
        arm(b, |b| {
            b.step(R0, Step::write_all_at(1, Span::new(VIEW, PAGE), 0))
        });
        read(b, 0, PAGE);
        b.step(R0, Step::read_at(0, Span::new(VIEW, PAGE), R1 + i64::MAX));
    });
    for mut rig in Rig::all() {
        let copy = file_with(b"");
        rig.window.write(0, &[0; PAGE]);
        let failure = rig.run(&Run::new(0).file(&file).file(&copy), &program);
        assert_eq!(failure.unwrap_err().errno, EINVAL);
        assert!(contents(&copy) == bytes[..PAGE]);
    }
}

#[test]
fn a_view_that_is_bound_again_before_a_step_is_never_copied() {
    cosy_conformance::with_loans(|| {
        let file = file_with(&pattern(VIEW_BYTES));
        let program = build(|b| {
            for len in [PAGE, VIEW_BYTES] {
                bind(b, 0, 0);
                read(b, 0, len);
                read(b, 0, len);
                bind(b, 0, 0);
                b.step(R0, Step::write_all_at(1, Span::new(COPY, 1), 0));
            }
        });
        for mut rig in Rig::all() {
            let other = file_with(b"");
            rig.run(&Run::new(0).file(&file).file(&other), &program)
                .unwrap();
            assert!(rig.window.read(0, VIEW_BYTES) == [0; VIEW_BYTES]);
            cosy_conformance::assert_lent(rig.counter("CosySharedReads"), 4);
        }
    });
}

#[test]
fn a_short_soak_sees_no_array_change() {
    let soak = Command::new(env!("CARGO_BIN_EXE_soak")).arg("0").output();
    let soak = soak.unwrap();
    let report = String::from_utf8_lossy(&soak.stdout) + String::from_utf8_lossy(&soak.stderr);
    assert!(soak.status.success(), "{report}");
}
