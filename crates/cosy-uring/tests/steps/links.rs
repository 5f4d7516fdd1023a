//! Links, chains of directories, permissions and times.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use crate::twins::{Ending, value};

twins! {
    fn outcome(result: Result<()>) -> (Option<i32>, Option<ErrorKind>) {
        match result {
            Ok(()) => (None, None),
            Err(error) => (error.raw_os_error(), error.raw_os_error().is_none().then_some(error.kind())),
        }
    }

    pub fn links(root: &Path) -> Result<(u64, bool, bool, Vec<u8>)> {
        let (file, hard, soft) = (root.join("file"), root.join("hard"), root.join("soft"));
        fs::write(&file, "text")?;
        fs::hard_link(&file, &hard)?;
        std::os::unix::fs::symlink("hard", &soft)?;
        // A hard link to a symbolic one does not follow it.
        let second = root.join("second");
        fs::hard_link(&soft, &second)?;
        let target = second.read_link()?.as_os_str().as_bytes().to_vec();
        Ok((fs::metadata(&soft)?.nlink(), second.is_symlink(), hard.is_symlink(), target))
    }

    pub fn link(root: &Path, from: &Path, to: &Path) -> Result<[(Option<i32>, Option<ErrorKind>); 2]> {
        let to = root.join(to);
        let hard = outcome(fs::hard_link(root.join(from), &to));
        Ok([hard, outcome(std::os::unix::fs::symlink(from, &to))])
    }

    pub fn target(path: &Path) -> Result<Vec<u8>> {
        Ok(fs::read_link(path)?.as_os_str().as_bytes().to_vec())
    }

    pub fn folders(root: &Path, path: &Path) -> Result<((Option<i32>, Option<ErrorKind>), bool, bool)> {
        let path = root.join(path);
        Ok((outcome(fs::create_dir_all(&path)), path.is_dir(), root.join("a").is_dir()))
    }

    pub fn modes(root: &Path, name: &Path, mode: u32) -> Result<[u32; 3]> {
        let path = root.join(name);
        fs::set_permissions(&path, Permissions::from_mode(mode))?;
        let file = File::open(&path)?;
        let mut permissions = file.metadata()?.permissions();
        let (first, was_readonly) = (permissions.mode(), permissions.readonly());
        permissions.set_readonly(!was_readonly);
        file.set_permissions(permissions.clone())?;
        Ok([first, file.metadata()?.mode(), (permissions == file.metadata()?.permissions()) as u32])
    }

    pub fn times(root: &Path, time: SystemTime) -> Result<[SystemTime; 4]> {
        let file = File::open(root.join("old"))?;
        file.set_times(FileTimes::new().set_accessed(time).set_modified(UNIX_EPOCH))?;
        file.set_times(FileTimes::default())?;
        let first = file.metadata()?;
        file.set_modified(time + Duration::from_nanos(5))?;
        let second = file.metadata()?;
        Ok([first.accessed()?, first.modified()?, second.accessed()?, second.modified()?])
    }
}

/// Gives a new folder on each call, with a file, a link to it, a link to nothing and a folder.
struct Roots(tempfile::TempDir);

impl Roots {
    fn new() -> Roots {
        Roots(tempfile::tempdir().unwrap())
    }

    fn next(&self) -> PathBuf {
        let root = tempfile::tempdir_in(&self.0).unwrap().keep();
        fs::write(root.join("old"), "").unwrap();
        fs::create_dir(root.join("folder")).unwrap();
        for (target, name) in [("old", "alias"), ("nothing", "dangling")] {
            std::os::unix::fs::symlink(target, root.join(name)).unwrap();
        }
        root
    }
}

#[test]
fn links_are_made_and_read() {
    let roots = Roots::new();
    assert_eq!(
        agree_every_way!(links(&roots.next())),
        value((2, true, false, b"hard"))
    );
}

#[test]
fn links_fail_as_in_std() {
    let (roots, long) = (Roots::new(), "n/".repeat(2500));
    for from in ["old", "folder", "missing", "", "a\0b", &long] {
        for to in ["new", "alias", "missing/new", "old/new", "a\0b"] {
            // With two faults in the names, a step reports the first, and `std` any NUL.
            if from != long || to != "a\0b" {
                agree!(link(&roots.next(), Path::new(from), Path::new(to)));
            }
        }
    }
}

#[test]
fn any_link_can_be_read() {
    let root = Roots::new();
    let root = root.next();
    let on_xfs = rustix::fs::statfs(&root).unwrap().f_type == libc::XFS_SUPER_MAGIC;
    let longest = "x".repeat(if on_xfs { 1023 } else { 4095 });
    std::os::unix::fs::symlink(&longest, root.join("long")).unwrap();
    assert_eq!(
        agree!(target(&root.join("long"))),
        value(longest.as_bytes())
    );
    for path in ["/proc/self/exe", "/proc/self/cwd", "/proc/self"] {
        assert!(matches!(
            agree_every_way!(target(Path::new(path))),
            Ending::Value(_)
        ));
    }
    for path in [
        root.join("old"),
        root.join("missing"),
        "".into(),
        "a\0".into(),
    ] {
        assert!(matches!(agree!(target(&path)), Ending::Error(_)));
    }
}

#[test]
fn chains_of_folders_are_made_as_in_std() {
    let roots = Roots::new();
    let made = agree_every_way!(folders(&roots.next(), Path::new("a/b/c/d")));
    assert_eq!(made, value(((None::<()>, None::<()>), true, true)));
    let (long_name, long_path) = (format!("a/{}", "n".repeat(300)), "a/".repeat(2500));
    let odd = "a//b/ a/./b/. a/../b/c a/b/.. folder folder/x old old/x alias dangling dangling/x / . a/\0";
    for path in odd.split(' ').chain(["", &long_name, &long_path]) {
        agree!(folders(&roots.next(), Path::new(path)));
    }
    agree!(folders(Path::new(""), Path::new("")));
}

#[test]
fn permissions_are_set() {
    let roots = Roots::new();
    let set = agree_every_way!(modes(&roots.next(), Path::new("alias"), 0o640));
    assert_eq!(set, value([0o100640, 0o100440, 1]));
    for (name, mode) in [
        ("old", 0o444),
        ("old", u32::MAX),
        ("folder", 0o1755),
        ("dangling", 0),
    ] {
        agree!(modes(&roots.next(), Path::new(name), mode));
    }
}

#[test]
fn times_are_set_or_left() {
    let (roots, span) = (Roots::new(), Duration::new(1_000_000, 999_999_999));
    for time in [UNIX_EPOCH + span, UNIX_EPOCH - span] {
        let expected = [time, UNIX_EPOCH, time, time + Duration::from_nanos(5)];
        assert_eq!(
            agree_every_way!(times(&roots.next(), time)),
            value(expected)
        );
    }
}
