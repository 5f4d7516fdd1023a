//! Both rings on compio and on smol, with those runtimes' own files and sockets as arguments.

use std::io::Write;
use std::os::fd::AsFd;
use std::time::Duration;

use compio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use compio::runtime::fd::PollFd;
use cosy::{Engine, Error, ErrorKind, LocalRing, Ring, cosy};
use smol::io::{AsyncReadExt as _, AsyncWriteExt as _};
use smol::{Async, LocalExecutor};

cosy! {
    /// Waits for the socket, for a timer and for a worker, each of which wakes a ring in its own way.
    fn answer(client: &mut TcpStream, store: &File) -> Result<()> {
        let (mut offset, mut word) = ([0u8], [0u8; 4]);
        client.write_all(b"?")?;
        client.read_exact(&mut offset)?;
        thread::sleep(Duration::from_millis(1));
        store.sync_data()?;
        store.read_exact_at(&mut word, offset[0] as u64)?;
        client.write_all(&word)
    }

    fn nap(time: Duration) {
        thread::sleep(time);
    }
}

/// The guest must have the kernel engine. The host has tested the others.
fn engines() -> &'static [Engine] {
    match std::env::var_os("COSY_GUEST") {
        Some(_) => &[Engine::Kernel],
        None => &[Engine::Uring, Engine::Syscall],
    }
}

fn store() -> tempfile::NamedTempFile {
    let mut store = tempfile::NamedTempFile::new().unwrap();
    store.write_all(b"zeroonce").unwrap();
    store
}

/// Serves two requests, one on each ring.
async fn serve(local: &LocalRing, client: &impl AsFd, store: &impl AsFd) -> Result<(), Error> {
    local.run(answer(client, store)).await?;
    let ring = Ring::builder().engine(local.engine()).build()?;
    ring.run(answer(client, store)).await
}

const DIALOGUE: [(u8, &[u8; 4]); 2] = [(4, b"once"), (0, b"zero")];

#[test]
fn compio_drives_a_local_ring_and_lends_its_files() {
    let store = store();
    for &engine in engines() {
        compio::runtime::Runtime::new().unwrap().block_on(async {
            let builder = Ring::builder().engine(engine);
            let (ring, task) = builder
                .build_local_on(PollFd::new, PollFd::poll_read_ready)
                .unwrap();
            let task = compio::runtime::spawn(task);
            let file = compio::fs::File::open(&store).await.unwrap();
            let listener = compio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let address = listener.local_addr().unwrap();
            let client = compio::runtime::spawn(async move {
                let mut server = compio::net::TcpStream::connect(address).await.unwrap();
                for (offset, word) in DIALOGUE {
                    server.read_exact([0]).await.unwrap();
                    server.write_all([offset]).await.unwrap();
                    assert_eq!(&server.read_exact([0; 4]).await.unwrap().1, word);
                }
            });
            serve(&ring, &listener.accept().await.unwrap().0, &file)
                .await
                .unwrap();
            client.await.unwrap();
            drop(ring);
            task.await.unwrap();
        });
    }
}

#[test]
fn smol_drives_a_local_ring_and_lends_its_files() {
    let store = store();
    for &engine in engines() {
        let executor = LocalExecutor::new();
        smol::block_on(executor.run(async {
            let builder = Ring::builder().engine(engine);
            let (ring, task) = builder
                .build_local_on(Async::new, Async::poll_readable)
                .unwrap();
            let task = executor.spawn(task);
            let file = smol::fs::File::open(&store).await.unwrap();
            let listener = smol::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
            let address = listener.local_addr().unwrap();
            let client = executor.spawn(async move {
                let mut server = smol::net::TcpStream::connect(address).await.unwrap();
                for (offset, word) in DIALOGUE {
                    let mut found = [0; 4];
                    server.read_exact(&mut [0]).await.unwrap();
                    server.write_all(&[offset]).await.unwrap();
                    server.read_exact(&mut found).await.unwrap();
                    assert_eq!(&found, word);
                }
            });
            serve(&ring, &listener.accept().await.unwrap().0, &file)
                .await
                .unwrap();
            client.await;
            drop(ring);
            task.await;
        }));
    }
}

#[test]
fn dropping_the_task_ends_the_runs_and_closes_the_ring() {
    for &engine in engines() {
        smol::block_on(async {
            let builder = Ring::builder().engine(engine);
            let (ring, task) = builder
                .build_local_on(Async::new, Async::poll_readable)
                .unwrap();
            let mut run = ring.run(nap(Duration::from_secs(3600)));
            assert!(smol::future::poll_once(&mut run).await.is_none());
            drop(task);
            assert_eq!(run.await.unwrap_err().kind(), ErrorKind::Canceled);
            let late = ring.run(nap(Duration::ZERO)).await;
            assert_eq!(late.unwrap_err().kind(), ErrorKind::Unavailable);
        });
    }
}

#[test]
fn a_runtime_that_refuses_the_fd_gives_its_error() {
    let refuse = |_| Err::<(), _>(std::io::Error::from_raw_os_error(libc::ENOSPC));
    let built = Ring::builder().build_local_on(refuse, |(), _| std::task::Poll::Pending);
    assert_eq!(built.err().unwrap().errno(), libc::ENOSPC);
}
