//! Builds a program from instructions.

use crate::bounds::BoundsCheck;
use crate::codes::{AluOp, Cond, Type};
use crate::encode;
use crate::instruction::{Catch, Endian, Instruction, Intrinsic, Label, Overflow};
use crate::operand::{DATA_ADDRESS, Operand, Reg, Span};
use crate::program::{MAX_ALIGN, Place, Program};
use crate::sqe::insn::{B, TARGET};
use crate::step::Step;
use crate::verify::verify;
use cosy_sys as sys;
use std::{collections::HashMap, fmt, panic};

/// Why [`Builder::finish`] made no program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BuildError {
    /// The source line of the mistake, or 0 if it has none.
    pub line: u32,
    /// The column in that line.
    pub column: u32,
    /// The mistake in words.
    pub message: String,
}

impl fmt::Display for BuildError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.message),
            line => write!(f, "line {line}: {}", self.message),
        }
    }
}

impl std::error::Error for BuildError {}

/// A use of a label, which is filled in at the end.
#[derive(Debug)]
struct Fixup {
    sqe: usize,
    label: Label,
    /// `None` for the SQE's target. Otherwise the index is shifted by this and added to operand B.
    shift: Option<u32>,
}

/// Builds a [`Program`].
///
/// Each instruction remembers the line that added it, so a run's failure points at your code. Mistakes are kept until
/// [`finish`](Self::finish), which reports the first.
#[derive(Debug)]
pub struct Builder {
    program: Program,
    labels: Vec<Option<u32>>,
    fixups: Vec<Fixup>,
    data: Vec<u8>,
    data_offsets: HashMap<Vec<u8>, usize>,
    operations: HashMap<String, u32>,
    /// The line, column and operation that [`Builder::locate`] gave.
    located: Option<(u32, u32, u32)>,
    is_stoppable: bool,
    error: Option<BuildError>,
}

impl Builder {
    /// Starts an empty program.
    #[track_caller]
    pub fn new(name: &str) -> Self {
        let mut program = Program::from_sqes(name, Vec::new(), 0);
        program.file = panic::Location::caller().file().to_owned();
        Self {
            program,
            labels: Vec::new(),
            fixups: Vec::new(),
            data: Vec::new(),
            data_offsets: HashMap::new(),
            operations: HashMap::new(),
            located: None,
            is_stoppable: false,
            error: None,
        }
    }

    /// Names the source file, in place of the one that called [`Builder::new`].
    pub fn set_file(&mut self, file: &str) {
        file.clone_into(&mut self.program.file);
    }

    /// Gives the source of the instructions that follow, in place of the lines that add them.
    pub fn locate(&mut self, line: u32, column: u32, operation: &str) {
        self.located = Some((line, column, self.operation(operation)));
    }

    /// The index of the next SQE.
    #[doc(hidden)]
    pub fn next_index(&self) -> u32 {
        self.program.sqes.len() as u32
    }

    /// Says what the next instruction, an `ASSERT`, checks.
    #[doc(hidden)]
    pub fn describe(&mut self, check: BoundsCheck) {
        self.program.bounds_checks.push((self.next_index(), check));
    }

    /// Says whether the steps from here on fail with `COSY_ERROR_STOPPED` once their strand has been
    /// [stopped](Instruction::Stop). At first they do not.
    pub fn stoppable(&mut self, is_stoppable: bool) {
        self.is_stoppable = is_stoppable;
    }

    /// Makes a label, to be bound later.
    pub fn label(&mut self) -> Label {
        self.labels.push(None);
        Label(self.labels.len() as u32 - 1)
    }

    /// Binds `label` to the next instruction.
    #[track_caller]
    pub fn bind(&mut self, label: Label) {
        match self.labels.get_mut(label.0 as usize) {
            Some(place @ None) => *place = Some(self.program.sqes.len() as u32),
            Some(_) => self.refuse("the label is bound twice".to_owned()),
            None => self.refuse("the label belongs to another builder".to_owned()),
        }
    }

    /// Makes a label that is bound to the next instruction.
    pub fn here(&mut self) -> Label {
        let label = self.label();
        self.bind(label);
        label
    }

