//! The functions that do a sequence's steps: in `rust` as plain Rust, and in `block` as compounds.
//!
//! Each step leaves its outcome in a transcript, and then the bytes of its buffer that it shows.

macro_rules! twins {
    ($($items:tt)*) => {
        #[allow(dead_code, reason = "each side leaves some items to the other")]
        #[allow(clippy::too_many_arguments, reason = "a block has no structs")]
        pub mod rust {
            use cosy::prelude::*;
            $($items)*
        }
        #[allow(dead_code, reason = "each side leaves some items to the other")]
        #[allow(clippy::too_many_arguments, reason = "a block has no structs")]
        pub mod block {
            cosy::cosy! { $($items)* }
        }
    };
}

twins! {
    /// The words of a step: operation, target, other, buffer, start, len, offset and shown.
    pub const WORDS: usize = 8;
    pub const ARRAY: usize = 20480;

    /// An array that only reads of files fill, from its start. It qualifies as a view.
    pub const VIEW: u64 = 0;
    /// An array that is filled anywhere, and changed.
    pub const SCRATCH: u64 = 1;
    /// The argument `data`, which is only written out.
    pub const DATA: u64 = 2;

    /// The target that is the file which the block has opened.
    pub const OPENED: usize = 100;

    // On `files[target]`, or on the opened file.
    pub const READ: u64 = 0;
    pub const READ_EXACT: u64 = 1;
    pub const READ_AT: u64 = 2;
    pub const READ_EXACT_AT: u64 = 3;
    pub const WRITE: u64 = 4;
    pub const WRITE_ALL: u64 = 5;
    pub const WRITE_AT: u64 = 6;
    pub const WRITE_ALL_AT: u64 = 7;
    pub const SEEK: u64 = 8;
    pub const SET_LEN: u64 = 9;
    pub const SYNC: u64 = 10;
    pub const METADATA: u64 = 11;
    pub const EVICT: u64 = 12;
    pub const ALLOCATE: u64 = 13;
    pub const COPY: u64 = 14;
    pub const COPY_RANGE: u64 = 15;
    pub const COPY_TO_SOCKET: u64 = 16;
    pub const PASS_ON: u64 = 17;
    pub const READ_NOISE: u64 = 18;
    // On `sockets[target]`.
    pub const RECEIVE: u64 = 20;
    pub const RECEIVE_EXACT: u64 = 21;
    pub const PEEK: u64 = 22;
    pub const SEND: u64 = 23;
    pub const SEND_ALL: u64 = 24;
    pub const SHUTDOWN: u64 = 25;
    pub const COPY_FROM_SOCKET: u64 = 26;
    pub const ASK_WRITER: u64 = 27;
    // On `datagrams[target]`.
    pub const RECEIVE_DATAGRAM: u64 = 30;
    pub const PEEK_DATAGRAM: u64 = 31;
    pub const SEND_DATAGRAM: u64 = 32;
    // On `paths[target]`.
    pub const OPEN: u64 = 40;
    pub const REMOVE: u64 = 41;
    pub const RENAME: u64 = 42;
    pub const STAT: u64 = 43;
    // On nothing.
    pub const CLOSE: u64 = 50;
    pub const SLEEP: u64 = 51;
    pub const SCRIBBLE: u64 = 52;
    pub const CHECK_NOISE: u64 = 53;
    pub const SHOW: u64 = 54;

    // The bits of `other` for `OPEN`.
    pub const READS: usize = 1;
    pub const WRITES: usize = 2;
    pub const APPENDS: usize = 4;
    pub const TRUNCATES: usize = 8;
    pub const CREATES: usize = 16;
    pub const CREATES_NEW: usize = 32;
    pub const IS_DIRECT: usize = 64;

    /// The count, or an errno negated. The errors that have none are below -4095.
    fn code(result: Result<u64>) -> i64 {
        match result {
            Ok(count) => count as i64,
            Err(error) => match (error.raw_os_error(), error.kind()) {
                (Some(errno), _) => -(errno as i64),
                // Whether `std` gives an errno for the arguments that it refuses depends on its version.
                (None, ErrorKind::InvalidInput) => -(libc::EINVAL as i64),
                (None, ErrorKind::UnexpectedEof) => -5000,
                (None, ErrorKind::WriteZero) => -5001,
                (None, _) => -5002,
            },
        }
    }

    fn read_into(operation: u64, mut file: &File, into: &mut [u8], offset: u64) -> Result<u64> {
        match operation {
            READ => Ok(file.read(into)? as u64),
            READ_EXACT => file.read_exact(into).map(|()| 0),
            READ_AT => Ok(file.read_at(into, offset)? as u64),
            _ => file.read_exact_at(into, offset).map(|()| 0),
        }
    }

    fn write_from(operation: u64, mut file: &File, from: &[u8], offset: u64) -> Result<u64> {
        match operation {
            WRITE => Ok(file.write(from)? as u64),
            WRITE_ALL => file.write_all(from).map(|()| 0),
            WRITE_AT => Ok(file.write_at(from, offset)? as u64),
            _ => file.write_all_at(from, offset).map(|()| 0),
        }
    }

    fn send_from(operation: u64, mut socket: &TcpStream, from: &[u8]) -> Result<u64> {
        match operation {
            SEND => Ok(socket.write(from)? as u64),
            _ => socket.write_all(from).map(|()| 0),
        }
    }

    /// Of its array, nothing is seen but what the read brought.
    fn pass_on(mut from: &File, mut to: &File, len: usize) -> Result<u64> {
        let mut bytes = [0u8; ARRAY];
        let len = from.read(&mut bytes[..len])?;
        to.write_all(&bytes[..len])?;
        Ok(len as u64)
    }

    fn manage(operation: u64, mut file: &File, other: usize, len: usize, offset: u64) -> Result<u64> {
        match (operation, other) {
            (SEEK, 0) => file.seek(SeekFrom::Start(offset)),
            (SEEK, 1) => file.seek(SeekFrom::Current(offset as i64)),
            (SEEK, 2) => file.seek(SeekFrom::End(offset as i64)),
            (SEEK, _) => file.stream_position(),
            (SET_LEN, _) => file.set_len(offset).map(|()| 0),
            (SYNC, 0) => file.sync_all().map(|()| 0),
            (SYNC, _) => file.sync_data().map(|()| 0),
            (EVICT, _) => file.advise(offset, len as u32, libc::POSIX_FADV_DONTNEED).map(|()| 0),
            (ALLOCATE, _) => file.allocate(offset, len as u64).map(|()| 0),
            _ => file.metadata().map(|metadata| metadata.len() * 2 + metadata.is_file() as u64),
        }
    }

    fn open(path: &Path, how: usize) -> Result<File> {
        OpenOptions::new()
            .read(how & READS != 0)
            .write(how & WRITES != 0)
            .append(how & APPENDS != 0)
            .truncate(how & TRUNCATES != 0)
            .create(how & CREATES != 0)
            .create_new(how & CREATES_NEW != 0)
            .custom_flags(if how & IS_DIRECT != 0 { libc::O_DIRECT } else { 0 })
            .open(path)
    }

    /// Has another thread change a file, and waits until it has.
    fn ask(mut writer: &TcpStream, request: u64) -> Result<u64> {
        writer.write_all(&request.to_le_bytes())?;
        writer.read_exact(&mut [0u8; 1]).map(|()| 0)
    }

    pub fn interpret(
        steps: &[u64],
        files: &[File],
        sockets: &[TcpStream],
        datagrams: &[UdpSocket],
        paths: &[&Path],
        data: &[u8],
        transcript: &mut [u8],
    ) {
        let mut view = Aligned::new([0u8; ARRAY]);
        let mut scratch = Aligned::new([0u8; ARRAY]);
        // What a read brought from a file that changes all the time, and a copy of it.
        let mut noise = [0u8; 4096];
        let mut kept = [0u8; 4096];
        let mut opened: Option<File> = None;
        let mut at = 0;
        for step in steps.chunks_exact(WORDS) {
            let (operation, target, other, buffer) = (step[0], step[1] as usize, step[2] as usize, step[3]);
            let (start, len, offset, shown) = (step[4] as usize, step[5] as usize, step[6], step[7] as usize);
            let end = start + len;
            let result: Result<u64> = match operation {
                READ..=READ_NOISE => 'step: {
                    let file = match &opened {
                        _ if target != OPENED => &files[target],
                        Some(file) => file,
                        None => break 'step Err(Error::from_raw_os_error(libc::ENODEV)),
                    };
                    match (operation, buffer) {
                        (READ..=READ_EXACT_AT, VIEW) => read_into(operation, file, &mut view[..len], offset),
                        (READ..=READ_EXACT_AT, _) => read_into(operation, file, &mut scratch[start..end], offset),
                        (WRITE..=WRITE_ALL_AT, VIEW) => write_from(operation, file, &view[start..end], offset),
                        (WRITE..=WRITE_ALL_AT, SCRATCH) => write_from(operation, file, &scratch[start..end], offset),
                        (WRITE..=WRITE_ALL_AT, _) => write_from(operation, file, &data[start..end], offset),
                        (COPY, _) => io::copy(&mut file.take(len as u64), &mut &files[other]),
                        (COPY_TO_SOCKET, _) => io::copy(&mut file.take(len as u64), &mut &sockets[other]),
                        (COPY_RANGE, _) => file.copy_range(offset, &files[other], start as u64, len).map(|len| len as u64),
                        (PASS_ON, _) => pass_on(file, &files[other], len),
                        (READ_NOISE, _) => {
                            let result = file.read_at(&mut noise[..len], offset);
                            kept.copy_from_slice(&noise);
                            result.map(|_| 0)
                        }
                        _ => manage(operation, file, other, len, offset),
                    }
                }
                RECEIVE..=ASK_WRITER => {
                    let mut socket = &sockets[target];
                    match (operation, buffer) {
                        (RECEIVE, _) => socket.read(&mut scratch[start..end]).map(|len| len as u64),
                        (RECEIVE_EXACT, _) => socket.read_exact(&mut scratch[start..end]).map(|()| 0),
                        (PEEK, _) => socket.peek(&mut scratch[start..end]).map(|len| len as u64),
                        (SEND | SEND_ALL, VIEW) => send_from(operation, socket, &view[start..end]),
                        (SEND | SEND_ALL, SCRATCH) => send_from(operation, socket, &scratch[start..end]),
                        (SEND | SEND_ALL, _) => send_from(operation, socket, &data[start..end]),
                        (SHUTDOWN, _) if other == 0 => socket.shutdown(Shutdown::Write).map(|()| 0),
                        (SHUTDOWN, _) => socket.shutdown(Shutdown::Read).map(|()| 0),
                        (COPY_FROM_SOCKET, _) => io::copy(&mut socket.take(len as u64), &mut &files[other]),
                        _ => ask(socket, offset),
                    }
                }
                RECEIVE_DATAGRAM => datagrams[target].recv(&mut scratch[start..end]).map(|len| len as u64),
                PEEK_DATAGRAM => datagrams[target].peek(&mut scratch[start..end]).map(|len| len as u64),
                SEND_DATAGRAM => match buffer {
                    VIEW => datagrams[target].send(&view[start..end]).map(|len| len as u64),
                    SCRATCH => datagrams[target].send(&scratch[start..end]).map(|len| len as u64),
                    _ => datagrams[target].send(&data[start..end]).map(|len| len as u64),
                },
                OPEN => {
                    drop(opened.take());
                    match open(paths[target], other) {
                        Ok(file) => {
                            opened = Some(file);
                            Ok(0)
                        }
                        Err(error) => Err(error),
                    }
                }
                REMOVE => fs::remove_file(paths[target]).map(|()| 0),
                RENAME => fs::rename(paths[target], paths[other]).map(|()| 0),
                STAT => fs::metadata(paths[target]).map(|metadata| metadata.len()),
                CLOSE => Ok(opened.take().is_some() as u64),
                SLEEP => {
                    thread::sleep(Duration::from_micros(offset));
                    Ok(0)
                }
                SCRIBBLE => {
                    scratch[start..end].fill(offset as u8);
                    Ok(0)
                }
                CHECK_NOISE => Ok((noise != kept) as u64),
                _ => Ok(0),
            };
            transcript[at..at + 8].copy_from_slice(&code(result).to_le_bytes());
            let bytes = &mut transcript[at + 8..at + 8 + shown];
            match buffer {
                VIEW => bytes.copy_from_slice(&view[start..start + shown]),
                SCRATCH => bytes.copy_from_slice(&scratch[start..start + shown]),
                _ => {}
            }
            at += 8 + shown;
        }
    }

    /// `_alive` closes when the run ends.
    pub fn interpret_watched(
        steps: &[u64],
        files: &[File],
        sockets: &[TcpStream],
        datagrams: &[UdpSocket],
        paths: &[&Path],
        data: &[u8],
        transcript: &mut [u8],
        _alive: PipeWriter,
    ) {
        interpret(steps, files, sockets, datagrams, paths, data, transcript);
    }

    // Runs of one step, which the engines treat apart.

    pub fn read_alone(mut file: &File, into: &mut [u8]) -> i64 {
        code(file.read(into).map(|len| len as u64))
    }

    pub fn read_at_alone(file: &File, into: &mut [u8], offset: u64) -> i64 {
        code(file.read_at(into, offset).map(|len| len as u64))
    }

    pub fn write_alone(mut file: &File, from: &[u8]) -> i64 {
        code(file.write(from).map(|len| len as u64))
    }

    pub fn pass_on_alone(from: &File, to: &File, len: usize) -> i64 {
        code(pass_on(from, to, len))
    }

    pub fn receive_alone(mut socket: &TcpStream, into: &mut [u8]) -> i64 {
        code(socket.read(into).map(|len| len as u64))
    }

    pub fn receive_datagram_alone(socket: &UdpSocket, into: &mut [u8]) -> i64 {
        code(socket.recv(into).map(|len| len as u64))
    }
}
