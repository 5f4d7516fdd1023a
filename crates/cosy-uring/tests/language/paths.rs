//! Paths taken apart, as `std` does it.

use std::path::Path;

twins! {
    #[inline(never)]
    fn show(out: &mut Cursor<&mut [u8]>, part: Option<&OsStr>) -> Result<()> {
        out.write_all(part.map_or(b"none", OsStr::as_bytes))?;
        out.write_all(b"|")
    }

    pub fn parts(path: &Path, extension: &str) -> Result<([u8; 40], bool)> {
        let mut text = [0; 40];
        let mut out = Cursor::new(&mut text[..]);
        for part in [path.parent().map(Path::as_os_str), path.file_name(), path.file_stem(), path.extension()] {
            show(&mut out, part)?;
        }
        show(&mut out, Some(path.with_extension(extension).as_os_str()))?;
        Ok((text, path.is_absolute()))
    }
}

#[test]
fn every_short_path_has_the_parts_that_std_finds() {
    let mut paths = vec![String::new()];
    for _ in 0..=4 {
        for path in &paths {
            agree!(parts(
                Path::new(path),
                if path.len() % 3 == 0 { "" } else { "tmp" }
            ));
        }
        paths = paths
            .iter()
            .flat_map(|path| ["a", ".", "/"].map(|next| path.clone() + next))
            .collect();
    }
    for path in ["dir/name.tar.gz", "/a/./b.c/./", "../..", "a/..b", "a.bc//"] {
        for extension in ["", "tmp", "a/b"] {
            agree!(parts(Path::new(path), extension));
        }
    }
}