    /// Puts `bytes` in the program's read-only data, once however often it is asked.
    pub fn data(&mut self, bytes: &[u8]) -> Span {
        let offset = *self.data_offsets.entry(bytes.to_vec()).or_insert_with(|| {
            self.data.extend(bytes);
            self.data.len() - bytes.len()
        });
        Span::new(DATA_ADDRESS + offset as u64, bytes.len())
    }

    /// Reserves `bytes` of the window, from address 0 up. Their content is unspecified when a run starts.
    ///
    /// `align` is a power of two, at most 4,096.
    #[track_caller]
    pub fn reserve(&mut self, bytes: u32, align: u32) -> Span {
        if !align.is_power_of_two() || align > MAX_ALIGN {
            self.refuse(format!(
                "an alignment is a power of two up to {MAX_ALIGN}, not {align}"
            ));
            return Span::default();
        }
        let start = self.program.memory_bytes.next_multiple_of(align);
        match start.checked_add(bytes) {
            Some(end @ ..=sys::COSY_MAX_WINDOW) => self.program.memory_bytes = end,
            _ => self.refuse(format!(
                "a program has at most {} bytes of memory",
                sys::COSY_MAX_WINDOW
            )),
        }
        self.program.memory_align = self.program.memory_align.max(align);
        Span::new(start, bytes)
    }

    /// Adds any instruction. The methods below are short for the common ones.
    #[track_caller]
    pub fn push(&mut self, instruction: Instruction) {
        let first = self.program.sqes.len() as u32;
        if let Err(message) =
            encode::instruction(&instruction, self.is_stoppable, &mut self.program.sqes)
        {
            return self.refuse(message);
        }
        if let Some(label) = instruction.target() {
            self.fixups.push(Fixup {
                sqe: self.program.sqes.len() - 1,
                label,
                shift: None,
            });
        }
        let (line, column) = self.position();
        let operation = match (self.located, &instruction) {
            (Some((.., operation)), _) => operation,
            (None, Instruction::Step { step, .. }) => self.operation(step.name()),
            (None, _) => self.operation(""),
        };
        let place = Place {
            first,
            line,
            column,
            operation,
        };
        if self
            .program
            .places
            .last()
            .is_none_or(|&last| Place { first, ..last } != place)
        {
            self.program.places.push(place);
        }
    }

    /// Adds an `Alu` or a `Fail`, with `index << shift` added to its `b` or `detail`. `index` is that of the SQE at
    /// `label`. This is how a program names the SQE to blame for an error that it raises again.
    #[doc(hidden)]
    #[track_caller]
    pub fn push_with_index(&mut self, instruction: Instruction, label: Label, shift: u32) {
        if !matches!(
            instruction,
            Instruction::Alu { .. } | Instruction::Fail { .. }
        ) || shift >= u64::BITS
        {
            return self
                .refuse("an index goes in an Alu or a Fail, shifted by less than 64".to_owned());
        }
        self.fixups.push(Fixup {
            sqe: self.program.sqes.len(),
            label,
            shift: Some(shift),
        });
        self.push(instruction);
    }

    /// `dst = value`
    #[track_caller]
    pub fn mov(&mut self, dst: Reg, value: impl Into<Operand>) {
        self.wrapping(AluOp::Mov, Type::U64, dst, Reg::ZERO, value);
    }

    /// `dst = a op b`. An overflow ends the run.
    #[track_caller]
    pub fn alu(&mut self, op: AluOp, ty: Type, dst: Reg, a: Reg, b: impl Into<Operand>) {
        let overflow = if op.can_overflow() {
            Overflow::Trap
        } else {
            Overflow::Wrap
        };
        self.push(Instruction::Alu {
            op,
            ty,
            overflow,
            dst,
            a,
            b: b.into(),
        });
    }

    /// `dst = a op b`, wrapped to `ty`.
    #[track_caller]
    pub fn wrapping(&mut self, op: AluOp, ty: Type, dst: Reg, a: Reg, b: impl Into<Operand>) {
        self.push(Instruction::Alu {
            op,
            ty,
            overflow: Overflow::Wrap,
            dst,
            a,
            b: b.into(),
        });
    }

    /// Jumps to `target`.
    #[track_caller]
    pub fn jump(&mut self, target: Label) {
        self.push(Instruction::Jump { target });
    }

    /// Jumps to `target` if `a cond b`.
    #[track_caller]
    pub fn branch(&mut self, cond: Cond, ty: Type, a: Reg, b: impl Into<Operand>, target: Label) {
        self.push(Instruction::Branch {
            cond,
            ty,
            a,
            b: b.into(),
            target,
        });
    }

