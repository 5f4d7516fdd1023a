//! What `io::copy` has taken from its source when it fails.

use std::fs::{self, File};
use std::os::unix::net::UnixStream;
use std::path::Path;

use cosy::prelude::DirectoryExt;

use crate::mounts;
use crate::twins::value;

twins! {
    /// The errno, the source's position, what is left of the limit, and the target's size.
    pub fn to_file(from: &Path, dir: &File, name: &str, flags: i32) -> Result<(Option<i32>, u64, u64, u64)> {
        let (mut from, mut to) = (File::open(from)?, dir.open_at_with(name, flags, 0o600)?);
        from.seek(SeekFrom::Start(10))?;
        let mut limited = (&from).take(90_000);
        let errno = io::copy(&mut limited, &mut to).err().and_then(|error| error.raw_os_error());
        let left = limited.limit();
        Ok((errno, from.stream_position()?, left, to.metadata()?.len()))
    }

    pub fn to_socket(from: &Path, mut to: &UnixStream) -> Result<(bool, u64)> {
        let mut from = File::open(from)?;
        Ok((io::copy(&mut from, &mut to).is_err(), from.stream_position()?))
    }

    pub fn to_memory(from: &Path) -> Result<(bool, u64)> {
        let (mut from, mut room) = (File::open(from)?, [0u8; 9000]);
        Ok((io::copy(&mut from, &mut &mut room[..]).is_err(), from.stream_position()?))
    }
}

const NEW: i32 = libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC;

fn source() -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, vec![7; 100_000]).unwrap();
    file
}

#[test]
fn after_a_full_disk_the_source_is_where_std_leaves_it() {
    mounts::with_right_to_mount(|| {
        let (from, small) = (source(), mounts::tmpfs(c"20k"));
        let (from, full) = (from.path(), Some(libc::ENOSPC));
        assert_eq!(
            agree_every_way!(to_file(from, &small, "copy", NEW)),
            value((full, 20_490, 69_520, 20_480))
        );
        agree_every_way!(to_file(from, &small, "copy", NEW | libc::O_APPEND));
        agree_every_way!(to_file(from, &small, "/dev/full", libc::O_WRONLY));
    });
}

#[test]
fn so_it_is_after_any_other_failed_write() {
    let (from, dir) = (source(), tempfile::tempdir().unwrap());
    let (from, dir) = (from.path(), File::open(&dir).unwrap());
    dir.create_at("copy").unwrap();
    for name in ["copy", ".", "/dev/null"] {
        agree!(to_file(from, &dir, name, libc::O_RDONLY));
        agree!(to_file(
            Path::new("/proc/version"),
            &dir,
            name,
            libc::O_RDONLY
        ));
    }
    let at_its_end = tempfile::NamedTempFile::new().unwrap();
    fs::write(&at_its_end, [7; 10]).unwrap();
    for flags in [libc::O_RDONLY, libc::O_WRONLY | libc::O_APPEND] {
        agree_every_way!(to_file(at_its_end.path(), &dir, "copy", flags));
    }
    let (socket, _) = UnixStream::pair().unwrap();
    assert_eq!(agree!(to_socket(from, &socket)), value((true, 8192)));
    assert_eq!(agree!(to_memory(from)), value((true, 16_384)));
}
