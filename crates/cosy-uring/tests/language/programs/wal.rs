//! Commits a batch to a write-ahead log, and only then acknowledges it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::net::UnixStream;

use cosy::cosy;

use crate::support::{async_runners, poll_once, runners};

cosy! {
    /// Gives the number of clients that were still there to hear of the commit.
    fn commit(log: &File, offset: u64, batch: &[u8], clients: &[UnixStream]) -> Result<u32> {
        let mut header = [0u8; 8];
        header[..4].copy_from_slice(&(batch.len() as u32).to_le_bytes());
        header[4..].copy_from_slice(&batch.crc32c().to_le_bytes());
        log.write_all_at(&header, offset)?;
        log.write_all_at(batch, offset + header.len() as u64)?;
        // After a failed sync the kernel may have dropped the data, so a retry proves nothing.
        log.sync_data()?;
        let mut acknowledged = 0;
        for mut client in clients {
            if client.write_all(b"+").is_ok() {
                acknowledged += 1;
            }
        }
        Ok(acknowledged)
    }
}

fn clients(count: usize) -> (Vec<UnixStream>, Vec<UnixStream>) {
    (0..count).map(|_| UnixStream::pair().unwrap()).unzip()
}

fn heard(peers: &[UnixStream]) -> String {
    peers
        .iter()
        .map(|peer| io::read_to_string(peer).unwrap())
        .collect()
}

#[test]
fn every_client_that_is_left_hears_of_the_commit() {
    for runner in runners() {
        let log = tempfile::NamedTempFile::new().unwrap();
        let (ours, peers) = clients(16);
        peers[3].shutdown(std::net::Shutdown::Read).unwrap();
        assert_eq!(
            runner.run(commit(&log, 2, b"123456789", &ours)).unwrap(),
            15
        );
        drop(ours);
        assert_eq!(heard(&peers), "+".repeat(15));
        assert_eq!(
            fs::read(&log).unwrap(),
            b"\0\0\x09\0\0\0\x83\x92\x06\xe3123456789"
        );
    }
}

#[test]
fn a_failed_sync_is_not_acknowledged() {
    let cannot_sync = File::options().write(true).open("/dev/null").unwrap();
    for runner in runners() {
        let (ours, peers) = clients(2);
        let error = runner
            .run(commit(&cannot_sync, 0, b"batch", &ours))
            .unwrap_err();
        assert_eq!(
            (error.errno(), error.operation()),
            (libc::EINVAL, Some("File::sync_data"))
        );
        drop(ours);
        assert_eq!(heard(&peers), "");
    }
}

#[test]
fn a_commit_finishes_after_its_future_is_dropped() {
    for runner in async_runners() {
        let log = tempfile::tempfile().unwrap();
        let (ours, peers) = clients(4);
        let _ = poll_once(&mut runner.start(commit(&log, 0, b"batch", &ours).finish_on_drop()));
        for mut peer in &peers {
            peer.set_nonblocking(true).unwrap();
            runner.wait_until(|| peer.read(&mut [0]).is_ok());
        }
        assert_eq!(log.metadata().unwrap().len(), 13);
    }
}
