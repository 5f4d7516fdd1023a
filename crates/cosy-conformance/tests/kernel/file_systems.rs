//! What differs among file systems. Each test is about that of `/tmp`.

use crate::views::{PAGE, VIEW, VIEW_BYTES, read, through_view};
use crate::*;
use cosy_conformance::FileSystem::{Btrfs, Ext4, Xfs};
use libc::{O_RDONLY, O_RDWR};
use rustix::fs::{Advice, FallocateFlags, XattrFlags, fadvise, fallocate, fsetxattr};
use std::fs;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// How often `body` needs a worker. A mount or a rename anywhere sends a cached lookup to one too, and so does writeback
/// a read, so this is the least of a few tries.
pub fn moves(files: &[&File], body: impl FnOnce(&mut Builder)) -> u64 {
    let (mut rig, program) = (Rig::new(Mode::Plain, 1), build(body));
    let run = files.iter().fold(Run::new(0), |run, file| run.file(*file));
    let once = |_| {
        let before = rig.counter("CosyWorkerMoves");
        rig.run(&run, &program).unwrap();
        rig.counter("CosyWorkerMoves") - before
    };
    (0..5).map(once).min().unwrap()
}

/// Opens `name` in the folder in slot 0, which puts it in slot 1.
pub fn open(b: &mut Builder, name: &str, flags: i32) {
    let name = b.data(name.as_bytes());
    b.step(R0, Step::open(Path::at(0, name), flags as u32));
}

/// What a server does with the cached `file` of the folder in slot 0.
pub fn serve(b: &mut Builder) {
    let (file, to) = (Operand::from(1), Operand::from(VIEW_BYTES));
    let (path, flags, mask) = (Path::at(0, b.data(b"./file")), 0, libc::STATX_SIZE);
    let range = Span::new(0, VIEW_BYTES);
    b.push(Instruction::View { view: 0, range });
    b.step(
        R0,
        Step::Statx {
            path,
            flags,
            mask,
            to,
        },
    );
    open(b, "file", O_RDONLY);
    b.step(R0, Step::Fstat { file, to });
    b.step(R0, Step::read(file, Span::new(VIEW, 2 * PAGE)));
    b.step(R0, Step::read(file, Span::new(to, 100)));
    b.step(R0, Step::read_at(file, Span::new(to, 2 * PAGE), 1));
    b.step(R0, Step::Close { file });
}

#[test]
fn a_cached_file_is_served_without_a_worker() {
    let (kind, dir) = (FileSystem::of_tmp(), tempfile::tempdir_in("/tmp").unwrap());
    fs::write(dir.path().join("file"), pattern(VIEW_BYTES)).unwrap();
    fs::create_dir(dir.path().join("folder")).unwrap();
    let folder = File::open(&dir).unwrap();
    assert_eq!(moves(&[&folder], serve), 0);

    // All but ext4 lock a folder to open it, or open another.
    let folder_moves = moves(&[&folder], |b| open(b, "folder", O_RDONLY));
    assert_eq!(folder_moves, u64::from(kind != Ext4));

    // overlayfs takes a lock for a seek that it holds during a copy-up, and may open a file for advice.
    let (file, offset) = (Operand::from(0), Operand::from(1));
    let (len, whence) = (offset, libc::SEEK_END as u32);
    let seek = Step::Seek {
        file,
        offset,
        whence,
    };
    let advise = Step::Fadvise {
        file,
        offset,
        len,
        advice: libc::POSIX_FADV_SEQUENTIAL as u32,
    };
    let file = File::open(dir.path().join("file")).unwrap();
    for step in [seek, advise] {
        let found = moves(&[&file], |b| b.step(R0, step));
        assert_eq!(found, u64::from(kind == FileSystem::Overlay), "{step}");
    }
    assert_eq!(moves(&[&folder], |b| open(b, "file", O_RDWR)), 1);
}

