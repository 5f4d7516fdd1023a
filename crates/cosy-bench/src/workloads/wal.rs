//! `wal`: appends a batch of records to a log, makes it durable, and acknowledges 16 clients.

use std::fs::File;
use std::io::Read;
use std::net::TcpStream;
use std::os::fd::AsFd;

use anyhow::Result;
use cosy::cosy;

use super::peer::{SYSCALLS, URING, whole, write_all_at};
use crate::fixture::{self, BLOCK};
use crate::measure::{Bench, COSY, Measured, Row};
use crate::os::uring::Uring;
use crate::sockets;

const CLIENTS: usize = 16;
const COMMITS: usize = 64;
/// An acknowledgement is the offset of its batch.
const ACK_BYTES: usize = size_of::<u64>();

cosy! {
    fn commit(log: &File, offset: u64, batch: &[u8], clients: &[TcpStream]) -> Result<()> {
        log.write_all_at(batch, offset)?;
        log.sync_data()?;
        for mut client in clients {
            client.write_all(&offset.to_le_bytes())?;
        }
        Ok(())
    }
}

fn with_syscalls(log: &File, offset: u64, batch: &[u8], clients: &[TcpStream]) -> Result<()> {
    write_all_at(log, batch, offset)?;
    rustix::fs::fdatasync(log)?;
    for client in clients {
        let flags = rustix::net::SendFlags::NOSIGNAL;
        whole(
            rustix::net::send(client, &offset.to_le_bytes(), flags)?,
            ACK_BYTES,
        )?;
    }
    Ok(())
}

/// The log is in slot 0 with the clients behind it, and the batch is in cell 0.
fn with_uring(uring: &mut Uring<'_>, offset: u64) -> Result<()> {
    uring.cell(1)[..ACK_BYTES].copy_from_slice(&offset.to_le_bytes());
    uring.write(0, 0, BLOCK, offset).then().sync_data(0);
    for slot in 1..=CLIENTS {
        uring.then().send(slot, 1, ACK_BYTES);
    }
    uring.finish()
}

fn each_commit(commits: usize, commit: impl FnMut(u64) -> Result<()>) -> Result<u64> {
    (0..).step_by(BLOCK).take(commits).try_for_each(commit)?;
    Ok(0)
}

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let commits = bench.scaled(COMMITS);
    let log = &fixture::empty_file(&bench.dir.join("log"))?;
    let batch = &fixture::noise(1, BLOCK);
    let listener = sockets::listener()?;
    let (mut clients, mut far_ends) = (Vec::new(), Vec::new());
    for _ in 0..CLIENTS {
        clients.push(sockets::connect(listener.local_addr()?)?);
        far_ends.push(sockets::accept(&listener)?);
    }
    let digest = || {
        let (mut crc, mut acks) = (0, vec![0; commits * ACK_BYTES]);
        for mut far_end in &far_ends {
            far_end.read_exact(&mut acks)?;
            crc = crc32c::crc32c_append(crc, &acks);
        }
        fixture::digest(log, crc)
    };
    let uring = || {
        let files = Vec::from_iter(
            [log.as_fd()]
                .into_iter()
                .chain(clients.iter().map(AsFd::as_fd)),
        );
        let mut uring = Uring::new(&files, 2, BLOCK)?;
        uring.cell(0).copy_from_slice(batch);
        Ok(uring)
    };
    let with_cosy = |offset| {
        Ok(bench
            .ring
            .run_blocking(commit(log, offset, batch, &clients))?)
    };
    Row::new(commits)
        .reset(|| Ok(log.set_len(0).and_then(|()| log.sync_all())?))
        .digest(digest)
        .variant(COSY, || each_commit(commits, with_cosy))
        .variant(SYSCALLS, || {
            each_commit(commits, |offset| {
                with_syscalls(log, offset, batch, &clients)
            })
        })
        .variant_with(URING, uring, |uring| {
            each_commit(commits, |offset| with_uring(uring, offset))
        })
        .measure(bench)
}
