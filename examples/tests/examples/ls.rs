//! The example `ls`.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};

use tempfile::TempDir;

use crate::support::*;

#[test]
fn lists_what_find_lists() {
    for dir in folders() {
        let (path, files) = (dir.path(), size(5000, 400));
        for index in 0..files {
            let file = File::create(path.join(format!("{index:0>255}"))).unwrap();
            file.set_len((index as u64).pow(3)).unwrap();
        }
        fs::create_dir(path.join(name(b".\xff folder"))).unwrap();
        symlink("nowhere", path.join("link")).unwrap();
        make_fifo(&path.join("fifo"));
        let find = system("find", path)
            .args(["-mindepth", "1", "-printf", "%s %f\n"])
            .run();
        let expected = sorted_lines(&find.printed());
        assert_eq!(expected.len(), files + 3);
        for engine in engines() {
            assert!(
                sorted_lines(&example("ls", engine, path).arg(".").run().printed()) == expected
            );
            assert_eq!(
                example("ls", engine, path)
                    .arg(name(b".\xff folder"))
                    .run()
                    .printed(),
                b""
            );
        }
    }
}

#[test]
fn a_failure_names_the_folder_or_the_entry() {
    let dir = TempDir::new().unwrap();
    let shut = dir.path().join("shut");
    fs::create_dir_all(shut.join("entry")).unwrap();
    fs::set_permissions(&shut, PermissionsExt::from_mode(0o400)).unwrap();
    make_fifo(&dir.path().join("fifo"));
    for engine in engines() {
        let ls = |path| example("ls", engine, &dir).arg(path).unprivileged().run();
        ls("gone").failed_with("ls: gone: No such file or directory");
        ls("fifo").failed_with("ls: fifo: Not a directory");
        ls("shut").failed_with("ls: shut/entry: Permission denied");
    }
    fs::set_permissions(&shut, PermissionsExt::from_mode(0o700)).unwrap();
}
