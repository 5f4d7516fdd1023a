//! Forwards frames that start with their length.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::thread;

use cosy::{ErrorKind, cosy};

use crate::support::{async_runners, poll_once, runners};

cosy! {
    /// Forwards frames until `from` ends between two, and gives their number.
    fn forward(mut from: &UnixStream, mut to: &UnixStream) -> Result<u64> {
        let mut buffer = [0u8; 4096];
        let mut frames = 0;
        loop {
            let mut header = [0u8; 4];
            let count = from.read(&mut header)?;
            if count == 0 {
                to.shutdown(Shutdown::Write)?;
                return Ok(frames);
            }
            from.read_exact(&mut header[count..])?;
            to.write_all(&header)?;
            let mut left = u32::from_be_bytes(header) as usize;
            while left > 0 {
                let part = left.min(buffer.len());
                from.read_exact(&mut buffer[..part])?;
                to.write_all(&buffer[..part])?;
                left -= part;
            }
            frames += 1;
        }
    }
}

fn frame(len: u32) -> Vec<u8> {
    len.to_be_bytes()
        .into_iter()
        .chain((0..len).map(|index| (index % 251) as u8))
        .collect()
}

#[test]
fn frames_of_any_size_pass_and_the_way_back_stays_open() {
    let sent = [0, 1, 4096, 4097, 300_000].map(frame).concat();
    for runner in runners() {
        let ((mut client, from), (to, mut server)) =
            (UnixStream::pair().unwrap(), UnixStream::pair().unwrap());
        thread::scope(|scope| {
            scope.spawn(|| {
                client
                    .write_all(&sent)
                    .and_then(|()| client.shutdown(Shutdown::Write))
                    .unwrap()
            });
            scope.spawn(|| {
                let mut received = Vec::new();
                server.read_to_end(&mut received).unwrap();
                assert!(received == sent);
                server
                    .write_all(&frame(3))
                    .and_then(|()| server.shutdown(Shutdown::Write))
                    .unwrap();
            });
            assert_eq!(runner.run(forward(&from, &to)).unwrap(), 5);
        });
        assert_eq!(runner.run(forward(&to, &from)).unwrap(), 1);
        let mut answer = Vec::new();
        client.read_to_end(&mut answer).unwrap();
        assert_eq!(answer, frame(3));
    }
}

#[test]
fn an_end_inside_a_frame_is_an_error_with_its_progress() {
    for runner in runners() {
        let ((mut client, from), (to, _server)) =
            (UnixStream::pair().unwrap(), UnixStream::pair().unwrap());
        client.write_all(&frame(10)[..7]).unwrap();
        drop(client);
        let error = runner.run(forward(&from, &to)).unwrap_err();
        assert_eq!(
            (error.kind(), error.progress()),
            (ErrorKind::UnexpectedEof, 3)
        );
    }
}

#[test]
fn the_endless_loop_can_be_cancelled() {
    for runner in async_runners() {
        let ((mut client, from), (to, mut server)) =
            (UnixStream::pair().unwrap(), UnixStream::pair().unwrap());
        client.write_all(&frame(0)).unwrap();
        server.set_nonblocking(true).unwrap();
        let mut run = runner.start(forward(&from, &to));
        runner.wait_until(|| {
            assert!(poll_once(&mut run).is_pending());
            server.read(&mut [0; 4]).is_ok()
        });
        assert_eq!(
            runner.block_on(run.cancel()).unwrap_err().kind(),
            ErrorKind::Canceled
        );
    }
}
