//! Reads into a view that span pages and folios.

use std::fs::File;

use cosy_isa::{AluOp, Cond, Instruction, Span, Step, Type, view_address};

use crate::parts::{R1, R2, R3, R4, build};
use crate::rig::Rig;
use crate::run::{Ending, Run};

/// The longest read that is lent.
pub const SPAN_BYTES: usize = 256 << 10;
/// Loads this far apart fall across some page boundaries, and take less than a slice.
const STRIDE: usize = 61;

/// What became of the pages of a read.
#[derive(Debug, PartialEq)]
pub enum Pages {
    Copied,
    /// Loads beyond the contiguous part then had them copied.
    LentAtFirst,
    Lent,
}

/// Reads `len` bytes at `offset` of `file`, which holds `bytes`, into a view, and checks words all over it.
///
/// Writeback and reclaim can take a page at any moment, and the kernel rightly copies then. So a
/// read counts as copied only if it is so on several tries.
#[track_caller]
pub fn scan_span(rig: &mut Rig, file: &File, bytes: &[u8], offset: usize, len: usize) -> Pages {
    for _ in 0..3 {
        match scan_once(rig, file, bytes, offset, len) {
            Pages::Copied => file.sync_data().unwrap(),
            pages => return pages,
        }
    }
    Pages::Copied
}

#[track_caller]
fn scan_once(rig: &mut Rig, file: &File, bytes: &[u8], offset: usize, len: usize) -> Pages {
    let (view, range) = (view_address(0), Span::new(0, SPAN_BYTES));
    let program = build(|b| {
        b.push(Instruction::View { view: 0, range });
        b.step(R1, Step::read_at(0, Span::new(view, len), offset));
        let top = b.here();
        b.load(Type::U64, R4, R3 + view as i64);
        b.wrapping(AluOp::Mul, Type::U64, R2, R2, 31);
        b.wrapping(AluOp::Add, Type::U64, R2, R2, R4);
        b.mov(R3, R3 + STRIDE as i64);
        b.branch(Cond::Le, Type::U64, R3, R1 + -8i64, top);
        b.exit(2);
    });
    let wanted = &bytes[offset..bytes.len().min(offset + len)];
    let words = wanted.array_windows().step_by(STRIDE);
    let hash = words.fold(0u64, |hash, word| {
        (hash.wrapping_mul(31)).wrapping_add(u64::from_le_bytes(*word))
    });

    let marker = wanted[..8].iter().map(|byte| !byte).collect::<Vec<_>>();
    rig.window.write(0, &marker);
    let before = rig.counter("CosySharedReads");
    let found = rig.run(&Run::new(0).file(file), &program).values();
    assert_eq!(found, [wanted.len() as u64, hash], "{len} at {offset}");
    // The ABI leaves these bytes unspecified. That they are untouched shows that nothing was copied.
    match (
        rig.counter("CosySharedReads") - before,
        rig.window.read(0, 8) == marker,
    ) {
        (0, _) => Pages::Copied,
        (_, false) => Pages::LentAtFirst,
        (_, true) => Pages::Lent,
    }
}