    /// Adds 1 to `counter`, and jumps to `target` if it is below `limit`, unsigned.
    #[track_caller]
    pub fn repeat(&mut self, counter: Reg, limit: impl Into<Operand>, target: Label) {
        self.push(Instruction::Loop {
            ty: Type::U64,
            counter,
            limit: limit.into(),
            target,
        });
    }

    /// Loads a little-endian `ty` from `address`.
    #[track_caller]
    pub fn load(&mut self, ty: Type, dst: Reg, address: impl Into<Operand>) {
        self.push(Instruction::Load {
            ty,
            endian: Endian::Little,
            dst,
            base: Reg::ZERO,
            offset: address.into(),
        });
    }

    /// Stores `value` as a little-endian `ty` at `address`.
    #[track_caller]
    pub fn store(&mut self, ty: Type, address: impl Into<Operand>, value: Reg) {
        self.push(Instruction::Store {
            ty,
            endian: Endian::Little,
            base: Reg::ZERO,
            offset: address.into(),
            value,
        });
    }

    /// Does native work on a range of bytes.
    #[track_caller]
    pub fn intrinsic(&mut self, intrinsic: Intrinsic) {
        self.push(Instruction::Intrinsic(intrinsic));
    }

    /// Does `step` and puts its result in `dst`, which may be [`Reg::ZERO`]. A failure ends the run.
    #[track_caller]
    pub fn step(&mut self, dst: Reg, step: Step) {
        self.push(Instruction::Step {
            step,
            timeout: None,
            dst,
            catch: None,
        });
    }

    /// As [`step`](Self::step), but a failure jumps to `handler` with the negative errno in `dst`.
    #[track_caller]
    pub fn try_step(&mut self, dst: Reg, step: Step, handler: Label) {
        let catch = Some(Catch {
            progress: Reg::ZERO,
            target: handler,
        });
        self.push(Instruction::Step {
            step,
            timeout: None,
            dst,
            catch,
        });
    }

    /// Succeeds with registers 1 to `results`.
    #[track_caller]
    pub fn exit(&mut self, results: u8) {
        self.push(Instruction::Exit {
            results,
            files: Operand::ZERO,
        });
    }

    /// Resolves the labels, appends the data and verifies the program.
    ///
    /// # Errors
    /// The first mistake, with its source line.
    pub fn finish(mut self) -> Result<Program, BuildError> {
        if self.program.sqes.is_empty() {
            self.exit(0);
        }
        if let Some(error) = self.error {
            return Err(error);
        }
        let mut program = self.program;
        for Fixup { sqe, label, shift } in self.fixups {
            let Some(&Some(index)) = self.labels.get(label.0 as usize) else {
                return Err(error_at(
                    &program,
                    sqe as u32,
                    "the label is never bound".to_owned(),
                ));
            };
            let sqe = &mut program.sqes[sqe];
            match shift {
                None => sqe.set(TARGET, index),
                Some(shift) => sqe.set(
                    B.imm,
                    sqe.get(B.imm).wrapping_add(u64::from(index) << shift),
                ),
            };
        }
        program.sqes.extend(encode::data(&self.data));
        match verify(&program.sqes) {
            Ok(_) => Ok(program),
            Err(refusal) => Err(error_at(&program, refusal.index, refusal.message)),
        }
    }

    fn operation(&mut self, name: &str) -> u32 {
        if let Some(&index) = self.operations.get(name) {
            return index;
        }
        let index = self.program.operations.len() as u32;
        self.program.operations.push(name.to_owned());
        self.operations.insert(name.to_owned(), index);
        index
    }

    #[track_caller]
    fn position(&self) -> (u32, u32) {
        let caller = panic::Location::caller();
        self.located
            .map_or((caller.line(), caller.column()), |(line, column, _)| {
                (line, column)
            })
    }

    #[track_caller]
    fn refuse(&mut self, message: String) {
        let (line, column) = self.position();
        self.error.get_or_insert(BuildError {
            line,
            column,
            message,
        });
    }
}

fn error_at(program: &Program, index: u32, message: String) -> BuildError {
    let (line, column) = program
        .location(index)
        .map_or((0, 0), |at| (at.line, at.column));
    BuildError {
        line,
        column,
        message,
    }
}
