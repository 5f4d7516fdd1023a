//! What stops the reading of a table, in a run or outside one.

use std::{fmt, io};

pub use self::kinds::{Damage, Error};

#[cosy::shared]
pub mod kinds {
    use std::io;

    #[derive(Debug)]
    pub enum Error {
        Read(io::Error),
        Write(io::Error),
        Damaged(Damage),
        /// A row is older than a column whose default is not a constant.
        ComputedDefault,
        /// A row has more bytes than its reader was allowed to hold.
        LargeRow {
            rowid: i64,
        },
    }

    /// How a file breaks the format.
    #[derive(Clone, Copy, Debug)]
    pub enum Damage {
        CutShort,
        MalformedHeader,
        MissingPage,
        MalformedPage,
        MalformedRow,
        Disorder,
    }

    impl From<Damage> for Error {
        fn from(damage: Damage) -> Error {
            Error::Damaged(damage)
        }
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Damage::CutShort => "it is cut short",
            Damage::MalformedHeader => "its header is malformed",
            Damage::MissingPage => "a page is missing",
            Damage::MalformedPage => "a page is malformed",
            Damage::MalformedRow => "a row is malformed",
            Damage::Disorder => "rows are out of order",
        })
    }
}

impl From<Damage> for io::Error {
    fn from(damage: Damage) -> io::Error {
        io::Error::other(format!("the file is damaged: {damage}"))
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> io::Error {
        match error {
            Error::Read(error) | Error::Write(error) => error,
            Error::Damaged(damage) => damage.into(),
            Error::ComputedDefault => io::Error::other("a column's default has to be computed"),
            Error::LargeRow { rowid } => io::Error::other(format!("row {rowid} is too large")),
        }
    }
}
