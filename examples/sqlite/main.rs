//! Prints rows of an SQLite table. Walking its tree, decoding its cells and printing them is one run.

mod database;
mod rows;
mod schema;

use std::ffi::{OsStr, OsString};
use std::io;
use std::process::ExitCode;

use cosy::Ring;
use cosy_examples::tool::{self, About, Failure, Result, STDOUT};

use self::database::Database;

const USAGE: &str = "sqlite scan FILE TABLE
       sqlite get FILE TABLE ROWID...";

fn main() -> ExitCode {
    tool::main(USAGE, |arguments| {
        let ring = Ring::new()?;
        match arguments {
            [command, path, name] if command == "scan" => print(&ring, path, name, None)?,
            [command, path, name, rowids @ ..] if command == "get" && !rowids.is_empty() => {
                print(&ring, path, name, Some(rowids))?;
            }
            _ => return Err(Failure::Usage),
        }
        Ok(ring.engine())
    })
}

fn print(ring: &Ring, path: &OsStr, name: &OsStr, rowids: Option<&[OsString]>) -> Result<()> {
    let number = |rowid: &OsString| tool::number(rowid, i64::MIN..=i64::MAX);
    let rowids = rowids.map(|rowids| rowids.iter().map(number).collect::<Result<Vec<_>>>());
    let rowids = rowids.transpose()?;
    let database = Database::open(path.as_ref()).about(path)?;
    let table = schema::find(ring, &database, name).about(path)?;
    let print_range = |range| {
        let (count, errno) = database
            .print(ring, &table, range, &io::stdout())
            .about(path)?;
        match errno {
            0 => Ok(count),
            errno => Err(Failure::new(STDOUT, io::Error::from_raw_os_error(errno))),
        }
    };
    if rowids.is_none() {
        print_range((i64::MIN, i64::MAX))?;
    }
    for rowid in rowids.into_iter().flatten() {
        if print_range((rowid, rowid))? == 0 {
            Failure::because(path, format!("no row {rowid}")).report();
        }
    }
    database.check_unchanged().about(path)
}
