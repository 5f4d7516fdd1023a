//! The short ways through a lookup find what the syscall finds.

use crate::*;
use libc::{AT_SYMLINK_NOFOLLOW, STATX_INO};
use rustix::fs::{AtFlags, StatxFlags};
use std::{fs, mem::offset_of};

const STATX: u32 = 4096;

/// Looks up the name at the start of the window, whose length is the first value, in the directory in slot 0.
fn stat_program(flags: i32) -> Vec<Sqe> {
    let (path, flags, to) = (Path::at(0, Span::new(0, R1)), flags as u32, STATX.into());
    build(|b| {
        b.step(
            R0,
            Step::Statx {
                path,
                flags,
                mask: STATX_INO,
                to,
            },
        )
    })
}

/// The device and inode of `name`, or an errno. What follows the name in the window is not zero.
fn stat(rig: &mut Rig, dir: &File, name: &[u8], flags: i32) -> Result<Vec<u8>, i32> {
    rig.window.write(0, &[name, b"trailing"].concat());
    let run = Run::new(0).value(name.len() as u64).file(dir);
    rig.run(&run, &stat_program(flags))
        .map_err(|failure| failure.errno)?;
    let field = |offset, len| rig.window.read(STATX as usize + offset, len);
    let (minor, inode) = (
        offset_of!(libc::statx, stx_dev_minor),
        offset_of!(libc::statx, stx_ino),
    );
    Ok([field(minor, 4), field(inode, 8)].concat())
}

#[track_caller]
fn assert_as_syscall(rig: &mut Rig, dir: &File, name: &str, flags: i32) {
    // This also brings the name into the cache.
    let expected = rustix::fs::statx(
        dir,
        name,
        AtFlags::from_bits_retain(flags as u32),
        StatxFlags::INO,
    )
    .map(|found| {
        [
            &found.stx_dev_minor.to_ne_bytes()[..],
            &found.stx_ino.to_ne_bytes(),
        ]
        .concat()
    })
    .map_err(|errno| errno.raw_os_error());
    assert_eq!(stat(rig, dir, name.as_bytes(), flags), expected, "{name}");
}

#[test]
fn every_kind_of_entry() {
    let (mut rig, folder) = (
        Rig::new(Mode::Plain, 1),
        tempfile::tempdir_in("/tmp").unwrap(),
    );
    let at = |name| folder.path().join(name);
    for name in ["file", "removed"] {
        fs::write(at(name), "").unwrap();
    }
    for name in ["folder", "mounted"] {
        fs::create_dir(at(name)).unwrap();
    }
    for (link, target) in [("link", "file"), ("dangling", "nothing")] {
        std::os::unix::fs::symlink(target, at(link)).unwrap();
    }
    let (dir, file, _removed) = (
        File::open(&folder).unwrap(),
        File::open(at("file")).unwrap(),
        File::open(at("removed")),
    );
    fs::remove_file(at("removed")).unwrap();
    let _mounted = Mount::new(c"tmpfs", &at("mounted"), 0, "");
    let names = "file removed nothing folder mounted link dangling . .. / file/ folder/ folder/../file mounted/..";
    for name in names.split(' ').chain([""]) {
        for (dir, flags) in [(&dir, 0), (&dir, AT_SYMLINK_NOFOLLOW), (&file, 0)] {
            assert_as_syscall(&mut rig, dir, name, flags);
        }
    }
}

#[test]
fn every_length_and_a_nul_anywhere() {
    let (mut rig, folder) = (
        Rig::new(Mode::Plain, 1),
        tempfile::tempdir_in("/dev/shm").unwrap(),
    );
    let dir = File::open(&folder).unwrap();
    for len in (1..=17).chain(246..=257) {
        let name = "n".repeat(len);
        assert_eq!(fs::write(folder.path().join(&name), "").is_ok(), len <= 255);
        assert_as_syscall(&mut rig, &dir, &name, 0);
        for at in [0, len / 2, len - 1] {
            let mut name = name.clone().into_bytes();
            name[at] = 0;
            assert_eq!(
                stat(&mut rig, &dir, &name, 0),
                Err(EINVAL),
                "byte {at} of {len}"
            );
        }
    }
}

#[test]
fn a_name_may_end_where_its_buffer_does() {
    // The frames of so many runs fill a page.
    const RUNS: u32 = 4096 / Run::FRAME_ROOM;
    let (mut rig, folder) = (Rig::new(Mode::Plain, RUNS), tempfile::tempdir().unwrap());
    let (dir, end) = (File::open(&folder).unwrap(), Run::MEMORY_BYTES + 4096);
    for name in ["a", "abcdefgh", "abcdefghijk"] {
        fs::write(folder.path().join(name), "").unwrap();
        let start = end - name.len() as u32;
        rig.window.write(start as usize, name.as_bytes());
        let (path, to) = (Path::at(0, Span::new(start, name.len())), STATX.into());
        let (flags, mask) = (0, STATX_INO);
        let program = build(|b| {
            b.step(
                R0,
                Step::Statx {
                    path,
                    flags,
                    mask,
                    to,
                },
            );
            b.step(R0, Step::open(path, 0));
        });
        let run = Run {
            window_bytes: end,
            ..Run::new(0).file(&dir)
        };
        rig.run(&run, &program).unwrap();
    }
}
