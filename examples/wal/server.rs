//! Group commit: what clients send during one commit goes into the next.

use std::convert::Infallible;
use std::io::{self, ErrorKind, Write};

use cosy::{LocalRing, Shared, cosy};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};

use crate::log::{self, Log, MAX_BATCH_BYTES};

/// The longest record, with its newline.
const MAX_RECORD_BYTES: usize = 1 << 20;
const READ_BYTES: usize = 16 * 1024;
/// A commit takes no further client once it has this many bytes of records and acknowledgements.
const FULL_BYTES: usize = MAX_BATCH_BYTES - MAX_RECORD_BYTES - READ_BYTES;
/// A run takes up to 1,024 files.
const CLIENTS_PER_COMMIT: usize = 1000;

cosy! {
    /// Makes `batch` durable, and only then sends each client its acknowledgements. It waits for no
    /// client, and puts in `sent` how many bytes each took.
    fn commit(
        log: &File,
        offset: u64,
        batch: &[u8],
        clients: &[TcpStream],
        acks: &[&[u8]],
        sent: &mut [usize],
    ) -> Result<()> {
        log.write_all_at(batch, offset)?;
        log.sync_data()?;
        for (index, client) in clients.iter().enumerate() {
            sent[index] = client.try_write(acks[index]).unwrap_or(0);
        }
        Ok(())
    }
}

/// Whole records from one client, who waits until they are committed.
pub struct Submission {
    client: Shared<TcpStream>,
    records: Vec<u8>,
    /// Takes the acknowledgements for which the client's socket had no room.
    unsent: oneshot::Sender<Vec<u8>>,
}

/// Commits until a write or a sync fails. Neither is tried again: after a failed sync, the kernel
/// may report success for pages that it has dropped.
pub async fn commit_all(
    ring: &LocalRing,
    log: Log,
    mut queue: mpsc::UnboundedReceiver<Submission>,
) -> io::Result<Infallible> {
    let (file, mut end, mut count) = (Shared::new(log.file), log.end, log.records);
    loop {
        let mut next = Some(queue.recv().await.ok_or(ErrorKind::BrokenPipe)?);
        let (mut group, mut records, mut acks, mut bytes) = (Vec::new(), Vec::new(), Vec::new(), 0);
        while let Some(submission) = next.take() {
            let mut ack = Vec::new();
            for _ in 0..log::count_records(&submission.records) {
                count += 1;
                writeln!(ack, "{count}")?;
            }
            bytes += submission.records.len() + ack.len();
            records.extend(&submission.records);
            acks.push(ack);
            group.push(submission);
            if bytes < FULL_BYTES && group.len() < CLIENTS_PER_COMMIT {
                next = queue.try_recv().ok();
            }
        }
        let (batch, mut sent) = (log::batch(end, &records), vec![0; group.len()]);
        let clients = group.iter().map(|submission| &submission.client);
        let run = commit(&file, end, &batch, clients, &acks, &mut sent);
        ring.run(run.finish_on_drop()).await?;
        end += batch.len() as u64;
        for ((submission, ack), sent) in group.into_iter().zip(acks).zip(sent) {
            let _ = submission.unsent.send(ack[sent..].to_vec());
        }
    }
}

/// Submits a client's lines until it leaves. A last line with no newline is no record.
pub async fn serve(
    client: std::net::TcpStream,
    queue: mpsc::UnboundedSender<Submission>,
) -> io::Result<()> {
    let client = Shared::new(TcpStream::from_std(client)?);
    let mut input = Vec::new();
    loop {
        let old = input.len();
        let read = || read_more(&client, &mut input);
        if client.async_io(tokio::io::Interest::READABLE, read).await? == 0 {
            return Ok(());
        }
        let mut newlines = (old..input.len()).filter(|&at| input[at] == b'\n');
        let first = newlines.next();
        if first.unwrap_or(input.len()) >= MAX_RECORD_BYTES {
            let refusal = format!("error: a record has over {MAX_RECORD_BYTES} bytes\n");
            return send(&client, refusal.as_bytes()).await;
        }
        let Some(last) = newlines.next_back().or(first) else {
            continue;
        };
        let rest = input.split_off(last + 1);
        let (unsent, committed) = oneshot::channel();
        let _ = queue.send(Submission {
            client: client.clone(),
            records: std::mem::replace(&mut input, rest),
            unsent,
        });
        send(&client, &committed.await.map_err(io::Error::other)?).await?;
    }
}

fn read_more(client: &TcpStream, input: &mut Vec<u8>) -> io::Result<usize> {
    let mut buffer = [0; READ_BYTES];
    let n = rustix::io::read(client, &mut buffer)?;
    input.extend(&buffer[..n]);
    Ok(n)
}

async fn send(client: &TcpStream, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        let write = || Ok(rustix::io::write(client, bytes)?);
        bytes = &bytes[client
            .async_io(tokio::io::Interest::WRITABLE, write)
            .await?..];
    }
    Ok(())
}
