//! The example `magic`.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};

use tempfile::TempDir;

use crate::support::*;

#[test]
fn prints_the_files_with_the_string_at_the_offset() {
    for dir in folders() {
        let (mut paths, mut expected) = (Vec::new(), Vec::new());
        for index in 0..size(5000, 600) {
            let path = [b"\xff ", index.to_string().as_bytes(), b"\n"].concat();
            let text = ["MAGIC", "MAGIC and more", "MAGI", "MAGIK", " MAGIC", ""][index % 6];
            let file = File::create(dir.path().join(name(path.trim_ascii_end()))).unwrap();
            file.write_all_at(text.as_bytes(), 4094).unwrap();
            expected.extend(path.iter().filter(|_| text.starts_with("MAGIC")));
            paths.extend(path);
        }
        for engine in engines() {
            chill(&dir.path().join(name(b"\xff 0")));
            let found = example("magic", engine, &dir)
                .args(["4094", "MAGIC"])
                .feed(&paths);
            assert_eq!(sorted_lines(&found.printed()), sorted_lines(&expected));
        }
    }
}

#[test]
fn reads_links_and_fifos_and_reports_the_unreadable() {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("file"), " ".repeat(5000) + "ELF").unwrap();
    symlink("file", dir.path().join("link")).unwrap();
    make_fifo(&dir.path().join("fifo"));
    let long = "x".repeat(4097);
    for engine in engines() {
        let mut writer = system("cp", &dir).args(["file", "fifo"]).spawn().unwrap();
        let paths = format!("gone\nlink\n.\n\n{long}{long}\nfifo\nfile");
        let output = example("magic", engine, &dir)
            .args(["5000", "ELF"])
            .feed(paths.as_bytes());
        let failures = format!(
            "magic: gone: No such file or directory\nmagic: .: Is a directory\n\
             magic: {long}: File name too long"
        );
        assert_eq!(output.failed_with(&failures), b"link\nfifo\nfile\n");
        writer.wait().unwrap();
    }
}
