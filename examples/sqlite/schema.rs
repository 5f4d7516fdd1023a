//! From a table's name to its root page and its columns.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;

use sqlite3_parser::ast::{
    Cmd, ColFlags, ColumnConstraint, ColumnDefinition, CreateTableBody, Expr, Literal,
    NamedTableConstraint, SortOrder, Stmt, TabFlags, TableConstraint,
};
use sqlite3_parser::lexer::sql::Parser;
use sqlite3_parser::{Bump, FallibleIterator};

use crate::database::Database;
use crate::defaults::{Affinity, default, unquote};
use crate::format::record::Value;
use crate::quote::rows::Kind;
use crate::table::Table;
use crate::tree::walk::Rowids;

const SCHEMA_ROOT: u32 = 1;

/// The table of tables: type, name, table's name, root page and SQL.
fn schema_table() -> Table {
    Table {
        root: SCHEMA_ROOT,
        kinds: vec![Kind::Plain; 5],
        defaults: vec![b"NULL".to_vec(); 5],
        named_rowid: None,
    }
}

pub fn find(database: &Database, name: &OsStr) -> io::Result<Table> {
    let refuse = |cause: &str| io::Error::other(format!("{name:?} {cause}"));
    let is = |other: &[u8]| name.as_bytes().eq_ignore_ascii_case(other);
    if database.is_empty() {
        return Err(refuse("is no table of this database"));
    }
    if is(b"sqlite_schema") || is(b"sqlite_master") {
        return Ok(schema_table());
    }
    let (schema, mut table) = (database.tree(SCHEMA_ROOT), None);
    schema.for_each_row(Rowids::ALL, |_, record| {
        use Value::{Integer, Text};
        match Vec::from_iter(record)[..] {
            [Text(b"view"), Text(found), ..] if is(found) => {
                table = Some(Err("is a view, which cannot be read".into()));
            }
            [Text(b"table"), Text(found), _, Integer(root), Text(sql)] if is(found) => {
                table = Some(parse(root.try_into().unwrap_or(0), sql));
            }
            _ => {}
        }
        Ok(())
    })?;
    let table = table.ok_or_else(|| refuse("is no table of this database"))?;
    table.map_err(|cause| refuse(&cause))
}

/// An error goes behind the table's name.
fn parse(root: u32, sql: &[u8]) -> Result<Table, String> {
    // The parser panics at a name that is not UTF-8.
    str::from_utf8(sql).map_err(|_| "has a definition that is not UTF-8")?;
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
    let is_computed =
        |column: &ColumnDefinition<'_>| column.flags & ColFlags::GENERATED == ColFlags::VIRTUAL;
    if columns.iter().any(is_computed) {
        return Err("has a virtual generated column, which cannot be read".into());
    }
    let strict = flags.contains(TabFlags::Strict);
    let kind = |column: &ColumnDefinition<'_>| match Affinity::of(column, strict) {
        _ if is_rowid(column, constraints) => Kind::Rowid,
        Affinity::Real => Kind::Real,
        _ => Kind::Plain,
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
