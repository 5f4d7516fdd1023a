//! How files, times, addresses and errors cross. The compiler's library has their fields.

use std::cmp::Ordering;
use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter};
use std::net::{Ipv6Addr, SocketAddr, SocketAddrV6, TcpListener, TcpStream, UdpSocket};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cosy_sys::{
    COSY_ERROR_END_OF_FILE, COSY_ERROR_INVALID_DATA, COSY_ERROR_OTHER, COSY_ERROR_WRITE_ZERO,
};

use super::cross::{Cross, Shape, Sink, Source};
use super::scalars::as_other;

const NANOS_PER_SECOND: u32 = 1_000_000_000;

macro_rules! files {
    ($($ty:ty)*) => {$(
        impl Cross for $ty {
            /// In memory, a flag for its owner follows the slot.
            const SHAPE: Shape = Shape::word(9).referring();

            #[inline]
            fn take(source: &mut impl Source) -> Option<Self> {
                source.file().map(Self::from)
            }

            fn put(&self, sink: &mut impl Sink) {
                sink.lend_file(self.as_fd());
            }

            fn give(self, sink: &mut impl Sink) {
                sink.give_file(self);
            }
        }
    )*};
}

files!(File TcpStream TcpListener UnixStream UnixListener UdpSocket PipeReader PipeWriter);

as_other! {
    Ordering as i8 => |order| order as i8, |sign| matches!(sign, -1..=1).then(|| sign.cmp(&0));
    Duration as (u64, u32) =>
        |time| (time.as_secs(), time.subsec_nanos()),
        |(seconds, nanos)| (nanos < NANOS_PER_SECOND).then(|| Duration::new(seconds, nanos));
    SystemTime as (i64, u32) => since_epoch, time_of;
    SocketAddr as RawAddress => raw_address, |raw| Some(address_of(raw));
    ErrorKind as i32 => code_of, |code| Some(kind_of(code));
}

fn since_epoch(time: SystemTime) -> (i64, u32) {
    let nanos = match time.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    };
    let second = i128::from(NANOS_PER_SECOND);
    (
        nanos.div_euclid(second) as i64,
        nanos.rem_euclid(second) as u32,
    )
}

fn time_of((seconds, nanos): (i64, u32)) -> Option<SystemTime> {
    let whole = Duration::from_secs(seconds.unsigned_abs());
    let time = match seconds {
        0.. => UNIX_EPOCH.checked_add(whole),
        _ => UNIX_EPOCH.checked_sub(whole),
    };
    time?.checked_add(Duration::from_nanos(nanos.into()))
}

/// The words of a `struct sockaddr_in` or `sockaddr_in6`, padded with zeros.
type RawAddress = (u64, u64, u64, u32);

#[inline]
fn raw_address(address: SocketAddr) -> RawAddress {
    let (family, word, [high, low], scope) = match address {
        SocketAddr::V4(v4) => (
            libc::AF_INET,
            u32::from_le_bytes(v4.ip().octets()),
            [0; 2],
            0,
        ),
        SocketAddr::V6(v6) => (
            libc::AF_INET6,
            v6.flowinfo(),
            bytemuck::cast(v6.ip().octets()),
            v6.scope_id(),
        ),
    };
    let head = family as u64 | u64::from(address.port().to_be()) << 16 | u64::from(word) << 32;
    (head, high, low, scope)
}

#[inline]
fn address_of((head, high, low, scope): RawAddress) -> SocketAddr {
    let (port, word) = (u16::from_be((head >> 16) as u16), (head >> 32) as u32);
    if i32::from(head as u16) == libc::AF_INET {
        return SocketAddr::from((word.to_le_bytes(), port));
    }
    let ip = Ipv6Addr::from(bytemuck::cast::<_, [u8; 16]>([high, low]));
    SocketAddrV6::new(ip, port, word, scope).into()
}

/// The kinds that no errno has, and those that two have, with the one that a run uses.
const CODES: [(ErrorKind, i32); 6] = [
    (ErrorKind::UnexpectedEof, COSY_ERROR_END_OF_FILE as i32),
    (ErrorKind::InvalidData, COSY_ERROR_INVALID_DATA as i32),
    (ErrorKind::WriteZero, COSY_ERROR_WRITE_ZERO as i32),
    (ErrorKind::Other, COSY_ERROR_OTHER as i32),
    (ErrorKind::PermissionDenied, libc::EACCES),
    (ErrorKind::Unsupported, libc::EOPNOTSUPP),
];

fn kind_of(code: i32) -> ErrorKind {
    let listed = CODES.iter().find(|listed| listed.1 == code);
    listed.map_or_else(
        || io::Error::from_raw_os_error(code).kind(),
        |listed| listed.0,
    )
}

fn code_of(kind: ErrorKind) -> i32 {
    // A run has this errno for all that `std` does not tell apart.
    let codes = CODES.iter().map(|listed| listed.1).chain([libc::EPROTO]);
    let mut codes = codes.chain(1..=libc::EHWPOISON);
    codes
        .find(|&code| kind_of(code) == kind)
        .unwrap_or(libc::EPROTO)
}

/// An errno or a code of [`CODES`], what to blame, and whether it was made from a kind.
type RawError = (i32, u64, bool);

impl Cross for io::Error {
    const SHAPE: Shape = RawError::SHAPE;

    fn take(source: &mut impl Source) -> Option<Self> {
        let (code, detail, is_made): RawError = source.take()?;
        Some(match is_made {
            true => source.made_error(kind_of(code), code, detail),
            false if code >= COSY_ERROR_END_OF_FILE as i32 => kind_of(code).into(),
            false => io::Error::from_raw_os_error(code),
        })
    }

    fn put(&self, sink: &mut impl Sink) {
        let errnos = 1..COSY_ERROR_END_OF_FILE as i32;
        let raw: RawError = match self.raw_os_error().filter(|errno| errnos.contains(errno)) {
            Some(errno) => (errno, 0, false),
            None => (code_of(self.kind()), 0, true),
        };
        raw.put(sink);
    }
}
