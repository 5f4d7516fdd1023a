// Paths, as text.

impl OsStr {
    pub fn new<P>(text: &P) -> &OsStr { Path::new(text).as_os_str() }
    pub fn from_bytes(bytes: &[u8]) -> &OsStr { sys::cast(bytes) }
    pub fn as_bytes(&self) -> &[u8] { sys::cast(self) }
    pub fn as_encoded_bytes(&self) -> &[u8] { sys::cast(self) }
    pub fn to_str(&self) -> Option<&str> { str::from_utf8(self.as_bytes()).ok() }
    pub fn len(&self) -> usize;
    pub fn is_empty(&self) -> bool { self.len() == 0 }
    fn path_bytes(&self) -> &[u8] { sys::cast(self) }
}

// The name of a directory's entry, which lies in that directory's buffer.
struct OsString {
    text: &OsStr,
}

impl OsString {
    pub fn as_os_str(&self) -> &OsStr { self.text }
    fn deref(&self) -> &OsStr { self.text }
}

impl Path {
    pub fn new<P>(text: &P) -> &Path { sys::cast(text.path_bytes()) }
    pub fn as_os_str(&self) -> &OsStr { sys::cast(self.text()) }
    pub fn to_str(&self) -> Option<&str> { self.as_os_str().to_str() }
    pub fn as_ref(&self) -> &Path { self }
    // For a step, which refuses what stands for an overlong path just as it would that path.
    fn path_bytes(&self) -> &[u8] { sys::cast(self) }
    // For all that looks at the bytes.
    fn text(&self) -> &[u8] {
        assert!(!self.is_overlong(), "cosy! cannot look into a PathBuf of over 4,096 bytes");
        sys::cast(self)
    }
    fn is_overlong(&self) -> bool { self.path_bytes().len() == 4096 && sys::load::<u64>(sys::address(self.path_bytes())) == PathBuf::OVERLONG }

    pub fn to_path_buf(&self) -> PathBuf { PathBuf::of(self.path_bytes(), None, b"") }

    pub fn join<P>(&self, tail: P) -> PathBuf {
        let tail = tail.path_bytes();
        let head = if matches!(tail, [b'/', ..]) { &tail[..0] } else { self.path_bytes() };
        PathBuf::of(head, matches!(head, [.., last] if *last != b'/').then_some(b'/'), tail)
    }

    // The bytes that a leading `/` or `.` takes.
    fn front(&self) -> usize { matches!(self.text(), [b'/', ..] | [b'.'] | [b'.', b'/', ..]) as usize }
    // Where the last name starts and ends. Both are the front's end if there is none.
    fn last_name(&self) -> (usize, usize) {
        let (bytes, front) = (self.path_bytes(), self.front());
        let mut end = bytes.len();
        while end > front {
            let start = bytes[front..end].iter().rposition(|&byte| byte == b'/').map_or(front, |at| front + at + 1);
            if !matches!(bytes[start..end], [] | [b'.']) {
                return (start, end);
            }
            end = start.saturating_sub(1);
        }
        (front, front)
    }
    // Where the file's name starts, where its stem ends, and where it ends.
    fn name_parts(&self) -> Option<(usize, usize, usize)> {
        let (start, end) = self.last_name();
        match &self.path_bytes()[start..end] {
            [] | [b'.', b'.'] => None,
            [_, rest @ ..] => Some((start, rest.iter().rposition(|&byte| byte == b'.').map_or(end, |at| start + 1 + at), end)),
        }
    }
    fn part(&self, start: usize, end: usize) -> &OsStr { OsStr::from_bytes(&self.path_bytes()[start..end]) }
    pub fn is_absolute(&self) -> bool { matches!(self.text(), [b'/', ..]) }
    pub fn file_name(&self) -> Option<&OsStr> { self.name_parts().map(|(start, _, end)| self.part(start, end)) }
    pub fn file_stem(&self) -> Option<&OsStr> { self.name_parts().map(|(start, dot, _)| self.part(start, dot)) }
    pub fn extension(&self) -> Option<&OsStr> { self.name_parts().and_then(|(_, dot, end)| (dot < end).then(|| self.part(dot + 1, end))) }
    pub fn parent(&self) -> Option<&Path> {
        let (start, end) = self.last_name();
        if start == end {
            return (start == 1 && !self.is_absolute()).then_some(Path::new(""));
        }
        Some(Path::new(self.part(0, Path::new(self.part(0, start)).last_name().1)))
    }
    // As `std` does, it cuts the old extension's length off before it looks for the stem.
    pub fn with_extension<P>(&self, extension: P) -> PathBuf {
        let extension = extension.path_bytes();
        assert!(!extension.contains(&b'/'));
        let kept = Path::new(self.part(0, self.as_os_str().len() - self.extension().map_or(0, |old| old.len())));
        let (len, extension) = kept.name_parts().map_or((kept.as_os_str().len(), &extension[..0]), |(_, dot, _)| (dot, extension));
        PathBuf::of(&kept.path_bytes()[..len], (!extension.is_empty()).then_some(b'.'), extension)
    }

    pub fn metadata(&self) -> Result<Metadata> { fs::metadata(self) }
    pub fn symlink_metadata(&self) -> Result<Metadata> { fs::symlink_metadata(self) }
    pub fn read_dir(&self) -> Result<ReadDir> { fs::read_dir(self) }
    pub fn exists(&self) -> bool { self.metadata().is_ok() }
    pub fn is_file(&self) -> bool { self.metadata().is_ok_and(|found| found.is_file()) }
    pub fn is_dir(&self) -> bool { self.metadata().is_ok_and(|found| found.is_dir()) }
}

pub struct PathBuf {
    bytes: [u8; 4096],
    len: usize,
}

impl PathBuf {
    // A path that does not fit is kept as 4,096 bytes that start with these. Anything joined to it
    // does not fit either.
    const OVERLONG: u64 = 0xfe9d_c1f7_8ab3_e5ff;
    fn of(head: &[u8], separator: Option<u8>, tail: &[u8]) -> PathBuf {
        let mut bytes: [u8; 4096] = sys::uninit();
        let start = unsafe { head.len() + separator.is_some() as usize };
        let len = unsafe { start + tail.len() };
        if len <= 4096 {
            sys::copy(&mut bytes, head);
            if let Some(separator) = separator {
                unsafe { bytes[head.len()] = separator };
            }
            sys::copy(unsafe { &mut bytes[start..] }, tail);
        } else {
            bytes.fill(b'?');
            sys::store(sys::address(&bytes), PathBuf::OVERLONG);
        }
        PathBuf { bytes: sys::take(&mut bytes), len: len.min(4096) }
    }
    pub fn from<P>(path: P) -> PathBuf { PathBuf::of(path.path_bytes(), None, b"") }
    pub fn as_path(&self) -> &Path { sys::cast(unsafe { &self.bytes[..self.len] }) }
    fn deref(&self) -> &Path { self.as_path() }
}
