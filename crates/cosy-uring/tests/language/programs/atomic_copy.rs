//! Copies a file so that the target is never seen in part.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::Path;

use cosy::{ErrorKind, cosy};

use crate::support::{async_runners, runners};

cosy! {
    /// Replaces `name` in `dir` with the content of `from`, which goes at `offset`.
    fn atomic_copy(mut from: &File, dir: &File, name: &Path, offset: u64) -> Result<u64> {
        let flags = libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL;
        let temporary = dir.open_at_with(".partial", flags, 0o644)?;
        let cleanup = undo(|| {
            let _ = dir.remove_file_at(".partial");
        });
        let mut buffer = [0u8; 16 * 1024];
        let mut end = offset;
        loop {
            let count = from.read(&mut buffer)?;
            if count == 0 {
                break;
            }
            temporary.write_all_at(&buffer[..count], end)?;
            end += count as u64;
        }
        temporary.sync_all()?;
        dir.rename_at(".partial", dir, name)?;
        cleanup.dismiss();
        dir.sync_all()?;
        Ok(end)
    }
}

fn names(dir: &Path) -> Vec<std::ffi::OsString> {
    fs::read_dir(dir)
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect()
}

#[test]
fn the_copy_lands_beyond_four_gibibytes() {
    let (content, offset) = (b"0123456789".repeat(5000), 5 << 30);
    for runner in runners() {
        let dir = tempfile::tempdir().unwrap();
        let from = tempfile::tempfile().unwrap();
        from.write_all_at(&content, 0).unwrap();
        let end = runner.run(atomic_copy(
            &from,
            &File::open(&dir).unwrap(),
            Path::new("copy"),
            offset,
        ));
        assert_eq!(end.unwrap(), offset + 50_000);
        let mut copied = vec![0; content.len()];
        File::open(dir.path().join("copy"))
            .unwrap()
            .read_exact_at(&mut copied, offset)
            .unwrap();
        assert_eq!(copied, content);
        assert_eq!(names(dir.path()), ["copy"]);
    }
}

#[test]
fn a_failed_step_leaves_the_old_file_and_no_temporary() {
    for runner in runners() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("copy"), "old").unwrap();
        let handle = File::open(&dir).unwrap();
        let error = runner
            .run(atomic_copy(&handle, &handle, Path::new("copy"), 0))
            .unwrap_err();
        assert_eq!(error.errno(), libc::EISDIR);
        assert_eq!(names(dir.path()), ["copy"]);
        assert_eq!(fs::read(dir.path().join("copy")).unwrap(), b"old");
    }
}

#[test]
fn a_cancel_removes_the_temporary() {
    for runner in async_runners() {
        let dir = tempfile::tempdir().unwrap();
        let handle = File::open(&dir).unwrap();
        let (reader, mut writer) = std::io::pipe().unwrap();
        writer.write_all(b"some").unwrap();
        let mut run = runner.start(atomic_copy(&reader, &handle, Path::new("copy"), 0));
        runner.wait_until(|| {
            assert!(crate::support::poll_once(&mut run).is_pending());
            fs::metadata(dir.path().join(".partial")).is_ok_and(|found| found.len() == 4)
        });
        assert_eq!(
            runner.block_on(run.cancel()).unwrap_err().kind(),
            ErrorKind::Canceled
        );
        assert!(names(dir.path()).is_empty());
    }
}
