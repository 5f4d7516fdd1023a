//! Reads an SQE's fields and remembers which were read, so that all the others can be required to be zero.

use crate::codes::Reason;
use crate::operand::{Operand, Reg};
use crate::sqe::{FLAGS, Field, OPCODE, OperandFields, Sqe, USER_DATA};

/// Why an SQE is refused, and the same in words.
pub(super) type Fault = (Reason, String);

pub(super) struct Reader<'a> {
    sqe: &'a Sqe,
    /// The SQE with every field that has been read set to zero.
    unread: Sqe,
    /// A bad register is reported only if every field is good.
    bad_register: Option<(Field, u64)>,
}

impl<'a> Reader<'a> {
    pub fn new(sqe: &'a Sqe) -> Self {
        let mut reader = Self {
            sqe,
            unread: *sqe,
            bad_register: None,
        };
        for field in [OPCODE, FLAGS, USER_DATA] {
            reader.bytes(field);
        }
        reader
    }

    #[inline]
    pub fn bytes(&mut self, field: Field) -> &'a [u8] {
        self.unread.0[field.range()].fill(0);
        &self.sqe.0[field.range()]
    }

    #[inline]
    pub fn get(&mut self, field: Field) -> u64 {
        self.bytes(field);
        self.sqe.get(field)
    }

    /// Reads a field of at most 32 bits, whose valid values are those that `check` accepts.
    pub fn checked<T>(
        &mut self,
        field: Field,
        check: impl FnOnce(u32) -> Option<T>,
    ) -> Result<T, Fault> {
        let value = self.get(field) as u32;
        check(value).ok_or_else(|| {
            (
                Reason::BadField,
                format!("does not support {value} in `{}`", field.name),
            )
        })
    }

    pub fn flags(&mut self, field: Field, allowed: u32) -> Result<u32, Fault> {
        let flags = self.get(field) as u32;
        match flags & !allowed {
            0 => Ok(flags),
            extra => Err((
                Reason::BadField,
                format!("does not support the bits {extra:#x} in `{}`", field.name),
            )),
        }
    }

    pub fn reg(&mut self, field: Field) -> Reg {
        let number = self.get(field);
        if number < Reg::COUNT as u64 {
            return Reg::new(number as u8);
        }
        self.bad_register.get_or_insert((field, number));
        Reg::new(Reg::COUNT as u8 - 1)
    }

    pub fn operand(&mut self, fields: OperandFields) -> Operand {
        Operand {
            reg: self.reg(fields.reg),
            imm: self.get(fields.imm),
        }
    }

    /// Whether `field` is not zero although it has not been read.
    pub fn is_left(&self, field: Field) -> bool {
        self.unread.get(field) != 0
    }

    /// Refuses what is left over, which `layout` gives names to, and then bad registers.
    pub fn finish(self, layout: &[Field]) -> Result<(), Fault> {
        if self.unread != Sqe::new(0) {
            let message = match layout.iter().find(|&&field| self.is_left(field)) {
                Some(field) => format!("does not use `{}`, which must be zero", field.name),
                None => "has reserved bytes that are not zero".to_owned(),
            };
            return Err((Reason::BadField, message));
        }
        match self.bad_register {
            Some((field, number)) => Err((
                Reason::BadRegister,
                format!(
                    "names register {number} in `{}`, but the last is {}",
                    field.name,
                    Reg::COUNT - 1
                ),
            )),
            None => Ok(()),
        }
    }
}
