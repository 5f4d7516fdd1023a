//! The least that a keep-alive file server does: find the end of the request, open its path
//! beneath the root, ask for the size, and send a head and the content at once.
//!
//! The peers open and read on the async thread. That is their fastest way, though a file that is
//! not cached would stall every connection.

use std::fs::File;
use std::rc::Rc;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use cosy::{Shared, cosy};
use memchr::memmem::Finder;
use rustix::fs::{Mode, OFlags, ResolveFlags};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_uring::buf::BoundedBuf;

use crate::workloads::peer::read_exact_at;

cosy! {
    const REQUEST_BYTES: usize = 2048;
    const RESPONSE_BYTES: usize = 8192;
    const METHOD: &[u8] = b"GET /";
    const END_OF_HEAD: &[u8] = b"\r\n\r\n";
    const STATUS: &[u8] = b"HTTP/1.1 200 OK\r\nContent-Length: ";

    /// Serves requests until the client leaves.
    pub fn serve(mut client: &TcpStream, root: &File) -> Result<()> {
        let mut request = [0u8; REQUEST_BYTES];
        let mut response = [0u8; RESPONSE_BYTES];
        response[..STATUS.len()].copy_from_slice(STATUS);
        let mut filled = 0;
        loop {
            let len = client.read(&mut request[filled..])?;
            if len == 0 {
                return Ok(());
            }
            filled += len;
            while let Some(end) = request[..filled].find(END_OF_HEAD) {
                let Some(target) = request[..end].strip_prefix(METHOD) else {
                    return Err(ErrorKind::InvalidData.into());
                };
                let Some(space) = target.find_byte(b' ') else {
                    return Err(ErrorKind::InvalidData.into());
                };
                let file = root.open_beneath(OsStr::from_bytes(&target[..space]))?;
                let size = file.metadata()?.len() as usize;
                let mut head = Cursor::new(&mut response[STATUS.len()..]);
                write!(head, "{size}\r\n\r\n")?;
                let start = STATUS.len() + head.position() as usize;
                file.read_exact_at(&mut response[start..start + size], 0)?;
                client.write_all(&response[..start + size])?;
                let next = end + END_OF_HEAD.len();
                request.copy_within(next..filled, 0);
                filled -= next;
                if filled == 0 {
                    break;
                }
            }
        }
    }
}

static END_FINDER: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(END_OF_HEAD));

fn new_response() -> Vec<u8> {
    let mut response = vec![0; RESPONSE_BYTES];
    response[..STATUS.len()].copy_from_slice(STATUS);
    response
}

/// If `request` holds a whole head, removes it and returns the length of the response to it.
#[inline]
fn respond(root: &File, request: &mut Vec<u8>, response: &mut [u8]) -> Result<Option<usize>> {
    let Some(end) = END_FINDER.find(request) else {
        return Ok(None);
    };
    let target = request[..end].strip_prefix(METHOD).context("not a GET")?;
    let path = &target[..memchr::memchr(b' ', target).context("no version")?];
    let flags = OFlags::RDONLY | OFlags::CLOEXEC;
    let file = rustix::fs::openat2(root, path, flags, Mode::empty(), ResolveFlags::BENEATH)?;
    let size = rustix::fs::fstat(&file)?.st_size as usize;
    let mut start = STATUS.len();
    for part in [itoa::Buffer::new().format(size).as_bytes(), END_OF_HEAD] {
        response[start..][..part.len()].copy_from_slice(part);
        start += part.len();
    }
    let content = response.get_mut(start..start + size);
    read_exact_at(&file, content.context("the file is too large")?, 0)?;
    request.drain(..end + END_OF_HEAD.len());
    Ok(Some(start + size))
}

pub async fn with_tokio(mut client: tokio::net::TcpStream, root: Shared<File>) -> Result<()> {
    let (mut request, mut response) = (Vec::with_capacity(REQUEST_BYTES), new_response());
    while client.read_buf(&mut request).await? != 0 {
        while let Some(len) = respond(&root, &mut request, &mut response)? {
            client.write_all(&response[..len]).await?;
        }
    }
    Ok(())
}

pub async fn with_tokio_uring(
    client: Rc<tokio_uring::net::TcpStream>,
    root: Shared<File>,
) -> Result<()> {
    let (mut request, mut response) = (Vec::with_capacity(REQUEST_BYTES), new_response());
    loop {
        let filled = request.len();
        let (received, buffer) = client.read(request.slice(filled..)).await;
        request = buffer.into_inner();
        if received? == 0 {
            return Ok(());
        }
        while let Some(len) = respond(&root, &mut request, &mut response)? {
            let (sent, buffer) = client.write_all(response.slice(..len)).await;
            response = sent.map(|()| buffer.into_inner())?;
        }
    }
}
