// Links, and chains of directories.

mod fs {
    pub fn hard_link<P, Q>(original: P, link: Q) -> Result<()> {
        let (from, to) = (original.path_bytes(), link.path_bytes());
        io::done(step::Link { fd: libc::AT_FDCWD, addr: sys::address(from), addr3: fs::end(from), len: libc::AT_FDCWD, off: sys::address(to), addr4: fs::end(to) }?)
    }
    pub fn symlink<P, Q>(original: P, link: Q) -> Result<()> {
        let (from, to) = (original.path_bytes(), link.path_bytes());
        io::done(step::Symlink { fd: libc::AT_FDCWD, addr: sys::address(from), addr3: fs::end(from), off: sys::address(to), addr4: fs::end(to) }?)
    }
    // Linux makes no link of 4,096 bytes or more.
    pub fn read_link<P>(path: P) -> Result<PathBuf> {
        let (path, mut bytes): (&[u8], [u8; 4096]) = (path.path_bytes(), sys::uninit());
        let len = step::Readlink { fd: libc::AT_FDCWD, addr: sys::address(path), addr3: fs::end(path), off: sys::address(&bytes), len: 4096 }?;
        Ok(PathBuf { bytes: sys::take(&mut bytes), len: len as usize })
    }

    // It makes the calls of `std`: upward until one succeeds, and then down again.
    pub fn create_dir_all<P>(path: P) -> Result<()> {
        let path = Path::new(&path);
        // A step refuses an overlong path, into which nothing may look.
        if path.is_overlong() {
            return fs::create_dir(path);
        }
        let (mut level, mut descends) = (0usize, false);
        loop {
            let folder = path.ancestor(level);
            match if folder.parent().is_none() { Ok(()) } else { fs::create_dir(folder) } {
                Err(error) if error.errno == libc::ENOENT && !descends => level += 1,
                Err(error) if error.errno != libc::EEXIST || !folder.is_dir() => return Err(error),
                _ if level == 0 => return Ok(()),
                _ => (level, descends) = (level - 1, true),
            }
        }
    }
}

impl Path {
    fn ancestor(&self, level: usize) -> &Path { (0..level).fold(self, |path, _| path.parent().unwrap_or(path)) }
    pub fn read_link(&self) -> Result<PathBuf> { fs::read_link(self) }
    pub fn is_symlink(&self) -> bool { self.symlink_metadata().is_ok_and(|found| found.is_symlink()) }
}