#[test]
fn every_page_of_a_large_folio_is_lent() {
    const PAGES: usize = 160;
    let (mut rig, bytes) = (Rig::new(Mode::Plain, 1), pattern(PAGES * PAGE));
    let file = file_with(&bytes);
    let mut scan = |offset, len| scan_span(&mut rig, &file, &bytes, offset, len);
    for page in 0..PAGES {
        assert_eq!(scan(page * PAGE + 1, PAGE - 1), Pages::Lent, "{page}");
    }
    // Each lies within an aligned quarter of a mebibyte, which a folio of the file covers.
    for (offset, len) in [
        (1, 8 * PAGE),
        (17 * PAGE - 1, 40 * PAGE),
        (65 * PAGE, 63 * PAGE),
    ] {
        let pages = scan(offset, len);
        assert_ne!(pages, Pages::Copied, "{len} at {offset}");
        if FileSystem::of_tmp().has_large_folios() {
            assert_eq!(pages, Pages::Lent, "{len} at {offset} are in one piece");
        }
    }
    for (offset, len) in [(60 * PAGE + 1, SPAN_BYTES), (127 * PAGE, SPAN_BYTES)] {
        assert_ne!(scan(offset, len), Pages::Copied, "{len} at {offset}");
    }

    let copy = build(|b| b.step(R0, Step::read_at(0, Span::new(0, 100), R1)));
    for at in (0..PAGES).map(|page| page * PAGE + page) {
        let run = Run::new(0).value(at as u64).file(&file);
        rig.run(&run, &copy).unwrap();
        assert_eq!(rig.window.read(0, 100), bytes[at..][..100], "{at}");
    }
}

#[test]
fn what_is_left_of_a_large_folio_is_read() {
    let (mut rig, mut bytes) = (Rig::new(Mode::Plain, 1), pattern(SPAN_BYTES));
    let file = file_with(&bytes);
    let mut check = |bytes: &[u8]| {
        for offset in [0, 5 * PAGE, 8 * PAGE - 9, 20 * PAGE + 1] {
            scan_span(&mut rig, &file, bytes, offset, SPAN_BYTES);
            scan_span(&mut rig, &file, bytes, offset, 100);
        }
    };
    check(&bytes);
    let (hole, punch) = (4 * PAGE + 7..9 * PAGE, FallocateFlags::PUNCH_HOLE);
    let (start, len) = (hole.start as u64, hole.len() as u64);
    fallocate(&file, punch | FallocateFlags::KEEP_SIZE, start, len).unwrap();
    bytes[hole].fill(0);
    check(&bytes);
    for len in [20 * PAGE + 50, 40 * PAGE] {
        file.set_len(len as u64).unwrap();
        bytes.resize(len, 0);
        check(&bytes);
    }
}

/// On XFS a read sees all of a write or nothing. On the others it may see the write that is under way.
#[test]
fn reads_see_as_much_of_a_write_as_pread_would() {
    const LEN: usize = 4 << 20;
    let lag = u64::from(FileSystem::of_tmp() != Xfs);
    let (file, done) = (file_with(&vec![0; LEN]), AtomicBool::new(false));
    let programs = [VIEW, VIEW_BYTES as u64].map(|to| {
        build(|b| {
            let range = Span::new(0, PAGE);
            b.push(Instruction::View { view: 0, range });
            for (register, offset) in [(R1, 0), (R2, LEN - 1)] {
                b.step(R0, Step::read_at(0, Span::new(to, 1), offset));
                b.load(Type::U8, register, to);
            }
            b.exit(2);
        })
    });
    let mut rig = Rig::new(Mode::Plain, 1);
    let programs = programs.map(|program| rig.load(&program));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for round in 1..=scaled(40) as u8 {
                file.write_all_at(&vec![round; LEN], 0).unwrap();
            }
            done.store(true, Relaxed);
        });
        for program in programs.iter().cycle().take_while(|_| !done.load(Relaxed)) {
            let run = Run::new(0).file(&file);
            rig.submit(&[rig.head(&run, program)]);
            let [first, last] = rig.finish(&run).values();
            assert!(first <= last + lag, "read {first} and then {last}");
        }
    });
}

