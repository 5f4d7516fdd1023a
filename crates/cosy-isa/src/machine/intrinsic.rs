//! The intrinsics.

use super::memory::{BadAddress, Memory};
use super::{find, registers::Registers, search::Search};
use crate::codes::{AtomicOp, Reason, Type};
use crate::instruction::{Endian, Intrinsic};
use cosy_sys as sys;
use std::cmp::Ordering;

const NONE: u64 = u64::MAX;

/// An intrinsic's result, and what it has cost.
pub(super) struct Work {
    pub value: u64,
    pub fuel: u64,
}

type Worked = Result<Work, BadAddress>;

#[inline(always)]
pub(super) fn fuel(bytes: u64) -> u64 {
    bytes / u64::from(sys::COSY_BYTES_PER_FUEL)
}

#[inline(always)]
fn worked(value: u64, bytes: usize) -> Worked {
    let fuel = fuel(bytes as u64);
    Ok(Work { value, fuel })
}

#[inline(always)]
fn or_none(index: Option<usize>) -> u64 {
    index.map_or(NONE, |index| index as u64)
}

/// For the interpreter. Gives the fuel, and the target if it jumps.
#[inline(never)]
pub(super) fn run(
    intrinsic: &Intrinsic<u32>,
    regs: &mut Registers,
    memory: &mut Memory,
) -> Result<(u64, Option<u32>), Reason> {
    let of = |operand| regs.value(operand);
    let (dst, work) = match *intrinsic {
        Intrinsic::Copy { to, from } => {
            return Ok((copy(memory, of(to.addr), of(to.len), of(from))?.fuel, None));
        }
        Intrinsic::Fill { to, byte } => {
            return Ok((fill(memory, of(to.addr), of(to.len), of(byte))?.fuel, None));
        }
        Intrinsic::Compare { dst, left, right } => (
            dst,
            compare(
                memory,
                of(left.addr),
                of(left.len),
                of(right.addr),
                of(right.len),
            )?,
        ),
        Intrinsic::FindByte {
            dst,
            haystack,
            byte,
        } => (
            dst,
            find_byte(memory, of(haystack.addr), of(haystack.len), of(byte))?,
        ),
        Intrinsic::Find {
            dst,
            haystack,
            needle,
        } => {
            check_text(of(needle.len))?;
            let (address, len) = (of(haystack.addr), of(haystack.len));
            (
                dst,
                find(memory, address, len, of(needle.addr), of(needle.len))?,
            )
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
            let [first, count, stride] = [keys, count, stride].map(of);
            let keys = Keys {
                first,
                count,
                stride,
            };
            (dst, search(memory, (ty, endian, inclusive), keys, of(key))?)
        }
        Intrinsic::Crc32c { dst, bytes, seed } => (
            dst,
            crc32c(memory, of(bytes.addr), of(bytes.len), of(seed))?,
        ),
        Intrinsic::Format { dst, ty, to, value } => {
            (dst, format(memory, ty, of(to.addr), of(to.len), of(value))?)
        }
        Intrinsic::Atomic {
            dst,
            op,
            ty,
            address,
            value,
            expected,
        } => (
            dst,
            atomic(memory, op, ty, of(address), of(value), of(expected))?,
        ),
        Intrinsic::Parse {
            dst,
            ty,
            text,
            invalid,
        } => {
            let len = of(text.len);
            check_text(len)?;
            match parse(memory, ty, of(text.addr), len)? {
                Some(value) => (dst, worked(value, len as usize)?),
                None => return Ok((fuel(len), Some(invalid))),
            }
        }
    };
    regs.set(dst, work.value);
    Ok((work.fuel, None))
}

#[inline(always)]
pub(super) fn atomic(
    memory: &mut Memory,
    op: AtomicOp,
    ty: Type,
    address: u64,
    value: u64,
    expected: u64,
) -> Worked {
    let extent = memory.atomic(address, ty.bytes())?;
    let old = memory.regions.update(extent, |old| match op {
        AtomicOp::Load => None,
        AtomicOp::Swap => Some(value),
        AtomicOp::Add => Some(old.wrapping_add(value)),
        AtomicOp::And => Some(old & value),
        AtomicOp::Or => Some(old | value),
        AtomicOp::Xor => Some(old ^ value),
        AtomicOp::Exchange => (ty.fit(old) == ty.fit(expected)).then_some(value),
    });
    worked(ty.fit(old), 0)
}

