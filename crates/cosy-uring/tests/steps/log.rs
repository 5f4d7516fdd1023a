//! A log that many writers share, with a lock, a gathered write and an atomic publish.

use std::fs;

use crate::support::runners;

cosy::cosy! {
    /// Appends a record. The one that fills the segment publishes it under the first free number.
    fn append(root: &Path, body: &[u8], segment_bytes: u64) -> Result<Option<u32>> {
        fs::create_dir_all(root.join("sealed"))?;
        let guard = File::create(root.join("lock"))?;
        guard.lock()?;
        let open = root.join("open");
        let mut log = File::options().append(true).create(true).open(&open)?;
        let (len, sum) = ((body.len() as u32).to_le_bytes(), body.crc32c().to_le_bytes());
        let mut parts = [IoSlice::new(&len), IoSlice::new(body), IoSlice::new(&sum)];
        let mut rest = &mut parts[..];
        while !rest.is_empty() {
            let count = log.write_vectored(rest)?;
            IoSlice::advance_slices(&mut rest, count);
        }
        if log.metadata()?.len() < segment_bytes {
            return Ok(None);
        }
        log.set_permissions(Permissions::from_mode(0o444))?;
        log.sync_data()?;
        let mut number = 0;
        while let Err(error) = fs::hard_link(&open, root.join(format!("sealed/{number}"))) {
            if error.kind() != ErrorKind::AlreadyExists {
                return Err(error);
            }
            number += 1;
        }
        fs::remove_file(&open)?;
        Ok(Some(number))
    }
}

#[test]
fn writers_share_a_log_and_publish_whole_segments() {
    const RECORD: usize = 4 + 100 + 4;
    let bodies = Vec::from_iter((0..24).map(|byte| [byte; 100]));
    for runner in runners() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("logs/today");
        let runs = bodies
            .iter()
            .map(|body| append(&root, body, 8 * RECORD as u64));
        let published = runner.run_all(runs.collect()).into_iter();
        let mut published = Vec::from_iter(published.filter_map(Result::unwrap));
        published.sort();
        assert_eq!(published, [0, 1, 2]);

        let mut found = Vec::new();
        for number in published {
            let path = root.join(format!("sealed/{number}"));
            assert!(path.metadata().unwrap().permissions().readonly());
            for record in fs::read(path).unwrap().chunks(RECORD) {
                let body = &record[4..104];
                assert_eq!(record[..4], 100u32.to_le_bytes());
                assert_eq!(record[104..], crc32c::crc32c(body).to_le_bytes());
                found.push(body.to_vec());
            }
        }
        found.sort();
        assert_eq!(found, bodies);
        assert!(!root.join("open").exists());
    }
}
