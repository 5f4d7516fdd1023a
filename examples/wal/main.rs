//! A write-ahead log with group commit. Each line that a client sends is a record, and the answer
//! is the record's number once it is durable. One run writes, syncs and acknowledges a whole group.

mod log;
mod server;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use cosy::{Engine, LocalRing, Ring};
use cosy_examples::net;
use cosy_examples::tool::{self, About, Failure, Result, STDOUT};
use tokio::task::{LocalSet, spawn_local};

use crate::log::{Batches, Log};

const USAGE: &str =
    "wal serve ADDR FILE    logs each line from a client, and answers with its number
       wal dump FILE          prints the records";

fn main() -> ExitCode {
    tool::main(USAGE, |arguments| match arguments {
        [command, address, path] if command == "serve" => serve(address, path.as_ref()),
        [command, path] if command == "dump" => dump(path.as_ref()),
        _ => Err(Failure::Usage),
    })
}

fn serve(address: &OsStr, path: &Path) -> Result<Engine> {
    let listener = net::listen(address)?;
    let log = Log::recover(path).about(path)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    LocalSet::new().block_on(&runtime.about("tokio")?, async {
        let ring = LocalRing::new()?;
        tool::announce(&listener, ring.engine());
        let (submit, queue) = tokio::sync::mpsc::unbounded_channel();
        let spawn = |client| drop(spawn_local(server::serve(client, submit.clone())));
        let ended = tokio::select! {
            ended = net::accept_all(listener, spawn) => ended.about(address),
            ended = server::commit_all(&ring, log, queue) => ended.about(path),
        };
        match ended? {}
    })
}

fn dump(path: &Path) -> Result<Engine> {
    let engine = Ring::new()?.engine();
    let file = log::open(path, &mut File::options()).about(path)?;
    let mut batches = Batches::new(&file).about(path)?;
    let mut out = BufWriter::new(io::stdout().lock());
    while let Some(records) = batches.next().about(path)? {
        out.write_all(&records).about(STDOUT)?;
    }
    out.flush().about(STDOUT)?;
    Ok(engine)
}
