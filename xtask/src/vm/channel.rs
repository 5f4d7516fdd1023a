//! The link to the guest's init: frames on a virtio-serial port. See `guest/channel.c`.

use std::io::{self, ErrorKind, Read, Write};

/// The largest payload of a frame.
const FRAME_MAX: usize = 16384;

/// How the guest ended its job.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    /// The command ended with this status, which is 128 plus the signal if one killed it.
    Exited(u8),
    /// The command left kernel memory behind. Holds kmemleak's report.
    Leaked(String),
    /// The guest could not do its job, for this reason.
    Broken(String),
}

/// Passes the command's output on as it comes. Returns `None` if the link ends with no verdict.
pub fn receive(
    mut port: impl Read,
    stdout: &mut dyn Write,
    stderr: &mut dyn Write,
) -> io::Result<Option<Verdict>> {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let mut leaks = Vec::new();
    loop {
        let (kind, payload) = match read_frame(&mut port) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
            frame => frame?,
        };
        match (kind, payload.as_slice()) {
            (b'o', data) => stdout.write_all(data).and_then(|()| stdout.flush())?,
            (b'e', data) => stderr.write_all(data)?,
            (b'l', data) => leaks.extend(data),
            (b'x', &[status]) if leaks.is_empty() => return Ok(Some(Verdict::Exited(status))),
            (b'x', &[_]) => return Ok(Some(Verdict::Leaked(text(&leaks)))),
            (b'b', reason) => return Ok(Some(Verdict::Broken(text(reason)))),
            _ => return Err(io::Error::other("the guest sent a malformed frame")),
        }
    }
}

fn read_frame(port: &mut impl Read) -> io::Result<(u8, Vec<u8>)> {
    let mut header = [0; 3];
    port.read_exact(&mut header)?;
    let [kind, low, high] = header;
    let mut payload = vec![0; u16::from_le_bytes([low, high]).into()];
    port.read_exact(&mut payload)?;
    Ok((kind, payload))
}

/// Sends all of `input` as the command's standard input. An input that cannot be read has ended.
pub fn send(mut input: impl Read, mut port: impl Write) -> io::Result<()> {
    let mut frame = [0; 2 + FRAME_MAX];
    loop {
        let len = input.read(&mut frame[2..]).unwrap_or(0);
        frame[..2].copy_from_slice(&(len as u16).to_le_bytes());
        port.write_all(&frame[..2 + len])?;
        if len == 0 {
            return Ok(());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(frames: &[u8]) -> io::Result<Option<Verdict>> {
        receive(frames, &mut io::sink(), &mut io::sink())
    }

    #[test]
    fn streams_stay_apart_and_cannot_forge_a_verdict() {
        let frames = b"o\x04\0x\x01\0\0e\x02\0\xff\no\0\0x\x01\0\x07";
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let verdict = receive(&frames[..], &mut stdout, &mut stderr).unwrap();
        assert_eq!(verdict, Some(Verdict::Exited(7)));
        assert_eq!(stdout, b"x\x01\0\0");
        assert_eq!(stderr, b"\xff\n");
    }

    #[test]
    fn a_link_that_breaks_off_gives_no_verdict() {
        assert_eq!(verdict(b"").unwrap(), None);
        assert_eq!(verdict(b"o\x01\0ax\x01\0").unwrap(), None);
        assert!(verdict(b"x\0\0").is_err());
    }

    #[test]
    fn a_leak_overrides_success() {
        let verdict = verdict(b"l\x02\0abl\x01\0cx\x01\0\0").unwrap();
        assert_eq!(verdict, Some(Verdict::Leaked("abc".into())));
    }

    #[test]
    fn input_ends_with_an_empty_frame() {
        let mut port = Vec::new();
        send(&b"hi"[..], &mut port).unwrap();
        assert_eq!(port, b"\x02\0hi\0\0");
    }
}
