//! `sqlite-scan`, `sqlite-lookup` and the `buffer` rows, on a table that `sqlite3` has made.

use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cosy::{Ring, Shared};
use cosy_bench_twins::sqlite::{self, PAGE, compound};

use super::peer::{SMALL_BUFFER, SYSCALLS};
use crate::measure::{Bench, COSY, MMAP, Measured, Row};
use crate::os::{self, sqlite::Query};
use crate::runtimes;
use crate::unavailable::Unavailable;

const SQLITE: &str = "shown-sqlite";

const SCANNED_ROWS: usize = 500_000;
const SEARCHED_ROWS: usize = 12_000;
const LOOKUPS: usize = 2048;
const IN_FLIGHT: usize = 32;
/// Room for the longest record.
const RECORD_BYTES: usize = 6 << 10;
/// The outputs of the `buffer` rows, whose records fit in both.
const SMALL_BYTES: usize = 128;
const LARGE_BYTES: usize = 1 << 20;

// The positions of two columns.
const AMOUNT: usize = 2;
const NOTE: usize = 3;

struct Table {
    path: PathBuf,
    file: File,
    root: u32,
}

impl Table {
    /// `note_bytes` is an SQL expression of the rowid, `value`. Gives `None` without `sqlite3`.
    fn create(bench: &Bench<'_>, rows: usize, note_bytes: &str) -> Result<Option<Table>> {
        let path = bench.dir.join("orders.db");
        let letters = (0..RECORD_BYTES).map(|at| char::from(b'a' + (at * at % 23) as u8));
        let letters = String::from_iter(letters);
        let script = format!(
            "pragma page_size = {PAGE}; pragma journal_mode = off;
             create table orders(id integer primary key, customer integer, amount integer, note text);
             insert into orders
             select value, value * 31 % 5000, value * 7919 % 100000 - 2000,
                 cast(substr(cast('{letters}' as blob), 1 + value % 23, {note_bytes}) as text)
             from generate_series(1, {rows});
             select rootpage from sqlite_schema;"
        );
        let mut command = Command::new("sqlite3");
        command.args(["-init", "/dev/null", "-batch", "-bail"]);
        let output = match command.arg(&path).arg(script).stdin(Stdio::null()).output() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            output => output.context("cannot run sqlite3")?,
        };
        let [printed, cause] =
            [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        ensure!(output.status.success(), "sqlite3 failed: {}", cause.trim());
        let root = printed.lines().last().and_then(|line| line.parse().ok());
        let root = root.context("sqlite3 named no root page")?;
        let file = File::open(&path)?;
        Ok(Some(Table { path, file, root }))
    }
}

fn without_sqlite3() -> Measured {
    Measured {
        unavailable: vec![(COSY, Unavailable("sqlite3 is not installed".into()))],
        ..Measured::default()
    }
}

pub fn scan(bench: &Bench<'_>) -> Result<Measured> {
    let rows = bench.scaled(SCANNED_ROWS);
    let Some(Table { path, file, root }) = &Table::create(bench, rows, "8 + value % 32")? else {
        return Ok(without_sqlite3());
    };
    let compound = || compound::sum_column(file, *root, AMOUNT);
    let query = || Query::new(path, c"select sum(amount), '' from orders");
    Row::new(rows)
        .variant(COSY, || Ok(bench.ring.run_blocking(compound())? as u64))
        .variant(SYSCALLS, || {
            Ok(sqlite::sum_column(file, *root, AMOUNT)? as u64)
        })
        .variant(MMAP, || {
            Ok(sqlite::sum_column_mapped(&os::map(file)?, *root, AMOUNT) as u64)
        })
        .variant_with(SQLITE, query, |query| {
            Ok(query.first_row(None)?.context("there is no sum")?.0 as u64)
        })
        .measure(bench)
}

/// Adds a row to a checksum. Both ends of its note count, so a lookup must find all its pages.
fn add(checksum: u64, (amount, note): (i64, &[u8])) -> u64 {
    let ends = [note.first_chunk(), note.last_chunk()];
    let [first, last] = ends.map(|end| end.copied().map_or(0, u64::from_le_bytes));
    checksum.wrapping_add(amount as u64 ^ first ^ last.rotate_left(note.len() as u32))
}

fn add_record(checksum: u64, buffer: &[u8], size: Option<usize>) -> Result<u64> {
    let record = &buffer[..size.context("a row is missing")?];
    let amount = sqlite::integer_column(record, AMOUNT);
    Ok(add(checksum, (amount, sqlite::bytes_column(record, NOTE))))
}

