//! A key-value server with a run for each connection.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::Ordering::Relaxed;

use cosy::sync::Memory;

use crate::support::{PATIENCE, async_runners};

cosy::cosy! {
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Entry {
        key_len: u8,
        key: [u8; 16],
        value: u64,
    }

    #[repr(C)]
    struct Store {
        requests: AtomicU64,
        shards: [Mutex<[Entry; 32]>; 4],
    }

    impl Store {
        /// Adds to the value of a key, which starts as 0, and gives the sum.
        fn add(&self, key: &[u8], amount: u64) -> Result<u64> {
            let mut shard = self.shards[key.crc32c() as usize % 4].lock().unwrap();
            let fits = |entry: &Entry| entry.key_len == 0 || entry.key[..entry.key_len.into()] == *key;
            let entry = shard.iter_mut().find(|entry| fits(entry)).ok_or(ErrorKind::StorageFull)?;
            entry.key.get_mut(..key.len()).ok_or(ErrorKind::InvalidInput)?.copy_from_slice(key);
            entry.key_len = key.len() as u8;
            entry.value += amount;
            Ok(entry.value)
        }
    }

    /// Answers each line `key amount` with the key's new value.
    fn serve(store: &Memory<Store>, mut client: &UnixStream) -> Result<()> {
        let (mut buffer, mut len) = ([0; 256], 0);
        loop {
            while let Some(end) = buffer[..len].iter().position(|&byte| byte == b'\n') {
                let line = str::from_utf8(&buffer[..end]).map_err(Error::other)?;
                let (key, amount) = line.split_once(' ').ok_or(ErrorKind::InvalidData)?;
                let value = store.add(key.as_bytes(), amount.parse().map_err(Error::other)?)?;
                store.requests.fetch_add(1, atomic::Ordering::Relaxed);
                writeln!(client, "{value}")?;
                buffer.copy_within(end + 1..len, 0);
                len -= end + 1;
            }
            match client.read(&mut buffer[len..])? {
                0 => return Ok(()),
                count => len += count,
            }
        }
    }
}

const CLIENTS: usize = 6;
const ROUNDS: usize = 40;

/// Gives the values that it saw of the key that all clients add to.
fn client(number: usize, mut socket: UnixStream) -> Vec<usize> {
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut lines = BufReader::new(socket.try_clone().unwrap()).lines();
    let mut answer = || lines.next().unwrap().unwrap().parse::<usize>().unwrap();
    let seen = (1..=ROUNDS).map(|round| {
        write!(socket, "own{number} 2\ncommon 1\n").unwrap();
        assert_eq!(answer(), 2 * round);
        answer()
    });
    let seen = seen.collect();
    if number == 0 {
        socket.write_all(b"a-key-that-is-too-long 1\n").unwrap();
    }
    seen
}

#[test]
fn connections_see_each_others_writes() {
    for runner in async_runners() {
        let store = Memory::<Store>::zeroed().unwrap();
        let (near, far): (Vec<_>, Vec<_>) =
            (0..CLIENTS).map(|_| UnixStream::pair().unwrap()).unzip();
        let clients = far.into_iter().enumerate();
        let clients = Vec::from_iter(
            clients.map(|(number, socket)| std::thread::spawn(move || client(number, socket))),
        );
        let mut results = runner.run_all(near.iter().map(|socket| serve(&store, socket)).collect());

        let refusal = results.remove(0).unwrap_err();
        assert_eq!(refusal.io_kind(), std::io::ErrorKind::InvalidInput);
        results.into_iter().for_each(Result::unwrap);
        let mut seen = Vec::from_iter(clients.into_iter().flat_map(|it| it.join().unwrap()));
        seen.sort_unstable();
        assert_eq!(seen, Vec::from_iter(1..=CLIENTS * ROUNDS));
        assert_eq!(store.requests.load(Relaxed), 2 * seen.len() as u64);
        assert!(store.shards.iter().all(|shard| shard.try_lock().is_ok()));
    }
}
