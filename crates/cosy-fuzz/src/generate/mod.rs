//! Makes a case from bytes.
//!
//! A **wild** program takes any value as an address, binds views anywhere, and may have bytes changed at random. What
//! it reads into a view would be unspecified under the window's addresses, so if it has views it gets no file.
//!
//! A **tame** program reads its file into views. It masks every address and length so that window addresses never
//! reach the bytes under them.
//!
//! Either kind may have strands and shared memories.

mod operands;
mod phrases;
mod strands;

use crate::{Case, dice::Dice};
use cosy_isa::{
    AluOp, Builder, Catch, Cond, Endian, Instruction, Intrinsic, Label, Operand, Overflow, Reason,
    Reg, Span, Sqe, Step, Type, view_address,
};
use cosy_sys as sys;

const MAX_INSTRUCTIONS: usize = 24;
/// Most operands are registers below one of these. Compiled code has a place for up to seven.
const BUSY_REGS: [u8; 3] = [4, 7, 11];
const TAME_VIEWS: usize = 2;
/// Long enough for an intrinsic to work in two pieces, and short enough for ASan to need no `mmap`.
const BIG_WINDOW_BYTES: usize = 120_000;
const RANDOM_BYTES: usize = 1021;
const RARE_BYTE: u8 = 0xfe;
const TEXTS: [&[u8]; 6] = [
    b"01",
    b"-128",
    b"255",
    b"18446744073709551616",
    b"+9223372036854775807",
    b"0\x001a-00000001",
];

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

/// Bytes from so few that searches find something, and that some are numbers.
fn text(rng: &mut fastrand::Rng, len: usize) -> Vec<u8> {
    let alphabet = &b"0101a-\0\xff"[..rng.usize(1..=8)];
    let letters: [u8; 8] = std::array::from_fn(|i| alphabet[i % alphabet.len()]);
    // A long text repeats, which is quicker to make.
    let mut bytes = vec![0; len.min(RANDOM_BYTES)];
    rng.fill(&mut bytes);
    bytes
        .iter_mut()
        .for_each(|byte| *byte = letters[usize::from(*byte) % letters.len()]);
    while bytes.len() < len {
        bytes.extend_from_within(..bytes.len().min(len - bytes.len()));
    }
    for _ in 0..len.min(4) {
        bytes[rng.usize(..len)] = RARE_BYTE;
    }
    bytes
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

struct Generator<'a> {
    dice: Dice<'a>,
    b: Builder,
    busy_regs: u8,
    /// One for each instruction, and one for the epilogue.
    labels: Vec<Label>,
    at: usize,
    tame: bool,
    /// The first view, and the last that no shared memory has taken.
    tame_views: [u8; TAME_VIEWS],
    /// The sizes of the shared memories.
    shared: Vec<u64>,
    has_strands: bool,
    /// Where strands begin that arm an undo block, and where they go on.
    entries: Vec<(Label, Label)>,
    page: u64,
    /// The window's size.
    end: u64,
    /// How many of the last registers hold masked values for this instruction.
    scratch: u8,
}

