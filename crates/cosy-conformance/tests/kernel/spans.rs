//! Views of many pages, at any offset.

use crate::views::{PAGE, VIEW, through_view};
use crate::*;

#[test]
fn reads_of_any_length_and_offset_are_lent() {
    let bytes = pattern(2 * SPAN_BYTES + 100);
    let mut rig = Rig::new(Mode::Plain, 1);
    for dir in ["/tmp", "/dev/shm"] {
        let file = tempfile::tempfile_in(dir).unwrap();
        file.write_all_at(&bytes, 0).unwrap();
        let mut scan = |offset, len| scan_span(&mut rig, &file, &bytes, offset, len);
        assert_eq!(scan(3 * PAGE + 5, PAGE - 5), Pages::Lent);
        // A node of the page cache's tree has 64 pages.
        for (offset, len) in [
            (PAGE - 3, 8),
            (1, PAGE),
            (63 * PAGE - 1, 2 * PAGE),
            (0, SPAN_BYTES),
            (PAGE - 1, SPAN_BYTES),
            (SPAN_BYTES + 2 * PAGE, SPAN_BYTES),
        ] {
            assert_ne!(scan(offset, len), Pages::Copied, "{len} at {offset}");
        }
    }
}

#[test]
fn a_hole_among_the_pages_makes_the_read_a_copy() {
    let mut bytes = pattern(8 * PAGE);
    bytes[5 * PAGE..6 * PAGE].fill(0);
    let file = tempfile::tempfile_in("/dev/shm").unwrap();
    for range in [0..5 * PAGE, 6 * PAGE..8 * PAGE] {
        (file.write_all_at(&bytes[range.clone()], range.start as u64)).unwrap();
    }
    let mut rig = Rig::new(Mode::Plain, 1);
    let mut scan = |offset, len| scan_span(&mut rig, &file, &bytes, offset, len);
    assert_eq!(scan(1, 7 * PAGE), Pages::Copied);
    assert_ne!(scan(1, 5 * PAGE - 1), Pages::Copied);
}

/// Keeps one page of a file pinned, and not mapped.
fn pin(file: &File, page: usize) -> io_uring::IoUring {
    let mapping = Mapping::new(file, (page + 1) * PAGE);
    let pinner = io_uring::IoUring::new(1).unwrap();
    let pinned = libc::iovec {
        iov_base: mapping.iovec().iov_base.wrapping_byte_add(page * PAGE),
        iov_len: PAGE,
    };
    // SAFETY: the kernel pins the page, and no request uses it.
    unsafe { pinner.submitter().register_buffers(&[pinned]) }.unwrap();
    pinner
}

#[test]
fn one_page_that_may_change_leaves_the_others_unlocked() {
    let bytes = pattern(4 * PAGE);
    let file = tempfile::tempfile_in("/dev/shm").unwrap();
    file.write_all_at(&bytes, 0).unwrap();
    let _pinner = pin(&file, 2);

    let mut rig = Rig::new(Mode::Plain, 1);
    let mut scan = |offset, len| scan_span(&mut rig, &file, &bytes, offset, len);
    assert_eq!(scan(1, 4 * PAGE), Pages::Copied);
    assert_ne!(scan(1, 2 * PAGE - 1), Pages::Copied);
    assert_eq!(scan(3 * PAGE, PAGE), Pages::Lent);
}

/// Checks the bytes after reads of many shapes from a `pattern` of 16 pages. Counts the loans and the reads.
fn read_in_many_shapes(rig: &mut Rig, file: &File, bytes: &[u8]) -> (u64, u64) {
    let reads = [
        (1, 4 * PAGE),
        (5 * PAGE, 100),
        (6 * PAGE - 1, 3 * PAGE),
        (10 * PAGE + 7, 2 * PAGE),
        (13 * PAGE, PAGE),
        (13 * PAGE + 9, PAGE),
        (15 * PAGE, 10),
    ];
    let mut wanted = vec![0; 4 * PAGE];
    for (offset, len) in reads {
        wanted[..len].copy_from_slice(&bytes[offset..][..len]);
    }
    let (_, shown, lent) = through_view(rig, &[file], |b| {
        for (offset, len) in reads {
            b.step(R0, Step::read_at(0, Span::new(VIEW, len), offset));
        }
    });
    assert!(shown == wanted, "the view shows other bytes");
    (lent, reads.len() as u64)
}

#[test]
fn loans_of_one_page_and_of_many_follow_each_other() {
    let bytes = pattern(16 * PAGE);
    let file = file_with(&bytes);
    // Writeback has no reason to lock a clean page.
    file.sync_data().unwrap();
    for mut rig in Rig::all() {
        let (lent, reads) = read_in_many_shapes(&mut rig, &file, &bytes);
        assert_eq!(lent, reads);
    }
}

/// A pinned page is copied, as one is that writeback has locked.
#[test]
fn a_copy_may_come_anywhere_among_loans() {
    let bytes = pattern(16 * PAGE);
    let mut rig = Rig::new(Mode::Plain, 1);
    for page in [0, 4, 5, 6, 8, 10, 12, 13, 14, 15] {
        let file = tempfile::tempfile_in("/dev/shm").unwrap();
        file.write_all_at(&bytes, 0).unwrap();
        let _pinner = pin(&file, page);
        let (lent, reads) = read_in_many_shapes(&mut rig, &file, &bytes);
        assert!(0 < lent && lent < reads, "{lent} with page {page} pinned");
    }
}
