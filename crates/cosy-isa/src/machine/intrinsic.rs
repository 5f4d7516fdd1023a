//! The intrinsics.

use super::memory::{BadAddress, Memory};
use super::{Source, find::find_byte, registers::Registers, search::Search};
use crate::{Intrinsic, Reason, Span, Type};
use cosy_sys as sys;
use std::cmp::Ordering;

const NONE: u64 = u64::MAX;
const BYTES_PER_FUEL: u64 = sys::COSY_BYTES_PER_FUEL as u64;

/// What an intrinsic did.
pub(super) struct Work {
    pub fuel: u64,
    pub jump: Option<u32>,
}

#[inline(never)]
pub(super) fn run_apart(
    intrinsic: &Intrinsic<u32>,
    regs: &mut Registers,
    memory: &mut Memory,
) -> Result<Work, Reason> {
    run(intrinsic, regs, memory)
}

/// A caller that knows the kind of intrinsic gets only the code for that.
#[inline(always)]
pub(super) fn run(
    intrinsic: &Intrinsic<u32>,
    regs: &mut Registers,
    memory: &mut Memory,
) -> Result<Work, Reason> {
    let span = |span: Span| (regs.value(span.addr), regs.value(span.len));
    let worked = |bytes: u64, jump| {
        Ok(Work {
            fuel: bytes / BYTES_PER_FUEL,
            jump,
        })
    };
    let (dst, result, bytes) = match *intrinsic {
        Intrinsic::Copy { to, from } => {
            let (address, len) = span(to);
            let to = memory.destination(address, len)?.range();
            match memory.source(regs.value(from), len)? {
                Source::Window(from) => memory.window.copy_within(from.range(), to.start),
                Source::Data(from) => memory.window[to].copy_from_slice(&memory.data[from.range()]),
            }
            return worked(len, None);
        }
        Intrinsic::Fill { to, byte } => {
            let (address, len) = span(to);
            memory.bytes_mut(address, len)?.fill(regs.value(byte) as u8);
            return worked(len, None);
        }
        Intrinsic::Compare { dst, left, right } => {
            let (left, right) = (read(left, regs, memory)?, read(right, regs, memory)?);
            let (order, bytes) = compare(left, right);
            (dst, order as u64, bytes)
        }
        Intrinsic::FindByte {
            dst,
            haystack,
            byte,
        } => {
            let haystack = read(haystack, regs, memory)?;
            let found = find_byte(haystack, regs.value(byte) as u8);
            (
                dst,
                found.map_or(NONE, |at| at as u64),
                found.unwrap_or(haystack.len()),
            )
        }
        Intrinsic::Find {
            dst,
            haystack,
            needle,
        } => {
            check_text(regs.value(needle.len))?;
            let (haystack, needle) = (read(haystack, regs, memory)?, read(needle, regs, memory)?);
            let mut finder = *memory.finder;
            let found = finder.find(haystack, needle);
            let bytes = found.unwrap_or(haystack.len()) + needle.len();
            *memory.finder = finder;
            (dst, found.map_or(NONE, |at| at as u64), bytes)
        }
        Intrinsic::Search {
            dst,
            ty,
            endian,
            inclusive,
            keys,
            count,
            stride,
            key,
        } => {
            let [keys, count, stride, key] =
                [keys, count, stride, key].map(|operand| regs.value(operand));
            if count.max(stride) > u32::MAX.into() {
                return Err(Reason::BadAddress);
            }
            let extent = |last| last * stride + u64::from(ty.bytes());
            let keys = memory.bytes(keys, count.checked_sub(1).map_or(0, extent))?;
            let search = Search {
                keys,
                count: count as usize,
                stride: stride as usize,
                ty,
                endian,
            };
            let looks = u64::BITS - count.leading_zeros();
            (
                dst,
                search.find(key, inclusive) as u64,
                (looks * ty.bytes()) as usize,
            )
        }
        Intrinsic::Crc32c { dst, bytes, seed } => {
            let bytes = read(bytes, regs, memory)?;
            (
                dst,
                crc32c::crc32c_append(regs.value(seed) as u32, bytes).into(),
                bytes.len(),
            )
        }
        Intrinsic::Format { dst, ty, to, value } => {
            let (address, len) = span(to);
            let written = format(
                ty,
                ty.fit(regs.value(value)),
                memory.bytes_mut(address, len)?,
            );
            (
                dst,
                written.map_or(NONE, |len| len as u64),
                written.unwrap_or(0),
            )
        }
        Intrinsic::Parse {
            dst,
            ty,
            text,
            invalid,
        } => {
            check_text(regs.value(text.len))?;
            let text = read(text, regs, memory)?;
            match parse(ty, text) {
                Some(value) => (dst, value, text.len()),
                None => return worked(text.len() as u64, Some(invalid)),
            }
        }
    };
    regs.set(dst, result);
    worked(bytes as u64, None)
}

#[inline(always)]
fn read<'m>(range: Span, regs: &Registers, memory: &'m Memory) -> Result<&'m [u8], BadAddress> {
    memory.bytes(regs.value(range.addr), regs.value(range.len))
}

fn check_text(len: u64) -> Result<(), Reason> {
    if len > sys::COSY_MAX_TEXT.into() {
        Err(Reason::Limit)
    } else {
        Ok(())
    }
}

/// The order, and about how many bytes it took to find it.
fn compare(left: &[u8], right: &[u8]) -> (Ordering, usize) {
    const PIECE_BYTES: usize = 4096;
    let mut bytes = 0;
    for (left, right) in left.chunks(PIECE_BYTES).zip(right.chunks(PIECE_BYTES)) {
        bytes += left.len().min(right.len());
        let order = left.cmp(right);
        if order.is_ne() {
            return (order, bytes);
        }
    }
    (left.len().cmp(&right.len()), bytes)
}

/// Writes nothing unless the whole number fits.
#[inline]
fn format(ty: Type, value: u64, to: &mut [u8]) -> Option<usize> {
    let negative = ty.is_signed() && (value as i64) < 0;
    let magnitude = if negative {
        value.wrapping_neg()
    } else {
        value
    };
    let len = usize::from(negative) + magnitude.checked_ilog10().unwrap_or(0) as usize + 1;
    let text = to.get_mut(..len)?;
    let mut rest = magnitude;
    for digit in text.iter_mut().rev() {
        *digit = b'0' + (rest % 10) as u8;
        rest /= 10;
    }
    if negative {
        text[0] = b'-';
    }
    Some(len)
}

fn parse(ty: Type, text: &[u8]) -> Option<u64> {
    let text = str::from_utf8(text).ok()?;
    let value = if ty.is_signed() {
        text.parse::<i64>().ok()? as u64
    } else {
        text.parse().ok()?
    };
    (ty.fit(value) == value).then_some(value)
}