#[test]
fn a_clone_replaces_what_is_cached_but_not_what_a_view_has() {
    let bytes = pattern(VIEW_BYTES);
    let other = Vec::from_iter(bytes.iter().map(|byte| !byte));
    let clones = matches!(FileSystem::of_tmp(), Xfs | Btrfs);
    for mut rig in Rig::asynchronous() {
        let (file, source, (ours, mut peer)) =
            (file_with(&bytes), file_with(&other), socket_pair());
        let program = build(|b| {
            let range = Span::new(PAGE, VIEW_BYTES);
            b.push(Instruction::View { view: 0, range });
            b.step(R0, Step::read_at(1, Span::new(VIEW, VIEW_BYTES), 0));
            say(b, "!");
            listen(b);
            b.step(R0, Step::write_all(0, Span::new(VIEW, VIEW_BYTES)));
        });
        let run = Run::new(0).file(&ours).file(&file);
        rig.start(&run, &program);
        rig.until("the run waits", |rig| rig.counter("CosyParks") > 0);
        let cloned = rustix::fs::ioctl_ficlone(&file, &source);
        assert_eq!(cloned.is_ok(), clones, "{cloned:?}");
        peer.write_all(b"x").unwrap();
        rig.finish(&run).unwrap();
        assert!(received(ours, peer)[1..] == bytes);

        let now = if clones { &other } else { &bytes };
        for _cold_and_cached in 0..2 {
            let (_, shown, _) = through_view(&mut rig, &[&file], |b| read(b, 0, VIEW_BYTES));
            assert!(shown == *now);
        }
    }
}

/// btrfs serves a direct read of compressed blocks from the page cache. The others store the same bytes plainly.
#[test]
fn compressed_bytes_are_read_in_every_way() {
    let bytes = pattern(SPAN_BYTES);
    let named = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    let asked = fsetxattr(&named, "btrfs.compression", b"zlib", XattrFlags::empty());
    assert_eq!(asked.is_ok(), FileSystem::of_tmp() == Btrfs, "{asked:?}");
    let (file, mut options) = (named.as_file(), File::options());
    file.write_all_at(&bytes, 0).unwrap();
    file.sync_all().unwrap();
    let direct = options.read(true).custom_flags(libc::O_DIRECT).open(&named);
    let direct = direct.unwrap();
    let program = build(|b| {
        b.step(R1, Step::read_at(0, Span::new(0, 40 * PAGE), 3 * PAGE));
        b.exit(1);
    });
    for mut rig in Rig::all() {
        for from in [&direct, file] {
            fadvise(file, 0, None, Advice::DontNeed).unwrap();
            rig.window.write(0, &[0; 40 * PAGE]);
            let count = rig.run(&Run::new(0).file(from), &program).values();
            assert_eq!(count, [40 * PAGE as u64]);
            assert!(rig.window.read(0, 40 * PAGE) == bytes[3 * PAGE..43 * PAGE]);
        }
        assert!(contents(file) == bytes);
        let pages = scan_span(&mut rig, file, &bytes, 1, SPAN_BYTES);
        assert_ne!(pages, Pages::Copied);
    }
}

#[test]
fn a_cached_read_fails_once_its_file_system_has_shut_down() {
    const SHUTDOWN: libc::Ioctl = 0x8004_587d;
    const WITHOUT_FLUSHING: u32 = 2;
    let (rigs, kind) = (Vec::from_iter(Rig::all()), FileSystem::of_tmp());
    let dir = tempfile::tempdir_in("/dev/shm").unwrap();
    let _mounted = kind.mount_small(dir.path());
    let overlay = Overlay::new(dir.path().join("mounted"), &pattern(2 * PAGE));
    let files = ["lower/file", "merged/file"].map(|path| File::open(overlay.path(path)).unwrap());
    let fd = std::os::fd::AsRawFd::as_raw_fd(&files[0]);
    // SAFETY: the request takes a pointer to a `u32`.
    let shut = unsafe { libc::ioctl(fd, SHUTDOWN, &WITHOUT_FLUSHING) } == 0;
    assert_eq!(shut, kind.can_shut_down());
    let expected = shut.then_some(libc::EIO);
    for mut rig in rigs {
        for file in &files {
            let error = file.read_at(&mut [0], 0).err();
            assert_eq!(error.and_then(|it| it.raw_os_error()), expected);
            for to in [(0, 100), (VIEW, 100), (VIEW, 2 * PAGE)] {
                let to = Span::new(to.0, to.1);
                let at_the_end = Step::read_at(0, to, 2 * PAGE);
                for read in [Step::read_at(0, to, 0), Step::read(0, to), at_the_end] {
                    let program = build(|b| {
                        let range = Span::new(0, 2 * PAGE);
                        b.push(Instruction::View { view: 0, range });
                        b.step(R0, read);
                    });
                    let outcome = rig.run(&Run::new(0).file(file), &program);
                    assert_eq!(outcome.err().map(|it| it.errno), expected, "{read}");
                }
            }
        }
    }
}
