//! Panics. One without values is a trap, and one with values a `FAIL` that says where they are.

use cosy_isa::panic::{ERROR_SHIFT, LEFT, PART_BYTES, PARTS_SHIFT, TEXT_BYTES};

use super::lowerer::Lowerer;
use super::records::value::{Diverged, Flow, Scalar, Value, word};
use crate::hir::Expr;
use crate::ir::{Alu, Operand, Trap, Type};

impl Lowerer<'_> {
    pub(super) fn panic(&mut self, text: &str, values: Option<&Expr>, expr: &Expr) -> Flow<Value> {
        let values = values.filter(|_| self.panics.are_explained);
        let written = values.map(|values| self.word(values)).transpose()?;
        let mut site = self.site(expr.span, text);
        // A panic in the library is named after the block's call, unless it has a text of its own.
        if !text.ends_with('!') {
            site.operation = text.into();
        }
        self.locate_at(site);
        match written.and_then(Operand::as_constant) {
            Some(written) => self.raise_parts(written),
            None => {
                self.builder.trap(Trap::Panic);
                Err(Diverged)
            }
        }
    }

    /// Lowers a primitive of the library's `mod panic`.
    pub(super) fn panic_primitive(&mut self, name: &str, scalars: &[Scalar]) -> Flow<Value> {
        if name == "has_data" {
            return Ok(vec![word(u64::from(!scalars.is_empty()))]);
        }
        match (name, &self.words(scalars)?[..]) {
            ("is_explained", []) => Ok(vec![word(u64::from(self.panics.are_explained))]),
            ("limit", []) => Ok(vec![word(TEXT_BYTES)]),
            ("part", [number]) if let Some(number) = number.as_constant() => {
                let start = self.parts(number + 1).plus(number * PART_BYTES);
                Ok(vec![word(start), word(PART_BYTES)])
            }
            ("raise_text", []) => self.raise_parts(1 << LEFT),
            ("raise_code", &[code]) => {
                let shift = u64::from(ERROR_SHIFT);
                let detail = self.builder.wrapping(Alu::Shl, Type::U64, code, shift);
                self.raise(detail.into())
            }
            _ => self.refuse(format!("the library has no primitive `panic::{name}`")),
        }
    }

    /// The address of the parts, of which there are now at least `count`.
    fn parts(&mut self, count: u64) -> Operand {
        let parts = &mut self.panics.parts;
        let parts = *parts.get_or_insert_with(|| self.builder.array(0, 8));
        self.builder.enlarge(parts, count * PART_BYTES);
        parts
    }

    /// `written` has a bit for each part.
    fn raise_parts(&mut self, written: u64) -> Flow<Value> {
        let detail = self.parts(0).plus(written << PARTS_SHIFT);
        self.raise(detail)
    }

    fn raise(&mut self, detail: Operand) -> Flow<Value> {
        let code = u64::from(cosy_sys::COSY_ERROR_PANIC);
        self.builder.fail(code, detail);
        Err(Diverged)
    }
}
