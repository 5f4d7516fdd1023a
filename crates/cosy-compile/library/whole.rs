// Reading to the end.

mod io {
    fn read_to_end<R>(from: &mut R, to: &mut Vec<u8>) -> Result<usize> {
        let start = to.len();
        loop {
            let len = to.len();
            to.reserve(if len == start { 512 } else { 1 });
            // A reader of the block's own may look at the room, which can hold what an earlier run left.
            let room = to.room(len, unsafe { to.capacity - len }.min(1 << 16));
            if !sys::is_file::<R>() {
                room.fill(0);
            }
            match from.read(room) {
                Ok(0) => return Ok(unsafe { len - start }),
                Ok(count) => to.set_len(unsafe { len + room[..count].len() }),
                Err(error) if error.errno == libc::EINTR => {}
                Err(error) => return Err(error),
            }
        }
    }

    fn read_to_string<R>(from: &mut R, to: &mut String) -> Result<usize> {
        let start = to.len();
        let count = io::read_to_end(from, &mut to.bytes);
        if str::from_utf8(&to.bytes[start..]).is_err() {
            to.bytes.set_len(start);
            return count.and(Err(ErrorKind::InvalidData.into()));
        }
        count
    }
}

mod fs {
    pub fn read<P>(path: P) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        File::open(path)?.read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn read_to_string<P>(path: P) -> Result<String> { String::from_utf8(fs::read(path)?).map_err(|_| ErrorKind::InvalidData.into()) }
}

trait Stream {
    pub fn read_to_end(&self, to: &mut Vec<u8>) -> Result<usize> { io::read_to_end(&mut self, to) }
    pub fn read_to_string(&self, to: &mut String) -> Result<usize> { io::read_to_string(&mut self, to) }
}

trait Read {
    pub fn read_to_end(&mut self, to: &mut Vec<u8>) -> Result<usize> { io::read_to_end(self, to) }
    pub fn read_to_string(&mut self, to: &mut String) -> Result<usize> { io::read_to_string(self, to) }
}
