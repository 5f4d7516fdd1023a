//! The text of single instructions.
//!
//! In it, `m` is the `Cpu`, `s` the registers in memory, `r1` and so on those in variables, `w` the
//! window, `d` the data, `a0` and so on the slices, and `h0` and so on the shared memories.

use std::fmt::Write;

use cosy_isa::{AluOp, Cond, Endian, Instruction, Operand, Overflow, Reason, Reg, Span, Type};

use super::constants::{State, Value};
use super::graph::always_traps;
use super::operands::{Placed, Set, numbers};
use super::replay::Replay;
use super::text::put;

/// The regions that a function names.
#[derive(Default)]
pub(super) struct Used {
    pub window: bool,
    pub data: bool,
    /// A bit for each slice, and for each that it stores to.
    pub slices: Set,
    pub outputs: Set,
    /// A bit for each shared memory.
    pub shared: Set,
}

pub(super) struct Statements<'w> {
    pub text: String,
    /// In front of the next instruction.
    pub state: State,
    pub used: Used,
    /// The registers that undo blocks read. Memory always has them, since any stop may lead there.
    pub undone: Set,
    /// The registers that cannot overflow in this stretch of a loop, unless their `tight` is set.
    pub roomy: Set,
    /// The cell that is kept in `note` in this stretch.
    pub note: Option<u64>,
    /// That of this stretch.
    pub replay: Option<Replay>,
    /// See [`Graph::views`](super::graph::Graph::views).
    pub views: &'w [(u32, u64)],
}

/// The module of a type's operations.
pub(super) fn module(ty: Type) -> &'static str {
    match ty {
        Type::U8 => "u8_",
        Type::U16 => "u16_",
        Type::U32 => "u32_",
        Type::I8 => "i8_",
        Type::I16 => "i16_",
        Type::I32 => "i32_",
        Type::I64 => "i64_",
        _ => "u64_",
    }
}

