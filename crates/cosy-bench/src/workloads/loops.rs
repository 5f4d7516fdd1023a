//! The `loop-` rows, which only compute: one run for each pass, against the same text as Rust.

use std::cell::RefCell;
use std::hint::black_box;

use anyhow::Result;
use cosy::Compound;
use cosy_bench_twins::loops::{self, compound};

use super::peer::RUST;
use crate::fixture::{self, checksum_of_list};
use crate::measure::{Bench, COSY, Measured, Row};

const BYTES: usize = 256 << 10;
const ITEMS: usize = 16 << 10;

fn over_bytes<T: Into<u64>>(
    bench: &Bench<'_>,
    bytes: &[u8],
    compound: fn(&[u8]) -> Compound<'_, T>,
    rust: fn(&[u8]) -> T,
) -> Result<Measured> {
    Row::new(bytes.len())
        .variant(COSY, || {
            Ok(bench.ring.run_blocking(compound(bytes))?.into())
        })
        .variant(RUST, || Ok(rust(black_box(bytes)).into()))
        .measure(bench)
}

pub fn hash(bench: &Bench<'_>) -> Result<Measured> {
    let bytes = fixture::noise(1, bench.scaled(BYTES));
    over_bytes(bench, &bytes, compound::hash, loops::hash)
}

pub fn crc(bench: &Bench<'_>) -> Result<Measured> {
    let bytes = fixture::noise(1, bench.scaled(BYTES));
    over_bytes(bench, &bytes, compound::crc, loops::crc)
}

/// The numbers have 1 to 32 bits, each as often.
pub fn varints(bench: &Bench<'_>) -> Result<Measured> {
    let (mut bytes, mut random) = (Vec::new(), fastrand::Rng::with_seed(1));
    while bytes.len() < bench.scaled(BYTES) {
        let mut value = random.u32(..) >> random.u32(..32);
        while value >= 0x80 {
            bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        bytes.push(value as u8);
    }
    over_bytes(bench, &bytes, compound::varints, loops::varints)
}

pub fn states(bench: &Bench<'_>) -> Result<Measured> {
    const WORDS: [&str; 8] = [
        "set ",
        "listen_address ",
        "8080\n",
        "include ",
        "/etc/service/main.conf\n",
        "\"two words\" ",
        "\"a \\\"quoted\\\" name\"\n",
        "    ",
    ];
    let (mut text, mut random) = (String::new(), fastrand::Rng::with_seed(1));
    while text.len() < bench.scaled(BYTES) {
        text += WORDS[random.usize(..WORDS.len())];
    }
    over_bytes(bench, text.as_bytes(), compound::words, loops::words)
}

pub fn sort(bench: &Bench<'_>) -> Result<Measured> {
    let items = &RefCell::new(vec![0; bench.scaled(ITEMS)]);
    let count = items.borrow().len();
    Row::new(count)
        .reset(|| {
            let mut random = fastrand::Rng::with_seed(1);
            items.borrow_mut().fill_with(|| random.u32(..));
            Ok(())
        })
        .digest(|| Ok(checksum_of_list(&items.borrow()) as u32))
        .variant(COSY, || {
            let items = &mut items.borrow_mut();
            bench.ring.run_blocking(compound::sort(items))?;
            Ok(0)
        })
        .variant(RUST, || {
            loops::sort(&mut items.borrow_mut());
            Ok(0)
        })
        .measure(bench)
}
