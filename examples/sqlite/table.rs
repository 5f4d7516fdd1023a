//! The compound, which prints a table's rows.

use std::fs::File;

use cosy::{Ring, cosy};

use crate::database::Database;
use crate::error::Error;
use crate::quote::rows::{self, Columns, Kind};
use crate::tree::walk::Rowids;

cosy! {
    use crate::error::kinds::Error;
    use crate::quote::rows::{self, Columns, Kind};
    use crate::tree::walk::{Geometry, Rowids, Tree};

    /// The kernel engine locks a run's memory, and a user may lock little.
    const MAX_RECORD_BYTES: u64 = 1 << 20;

    fn print_rows(
        file: &File,
        geometry: Geometry,
        (root, named_rowid): (u32, Option<usize>),
        kinds: &[Kind],
        defaults: &[&[u8]],
        rowids: Rowids,
        out: &File,
    ) -> Result<bool, Error> {
        let tree = Tree { file, geometry, root, max_record_bytes: MAX_RECORD_BYTES };
        rows::print(&tree, &Columns { kinds, defaults, named_rowid }, rowids, out)
    }
}

/// A table's root page, and its [`Columns`].
pub struct Table {
    pub root: u32,
    pub kinds: Vec<Kind>,
    pub defaults: Vec<Vec<u8>>,
    pub named_rowid: Option<usize>,
}

impl Table {
    /// Prints the rows of `rowids`, and returns whether there was any.
    ///
    /// That is one run, but for a row that is too large for it. The same code prints that one on
    /// this thread, and another run goes on behind it.
    pub fn print(
        &self,
        ring: &Ring,
        database: &Database,
        mut rowids: Rowids,
        out: &File,
    ) -> Result<bool, Error> {
        let (tree, mut found) = (database.tree(self.root), false);
        let columns = Columns {
            kinds: &self.kinds,
            defaults: &Vec::from_iter(self.defaults.iter().map(Vec::as_slice)),
            named_rowid: self.named_rowid,
        };
        loop {
            let run = print_rows(
                tree.file,
                tree.geometry,
                (self.root, self.named_rowid),
                columns.kinds,
                columns.defaults,
                rowids,
                out,
            );
            let printed = ring.run_blocking(run);
            let rowid = match printed.map_err(|error| Error::Read(error.into()))? {
                Err(Error::LargeRow { rowid }) => rowid,
                printed => return Ok(printed? || found),
            };
            found |= rows::print(&tree, &columns, Rowids::only(rowid), out)?;
            if rowid == rowids.last {
                return Ok(found);
            }
            rowids.first = rowid + 1;
        }
    }
}
