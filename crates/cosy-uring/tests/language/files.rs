//! Steps on files and directories.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::support::runners;
use crate::twins::{Ending, value};

twins! {
    pub fn copy(from: &Path, to: &Path) -> Result<u64> {
        let mut src = File::open(from)?;
        let mut dst = File::create(to)?;
        let mut buf = [0u8; 65536];
        let mut total = 0u64;
        loop {
            let n = src.read(&mut buf)?;
            if n == 0 {
                break;
            }
            dst.write_all(&buf[..n])?;
            total += n as u64;
        }
        Ok(total)
    }

    pub fn positions(dir: &Path, offset: u64) -> Result<([u8; 12], [u64; 5])> {
        let mut file = File::options().read(true).write(true).create(true).truncate(true).open(dir.join("file"))?;
        file.write_all(b"0123456789")?;
        file.write_all_at(b"ab", offset)?;
        let (end, back) = (file.seek(SeekFrom::End(-1))?, file.seek(SeekFrom::Current(-4))?);
        write!(file, "{}", 42)?;
        let position = file.stream_position()?;
        file.set_len(12)?;
        file.allocate(0, 14)?;
        file.advise(0, 0, libc::POSIX_FADV_SEQUENTIAL)?;
        file.sync_data()?;
        file.sync_all()?;
        file.rewind()?;
        let mut bytes = [0xff; 12];
        file.read_exact(&mut bytes[..8])?;
        let count = file.read_at(&mut bytes[8..], offset + 9)?;
        Ok((bytes, [end, back, position, count as u64, file.metadata()?.len()]))
    }

    pub fn short(path: &Path, offset: u64) -> Result<bool> {
        let file = File::open(path)?;
        let early = file.read_exact_at(&mut [0; 8], 100).is_err_and(|error| error.kind() == ErrorKind::UnexpectedEof);
        file.read_exact_at(&mut [0; 4], offset)?;
        Ok(early && file.read_at(&mut [0; 4], u64::MAX).is_err())
    }

    pub fn options(dir: &Path, bits: u8) -> Result<(bool, bool, u64, u32)> {
        fs::write(dir.join("old"), "content")?;
        let _ = fs::remove_file(dir.join("new"));
        let bit = |index: u8| bits >> index & 1 == 1;
        let mut options = OpenOptions::new();
        options.read(bit(0)).write(bit(1)).append(bit(2)).truncate(bit(3)).create(bit(4)).create_new(bit(5));
        let mut file = options.mode(0o600).custom_flags(libc::O_NOFOLLOW).open(dir.join(if bit(6) { "new" } else { "old" }))?;
        Ok((file.write(b"x").is_ok(), file.read(&mut [0]).is_ok(), file.metadata()?.len(), file.metadata()?.mode()))
    }

    pub fn describe(path: &Path) -> Result<([u64; 11], [u8; 6], Duration)> {
        let (own, exists) = (fs::symlink_metadata(path)?, fs::exists(path)?);
        let numbers = [
            own.len(), own.mode().into(), own.ino(), own.nlink(), own.uid().into(), own.gid().into(), own.blocks(),
            own.blksize(), own.mtime() as u64, own.mtime_nsec() as u64, own.ctime() as u64 ^ own.ctime_nsec() as u64,
        ];
        let kinds = [own.is_file(), own.is_dir(), own.is_symlink(), own.file_type().is_char_device(), exists, path.is_file()];
        let mut bits = [0; 6];
        for index in 0..6 {
            bits[index] = kinds[index].into();
        }
        Ok((numbers, bits, own.modified()?.duration_since(UNIX_EPOCH).map_err(|_| Error::other("too old"))?))
    }

    pub fn list(dir: &Path) -> Result<(u32, u32, u64, usize)> {
        let (mut count, mut names, mut sizes) = (0, 0u32, 0);
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            if entry.file_name() == "skipped" {
                continue;
            }
            count += 1 + 1000 * entry.file_type()?.is_dir() as u32;
            names ^= entry.path().as_os_str().as_bytes().crc32c() ^ entry.ino() as u32;
            sizes += entry.metadata()?.len();
        }
        Ok((count, names, sizes, dir.read_dir()?.count()))
    }

    pub fn names(root: &Path) -> Result<[u8; 6]> {
        fs::create_dir(root.join("a"))?;
        let dir = File::open(root.join("a"))?;
        dir.create_dir_at("b")?;
        dir.create_at("b/file")?.write_all(b"text")?;
        let twice = File::create_new(root.join("a/b/file")).is_err_and(|error| error.kind() == ErrorKind::AlreadyExists);
        dir.rename_at("b/file", &File::open(root)?, "moved")?;
        fs::rename(root.join("moved"), root.join("a/again"))?;
        let len = dir.metadata_at("again")?.len() + dir.open_at("again")?.metadata()?.len();
        let full = fs::remove_dir(root.join("a")).is_err_and(|error| error.raw_os_error() == Some(libc::ENOTEMPTY));
        let is_dir = dir.symlink_metadata_at("b")?.is_dir();
        dir.remove_file_at("again")?;
        dir.remove_dir_at("b")?;
        fs::remove_dir(root.join("a"))?;
        Ok([twice as u8, len as u8, full as u8, is_dir as u8, root.join("a").exists() as u8, (process::id() > 0) as u8])
    }

    pub fn beneath(root: &File, path: &str) -> Result<u64> {
        Ok(root.open_beneath(path)?.metadata()?.len())
    }

    pub fn copies(from: &Path, to: &Path, limit: u64) -> Result<(u64, u64, usize, u32)> {
        let (mut from, mut to) = (File::open(from)?, File::options().read(true).write(true).create(true).truncate(true).open(to)?);
        let first = io::copy(&mut (&from).take(limit), &mut to)?;
        to.write_all(b"|")?;
        let second = io::copy(&mut from, &mut to)?;
        let third = to.copy_range(0, &to, first + second + 1, 1)?;
        let (mut buffer, mut crc) = (Aligned::new([0; 4096]), 0);
        to.rewind()?;
        while let count @ 1.. = to.read(&mut buffer)? {
            crc = buffer[..count].crc32c_append(crc);
        }
        Ok((first, second, third, crc))
    }

    fn is_closed(reader: &PipeReader) -> Result<bool> {
        reader.wait_readable(Some(Duration::ZERO))
    }

    fn consume(_writer: PipeWriter, _count: u8) {}

    fn give_up(writer: PipeWriter) -> Option<()> {
        Some(consume(writer, None?))
    }

    #[allow(unused_assignments)]
    pub fn drops(which: u8) -> Result<(bool, bool)> {
        let (reader, writer) = io::pipe()?;
        let inside;
        {
            let mut kept = Some(writer);
            match which {
                0 => drop(kept),
                1 => kept = None,
                2 => { let _ = kept; }
                3 => { let _moved = kept.take(); }
                4 => if let Some(writer) = kept { consume(writer, 0) },
                5 => match kept { Some(writer) if which > 9 => consume(writer, 0), _ => {} },
                6 => { give_up(kept.unwrap()); }
                7 => loop { let _pair = (1, kept); break; },
                8 => { kept.unwrap().flush()?; }
                _ => { kept.as_ref().map(|mut writer| writer.flush()); }
            }
            inside = is_closed(&reader)?;
        }
        Ok((inside, is_closed(&reader)?))
    }

    pub fn open_many(path: &Path, turns: u32) -> Result<u32> {
        let mut last = File::open(path)?;
        for turn in 0..turns {
            let Ok(file) = File::open(path) else { return Ok(turn) };
            if turn % 2 == 0 {
                continue;
            }
            last = file;
        }
        Ok(turns + last.metadata()?.is_dir() as u32)
    }
}

