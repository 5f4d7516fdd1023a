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

/// Unlike the root of a lookup, a folder in a slot is left by `..` and by an absolute link.
#[test]
fn every_step_with_a_path_starts_at_its_folder_and_may_leave_it() {
    for mut rig in Rig::all() {
        let top = tempfile::tempdir_in("/tmp").unwrap();
        let at = |name: &str| top.path().join(name);
        let [one, two] = ["one", "two"].map(|name| {
            fs::create_dir(at(name)).unwrap();
            std::os::unix::fs::symlink(top.path(), at(name).join("top")).unwrap();
            File::open(at(name)).unwrap()
        });
        // Longer than a name that is kept on the stack, or inside a `struct filename`
        let long = "./".repeat(200) + "../made/file";
        let program = build(|b| {
            let mut path = |slot: u64, name: &str| Path::at(slot, b.data(name.as_bytes()));
            let (mode, flags) = (0o700.into(), (libc::O_CREAT | libc::O_WRONLY) as u32);
            #[rustfmt::skip]
            let steps = [
                Step::Mkdir { path: path(0, "../made"), mode },
                Step::Mkdir { path: path(1, "top/gone"), mode },
                Step::Open { path: path(0, &long), flags, mode, slot: None },
                Step::Link { from: path(1, &long), to: path(0, "hard"), follows: false },
                Step::Rename { from: path(0, "hard"), to: path(1, "moved"), flags: 0 },
                Step::Symlink { target: path(0, "two/moved"), path: path(1, "../soft") },
                Step::Chmod { path: path(0, "top/soft"), mode: 0o604.into() },
                Step::Readlink { path: path(1, "top/soft"), buffer: Span::new(0, 100) },
                Step::Unlink { path: path(1, "top/made/file"), directory: false },
                Step::Unlink { path: path(0, "../gone"), directory: true },
            ];
            steps.into_iter().for_each(|step| b.step(R0, step));
        });
        rig.run(&Run::new(0).file(&one).file(&two), &program)
            .unwrap();
        assert_eq!(rig.window.read(0, 9), b"two/moved");
        let mode = std::os::unix::fs::MetadataExt::mode(&fs::metadata(at("soft")).unwrap());
        assert_eq!(mode, libc::S_IFREG | 0o604);
        let left = ["made", "made/file", "one/hard", "gone"].map(|name| at(name).exists());
        assert_eq!(left, [true, false, false, false]);
    }
}

#[test]
fn the_kernels_own_number_for_a_folder_is_a_bad_fd_to_a_syscall() {
    Rig::new(Mode::Plain, 1).handshake().unwrap();
    let fails = |result: i32| (result, std::io::Error::last_os_error().raw_os_error());
    let (folder, name) = (i32::MIN, c"name".as_ptr());
    // SAFETY: the name outlives the calls.
    let results = unsafe {
        [
            fails(libc::openat(folder, name, 0)),
            fails(libc::mkdirat(folder, name, 0)),
            fails(libc::renameat(folder, name, folder, name)),
        ]
    };
    assert_eq!(results, [(-1, Some(EBADF)); 3]);
}

/// Linux 7.3 opens the folder's own file again for this flag, which 6.12 ignores.
#[test]
fn an_empty_path_opens_what_the_syscall_opens() {
    const O_EMPTYPATH: u32 = 1 << 26;
    let (mut rig, file) = (Rig::new(Mode::Plain, 1), file_with(b""));
    for flags in [0, O_EMPTYPATH] {
        let how = rustix::fs::OFlags::from_bits_retain(flags);
        let expected = rustix::fs::openat(&file, "", how, rustix::fs::Mode::empty());
        let program = build(|b| b.step(R0, Step::open(Path::at(0, Span::new(0, 0)), flags)));
        let found = rig.run(&Run::new(0).file(&file), &program);
        assert_eq!(
            found.err().map(|failure| failure.errno),
            expected.err().map(|errno| errno.raw_os_error())
        );
    }
}
