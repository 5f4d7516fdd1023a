//! One direction of a proxy for frames that begin with their length, as a big-endian `u32`. It
//! reads what has arrived, and passes on the whole frames among it with one write.

use std::rc::Rc;

use anyhow::Result;
use cosy::cosy;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::tcp::{OwnedReadHalf, OwnedWriteHalf};
use tokio_uring::buf::BoundedBuf;
use tokio_uring::net::TcpStream;

cosy! {
    pub const BUFFER_BYTES: usize = 4000;

    pub fn relay(mut from: &TcpStream, mut to: &TcpStream) -> Result<()> {
        let mut buffer = [0u8; BUFFER_BYTES];
        let mut filled = 0;
        loop {
            let len = from.read(&mut buffer[filled..])?;
            if len == 0 {
                return Ok(());
            }
            filled += len;
            let mut end = 0;
            while end + 4 <= filled {
                let len = u32::from_be_bytes(buffer[end..end + 4].try_into().unwrap());
                let next = end + 4 + len as usize;
                if next > filled {
                    break;
                }
                end = next;
            }
            if end != 0 {
                to.write_all(&buffer[..end])?;
                buffer.copy_within(end..filled, 0);
                filled -= end;
            }
        }
    }
}

/// The length of the whole frames at the start of `bytes`.
#[inline]
fn whole_frames(bytes: &[u8]) -> usize {
    let mut end = 0;
    while let Some(&len) = bytes[end..].first_chunk() {
        let next = end + 4 + u32::from_be_bytes(len) as usize;
        if next > bytes.len() {
            break;
        }
        end = next;
    }
    end
}

pub async fn with_tokio(mut from: OwnedReadHalf, mut to: OwnedWriteHalf) -> Result<()> {
    let mut buffer = Vec::with_capacity(BUFFER_BYTES);
    while from.read_buf(&mut buffer).await? != 0 {
        let end = whole_frames(&buffer);
        to.write_all(&buffer[..end]).await?;
        buffer.drain(..end);
    }
    Ok(())
}

pub async fn with_tokio_uring(from: Rc<TcpStream>, to: Rc<TcpStream>) -> Result<()> {
    let mut buffer = Vec::with_capacity(BUFFER_BYTES);
    loop {
        let filled = buffer.len();
        let (received, slice) = from.read(buffer.slice(filled..)).await;
        buffer = slice.into_inner();
        if received? == 0 {
            return Ok(());
        }
        let end = whole_frames(&buffer);
        let (sent, slice) = to.write_all(buffer.slice(..end)).await;
        buffer = sent.map(|()| slice.into_inner())?;
        buffer.drain(..end);
    }
}