/// A directory with a file of `len` bytes, and the path of that file.
fn folder(len: usize) -> (TempDir, PathBuf) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("data");
    fs::write(
        &path,
        (0..len)
            .map(|index| (index % 251) as u8)
            .collect::<Vec<_>>(),
    )
    .unwrap();
    (dir, path)
}

#[test]
fn the_first_example_copies_files() {
    for len in [0, 1, 65_535, 65_536, 200_001] {
        let (dir, from) = folder(len);
        for (index, runner) in runners().enumerate() {
            let to = dir.path().join(index.to_string());
            assert_eq!(runner.run(optimised::copy(&from, &to)).unwrap(), len as u64);
            assert_eq!(fs::read(to).unwrap(), fs::read(&from).unwrap());
        }
    }
    assert_eq!(
        agree!(copy(Path::new("/no/such"), Path::new("/no/such"))),
        Ending::Error(ErrorKind::NotFound)
    );
    assert_eq!(
        agree!(copy(Path::new("a\0b"), Path::new(""))),
        Ending::Error(ErrorKind::InvalidInput)
    );
}

#[test]
fn offsets_and_positions_are_those_of_std() {
    let (dir, path) = folder(10);
    for offset in [0, 3, 20, u64::MAX] {
        agree!(positions(dir.path(), offset));
    }
    assert_eq!(agree!(short(&path, 6)), value(true));
    assert_eq!(
        agree!(short(&path, 7)),
        Ending::Error(ErrorKind::UnexpectedEof)
    );
}

