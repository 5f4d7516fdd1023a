//! The state of code generation, and the way from variables to registers.

use cosy_isa::{self as isa, AluOp, BuildError, Endian, Instruction, Label, Program, Reg, Type};

use super::addresses::Addresses;
use super::hints::{Hint, Hints, Regions};
use super::places::{Allocation, Place, TAG, scratch};
use crate::ir::{Module, Object, Operand, Var};

/// The index of the SQE to blame, plus 1, is in the high half of an error's detail.
pub(super) const BLAME_SHIFT: u32 = 32;

/// The content of a place plus a constant, and perhaps plus the blame for a label.
#[derive(Clone, Copy)]
pub(super) struct Source {
    pub place: Place,
    pub offset: u64,
    pub blame: Option<Label>,
}

/// The code that turns what a failed step captures into an errno and a detail.
pub(super) struct Handler {
    pub label: Label,
    pub location: u32,
    /// The step's first SQE, and how many more there are before the one to blame.
    pub step: (Label, u64),
    pub errno: (Var, Reg),
    pub detail: (Var, Reg),
    pub onward: Label,
}

impl From<Place> for Source {
    fn from(place: Place) -> Source {
        Source {
            place,
            offset: 0,
            blame: None,
        }
    }
}

pub(super) struct Writer<'a> {
    pub module: &'a Module,
    pub allocations: &'a [Allocation],
    pub addresses: Addresses,
    pub builder: isa::Builder,
    pub regions: Regions,
    pub hints: Hints,
    /// The index of the function that is being written.
    pub current: usize,
    /// Where each function starts.
    pub functions: Vec<Label>,
    /// The allocation of the function that is being written.
    pub allocation: &'a Allocation,
    /// The error paths of that function's steps, which follow it.
    pub handlers: Vec<Handler>,
    /// Per symbol that blames a location, an instruction that is there only to have that location.
    blamed: Vec<Option<Label>>,
    location: u32,
    /// How many scratch registers the current instruction has taken.
    pub scratch_taken: u8,
}

