//! Prints rows of an SQLite table. Walking its tree, decoding its cells and printing them is one run.

mod database;
mod defaults;
mod error;
mod format;
mod quote;
mod real;
mod schema;
mod table;
mod tree;

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::process::ExitCode;

use cosy::Ring;
use cosy_examples::tool::{self, About, Failure, Result, STDOUT};

use self::database::Database;
use self::error::Error;
use self::tree::walk::Rowids;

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
    let table = schema::find(&database, name).about(path)?;
    let out = File::from(io::stdout().as_fd().try_clone_to_owned().about(STDOUT)?);
    let print_rows = |rowids| match table.print(ring, &database, rowids, &out) {
        Err(Error::Write(error)) => Err(Failure::new(STDOUT, error)),
        found => found.about(path),
    };
    if rowids.is_none() {
        print_rows(Rowids::ALL)?;
    }
    for rowid in rowids.into_iter().flatten() {
        if !print_rows(Rowids::only(rowid))? {
            Failure::because(path, format!("no row {rowid}")).report();
        }
    }
    database.check_unchanged().about(path)
}
