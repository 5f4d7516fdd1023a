//! The values of options that name one of a few things.

use anyhow::{Context, Result, ensure};

use super::value::{MAX_BYTES, Value};

#[derive(Clone, Copy, PartialEq, Default)]
pub enum IoEngine {
    #[default]
    Cosy,
    Psync,
    Sync,
    Uring,
    Aio,
}

const IO_ENGINES: [(&str, IoEngine); 5] = [
    ("cosy", IoEngine::Cosy),
    ("psync", IoEngine::Psync),
    ("sync", IoEngine::Sync),
    ("io_uring", IoEngine::Uring),
    ("libaio", IoEngine::Aio),
];

impl IoEngine {
    pub fn parse(text: &str) -> Result<IoEngine> {
        let kb_base = 1024;
        Value { text, kb_base }.choice(&IO_ENGINES)
    }

    pub fn name(self) -> &'static str {
        IO_ENGINES[self as usize].0
    }
}

/// The value of `rw`.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub name: &'static str,
    pub reads: bool,
    pub writes: bool,
    pub random: bool,
    /// The bytes between the end of a sequential I/O and the start of the next.
    pub stride: i64,
    /// The I/Os for which a random job draws one offset.
    pub ios_per_draw: u64,
}

const fn pattern(name: &'static str, [reads, writes, random]: [u8; 3]) -> (&'static str, Pattern) {
    let pattern = Pattern {
        name,
        reads: reads == 1,
        writes: writes == 1,
        random: random == 1,
        stride: 0,
        ios_per_draw: 1,
    };
    (name, pattern)
}

const PATTERNS: [(&str, Pattern); 7] = [
    pattern("read", [1, 0, 0]),
    pattern("write", [0, 1, 0]),
    pattern("rw", [1, 1, 0]),
    pattern("readwrite", [1, 1, 0]),
    pattern("randread", [1, 0, 1]),
    pattern("randwrite", [0, 1, 1]),
    pattern("randrw", [1, 1, 1]),
];

impl Default for Pattern {
    fn default() -> Pattern {
        PATTERNS[0].1
    }
}

impl Pattern {
    pub fn parse(value: Value<'_>) -> Result<Pattern> {
        let (name, suffix) = value.split(':');
        let mut pattern = name.choice(&PATTERNS)?;
        match suffix {
            None => {}
            Some(count) if pattern.random => {
                // fio would take `4k` as 4.
                ensure!(
                    count.text.bytes().all(|byte| byte.is_ascii_digit()),
                    "a random job takes a count of I/Os behind the colon, without a unit or sign"
                );
                pattern.ios_per_draw = count.number(1..=i32::MAX as u64)?;
            }
            Some(stride) => {
                let text = stride.text.strip_prefix(['-', '+']).unwrap_or(stride.text);
                let bytes = Value { text, ..stride }.number(0..=MAX_BYTES);
                let sign = if stride.text.starts_with('-') { -1 } else { 1 };
                pattern.stride = sign * bytes.context("the stride")? as i64;
            }
        }
        Ok(pattern)
    }
}

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Generator {
    #[default]
    Tausworthe,
    Tausworthe64,
    Lfsr,
}

pub const GENERATORS: [(&str, Generator); 3] = [
    ("tausworthe", Generator::Tausworthe),
    ("tausworthe64", Generator::Tausworthe64),
    ("lfsr", Generator::Lfsr),
];

/// The jobs that `exitall` ends.
#[derive(Clone, Copy, Default)]
pub enum Exit {
    #[default]
    Group,
    Running,
    All,
}

pub const EXITS: [(&str, Exit); 3] = [
    ("group", Exit::Group),
    ("stonewall", Exit::Running),
    ("all", Exit::All),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Checksum {
    Crc32c,
    Md5,
}

pub const CHECKSUMS: [(&str, Option<Checksum>); 5] = [
    ("crc32c", Some(Checksum::Crc32c)),
    ("crc32c-intel", Some(Checksum::Crc32c)),
    ("md5", Some(Checksum::Md5)),
    ("none", None),
    ("0", None),
];

pub const SYNC_FLAGS: [(&str, i32); 5] = [
    ("none", 0),
    ("0", 0),
    ("sync", libc::O_SYNC),
    ("1", libc::O_SYNC),
    ("dsync", libc::O_DSYNC),
];

pub const FALLOCATE: [(&str, bool); 5] = [
    ("native", true),
    ("posix", true),
    ("1", true),
    ("none", false),
    ("0", false),
];
