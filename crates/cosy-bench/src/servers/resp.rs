//! The peers of the `resp` example. They know GET, SET and INCR, parse in place, lock the table for
//! each command, and answer all that has arrived with one send.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_uring::buf::BoundedBuf;

const BUFFER_BYTES: usize = 4096;
const MAX_WORDS: usize = 3;

/// std's hash function is the example's too: SipHash-1-3 with a random key.
type Map = HashMap<Box<[u8]>, Vec<u8>>;
pub type Table = Arc<Mutex<Map>>;

/// Takes a line of `kind` and a number from `rest`, if all of it is there.
#[inline]
fn take_number(rest: &mut &[u8], kind: u8) -> Result<Option<usize>> {
    ensure!(rest.first().is_none_or(|&first| first == kind), "not RESP");
    let mut number = 0;
    for (at, &byte) in rest.iter().enumerate().skip(1) {
        match byte {
            b'0'..=b'9' if at < 10 => number = 10 * number + usize::from(byte - b'0'),
            b'\r' => {}
            b'\n' => {
                *rest = &rest[at + 1..];
                return Ok(Some(number));
            }
            _ => bail!("not a length"),
        }
    }
    Ok(None)
}

/// Fills `words` from a whole command at the start of `rest`. Gives their count, and what follows.
#[inline]
fn parse<'b>(mut rest: &'b [u8], words: &mut [&'b [u8]]) -> Result<Option<(usize, &'b [u8])>> {
    let Some(count) = take_number(&mut rest, b'*')? else {
        return Ok(None);
    };
    for word in words.get_mut(..count).context("too many words")? {
        let Some(len) = take_number(&mut rest, b'$')?.filter(|len| len + 2 <= rest.len()) else {
            return Ok(None);
        };
        ensure!(rest[len..len + 2] == *b"\r\n", "a word is too long");
        (*word, rest) = (&rest[..len], &rest[len + 2..]);
    }
    Ok(Some((count, rest)))
}

#[inline]
fn put_line(replies: &mut Vec<u8>, kind: u8, text: &str) {
    replies.push(kind);
    replies.extend_from_slice(text.as_bytes());
    replies.extend_from_slice(b"\r\n");
}

#[inline]
fn execute(words: &[&[u8]], map: &mut Map, replies: &mut Vec<u8>) -> Result<()> {
    let mut digits = itoa::Buffer::new();
    match *words {
        [name, key] if name.eq_ignore_ascii_case(b"GET") => match map.get(key) {
            Some(value) => {
                put_line(replies, b'$', digits.format(value.len()));
                replies.extend_from_slice(value);
                replies.extend_from_slice(b"\r\n");
            }
            None => put_line(replies, b'$', "-1"),
        },
        [name, key, value] if name.eq_ignore_ascii_case(b"SET") => {
            match map.get_mut(key) {
                Some(old) => value.clone_into(old),
                None => drop(map.insert(key.into(), value.into())),
            }
            put_line(replies, b'+', "OK");
        }
        [name, key] if name.eq_ignore_ascii_case(b"INCR") => {
            let value = match map.get_mut(key) {
                Some(value) => value,
                None => map.entry(key.into()).or_insert(b"0".into()),
            };
            let old: i64 = str::from_utf8(value)?.parse()?;
            let new = digits.format(old.checked_add(1).context("INCR overflows")?);
            new.as_bytes().clone_into(value);
            put_line(replies, b':', new);
        }
        _ => bail!("not a GET, SET or INCR"),
    }
    Ok(())
}

/// Removes the whole commands from `requests`, and leaves the answers to them in `replies`.
#[inline]
fn respond(table: &Table, requests: &mut Vec<u8>, replies: &mut Vec<u8>) -> Result<()> {
    replies.clear();
    let (mut rest, mut words) = (&requests[..], [&[][..]; MAX_WORDS]);
    while let Some((count, after)) = parse(rest, &mut words)? {
        let mut map = table.lock().expect("a panic ends the server");
        execute(&words[..count], &mut map, replies)?;
        rest = after;
    }
    requests.drain(..requests.len() - rest.len());
    requests.reserve(1);
    Ok(())
}

pub async fn with_tokio(mut client: tokio::net::TcpStream, table: Table) -> Result<()> {
    let (mut requests, mut replies) = (Vec::with_capacity(BUFFER_BYTES), Vec::new());
    while client.read_buf(&mut requests).await? != 0 {
        respond(&table, &mut requests, &mut replies)?;
        client.write_all(&replies).await?;
    }
    Ok(())
}

pub async fn with_tokio_uring(client: Rc<tokio_uring::net::TcpStream>, table: Table) -> Result<()> {
    let (mut requests, mut replies) = (Vec::with_capacity(BUFFER_BYTES), Vec::new());
    loop {
        let filled = requests.len();
        let (received, buffer) = client.read(requests.slice(filled..)).await;
        requests = buffer.into_inner();
        if received? == 0 {
            return Ok(());
        }
        respond(&table, &mut requests, &mut replies)?;
        let (sent, buffer) = client.write_all(replies).await;
        replies = sent.map(|()| buffer)?;
    }
}
