//! Views of the huge pages of tmpfs.

use crate::*;
use std::os::unix::fs::{FileExt, MetadataExt};

const PAGE: usize = 4096;
const HUGE: usize = 2 << 20;

#[test]
fn any_part_of_a_huge_page_is_lent_in_one_piece() {
    let _alone = alone();
    let (mut rig, dir) = (Rig::new(Mode::Plain, 1), tempfile::tempdir().unwrap());
    let _mounted = Mount::new(c"tmpfs", dir.path(), 0, "huge=always");
    let file = tempfile::tempfile_in(&dir).unwrap();
    let bytes = pattern(HUGE + 20 * PAGE);
    file.write_all_at(&bytes, 0).unwrap();
    assert_eq!(file.metadata().unwrap().blocks() * 512, 2 * HUGE as u64);

    let mut scan = |offset, len| scan_span(&mut rig, &file, &bytes, offset, len);
    for (offset, len) in [
        (0, PAGE),
        (PAGE + 9, 100),
        (300 * PAGE, PAGE),
        (HUGE - 8, 8),
        (HUGE + 3 * PAGE, PAGE),
        (60 * PAGE + 1, SPAN_BYTES),
        (HUGE + 1, SPAN_BYTES),
    ] {
        assert_eq!(scan(offset, len), Pages::Lent, "{len} at {offset}");
    }
    assert_ne!(scan(HUGE - 5 * PAGE - 1, 16 * PAGE), Pages::Copied);

    let copy = build(|b| b.step(R0, Step::read_at(0, Span::new(0, 100), 77 * PAGE + 1)));
    rig.run(&Run::new(0).file(&file), &copy).unwrap();
    assert_eq!(rig.window.read(0, 100), bytes[77 * PAGE + 1..][..100]);

    // A folio that is still locked or held cannot be split.
    file.set_len(PAGE as u64).unwrap();
    assert_eq!(file.metadata().unwrap().blocks() * 512, PAGE as u64);
}
