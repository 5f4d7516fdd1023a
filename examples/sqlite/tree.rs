//! The walk through a table's B-tree.
//!
//! Rowids must rise and stay within the keys above them, so no file can lead the walk in a circle.

#[cosy::shared]
pub mod walk {
    use std::fs::File;
    use std::ops::Range;
    use std::os::unix::fs::FileExt;

    use crate::error::kinds::{Damage, Error};
    use crate::format::page::{self, Cell, MAX_PAGE_BYTES, Page};
    use crate::format::record::Record;

    const MAX_DEPTH: usize = 20;

    /// How a file is divided into pages.
    #[derive(Clone, Copy, Default)]
    pub struct Geometry {
        pub page_bytes: usize,
        /// The rest of a page is reserved for extensions.
        pub usable_bytes: usize,
        pub page_count: u32,
    }

    /// The rowids from `first` to `last`.
    #[derive(Clone, Copy)]
    pub struct Rowids {
        pub first: i64,
        pub last: i64,
    }

    impl Rowids {
        pub const ALL: Rowids = Rowids {
            first: i64::MIN,
            last: i64::MAX,
        };

        pub fn only(rowid: i64) -> Rowids {
            Rowids {
                first: rowid,
                last: rowid,
            }
        }
    }

    pub struct Tree<'a> {
        pub file: &'a File,
        pub geometry: Geometry,
        pub root: u32,
        /// A record is put together in memory, and a larger one is an [`Error::LargeRow`].
        pub max_record_bytes: u64,
    }

    impl Tree<'_> {
        /// Calls `visit` with each row of `rowids`, in order. Returns whether there was any.
        pub fn for_each_row(
            &self,
            rowids: Rowids,
            mut visit: impl FnMut(i64, Record<'_>) -> Result<(), Error>,
        ) -> Result<bool, Error> {
            let (mut buffer, mut overflow_buffer) = ([0; MAX_PAGE_BYTES], [0; MAX_PAGE_BYTES]);
            let (mut path, mut record, mut found) = (Path::new(self.root), Vec::new(), false);
            loop {
                let number = path.here().page;
                let page = Page::parse(self.read(number, &mut buffer)?, number)?;
                let mut unvisited = path.enter(&page)?;
                // Only the way down to the first row has anything to pass over.
                if !found && rowids.first != i64::MIN {
                    unvisited.start = path.seek(&page, unvisited.clone(), rowids.first)?;
                }
                if page.is_leaf() {
                    for index in unvisited {
                        let cell = page.cell(index)?;
                        path.pass(cell.rowid)?;
                        if cell.rowid > rowids.last {
                            return Ok(found);
                        }
                        self.gather(&cell, &mut overflow_buffer, &mut record)?;
                        visit(cell.rowid, Record::parse(&record)?)?;
                        found = true;
                    }
                } else if unvisited.start <= unvisited.end {
                    path.descend(&page, unvisited.start)?;
                    continue;
                }
                if path.here().limit >= rowids.last {
                    return Ok(found);
                }
                path.ascend();
            }
        }

        /// Reads a page, and returns its usable part.
        fn read<'b>(&self, number: u32, buffer: &'b mut [u8]) -> Result<&'b [u8], Error> {
            if number == 0 || number > self.geometry.page_count {
                return Err(Damage::MissingPage.into());
            }
            let page = &mut buffer[..self.geometry.page_bytes];
            let offset = u64::from(number - 1) * page.len() as u64;
            self.file.read_exact_at(page, offset).map_err(Error::Read)?;
            Ok(&page[..self.geometry.usable_bytes])
        }

        /// Puts a row's record together, from its cell and its chain of overflow pages.
        fn gather(
            &self,
            cell: &Cell<'_>,
            buffer: &mut [u8],
            record: &mut Vec<u8>,
        ) -> Result<(), Error> {
            record.clear();
            record.extend_from_slice(cell.local);
            let Some(mut next) = cell.overflow else {
                return Ok(());
            };
            if cell.size / self.geometry.usable_bytes as u64 > self.geometry.page_count.into() {
                return Err(Damage::MalformedRow.into());
            } else if cell.size > self.max_record_bytes {
                return Err(Error::LargeRow { rowid: cell.rowid });
            }
            let mut missing = cell.size as usize - record.len();
            while next != 0 && missing != 0 {
                let (link, content) = self.read(next, buffer)?.split_at(4);
                let content = &content[..missing.min(content.len())];
                record.extend_from_slice(content);
                (next, missing) = (page::link(link)?, missing - content.len());
            }
            if next != 0 || missing != 0 {
                return Err(Damage::MalformedRow.into());
            }
            Ok(())
        }
    }

    #[derive(Clone, Copy)]
    struct Level {
        page: u32,
        /// The child to go on with.
        next: usize,
        /// The greatest rowid that may lie below the page.
        limit: i64,
    }

    /// The pages from the root to the one that is being read.
    struct Path {
        levels: [Level; MAX_DEPTH],
        depth: usize,
        /// All leaves lie at one depth.
        leaf_depth: Option<usize>,
        /// The greatest key that the walk has left behind.
        passed: Option<i64>,
    }

    impl Path {
        fn new(root: u32) -> Path {
            let root = Level {
                page: root,
                next: 0,
                limit: i64::MAX,
            };
            Path {
                levels: [root; MAX_DEPTH],
                depth: 0,
                leaf_depth: None,
                passed: None,
            }
        }

        fn here(&self) -> Level {
            self.levels[self.depth]
        }

        /// Checks that `page` can lie here, and returns the cells that are still to be visited.
        fn enter(&mut self, page: &Page<'_>) -> Result<Range<usize>, Damage> {
            let is_hollow = page.cell_count() == 0 && self.depth != 0;
            if is_hollow
                || page.is_leaf() && *self.leaf_depth.get_or_insert(self.depth) != self.depth
            {
                return Err(Damage::MalformedPage);
            }
            Ok(self.here().next..page.cell_count())
        }

        /// The first of `cells` whose key is not less than `rowid`.
        fn seek(
            &mut self,
            page: &Page<'_>,
            mut cells: Range<usize>,
            rowid: i64,
        ) -> Result<usize, Damage> {
            while !cells.is_empty() {
                let middle = cells.start.midpoint(cells.end);
                match page.key(middle)? {
                    key if key >= rowid => cells.end = middle,
                    key => (cells.start, self.passed) = (middle + 1, self.passed.max(Some(key))),
                }
            }
            Ok(cells.start)
        }

        fn check_order(&self, key: i64) -> Result<(), Damage> {
            if key > self.here().limit || self.passed.is_some_and(|passed| key <= passed) {
                return Err(Damage::Disorder);
            }
            Ok(())
        }

        fn pass(&mut self, rowid: i64) -> Result<(), Damage> {
            self.check_order(rowid)?;
            self.passed = Some(rowid);
            Ok(())
        }

        fn descend(&mut self, branch: &Page<'_>, index: usize) -> Result<(), Damage> {
            let page = branch.child(index)?;
            let limit = match index == branch.cell_count() {
                true => self.here().limit,
                false => branch.key(index)?,
            };
            if self.depth + 1 == MAX_DEPTH || page == 1 {
                return Err(Damage::MalformedPage);
            }
            self.check_order(limit)?;
            self.levels[self.depth].next = index + 1;
            self.depth += 1;
            self.levels[self.depth] = Level {
                page,
                next: 0,
                limit,
            };
            Ok(())
        }

        /// Leaves a page other than the root.
        fn ascend(&mut self) {
            self.passed = Some(self.here().limit);
            self.depth -= 1;
        }
    }
}
