//! Makes a case from bytes.
//!
//! A **wild** program takes any value as an address, binds views anywhere, and may have bytes changed at random. What
//! it reads into a view would be unspecified under the window's addresses, so if it has views it gets no file.
//!
//! A **tame** program reads its file into views. It masks every address and length so that window addresses never
//! reach the bytes under them.
//!
//! Either kind may have strands and shared memories.

mod generator;
mod instructions;
mod operands;
mod phrases;
mod strands;
mod texts;

use cosy_isa::{Builder, Sqe};
use cosy_sys as sys;

use crate::case::Case;
use crate::dice::Dice;
use generator::{Generator, TAME_VIEWS};
use texts::{TEXTS, text};

/// Most operands are registers below one of these. Compiled code has a place for up to seven.
const BUSY_REGS: [u8; 3] = [4, 7, 11];
/// Long enough for an intrinsic to work in two pieces, and short enough for ASan to need no `mmap`.
const BIG_WINDOW_BYTES: usize = 120_000;

/// `page` is the size of a page, a power of two. Views and files are a few pages long.
pub fn generate(bytes: &[u8], page: usize) -> Case {
    let mut dice = Dice(bytes);
    let tame = dice.one_in(3);
    let mutations = if tame {
        0
    } else {
        dice.pick(&[0, 0, 0, 0, 1, 1, 2, 6])
    };
    let window_bytes = match dice.below(64) {
        _ if tame => (6 + 4 * TAME_VIEWS) * page,
        63 => BIG_WINDOW_BYTES,
        60..63 => size_of::<sys::cosy_frame>(),
        size => 6 * page + 8 * size,
    };
    let mut rng = fastrand::Rng::with_seed(dice.byte().into());
    let (window, file) = (
        text(&mut rng, window_bytes),
        text(&mut rng, dice.below(5 * page)),
    );
    let memories = match dice.below(8) {
        0..5 => 0,
        5..7 => 1,
        _ => 1 + dice.below(sys::COSY_MAX_SHARED as usize - usize::from(tame) * TAME_VIEWS),
    };
    let shared = Vec::from_iter((0..memories).map(|_| {
        let len = dice.pick(&[1, 8, 21, 3 * page, 3 * page, 6 * page, 6 * page + 3]);
        text(&mut rng, len)
    }));
    let has_strands = dice.one_in(3);
    let (turns, strand_room) = match has_strands {
        true => (
            dice.word() & dice.word(),
            if dice.one_in(16) {
                dice.below(4) as u32
            } else {
                u32::MAX
            },
        ),
        false => (0, u32::MAX),
    };

    let mut g = Generator {
        tame_views: [
            0,
            (sys::COSY_MAX_VIEWS as usize - 1).saturating_sub(memories) as u8,
        ],
        shared: shared.iter().map(|it| it.len() as u64).collect(),
        has_strands,
        entries: Vec::new(),
        busy_regs: dice.pick(&BUSY_REGS),
        dice,
        b: Builder::new("random"),
        labels: Vec::new(),
        at: 0,
        tame,
        page: page as u64,
        end: window_bytes as u64,
        scratch: 0,
    };
    let values = (0..g.dice.below(g.busy_regs.into()))
        .map(|_| g.constant())
        .collect();
    g.program();
    let mut sqes =
        g.b.finish()
            .expect("the generator makes valid programs")
            .sqes()
            .to_vec();
    for _ in 0..mutations {
        mutate(&mut g.dice, &mut sqes);
    }
    let has_views = sqes
        .iter()
        .any(|sqe| u32::from(sqe.opcode()) == sys::COSY_OP_VIEW);
    let specified_bytes = if tame { 6 * page } else { window_bytes };
    Case {
        sqes,
        values,
        window,
        file: (tame || !has_views).then_some(file),
        shared,
        turns,
        strand_room,
        specified_bytes,
    }
}

/// The length of the data region, if no text is in it twice.
fn data_bytes() -> u64 {
    TEXTS.iter().map(|text| text.len() as u64).sum()
}

fn mutate(dice: &mut Dice, sqes: &mut Vec<Sqe>) {
    let (at, other) = (dice.below(sqes.len()), dice.below(sqes.len()));
    match dice.below(12) {
        0 => sqes.swap(at, other),
        1 => sqes.insert(at, sqes[other]),
        2 => sqes.truncate(at + 1),
        3 => sqes[at].0[0] = dice.byte(),
        4..8 => {
            let opcode = if dice.one_in(2) {
                dice.below(64)
            } else {
                255 - dice.below(64)
            };
            sqes[at] = sparse(dice, opcode as u8, 4);
            if at > 0 && dice.one_in(2) {
                sqes[at - 1] = sparse(dice, sys::COSY_OP_FORWARD as u8, 1);
            }
        }
        _ => sqes[at].0[dice.below(Sqe::BYTES)] = dice.byte() >> dice.below(8),
    }
}

/// An SQE with few fields set, which has a fair chance to be valid. They are among the first 16, of `width` bytes each.
fn sparse(dice: &mut Dice, opcode: u8, width: usize) -> Sqe {
    let mut sqe = Sqe::new(opcode);
    for _ in 0..dice.below(3) {
        sqe.0[width * (1 + dice.below(15))] = dice.byte() >> dice.below(8);
    }
    sqe
}
