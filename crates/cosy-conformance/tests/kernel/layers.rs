//! Files of overlayfs, which lend the pages of their layers.

use crate::file_systems::{moves, open, serve};
use crate::views::{PAGE, VIEW, VIEW_BYTES, read, through_view};
use crate::*;
use std::fs;

#[test]
fn a_file_lends_the_pages_of_the_layer_that_has_it_now() {
    with_loans(|| {
        let mut bytes = pattern(VIEW_BYTES);
        for mut rig in Rig::all() {
            for place in Overlay::places() {
                let overlay = Overlay::new(place, &bytes);
                let path = overlay.path("merged/file");
                let file = File::open(&path).unwrap();
                for _lower_and_upper in 0..2 {
                    for (offset, len) in [(PAGE + 1, 100), (1, VIEW_BYTES - 1)] {
                        let (_, shown, shared) =
                            through_view(&mut rig, &[&file], |b| read(b, offset, len));
                        assert!(shown[..len] == bytes[offset..][..len], "{place}");
                        assert_lent(shared, 1);
                    }
                    bytes.rotate_left(1);
                    fs::write(&path, &bytes).unwrap();
                }
            }
        }
    });
}

/// The run takes no other step, so its loan of the lower layer's page is renewed until the copy-up.
#[test]
fn a_loop_of_reads_sees_a_copy_up() {
    let program = build(|b| {
        let range = Span::new(0, PAGE);
        b.push(Instruction::View { view: 0, range });
        let top = b.here();
        read(b, 0, 1);
        b.load(Type::U8, R1, VIEW);
        b.branch(Cond::Eq, Type::U64, R1, u64::from(b'l'), top);
        b.exit(1);
    });
    for place in Overlay::places() {
        let (mut rig, overlay) = (Rig::new(Mode::Plain, 1), Overlay::new(place, b"lower"));
        let path = overlay.path("merged/file");
        let file = File::open(&path).unwrap();
        let run = patient(0).file(&file);
        rig.start(&run, &program);
        let upper = File::options().write(true).open(&path).unwrap();
        upper.write_all_at(b"upper", 0).unwrap();
        assert_eq!(rig.finish(&run).values(), [u64::from(b'u')]);
    }
}

#[test]
fn a_write_through_overlayfs_leaves_a_view_of_any_layer_alone() {
    with_loans(|| {
        let bytes = pattern(VIEW_BYTES);
        for mut rig in Rig::all() {
            for (place, from) in Overlay::places()
                .iter()
                .flat_map(|place| [(place, "upper/new"), (place, "merged/new")])
            {
                let overlay = Overlay::new(place, b"");
                fs::write(overlay.path("merged/new"), &bytes).unwrap();
                let from = File::open(overlay.path(from)).unwrap();
                let to = File::options().write(true).open(overlay.path("merged/new"));
                let (.., shared) = through_view(&mut rig, &[&from, &to.unwrap()], |b| {
                    read(b, 0, VIEW_BYTES);
                    let header = b.data(b"header");
                    b.step(R0, Step::write_all(1, header));
                    b.step(R0, Step::write_all(1, Span::new(VIEW, R1)));
                });
                assert!(contents(&from) == [b"header", &bytes[..]].concat());
                assert_lent(shared, 1);
            }
        }
    });
}

#[test]
fn a_page_that_is_mapped_through_overlayfs_is_copied() {
    let (mut rig, bytes) = (Rig::new(Mode::Plain, 1), pattern(VIEW_BYTES));
    let overlay = Overlay::new("/dev/shm", &bytes);
    let mut options = File::options();
    let file = options.read(true).write(true);
    let file = file.open(overlay.path("merged/file")).unwrap();
    let mapping = Mapping::new(&file, VIEW_BYTES);
    mapping.store(&bytes);
    let (_, shown, shared) = through_view(&mut rig, &[&file], |b| read(b, 0, VIEW_BYTES));
    assert!(shown == bytes && shared == 0);
}

#[test]
fn a_lower_file_needs_a_worker_only_to_be_copied_up() {
    for place in Overlay::places() {
        let overlay = Overlay::new(place, &pattern(VIEW_BYTES));
        let folder = File::open(overlay.path("merged")).unwrap();
        // tmpfs copies nothing without leave to block.
        let copies = u64::from(*place == "/dev/shm");
        assert_eq!(moves(&[&folder], serve), copies, "{place}");
        assert_eq!(moves(&[&folder], |b| open(b, "file", libc::O_RDONLY)), 0);
        assert_eq!(moves(&[&folder], |b| open(b, "file", libc::O_RDWR)), 1);
        assert!(overlay.path("upper/file").exists());
    }
}

#[test]
fn a_layer_on_a_server_is_left_to_a_worker() {
    let (mut rig, dir) = (
        Rig::new(Mode::Plain, 1),
        tempfile::tempdir_in("/dev/shm").unwrap(),
    );
    let [empty, merged] = ["empty", "merged"].map(|name| dir.path().join(name));
    fs::create_dir(&empty).unwrap();
    fs::create_dir(&merged).unwrap();
    // The guest's root comes from a server.
    let options = format!("lowerdir=/etc:{}", empty.display());
    let _mounted = Mount::new(c"overlay", &merged, libc::MS_RDONLY, &options);
    let (folder, file) = (File::open(&merged), File::open(merged.join("passwd")));
    let (folder, file) = (folder.unwrap(), file.unwrap());
    let bytes = contents(&file);
    let (_, shown, shared) = through_view(&mut rig, &[&file], |b| read(b, 0, 20));
    assert!(shown[..20] == bytes[..20] && shared == 0);
    assert_eq!(moves(&[&folder], |b| open(b, "passwd", libc::O_RDONLY)), 1);
    let copy = Step::read_at(0, Span::new(0, 20), 0);
    assert_eq!(moves(&[&file], |b| b.step(R0, copy)), 1);
}
