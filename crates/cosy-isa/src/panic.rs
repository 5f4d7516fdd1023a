//! The values of a panic, as a program hands them over with `COSY_ERROR_PANIC`.
//!
//! The `detail` of that `FAIL` holds the window address of a row of parts, a bit for each part that
//! is there, and the code of an error. A part is a length of two bytes, and then that much text.

/// The most text that is shown of one part. A greater length means that it was cut there.
pub const TEXT_BYTES: u64 = 256;
/// From one part to the next. A number can begin right behind the limit, and still fits.
pub const PART_BYTES: u64 = 280;
/// Where `detail` has the bits for the parts.
pub const PARTS_SHIFT: u32 = 32;
/// Where it has the code of an `io::Error` that was unwrapped, or else 0.
pub const ERROR_SHIFT: u32 = 48;

/// The part with the message.
pub const MESSAGE: u64 = 0;
/// The part with the left side of a comparison. Alone, it is an error that was unwrapped.
pub const LEFT: u64 = 1;
/// The part with the right side.
pub const RIGHT: u64 = 2;

/// The text of a part, if `detail` names it and it lies in `window`.
pub fn text(window: &[u8], detail: u64, part: u64) -> Option<String> {
    if detail >> PARTS_SHIFT >> part & 1 == 0 {
        return None;
    }
    let start = u64::from(detail as u32) + part * PART_BYTES;
    let (len, rest) = window.get(start as usize..)?.split_first_chunk()?;
    let len = u64::from(u16::from_le_bytes(*len));
    let text = String::from_utf8_lossy(rest.get(..len.min(TEXT_BYTES) as usize)?);
    Some(match len > TEXT_BYTES {
        // The cut may have gone through a character.
        true => format!("{}...", text.trim_end_matches(char::REPLACEMENT_CHARACTER)),
        false => text.into_owned(),
    })
}
