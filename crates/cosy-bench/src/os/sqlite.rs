//! The system's SQLite library. It is loaded when it is wanted, so the build does not need it.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Result, bail, ensure};

use super::library::library;

/// `SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX`.
const OPEN_FLAGS: c_int = 0x1 | 0x8000;
const OK: c_int = 0;
const ROW: c_int = 100;
const DONE: c_int = 101;

/// A connection or a statement.
type Handle = *mut c_void;

library! {
    "libsqlite3.so.0", "sqlite3_";
    open_v2(*const c_char, *mut Handle, c_int, *const c_char) -> c_int;
    exec(Handle, *const c_char, Handle, Handle, Handle) -> c_int;
    prepare_v2(Handle, *const c_char, c_int, *mut Handle, Handle) -> c_int;
    reset(Handle) -> c_int;
    bind_int64(Handle, c_int, i64) -> c_int;
    step(Handle) -> c_int;
    column_int64(Handle, c_int) -> i64;
    column_blob(Handle, c_int) -> *const u8;
    column_bytes(Handle, c_int) -> c_int;
    finalize(Handle) -> c_int;
    close(Handle) -> c_int;
}

/// A prepared query for an integer and a text. It has a connection of its own, which stays in one
/// transaction so that no query pays for locks.
pub struct Query {
    library: Library,
    connection: Handle,
    statement: Handle,
}

fn check(code: c_int) -> Result<()> {
    ensure!(code == OK, "SQLite gave the result code {code}");
    Ok(())
}

impl Query {
    pub fn new(path: &Path, sql: &CStr) -> Result<Query> {
        let mut query = Query {
            library: Library::load()?,
            connection: null_mut(),
            statement: null_mut(),
        };
        let (path, none) = (CString::new(path.as_os_str().as_bytes())?, null_mut());
        let Query {
            library,
            connection,
            statement,
        } = &mut query;
        // SAFETY: the texts are C strings, and the connection is used only once it is open.
        unsafe {
            check((library.open_v2)(
                path.as_ptr(),
                connection,
                OPEN_FLAGS,
                null(),
            ))?;
            check((library.exec)(
                *connection,
                c"begin".as_ptr(),
                none,
                none,
                none,
            ))?;
            check((library.prepare_v2)(
                *connection,
                sql.as_ptr(),
                -1,
                statement,
                none,
            ))?;
        }
        Ok(query)
    }

    /// Runs the query, with a value for its parameter if it has one.
    pub fn first_row(&mut self, parameter: Option<i64>) -> Result<Option<(i64, &[u8])>> {
        let (library, statement) = (&self.library, self.statement);
        // SAFETY: the statement is prepared. Its text lasts until the next call, which the borrow
        // of `self` rules out, and is null only if it is empty or memory has run out.
        unsafe {
            (library.reset)(statement);
            parameter.map_or(Ok(()), |value| {
                check((library.bind_int64)(statement, 1, value))
            })?;
            match (library.step)(statement) {
                ROW => {}
                DONE => return Ok(None),
                code => bail!("SQLite gave the result code {code}"),
            }
            let text = match (library.column_blob)(statement, 1) {
                text if text.is_null() => &[],
                text => {
                    std::slice::from_raw_parts(text, (library.column_bytes)(statement, 1) as usize)
                }
            };
            Ok(Some(((library.column_int64)(statement, 0), text)))
        }
    }
}

impl Drop for Query {
    fn drop(&mut self) {
        // SAFETY: both are null, which is allowed, or alive and not used again.
        unsafe {
            (self.library.finalize)(self.statement);
            (self.library.close)(self.connection);
        }
    }
}
