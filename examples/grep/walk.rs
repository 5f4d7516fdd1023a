//! Walks a tree of any depth, with few fds and no long paths.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cosy_examples::tool::{About, Failure, Result, same_file};
use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, openat, statat};

const FILES_PER_VISIT: usize = 512;
/// Folders further up are closed, and opened again through `..`.
const OPEN_FOLDERS: usize = 16;

enum Handle {
    Open(File),
    Closed(Box<Metadata>),
}

struct Folder {
    handle: Handle,
    /// The names of its regular files and folders, with `true` for a folder.
    entries: Vec<(OsString, bool)>,
    next: usize,
}

/// Shows `visit` the regular files below `root`, in groups with their folder and its path. It
/// follows no symlink, and reports a folder that it cannot read.
pub fn walk(
    root: File,
    mut path: PathBuf,
    mut visit: impl FnMut(&File, &Path, &[&OsStr]) -> Result<()>,
) -> Result<()> {
    let mut stack = Vec::new();
    match Folder::read(root) {
        Ok(folder) => stack.push(folder),
        Err(error) => Failure::new(&path, error).report(),
    }
    // `PathBuf::pop` would tidy the path, and it must stay as it was typed.
    let mut lengths = Vec::new();
    while let Some(folder) = stack.last_mut() {
        let Handle::Open(dir) = &folder.handle else {
            unreachable!("the innermost folder is open");
        };
        match &folder.entries[folder.next..] {
            [] => {
                leave(&mut stack).about(&path)?;
                let len = lengths.pop().unwrap_or(0);
                path = OsStr::from_bytes(&path.as_os_str().as_bytes()[..len]).into();
            }
            [(name, true), ..] => {
                folder.next += 1;
                match open_folder(dir, name).and_then(Folder::read) {
                    Ok(child) => {
                        lengths.push(path.as_os_str().len());
                        path.push(name);
                        enter(&mut stack, child).about(&path)?;
                    }
                    Err(error) => Failure::new(path.join(name), error).report(),
                }
            }
            entries => {
                let files = entries.iter().take_while(|(_, is_folder)| !is_folder);
                let names: Vec<_> = files
                    .take(FILES_PER_VISIT)
                    .map(|(name, _)| &**name)
                    .collect();
                visit(dir, &path, &names)?;
                folder.next += names.len();
            }
        }
    }
    Ok(())
}

impl Folder {
    fn read(dir: File) -> io::Result<Folder> {
        let mut entries = Vec::new();
        for entry in Dir::new(dir.try_clone()?)? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            let kind = match entry.file_type() {
                // Opening it will report whatever is wrong.
                FileType::Unknown => statat(&dir, name, AtFlags::SYMLINK_NOFOLLOW)
                    .map_or(FileType::RegularFile, |it| {
                        FileType::from_raw_mode(it.st_mode)
                    }),
                kind => kind,
            };
            if kind.is_file() || kind.is_dir() && name != "." && name != ".." {
                entries.push((name.into(), kind.is_dir()));
            }
        }
        let handle = Handle::Open(dir);
        Ok(Folder {
            handle,
            entries,
            next: 0,
        })
    }
}

fn open_folder(dir: &File, name: &OsStr) -> io::Result<File> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(openat(dir, name, flags, Mode::empty())?.into())
}

fn enter(stack: &mut Vec<Folder>, child: Folder) -> io::Result<()> {
    stack.push(child);
    if let Some(far) = stack.iter_mut().nth_back(OPEN_FOLDERS)
        && let Handle::Open(dir) = &far.handle
    {
        far.handle = Handle::Closed(dir.metadata()?.into());
    }
    Ok(())
}

fn leave(stack: &mut Vec<Folder>) -> io::Result<()> {
    if let Some(Handle::Open(child)) = stack.pop().map(|child| child.handle)
        && let Some(parent) = stack.last_mut()
        && let Handle::Closed(expected) = &parent.handle
    {
        let dir = open_folder(&child, "..".as_ref())?;
        if !same_file(&dir.metadata()?, expected) {
            return Err(io::Error::other("was moved during the search"));
        }
        parent.handle = Handle::Open(dir);
    }
    Ok(())
}