impl Statements<'_> {
    pub fn known(&mut self, value: Value) -> String {
        match value {
            Value::Constant(value) => value.to_string(),
            Value::Size(slice) => {
                self.used.slices |= 1 << slice;
                format!("a{slice}.size()")
            }
        }
    }

    pub fn value(&mut self, operand: impl Into<Operand>) -> String {
        let operand: Operand = operand.into();
        let number = operand.reg.number();
        let plain = match self.state.get(number.into()) {
            Some(Value::Constant(value)) => return value.wrapping_add(operand.imm).to_string(),
            Some(size) => self.known(size),
            None => format!("r{number}"),
        };
        match operand.imm {
            0 => plain,
            imm => format!("add({plain},{imm})"),
        }
    }

    pub fn span(&mut self, span: Span) -> String {
        format!("{},{}", self.value(span.addr), self.value(span.len))
    }

    pub fn condition(&mut self, cond: Cond, ty: Type, a: impl Into<Operand>, b: Operand) -> String {
        format!(
            "{}::{}({},{})",
            module(ty),
            comparison(cond),
            self.value(a),
            self.value(b)
        )
    }

    pub fn assign(&mut self, dst: Reg, value: &str) {
        match dst.number() {
            0 => put!(self.text, "{value};"),
            // Clippy denies that by default.
            number if value == format!("r{number}") => {}
            number if self.undone >> number & 1 == 1 => {
                put!(self.text, "r{number}={value};s.r{number}=r{number};");
            }
            number => put!(self.text, "r{number}={value};"),
        }
    }

    pub fn store_note(&mut self) {
        if let Some(cell) = self.note {
            put!(self.text, "w.store64({cell},0,note);");
        }
    }

    pub fn trap_if(&mut self, condition: &str, trap: &str, pc: u32) {
        put!(self.text, "if {condition}{{");
        self.end_with_trap(trap, pc);
    }

    fn end_with_trap(&mut self, trap: &str, pc: u32) {
        self.store_note();
        put!(self.text, "return m.{trap}({pc});}}");
    }

    /// Puts registers back in memory.
    pub fn save(&mut self, registers: Set) {
        numbers(registers).for_each(|number| put!(self.text, "s.r{number}=r{number};"));
    }

    /// Writes an instruction that neither jumps nor is a step.
    pub fn plain(&mut self, placed: &Placed) {
        let pc = placed.pc;
        match placed.instruction {
            Instruction::Alu { .. } => {
                if let Some(overflows) = self.begin_arithmetic(placed) {
                    let overflows = match numbers(placed.effect.assigns & self.roomy).next() {
                        Some(number) => format!("tight{number}&&{overflows}"),
                        None => overflows,
                    };
                    self.trap_if(&overflows, "overflow", pc);
                }
                self.end_arithmetic(placed);
            }
            Instruction::Assert { reason, .. } if always_traps(&placed.instruction) => {
                put!(self.text, "return m.{}({pc});", trap(reason));
            }
            Instruction::Assert {
                cond,
                ty,
                a,
                b,
                reason,
            } => {
                let fails = self.condition(cond.negated(), ty, a, b);
                put!(self.text, "if {fails}{{");
                if reason == Reason::BadIndex {
                    self.save_operands(placed, &fails);
                }
                self.end_with_trap(trap(reason), pc);
            }
            Instruction::Load {
                ty,
                endian,
                dst,
                base,
                offset,
            } => {
                let (region, address) = self.place(placed.hint, base, offset, false);
                let (value, name) = (format!("{region}.load{}({address})", ty.bits()), module(ty));
                match endian {
                    Endian::Big => self.assign(dst, &format!("{name}::bswap({value},0)")),
                    _ if ty.is_signed() => self.assign(dst, &format!("{name}::fit({value})")),
                    _ => self.assign(dst, &value),
                }
            }
            Instruction::Store {
                ty,
                endian,
                base,
                offset,
                value,
            } => {
                let (region, address) = self.place(placed.hint, base, offset, true);
                let mut value = self.value(value);
                if endian == Endian::Big {
                    value = format!("{}::bswap({value},0)", module(ty));
                }
                match self.note {
                    Some(cell) if base == Reg::ZERO && offset == cell.into() => {
                        put!(self.text, "note={value};")
                    }
                    _ => put!(self.text, "{region}.store{}({address},{value});", ty.bits()),
                }
            }
            Instruction::View { view, range } if self.views[usize::from(view)].0 == pc => {
                let range = self.span(range);
                put!(self.text, "m.view({view},{range});");
            }
            Instruction::View { .. } => {}
            Instruction::Arm { target } => self.trap_if(&format!("m.arm({target})"), "limit", pc),
            Instruction::Disarm => self.trap_if("m.disarm()", "limit", pc),
            Instruction::Intrinsic(intrinsic) => self.intrinsic(intrinsic, pc),
            _ => unreachable!("the instruction ends a block"),
        }
        self.follow(placed);
        self.state.pass(placed);
    }

    /// Tests for a division by zero. Gives the condition on which it overflows, if that matters.
    pub fn begin_arithmetic(&mut self, placed: &Placed) -> Option<String> {
        let Instruction::Alu {
            op,
            ty,
            overflow,
            a,
            b,
            ..
        } = placed.instruction
        else {
            return None;
        };
        if matches!(op, AluOp::Div | AluOp::Rem) && self.state.constant(b).unwrap_or(0) == 0 {
            let is_zero = self.condition(Cond::Eq, Type::U64, b, Operand::ZERO);
            self.trap_if(&is_zero, "divide_by_zero", placed.pc);
        }
        (overflow != Overflow::Wrap).then(|| {
            format!(
                "{}::{op}_overflows({},{})",
                module(ty),
                self.value(a),
                self.value(b)
            )
        })
    }

    pub fn end_arithmetic(&mut self, placed: &Placed) {
        if let Some((dst, value)) = self.arithmetic(placed) {
            self.assign(dst, &value);
        }
    }

    /// The register that an `ALU` assigns, and its value.
    pub fn arithmetic(&mut self, placed: &Placed) -> Option<(Reg, String)> {
        let Instruction::Alu {
            op, ty, dst, a, b, ..
        } = placed.instruction
        else {
            return None;
        };
        use AluOp::{Eq, Ge, Gt, Le, Lt, Mov, Ne};
        let (a, b, name) = (self.value(a), self.value(b), module(ty));
        let value = match op {
            _ if dst == Reg::ZERO => return None,
            Mov if ty.bits() == 64 => b,
            Eq | Ne | Lt | Le | Gt | Ge => format!("{name}::{op}({a},{b}) as u64"),
            _ => format!("{name}::{op}({a},{b})"),
        };
        Some((dst, value))
    }
}

pub(super) fn comparison(cond: Cond) -> &'static str {
    match cond {
        Cond::Eq => "eq",
        Cond::Ne => "ne",
        Cond::Lt => "lt",
        Cond::Le => "le",
        Cond::Gt => "gt",
        Cond::Ge => "ge",
    }
}

fn trap(reason: Reason) -> &'static str {
    match reason {
        Reason::Overflow => "overflow",
        Reason::DivideByZero => "divide_by_zero",
        Reason::BadIndex => "bad_index",
        _ => "panic",
    }
}

impl Statements<'_> {
    /// Leaves the registers of a check that `fails` where the machine finds them.
    pub fn save_operands(&mut self, placed: &Placed, fails: &str) {
        let mut saves = String::new();
        for number in numbers(placed.effect.reads) {
            let value = self.value(Reg::new(number as u8));
            put!(saves, "s.r{number}={value};");
        }
        self.text += &match self.replay.as_mut().filter(|it| it.covers(placed)) {
            Some(replay) => replay.search(placed, fails, &saves),
            None => saves,
        };
    }

    /// Tells the replay, if there is one, of an instruction that has been written.
    pub fn follow(&mut self, placed: &Placed) {
        if let Some(mut replay) = self.replay.take() {
            let value = replay.covers(placed).then(|| self.arithmetic(placed));
            replay.pass(placed, value.flatten().map(|(_, value)| value));
            self.replay = Some(replay);
        }
    }
}