fn with_cosy(ring: &Ring, table: &Table, rowids: &[i64], buffers: &mut [u8]) -> Result<u64> {
    let (mut checksum, mut failure, mut sizes) = (0, None, [None; IN_FLIGHT]);
    let bytes = buffers.len() / IN_FLIGHT;
    for rowids in rowids.chunks(IN_FLIGHT) {
        let look_up = |(&rowid, out)| compound::look_up(&table.file, table.root, rowid, out);
        let lookups = rowids.iter().zip(buffers.chunks_mut(bytes));
        ring.run_batch(lookups.map(look_up), IN_FLIGHT, |at, size| match size {
            Ok(size) => sizes[at] = size,
            Err(error) => failure = Some(error),
        })?;
        failure.take().map_or(Ok(()), Err)?;
        for (buffer, &size) in buffers.chunks(bytes).zip(&sizes[..rowids.len()]) {
            checksum = add_record(checksum, buffer, size)?;
        }
    }
    Ok(checksum)
}

/// Looks rows up one at a time, into one buffer.
fn in_turn(
    rowids: &[i64],
    mut look_up: impl FnMut(i64, &mut [u8]) -> Result<Option<usize>>,
) -> Result<u64> {
    let mut buffer = [0; RECORD_BYTES];
    rowids.iter().try_fold(0, |checksum, &rowid| {
        let size = look_up(rowid, &mut buffer)?;
        add_record(checksum, &buffer, size)
    })
}

fn rowids(bench: &Bench<'_>, rows: usize) -> Vec<i64> {
    let mut random = fastrand::Rng::with_seed(1);
    Vec::from_iter((0..bench.scaled(LOOKUPS)).map(|_| random.i64(1..=rows as i64)))
}

pub fn look_up(bench: &Bench<'_>) -> Result<Measured> {
    let rows = bench.scaled(SEARCHED_ROWS);
    let note_bytes = "iif(value % 3 = 0, 4600 + value % 1000, 40 + value % 60)";
    let Some(table) = &Table::create(bench, rows, note_bytes)? else {
        return Ok(without_sqlite3());
    };
    let Table { path, file, root } = table;
    let rowids = &rowids(bench, rows);
    let buffers = || os::buffer(IN_FLIGHT * RECORD_BYTES);
    let query = || Query::new(path, c"select amount, note from orders where id = ?");
    let with_sqlite = |query: &mut Query| {
        rowids.iter().try_fold(0, |checksum, &rowid| {
            let row = query.first_row(Some(rowid))?;
            Ok(add(checksum, row.context("a row is missing")?))
        })
    };
    Row::new(rowids.len())
        .variant_with(COSY, buffers, |buffers| {
            with_cosy(bench.ring, table, rowids, buffers)
        })
        .variant(SYSCALLS, || {
            in_turn(rowids, |id, out| Ok(sqlite::look_up(file, *root, id, out)?))
        })
        .variant_with(
            MMAP,
            || os::map(file),
            |map| {
                in_turn(rowids, |id, out| {
                    Ok(sqlite::look_up_mapped(map, *root, id, out))
                })
            },
        )
        .variant_with(SQLITE, query, with_sqlite)
        .measure(bench)
}

/// Compares a `pass` whose `outputs` buffers are large with one whose buffers are small.
fn buffers(
    bench: &Bench<'_>,
    outputs: usize,
    pass: impl Fn(&Table, &[i64], &mut [u8]) -> Result<u64>,
) -> Result<Measured> {
    let rows = bench.scaled(SEARCHED_ROWS);
    let Some(table) = &Table::create(bench, rows, "40 + value % 60")? else {
        return Ok(without_sqlite3());
    };
    let (rowids, pass) = (&rowids(bench, rows), &pass);
    let mut row = Row::new(rowids.len());
    for (variant, bytes) in [(COSY, LARGE_BYTES), (SMALL_BUFFER, SMALL_BYTES)] {
        let buffers = move || os::buffer(outputs * bytes);
        row = row.variant_with(variant, buffers, move |buffers| {
            pass(table, rowids, buffers)
        });
    }
    row.measure(bench)
}

pub fn buffer_blocking(bench: &Bench<'_>) -> Result<Measured> {
    buffers(bench, 1, |table, rowids, out| {
        rowids.iter().try_fold(0, |checksum, &rowid| {
            let lookup = compound::look_up(&table.file, table.root, rowid, out);
            let size = bench.ring.run_blocking(lookup)?;
            add_record(checksum, out, size)
        })
    })
}

pub fn buffer_batch(bench: &Bench<'_>) -> Result<Measured> {
    buffers(bench, IN_FLIGHT, |table, rowids, buffers| {
        with_cosy(bench.ring, table, rowids, buffers)
    })
}

pub fn buffer_async(bench: &Bench<'_>) -> Result<Measured> {
    let (ring, tasks, runtime) = &runtimes::local_ring()?;
    buffers(bench, 1, |table, rowids, out| {
        tasks.block_on(runtime, async {
            let (mut checksum, file) = (0, Shared::new(table.file.try_clone()?));
            for &rowid in rowids {
                let size = ring
                    .run(compound::look_up(&file, table.root, rowid, out))
                    .await?;
                checksum = add_record(checksum, out, size)?;
            }
            Ok(checksum)
        })
    })
}