impl<'a> Writer<'a> {
    pub fn new(
        module: &'a Module,
        allocations: &'a [Allocation],
        addresses: Addresses,
        regions: Regions,
        mut builder: isa::Builder,
    ) -> Writer<'a> {
        Writer {
            module,
            allocations,
            addresses,
            functions: module.functions.iter().map(|_| builder.label()).collect(),
            builder,
            regions,
            hints: Hints {
                slices: module
                    .slices
                    .iter()
                    .fold(0, |set, it| set | 1 << it.parameter),
                ..Hints::default()
            },
            current: 0,
            allocation: &allocations[0],
            handlers: Vec::new(),
            blamed: vec![None; module.objects.len()],
            location: u32::MAX,
            scratch_taken: 0,
        }
    }

    pub fn finish(mut self) -> Result<(Program, Hints), BuildError> {
        for (object, label) in self
            .module
            .objects
            .iter()
            .zip(std::mem::take(&mut self.blamed))
        {
            if let (&Object::Blame(location), Some(label)) = (object, label) {
                self.begin(location);
                self.builder.bind(label);
                self.builder.push(Instruction::Return);
            }
        }
        Ok((self.builder.finish()?, self.hints))
    }

    /// Tells the writer of Rust about the next instruction.
    pub fn hint(&mut self, hint: Hint) {
        self.hints.set(self.builder.next_index(), hint);
    }

    /// Starts on the code for one instruction.
    pub fn begin(&mut self, location: u32) {
        self.scratch_taken = 0;
        if std::mem::replace(&mut self.location, location) != location {
            let location = &self.module.locations[location as usize];
            self.builder
                .locate(location.line, location.column, &location.operation);
        }
    }

    pub fn place(&self, var: Var) -> Place {
        self.allocation.places[var.0 as usize]
    }

    pub fn source(&mut self, operand: Operand) -> Source {
        let mut source = Source {
            offset: operand.offset,
            ..self.place(operand.var).into()
        };
        let symbol = operand.symbol.0 as usize;
        if symbol != 0 {
            source.offset = source.offset.wrapping_add(self.addresses.of[symbol]);
            if let Object::Blame(_) = self.module.objects[symbol] {
                source.blame =
                    Some(*self.blamed[symbol].get_or_insert_with(|| self.builder.label()));
            }
        }
        source
    }

    pub fn take_scratch(&mut self) -> Reg {
        self.scratch_taken += 1;
        Reg::new(scratch(self.scratch_taken - 1))
    }

    /// Puts a value in a register, which is all that this changes.
    pub fn load(&mut self, to: Reg, source: Source) {
        let from = match source.place {
            Place::Register(number) => Reg::new(number),
            Place::Window(address) => {
                self.builder.load(Type::U64, to, address);
                to
            }
            Place::Frame(offset) => {
                self.builder.load(
                    Type::U64,
                    to,
                    isa::Operand {
                        reg: TAG,
                        imm: offset,
                    },
                );
                to
            }
        };
        let value = isa::Operand {
            reg: from,
            imm: source.offset,
        };
        match source.blame {
            Some(label) => self.move_with_blame(to, value, label),
            None if from == to && source.offset == 0 => {}
            None => self.builder.mov(to, value),
        }
    }

    /// `to = value + ` the detail that blames the SQE at `label`.
    pub fn move_with_blame(&mut self, to: Reg, value: isa::Operand, label: Label) {
        let b = isa::Operand {
            imm: value.imm.wrapping_add(1 << BLAME_SHIFT),
            ..value
        };
        let (op, ty, overflow) = (AluOp::Mov, Type::U64, isa::Overflow::Wrap);
        let instruction = Instruction::Alu {
            op,
            ty,
            overflow,
            dst: to,
            a: Reg::ZERO,
            b,
        };
        self.builder
            .push_with_index(instruction, label, BLAME_SHIFT);
    }

    /// An argument as a register plus an immediate.
    pub fn operand(&mut self, operand: Operand) -> isa::Operand {
        match self.source(operand) {
            Source {
                place: Place::Register(number),
                offset,
                blame: None,
            } => isa::Operand {
                reg: Reg::new(number),
                imm: offset,
            },
            source => {
                let reg = self.take_scratch();
                self.load(
                    reg,
                    Source {
                        offset: 0,
                        ..source
                    },
                );
                isa::Operand {
                    reg,
                    imm: source.offset,
                }
            }
        }
    }

    /// An argument as a register alone.
    pub fn register(&mut self, operand: Operand) -> Reg {
        let taken = self.scratch_taken;
        let value = self.operand(operand);
        if value.imm == 0 {
            return value.reg;
        }
        self.scratch_taken = taken;
        let reg = self.take_scratch();
        self.builder.mov(reg, value);
        reg
    }

    /// The register to compute a variable in. [`save`](Self::save) must follow.
    pub fn destination(&self, var: Var) -> Reg {
        match self.place(var) {
            Place::Register(number) => Reg::new(number),
            Place::Window(_) | Place::Frame(_) => Reg::new(scratch(0)),
        }
    }

    /// Stores a variable that has just been computed, if it is spilled.
    pub fn save(&mut self, var: Var) {
        self.put(self.place(var), self.destination(var));
    }

    /// Stores a register, if the place is in memory.
    pub fn put(&mut self, to: Place, value: Reg) {
        match to {
            Place::Register(_) => {}
            Place::Window(address) => self.store(address, value),
            Place::Frame(offset) => self.store_at(TAG, offset, value),
        }
    }

    pub fn store(&mut self, address: u64, value: Reg) {
        self.store_at(Reg::ZERO, address, value);
    }

    pub fn store_at(&mut self, base: Reg, offset: u64, value: Reg) {
        let (ty, endian) = (Type::U64, Endian::Little);
        self.builder.push(Instruction::Store {
            ty,
            endian,
            base,
            offset: offset.into(),
            value,
        });
    }
}
