//! From a table's name to its root page and its columns.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;

use cosy::Ring;
use rustix::fs::{MemfdFlags, memfd_create};
use sqlite3_parser::ast::{
    Cmd, ColFlags, ColumnConstraint, ColumnDefinition, CreateTableBody, Expr, Literal,
    NamedTableConstraint, SortOrder, Stmt, TabFlags, TableConstraint, UnaryOperator,
};
use sqlite3_parser::lexer::sql::Parser;
use sqlite3_parser::{Bump, FallibleIterator};

use crate::database::{Database, Table};
use crate::rows::{self, MAX_COLUMNS};

/// The table of tables: type, name, table's name, root page and SQL.
fn schema_table() -> Table {
    Table {
        root: 1,
        kinds: vec![rows::PLAIN; 5],
        defaults: vec![b"NULL".to_vec(); 5],
        named_rowid: None,
    }
}

pub fn find(ring: &Ring, database: &Database, name: &OsStr) -> io::Result<Table> {
    let refuse = |cause: &str| io::Error::other(format!("{name:?} {cause}"));
    let is = |other: &[u8]| name.as_bytes().eq_ignore_ascii_case(other);
    if database.is_empty() {
        return Err(refuse("is no table of this database"));
    }
    if is(b"sqlite_schema") || is(b"sqlite_master") {
        return Ok(schema_table());
    }
    for row in read_schema(ring, database)? {
        match &row[..] {
            [_, kind, found, ..] if kind == b"view" && is(found) => {
                return Err(refuse("is a view, which cannot be read"));
            }
            [_, kind, found, _, root, sql] if kind == b"table" && is(found) => {
                let root = String::from_utf8_lossy(root).parse().unwrap_or(0);
                return parse(root, sql).map_err(|cause| refuse(&cause));
            }
            _ => {}
        }
    }
    Err(refuse("is no table of this database"))
}

/// Prints the schema as any other table, and takes that text apart.
fn read_schema(ring: &Ring, database: &Database) -> io::Result<Vec<Vec<Vec<u8>>>> {
    let mut file = File::from(memfd_create("schema", MemfdFlags::CLOEXEC)?);
    if let (_, errno @ 1..) = database.print(ring, &schema_table(), (i64::MIN, i64::MAX), &file)? {
        return Err(io::Error::from_raw_os_error(errno));
    }
    let mut text = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut text)?;
    let (mut rows, mut row, mut value) = (Vec::new(), Vec::new(), Vec::new());
    let (mut bytes, mut quoted) = (text.into_iter().peekable(), false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\'' if quoted && bytes.next_if_eq(&b'\'').is_some() => value.push(byte),
            b'\'' => quoted = !quoted,
            b',' | b'\n' if !quoted => {
                row.push(std::mem::take(&mut value));
                rows.extend((byte == b'\n').then(|| std::mem::take(&mut row)));
            }
            _ => value.push(byte),
        }
    }
    Ok(rows)
}

/// An error goes behind the table's name.
fn parse(root: u32, sql: &[u8]) -> Result<Table, String> {
    let arena = Bump::new();
    let (columns, constraints, flags) = match Parser::new(&arena, sql).next() {
        Ok(Some(Cmd::Stmt(Stmt::CreateTable {
            body:
                CreateTableBody::ColumnsAndConstraints {
                    columns,
                    constraints,
                    flags,
                },
            ..
        }))) => (columns, constraints.unwrap_or_default(), flags),
        Ok(Some(Cmd::Stmt(Stmt::CreateVirtualTable { .. }))) => {
            return Err("is a virtual table, which cannot be read".into());
        }
        _ => return Err("has a damaged definition".into()),
    };
    if flags.contains(TabFlags::WithoutRowid) {
        return Err("is a WITHOUT ROWID table, which cannot be read".into());
    }
    if columns.len() > MAX_COLUMNS {
        return Err(format!("has more than {MAX_COLUMNS} columns"));
    }
    let is_computed =
        |column: &ColumnDefinition<'_>| column.flags & ColFlags::GENERATED == ColFlags::VIRTUAL;
    if columns.iter().any(is_computed) {
        return Err("has a virtual generated column, which cannot be read".into());
    }
    let strict = flags.contains(TabFlags::Strict);
    let kind = |column: &ColumnDefinition<'_>| match Affinity::of(column, strict) {
        _ if is_rowid(column, constraints) => rows::ROWID,
        Affinity::Real => rows::REAL,
        _ => rows::PLAIN,
    };
    let default = |column: &ColumnDefinition<'_>| {
        default(column, Affinity::of(column, strict)).unwrap_or_default()
    };
    Ok(Table {
        root,
        kinds: columns.iter().map(kind).collect(),
        defaults: columns
            .iter()
            .map(default)
            .map(String::into_bytes)
            .collect(),
        named_rowid: columns
            .iter()
            .position(|column| is_named(column.col_name.0, "rowid")),
    })
}