#[inline(always)]
pub(super) fn copy(memory: &mut Memory, to: u64, len: u64, from: u64) -> Worked {
    let (to, from) = (memory.destination(to, len)?, memory.source(from, len)?);
    memory.regions.copy(to, from);
    worked(0, len as usize)
}

#[inline(always)]
pub(super) fn fill(memory: &mut Memory, to: u64, len: u64, byte: u64) -> Worked {
    memory.bytes_mut(to, len)?.fill(byte as u8);
    worked(0, len as usize)
}

#[inline(always)]
pub(super) fn compare(
    memory: &mut Memory,
    left: u64,
    left_len: u64,
    right: u64,
    right_len: u64,
) -> Worked {
    let (order, bytes) = order(
        memory.bytes(left, left_len)?,
        memory.bytes(right, right_len)?,
    );
    worked(order as u64, bytes)
}

#[inline(always)]
pub(super) fn find_byte(memory: &mut Memory, haystack: u64, len: u64, byte: u64) -> Worked {
    let found = find::find_byte(memory.bytes(haystack, len)?, byte as u8);
    worked(or_none(found), found.unwrap_or(len as usize))
}

#[inline(always)]
pub(super) fn find(
    memory: &mut Memory,
    haystack: u64,
    len: u64,
    needle: u64,
    needle_len: u64,
) -> Worked {
    let (haystack, needle) = (
        memory.source(haystack, len)?,
        memory.source(needle, needle_len)?,
    );
    let (haystack, needle) = (memory.regions.bytes(haystack), memory.regions.bytes(needle));
    let found = memory.notes.finder.find(haystack, needle);
    worked(
        or_none(found),
        found.unwrap_or(haystack.len()) + needle.len(),
    )
}

/// Where the keys of a search are.
pub(super) struct Keys {
    pub first: u64,
    pub count: u64,
    pub stride: u64,
}

#[inline(always)]
pub(super) fn search(
    memory: &mut Memory,
    (ty, endian, inclusive): (Type, Endian, bool),
    Keys {
        first,
        count,
        stride,
    }: Keys,
    key: u64,
) -> Worked {
    if count.max(stride) > u32::MAX.into() {
        return Err(BadAddress);
    }
    let extent = |last| last * stride + u64::from(ty.bytes());
    let search = Search {
        keys: memory.bytes(first, count.checked_sub(1).map_or(0, extent))?,
        count: count as usize,
        stride: stride as usize,
        ty,
        endian,
    };
    let looks = u64::BITS - count.leading_zeros();
    worked(
        search.find(key, inclusive) as u64,
        (looks * ty.bytes()) as usize,
    )
}

#[inline(always)]
pub(super) fn crc32c(memory: &mut Memory, bytes: u64, len: u64, seed: u64) -> Worked {
    let crc = crc32c::crc32c_append(seed as u32, memory.bytes(bytes, len)?);
    worked(crc.into(), len as usize)
}

#[inline(always)]
pub(super) fn format(memory: &mut Memory, ty: Type, to: u64, len: u64, value: u64) -> Worked {
    let written = write_decimal(ty, ty.fit(value), memory.bytes_mut(to, len)?);
    worked(or_none(written), written.unwrap_or(0))
}

#[inline(always)]
pub(super) fn parse(
    memory: &mut Memory,
    ty: Type,
    text: u64,
    len: u64,
) -> Result<Option<u64>, BadAddress> {
    Ok(read_decimal(ty, memory.bytes(text, len)?))
}

fn check_text(len: u64) -> Result<(), Reason> {
    if len > sys::COSY_MAX_TEXT.into() {
        Err(Reason::Limit)
    } else {
        Ok(())
    }
}

/// The order, and about how many bytes it took to find it.
#[inline]
fn order(left: &[u8], right: &[u8]) -> (Ordering, usize) {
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
fn write_decimal(ty: Type, value: u64, to: &mut [u8]) -> Option<usize> {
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

fn read_decimal(ty: Type, text: &[u8]) -> Option<u64> {
    let text = str::from_utf8(text).ok()?;
    let value = if ty.is_signed() {
        text.parse::<i64>().ok()? as u64
    } else {
        text.parse().ok()?
    };
    (ty.fit(value) == value).then_some(value)
}
