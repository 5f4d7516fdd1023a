//! Paths, needles, numbers and strides beyond what one instruction or buffer takes.

use std::io::ErrorKind;
use std::path::Path;

use crate::twins::{Ending, value};

twins! {
    fn size(path: &Path) -> Result<u64> {
        Ok(path.metadata()?.len())
    }

    pub fn joined(head: &Path, tail: &str, more: &str) -> Result<u64> {
        size(&head.join(tail).join(more))
    }

    pub fn extended(path: &Path, extension: &str) -> Result<u64> {
        size(&path.with_extension(extension))
    }

    pub fn joined_len(head: &Path, tail: &str) -> Result<usize> {
        Ok(head.join(tail).as_os_str().len())
    }

    pub fn find(text: &str, needle: &str) -> Result<Option<usize>> {
        Ok(text.find(needle))
    }

    pub fn parse(text: &str) -> Result<(Option<i16>, Option<u64>)> {
        Ok((text.parse().ok(), text.as_bytes().parse_decimal()))
    }

    pub fn strides(stride: usize) -> Result<(u64, u64, u64, Option<(usize, u64)>)> {
        Ok((
            (5u64..).step_by(stride).take(3).sum(),
            (0..1u64 << 60).rev().step_by(stride).take(3).sum(),
            (0..=1u64 << 60).rev().skip(stride).take(3).sum(),
            (7..1u64 << 60).enumerate().nth(stride),
        ))
    }

    pub fn far_along(start: i8, skipped: usize) -> Result<(Option<i8>, Option<i8>, Option<i8>)> {
        Ok(((start..100).rev().nth(skipped), (start..=100).rev().nth(skipped), (start..).nth(skipped)))
    }
}

#[test]
fn a_path_that_grows_too_long_fails_at_its_step() {
    let (root, too_long) = (Path::new("/"), Ending::Error(ErrorKind::InvalidFilename));
    for len in [4091, 4092, 4093, 4094, 4095, 4096, 10_000] {
        let slashes = "/".repeat(len);
        agree!(joined(Path::new(&slashes), "dev", ""));
        agree!(joined(root, &format!(".{slashes}"), "/dev/null"));
    }
    let name = "a".repeat(5000);
    assert_eq!(agree_every_way!(joined(root, &name, "b")), too_long);
    assert_eq!(agree!(extended(Path::new("/dev/null"), &name)), too_long);
    assert_eq!(agree!(joined_len(root, &name[..4095])), value(4096));
    for ring in crate::support::rings() {
        let error = ring.run_blocking(optimised::joined_len(root, &name));
        assert!(error.unwrap_err().to_string().contains("over 4,096 bytes"));
    }
}

#[test]
fn needles_and_numbers_may_be_of_any_length() {
    let run = |len| "a".repeat(len);
    for (text, needle) in [(4100, 4096), (4100, 4097), (4100, 4101), (10, 5000)] {
        agree!(find(&(run(text) + "b"), &(run(needle) + "b")));
        agree!(find(&(run(text) + "b"), &run(needle)));
    }
    let zeros = "0".repeat(5000);
    for (before, after) in [
        ("", "12"),
        ("-", "32768"),
        ("+", "40000"),
        ("1", ""),
        ("", "x"),
    ] {
        agree!(parse(&format!("{before}{zeros}{after}")));
    }
}

/// The kernel scans in blocks, then in lanes, and last in a lane that overlaps.
#[test]
fn a_needle_is_found_at_each_place_of_a_long_text() {
    for needle in ["Q", "Q-Z"] {
        for at in 0..600 {
            let text = format!("{}{needle}{}", "Z".repeat(at), "Z".repeat(599 - at));
            assert_eq!(agree!(find(&text, needle)), value(Some(at)));
        }
        assert_eq!(
            agree!(find(&"Z-".repeat(300), needle)),
            value(None::<usize>)
        );
    }
}

#[test]
fn ranges_skip_without_counting() {
    for stride in [1, 3, 1 << 50] {
        agree!(strides(stride));
    }
    for start in [-128, 0, 100, 127] {
        for skipped in [0, 1, 100, 126, 127, 227, 228, 254, 255, 256] {
            agree!(far_along(start, skipped));
        }
    }
}
