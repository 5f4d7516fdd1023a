//! The threads that work beside a sequence.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use crate::sequence::FOREIGN;
use crate::support::signal_every_thread;

/// It gives the bytes that it has received.
pub type Peer = JoinHandle<Vec<u8>>;

pub fn sink(mut pipe: PipeReader) -> Peer {
    thread::spawn(move || {
        let mut received = Vec::new();
        pipe.read_to_end(&mut received).unwrap();
        received
    })
}

pub fn echo(mut socket: UnixStream) -> Peer {
    thread::spawn(move || {
        let (mut received, mut piece) = (Vec::new(), [0; 3000]);
        loop {
            let len = match socket.read(&mut piece) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                len => len.unwrap(),
            };
            if len == 0 {
                return received;
            }
            received.extend_from_slice(&piece[..len]);
            socket.write_all(&piece[..len]).unwrap();
        }
    })
}

/// Overwrites or truncates one of `paths` for each request, whose bits say how.
pub fn writer(mut socket: UnixStream, paths: Vec<PathBuf>) -> Peer {
    thread::spawn(move || {
        let mut request = [0; 8];
        while socket.read_exact(&mut request).is_ok() {
            let [name, how, byte, offset, len, ..] = request.map(usize::from);
            let path = &paths[usize::from(name % 3 == 0)];
            if let Ok(file) = File::options().write(true).open(path) {
                let offset = offset as u64 * 37;
                match how % 4 {
                    0 => file.set_len(offset),
                    1 => file.write_all_at(&vec![byte as u8; len * 50], offset),
                    _ => file.write_all_at(&[byte as u8; 16384], 0),
                }
                .unwrap();
            }
            socket.write_all(b"!").unwrap();
        }
        Vec::new()
    })
}

/// A thread that does something again and again, from before `start` returns until `stop`.
pub struct Repeater {
    is_over: Arc<AtomicBool>,
    thread: JoinHandle<usize>,
}

impl Repeater {
    fn start(pause: Duration, mut act: impl FnMut(usize) + Send + 'static) -> Repeater {
        let (is_over, begun) = (Arc::new(AtomicBool::new(false)), Arc::new(Barrier::new(2)));
        let shared = (is_over.clone(), begun.clone());
        let thread = thread::spawn(move || {
            let (is_over, begun) = shared;
            begun.wait();
            let mut count = 0;
            while !is_over.load(Ordering::Relaxed) {
                act(count);
                count += 1;
                // It must leave time to the sequence, also on one CPU and under emulation.
                thread::sleep(pause * (1 + count as u32 / 4));
            }
            count
        });
        begun.wait();
        Repeater { is_over, thread }
    }

    /// Changes `noisy`, and adds one byte to `contended`.
    pub fn writing(noisy: File, mut contended: File) -> Repeater {
        Repeater::start(Duration::from_micros(5), move |count| {
            if count % 8 == 7 {
                noisy.set_len(2000).unwrap();
            }
            noisy.write_all_at(&[count as u8; 4096], 0).unwrap();
            contended.write_all(&[FOREIGN]).unwrap();
        })
    }

    pub fn signalling() -> Repeater {
        Repeater::start(Duration::from_micros(20), |count| {
            signal_every_thread([libc::SIGUSR1, libc::SIGUSR2][count % 2]);
        })
    }

    /// Gives how often it has acted.
    pub fn stop(self) -> usize {
        self.is_over.store(true, Ordering::Relaxed);
        self.thread.join().unwrap()
    }
}