impl Generator<'_> {
    fn program(&mut self) {
        TEXTS.iter().for_each(|text| _ = self.b.data(text));
        self.labels = (0..=1 + self.dice.below(MAX_INSTRUCTIONS))
            .map(|_| self.b.label())
            .collect();
        let dump = self.b.label();
        if !self.dice.one_in(4) {
            self.b.push(Instruction::Arm { target: dump });
        }
        if self.has_strands {
            self.mark_first_strand();
        }
        if self.tame {
            (0..TAME_VIEWS).for_each(|which| self.bind_tame(which));
        }
        for at in 0..self.labels.len() - 1 {
            (self.at, self.scratch) = (at, 0);
            self.b.bind(self.labels[at]);
            let instruction = self.instruction();
            self.b.push(instruction);
            self.b.stoppable(false);
        }
        self.b.bind(self.labels[self.at + 1]);
        if self.has_strands {
            self.end_strands(dump);
        }
        if self.tame {
            for (dst, view) in (self.busy_regs..).map(Reg::new).zip(self.tame_views) {
                let bytes = Span::new(view_address(view), 4 * self.page);
                self.b.intrinsic(Intrinsic::Crc32c {
                    dst,
                    bytes,
                    seed: Operand::ZERO,
                });
            }
        }
        self.b.exit(sys::COSY_MAX_VALUES as u8);
        // This shows the registers of a run that fails.
        self.b.bind(dump);
        for number in 1..self.busy_regs {
            match self.has_strands {
                true => self.mix_in(Reg::new(number)),
                false => self.b.store(Type::U64, 8 * number, Reg::new(number)),
            }
        }
    }

    fn bind_tame(&mut self, which: usize) {
        let range = Span::new((6 + 4 * which as u64) * self.page, 4 * self.page);
        self.b.push(Instruction::View {
            view: self.tame_views[which],
            range,
        });
    }

    fn instruction(&mut self) -> Instruction {
        let (ty, endian) = (self.ty(), self.endian());
        if self.has_strands && self.dice.one_in(2) {
            return self.about_strands();
        }
        match self
            .dice
            .below(if self.shared.is_empty() { 43 } else { 52 })
        {
            42.. => self.atomic(ty),
            32..36 => self.bounded_access(ty),
            36..38 => self.neighbours(ty),
            38..40 => self.chained_sums(ty),
            40..42 => self.extreme_sum(ty),
            0..9 => self.alu(ty),
            9..11 => Instruction::Branch {
                cond: self.dice.pick(Cond::ALL),
                ty,
                a: self.reg(),
                b: self.operand(),
                target: self.target(),
            },
            11 => {
                let counter = Reg::new(self.reg().number().max(1));
                let target = self.labels[self.dice.below(self.at + 1)];
                Instruction::Loop {
                    ty,
                    counter,
                    limit: self.operand(),
                    target,
                }
            }
            12..15 => {
                let (base, offset) = self.access();
                Instruction::Load {
                    ty,
                    endian,
                    dst: self.reg(),
                    base,
                    offset,
                }
            }
            15..17 => {
                let (base, offset) = self.access();
                Instruction::Store {
                    ty,
                    endian,
                    base,
                    offset,
                    value: self.reg(),
                }
            }
            17..24 => Instruction::Intrinsic(self.intrinsic(ty, endian)),
            24..29 => self.step(),
            29 if self.tame => {
                let which = self.dice.below(TAME_VIEWS);
                self.bind_tame(which);
                let to = Span::new(view_address(self.tame_views[which]), 4 * self.page);
                Instruction::Intrinsic(Intrinsic::Fill {
                    to,
                    byte: self.operand(),
                })
            }
            29 => Instruction::View {
                view: self.dice.pick(&[0, 0, 1, 4, 5]),
                range: self.span(),
            },
            _ => self.control(ty),
        }
    }

    fn alu(&mut self, ty: Type) -> Instruction {
        let op = self.dice.pick(AluOp::ALL);
        let overflow = match self.dice.below(if op.can_overflow() { 4 } else { 1 }) {
            2 => Overflow::Trap,
            3 => Overflow::Jump(self.target()),
            _ => Overflow::Wrap,
        };
        let a = if op == AluOp::Mov {
            Reg::ZERO
        } else {
            self.reg()
        };
        let b = if op.is_unary() {
            Operand::ZERO
        } else {
            self.operand()
        };
        Instruction::Alu {
            op,
            ty,
            overflow,
            dst: self.reg(),
            a,
            b,
        }
    }

    fn control(&mut self, ty: Type) -> Instruction {
        match self.dice.below(12) {
            0 => Instruction::Jump {
                target: self.target(),
            },
            1..3 => Instruction::Call {
                target: self.target(),
            },
            3 => Instruction::Return,
            4..6 => Instruction::Arm {
                target: self.target(),
            },
            6 => Instruction::Disarm,
            7 => Instruction::Exit {
                results: self.dice.below(17) as u8,
                files: self.dice.pick(&[0, 1 << 16]).into(),
            },
            8 => Instruction::Fail {
                errno: self.operand(),
                detail: self.operand(),
            },
            _ => {
                let reason = self.dice.pick(&[
                    Reason::Overflow,
                    Reason::DivideByZero,
                    Reason::BadIndex,
                    Reason::Panic,
                ]);
                Instruction::Assert {
                    cond: self.dice.pick(Cond::ALL),
                    ty,
                    a: self.reg(),
                    b: self.operand(),
                    reason,
                }
            }
        }
    }

    fn intrinsic(&mut self, ty: Type, endian: Endian) -> Intrinsic {
        let (dst, range) = (self.reg(), self.span());
        match self.dice.below(10) {
            0 => Intrinsic::Copy {
                to: range,
                from: self.address(),
            },
            1 => Intrinsic::Fill {
                to: range,
                byte: self.operand(),
            },
            2 => Intrinsic::Compare {
                dst,
                left: range,
                right: self.span(),
            },
            3 => Intrinsic::FindByte {
                dst,
                haystack: range,
                byte: self.dice.pick(&[b'1', b'a', 0, RARE_BYTE]).into(),
            },
            4..6 => Intrinsic::Find {
                dst,
                haystack: range,
                needle: self.span(),
            },
            6 => {
                let (count, stride) = match self.tame || !self.dice.one_in(4) {
                    true => (
                        self.dice.below(self.page as usize / 4).into(),
                        self.dice.below(12).into(),
                    ),
                    false => (range.len, self.operand()),
                };
                Intrinsic::Search {
                    dst,
                    ty,
                    endian,
                    inclusive: self.dice.one_in(2),
                    keys: range.addr,
                    count,
                    stride,
                    key: self.operand(),
                }
            }
            7 => Intrinsic::Crc32c {
                dst,
                bytes: range,
                seed: self.operand(),
            },
            8 => Intrinsic::Format {
                dst,
                ty,
                to: range,
                value: self.operand(),
            },
            _ => {
                let text = if self.dice.one_in(2) {
                    range
                } else {
                    self.b.data(self.dice.pick(&TEXTS))
                };
                Intrinsic::Parse {
                    dst,
                    ty,
                    text,
                    invalid: self.target(),
                }
            }
        }
    }

    fn step(&mut self) -> Instruction {
        let file = if self.dice.one_in(16) {
            self.reg().into()
        } else {
            Operand::ZERO
        };
        let mut buffer = self.span();
        buffer.len.imm &= u64::from(u32::MAX);
        if self.tame && !self.dice.one_in(3) {
            buffer.addr = view_address(self.dice.pick(&self.tame_views)).into();
        }
        let offset = match self.dice.below(8) {
            0..2 => None,
            2 => Some(self.operand()),
            _ => Some(self.offset().into()),
        };
        let all = self.dice.one_in(4);
        let step = match self.dice.below(16) {
            0..10 => Step::Read {
                file,
                buffer,
                offset,
                all,
            },
            10..14 => Step::Write {
                file,
                buffer,
                offset,
                all,
            },
            14 => Step::Nop,
            _ => self.dice.pick(&[Step::Getpid, Step::Close { file }]),
        };
        self.with_parts(step)
    }

    fn with_parts(&mut self, step: Step) -> Instruction {
        let timeout = self.dice.one_in(8).then(|| self.operand());
        let catch = self.dice.one_in(2).then(|| Catch {
            progress: self.reg(),
            target: self.target(),
        });
        let is_stoppable = step.is_io() && self.dice.one_in(if self.has_strands { 2 } else { 16 });
        self.b.stoppable(is_stoppable);
        Instruction::Step {
            step,
            timeout,
            dst: self.reg(),
            catch,
        }
    }
}