fn unquote(word: &str) -> String {
    match word.chars().next() {
        Some('[') => word[1..word.len() - 1].into(),
        Some(quote @ ('"' | '\'' | '`')) => {
            word[1..word.len() - 1].replace(&String::from_iter([quote; 2]), &quote.to_string())
        }
        _ => word.into(),
    }
}

fn is_named(word: &str, name: &str) -> bool {
    unquote(word).eq_ignore_ascii_case(name)
}

/// Whether the column is the table's `INTEGER PRIMARY KEY`. With `DESC` beside it, it is not.
fn is_rowid(column: &ColumnDefinition<'_>, constraints: &[NamedTableConstraint<'_>]) -> bool {
    let by_itself = column.constraints.iter().any(|each| {
        matches!(each.constraint, ColumnConstraint::PrimaryKey { order, .. } if order != Some(SortOrder::Desc))
    });
    let by_table = constraints.iter().any(|each| {
        matches!(each.constraint, TableConstraint::PrimaryKey { columns: [key], .. } if names(&key.expr, column))
    });
    let declared = column
        .col_type
        .as_ref()
        .filter(|declared| declared.size.is_none());
    (by_itself || by_table) && declared.is_some_and(|declared| is_named(declared.name, "integer"))
}

fn names(key: &Expr<'_>, column: &ColumnDefinition<'_>) -> bool {
    let word = match key {
        Expr::Collate(key, _) => return names(key, column),
        Expr::Parenthesized(keys) if let [key] = &keys[..] => return names(key, column),
        Expr::Id(id) => id.0,
        Expr::Name(name) => name.0,
        Expr::Literal(Literal::String(text)) => text,
        _ => return false,
    };
    is_named(word, &unquote(column.col_name.0))
}

/// What a column turns its values into.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Affinity {
    Numeric,
    Text,
    None,
    Real,
}

impl Affinity {
    fn of(column: &ColumnDefinition<'_>, strict: bool) -> Affinity {
        let declared = column
            .col_type
            .as_ref()
            .map_or("", |declared| declared.name);
        let declared = unquote(declared).to_ascii_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
        match () {
            () if has(&["int"]) => Affinity::Numeric,
            () if has(&["char", "clob", "text"]) => Affinity::Text,
            () if has(&["blob"]) || declared.is_empty() || strict && declared == "any" => {
                Affinity::None
            }
            () if has(&["real", "floa", "doub"]) => Affinity::Real,
            () => Affinity::Numeric,
        }
    }
}

/// A column's default as it is printed, unless it is a real or has to be computed.
fn default(column: &ColumnDefinition<'_>, affinity: Affinity) -> Option<String> {
    let mut given = column
        .constraints
        .iter()
        .rev()
        .filter_map(|each| match &each.constraint {
            ColumnConstraint::Default(value) => Some(value),
            _ => None,
        });
    given
        .next()
        .map_or(Some("NULL".into()), |value| constant(value, affinity))
}

fn constant(value: &Expr<'_>, affinity: Affinity) -> Option<String> {
    let integer = |number: i64| match affinity {
        Affinity::Text => Some(format!("'{number}'")),
        Affinity::Real => None,
        _ => Some(number.to_string()),
    };
    // Other spellings of a number stay as they are written in a column of text.
    let digits = |text: String| {
        text.parse()
            .ok()
            .filter(|n: &i64| n.to_string() == text)
            .and_then(integer)
    };
    let text = |text: String| match affinity {
        Affinity::Numeric | Affinity::Real if text.trim_ascii().parse::<f64>().is_ok() => {
            text.trim_ascii().parse().ok().and_then(integer)
        }
        _ => Some(format!("'{}'", text.replace('\'', "''"))),
    };
    match value {
        Expr::Parenthesized(values) if let [value] = &values[..] => constant(value, affinity),
        Expr::Unary(UnaryOperator::Positive, value) => constant(value, affinity),
        Expr::Unary(UnaryOperator::Negative, Expr::Literal(Literal::Numeric(number))) => {
            digits(format!("-{number}"))
        }
        Expr::Literal(Literal::Numeric(number)) => digits(number.to_string()),
        Expr::Literal(Literal::Null) => Some("NULL".into()),
        Expr::Literal(Literal::String(quoted)) => text(unquote(quoted)),
        Expr::Literal(Literal::Blob(hex)) => {
            let hex = hex.trim_matches(['x', 'X', '\'']).to_ascii_lowercase();
            Some(format!("X'{hex}'"))
        }
        Expr::Id(word) => match (word.0.to_ascii_lowercase().as_str(), affinity) {
            ("true" | "false", Affinity::Text) => None,
            ("true", _) => integer(1),
            ("false", _) => integer(0),
            _ => text(unquote(word.0)),
        },
        _ => None,
    }
}