#[test]
fn every_combination_of_open_options_does_what_std_does() {
    let dir = tempfile::tempdir().unwrap();
    for bits in 0..128 {
        agree!(options(dir.path(), bits));
    }
}

#[test]
fn metadata_is_that_of_std() {
    let (dir, path) = folder(5000);
    symlink("nowhere", dir.path().join("link")).unwrap();
    for path in [
        &path,
        dir.path(),
        &dir.path().join("link"),
        &dir.path().join("missing"),
        Path::new("/dev/zero"),
    ] {
        agree!(describe(path));
    }
}

#[test]
fn a_directory_of_many_buffers_is_listed_whole() {
    let (dir, path) = folder(77);
    for name in (0..300)
        .map(|index| format!("{index:0255}"))
        .chain(["skipped", "...", ".a"].map(String::from))
    {
        File::create(dir.path().join(name)).unwrap();
    }
    fs::create_dir(dir.path().join("sub")).unwrap();
    assert!(matches!(agree!(list(dir.path())), Ending::Value(text) if text.ends_with(", 305)")));
    assert_eq!(agree!(list(&path)), Ending::Error(ErrorKind::NotADirectory));
}

#[test]
fn names_are_made_moved_and_removed() {
    let dir = tempfile::tempdir().unwrap();
    assert_eq!(agree!(names(dir.path())), value([1, 8, 1, 1, 0, 1]));
}

#[test]
fn open_beneath_refuses_every_way_out() {
    let (dir, _) = folder(3);
    symlink("/dev/null", dir.path().join("out")).unwrap();
    symlink("data", dir.path().join("in")).unwrap();
    let root = File::open(&dir).unwrap();
    assert_eq!(agree!(beneath(&root, "in")), value(3));
    for path in ["..", "/dev/null", "out"] {
        assert_eq!(
            agree!(beneath(&root, path)),
            Ending::Error(ErrorKind::CrossesDevices)
        );
    }
}

#[test]
fn io_copy_copies_with_and_without_the_kernel() {
    let (dir, path) = folder(100_000);
    for from in [&path, Path::new("/proc/version"), Path::new("/dev/null")] {
        for limit in [0, 10, 50_000, u64::MAX] {
            agree!(copies(from, &dir.path().join("copy"), limit));
        }
    }
}

#[test]
fn files_close_where_rust_drops_them() {
    for (which, inside) in (0..).zip([
        true, true, false, true, true, false, true, true, true, false,
    ]) {
        assert_eq!(agree!(drops(which)), value((inside, true)), "case {which}");
    }
    assert_eq!(agree!(open_many(Path::new("/dev/null"), 2200)), value(2200));
}
