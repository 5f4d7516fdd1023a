//! Code for steps and for the errors that they catch.

use cosy_isa::{self as isa, AluOp, Catch, Instruction, Label, Reg, Step, Type};

use super::hints::Hint;
use super::places::{Place, scratch};
use super::writer::{BLAME_SHIFT, Handler, Writer};
use crate::ir::{Inst, Operand, StepCode, StepKind, field};

impl Writer<'_> {
    pub fn step(&mut self, inst: &Inst, kind: StepKind, otherwise: Option<Label>) {
        let kept = self.announce(inst, kind.fills);
        let fields =
            std::array::from_fn(|position| self.field(kind.code, position, inst.args[position]));
        let step = typed_step(kind, fields);
        let timeout = Some(fields[field::TIMEOUT]).filter(|&timeout| timeout != isa::Operand::ZERO);
        let mut dst = self.destination(inst.defs[0]);
        let mut progress = Reg::ZERO;
        if let Some(kept) = kept {
            [dst, progress] = kept;
        }
        let mut catch = otherwise.map(|target| Catch { progress, target });
        if let (Some(catch), &[_, errno, detail]) = (&mut catch, &inst.defs[..])
            && [errno, detail].map(|var| self.place(var)) != [Place::NOWHERE; 2]
        {
            if dst == Reg::ZERO {
                dst = Reg::new(scratch(0));
            }
            if self.place(detail) != Place::NOWHERE && kept.is_none() {
                catch.progress = Reg::new(scratch(1));
            }
            let forwards = kind.all
                || fields[..field::TIMEOUT]
                    .iter()
                    .any(|field| field.reg != Reg::ZERO);
            let label = self.builder.label();
            self.handlers.push(Handler {
                label,
                location: inst.location,
                step: (
                    self.builder.here(),
                    u64::from(timeout.is_some()) + u64::from(forwards),
                ),
                errno: (errno, dst),
                detail: (detail, catch.progress),
                onward: std::mem::replace(&mut catch.target, label),
            });
        }
        self.hint(reads(&fields));
        self.builder.stoppable(kind.is_stoppable);
        self.builder.push(Instruction::Step {
            step,
            timeout,
            dst,
            catch,
        });
        self.builder.stoppable(false);
        match kept {
            Some(_) => self.take_arrival(inst.defs[0]),
            None => self.save(inst.defs[0]),
        }
    }

    pub fn handler(&mut self, handler: Handler) {
        self.begin(handler.location);
        self.builder.bind(handler.label);
        let (errno, captured) = handler.errno;
        if self.place(errno) != Place::NOWHERE {
            self.builder.wrapping(
                AluOp::Sub,
                Type::U64,
                self.destination(errno),
                Reg::ZERO,
                captured,
            );
            self.save(errno);
        }
        let (detail, reg) = handler.detail;
        if self.place(detail) != Place::NOWHERE {
            let (first, before) = handler.step;
            let moved = isa::Operand {
                reg,
                imm: before << BLAME_SHIFT,
            };
            self.move_with_blame(self.destination(detail), moved, first);
            self.save(detail);
        }
        self.builder.jump(handler.onward);
    }

    pub fn release(&mut self, slot: Operand) {
        let file = self.field(StepCode::Close, field::FD, slot);
        let next = self.builder.label();
        self.hint(reads(&[file]));
        self.builder.try_step(Reg::ZERO, Step::Close { file }, next);
        self.builder.bind(next);
    }

    /// A field as an operand whose immediate fits the SQE.
    fn field(&mut self, code: StepCode, position: usize, value: Operand) -> isa::Operand {
        if value == Operand::ZERO {
            return isa::Operand::ZERO;
        }
        let offset = self.source(value).offset;
        let fits = match (position, code) {
            (field::FD | field::FD_IN, _) | (field::LEN, StepCode::Rename | StepCode::Link) => {
                i32::try_from(offset as i64).is_ok()
            }
            (field::LEN, _) => u32::try_from(offset).is_ok(),
            _ => true,
        };
        if fits {
            self.operand(value)
        } else {
            self.register(value).into()
        }
    }
}

fn reads(fields: &[isa::Operand]) -> Hint {
    Hint::Reads(fields.iter().fold(0, |set, it| set | 1 << it.reg.number()))
}

fn typed_step(kind: StepKind, fields: [isa::Operand; field::COUNT]) -> Step {
    let [fields @ .., _timeout] = fields;
    Step::from_fields(kind.code, fields, kind.flags, kind.all)
        .unwrap_or_else(|why| panic!("the library's step {} {why}", kind.code))
}
