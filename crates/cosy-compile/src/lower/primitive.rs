//! The functions of the library that have no body. `library/sys.rs` describes most of them.

use std::io::{self, ErrorKind};

use cosy_isa::AtomicOp;

use super::arithmetic::fold;
use super::lowerer::Lowerer;
use super::records::leaf::Leaf;
use super::records::place::{Cell, Place};
use super::records::value::{Flow, Scalar, Value, word};
use crate::hir::{Function, NONE_OR_OK, SOME_OR_ERR};
use crate::ir::{Alu, Cond, Endian, Label, Operand, Trap};
use crate::types::{Kind, Ty};
use crate::unicode;

fn alu(name: &str) -> Option<Alu> {
    Some(match name {
        "add" => Alu::Add,
        "sub" => Alu::Sub,
        "mul" => Alu::Mul,
        "div" => Alu::Div,
        "rem" => Alu::Rem,
        "shl" => Alu::Shl,
        "shr" => Alu::Shr,
        "min" => Alu::Min,
        "max" => Alu::Max,
        "rotate_left" => Alu::Rol,
        "leading_zeros" => Alu::Clz,
        "trailing_zeros" => Alu::Ctz,
        "count_ones" => Alu::Popcount,
        "swap_bytes" => Alu::Bswap,
        _ => return None,
    })
}

fn atomic(name: &str) -> Option<AtomicOp> {
    Some(match name.strip_prefix("atomic_")? {
        "load" => AtomicOp::Load,
        "swap" => AtomicOp::Swap,
        "add" => AtomicOp::Add,
        "and" => AtomicOp::And,
        "or" => AtomicOp::Or,
        "xor" => AtomicOp::Xor,
        "exchange" => AtomicOp::Exchange,
        _ => return None,
    })
}

/// The words of `std` for the kinds of errors, as `library/sys.rs` describes them.
fn error_kinds() -> String {
    let own = [
        (cosy_sys::COSY_ERROR_END_OF_FILE, ErrorKind::UnexpectedEof),
        (cosy_sys::COSY_ERROR_INVALID_DATA, ErrorKind::InvalidData),
        (cosy_sys::COSY_ERROR_WRITE_ZERO, ErrorKind::WriteZero),
        (cosy_sys::COSY_ERROR_OTHER, ErrorKind::Other),
    ];
    let kind_of = |errno| io::Error::from_raw_os_error(errno).kind();
    let known = (1..=libc::EDQUOT).map(|errno| (errno as u32, kind_of(errno)));
    let rows = own
        .into_iter()
        .chain(known)
        .filter(|row| row.1 != kind_of(libc::EPROTO));
    rows.map(|(errno, kind)| format!("{errno} {kind:?} {kind}\n"))
        .collect()
}

impl Lowerer<'_> {
    /// Lowers a primitive, given the scalars of all its arguments in a row.
    pub(super) fn primitive(&mut self, function: &Function, scalars: &[Scalar]) -> Flow<Value> {
        let (name, first) = (function.name.as_str(), function.generics.first().copied());
        let ty = first.unwrap_or(Ty::U8);
        let answer = |holds: bool| Ok(vec![word(u64::from(holds))]);
        match name {
            _ if function
                .operation
                .as_deref()
                .is_some_and(|it| it.starts_with("panic::")) =>
            {
                return self.panic_primitive(name, scalars);
            }
            _ if function
                .operation
                .as_deref()
                .is_some_and(|it| it.starts_with("strand::")) =>
            {
                return self.strand_primitive(name, scalars);
            }
            "cast" => return Ok(scalars.to_vec()),
            "as_byte" if self.types.canonical(ty) == Ty::U8 => {
                return self.variant(function.result, SOME_OR_ERR, scalars);
            }
            "as_byte" => return self.variant(function.result, NONE_OR_OK, &[]),
            "len" => return Ok(vec![scalars[1]]),
            "address" | "slot" => return Ok(vec![scalars[0]]),
            _ if let Some(edges) = unicode::edges(name) => {
                let bytes = Vec::from_iter(edges.iter().flat_map(|edge| edge.to_le_bytes()));
                return Ok(vec![
                    word(self.builder.data(&bytes)),
                    word(edges.len() as u64),
                ]);
            }
            "error_kinds" => {
                let text = error_kinds();
                return Ok(vec![
                    word(self.builder.data(text.as_bytes())),
                    word(text.len() as u64),
                ]);
            }
            "own" => return Ok(vec![scalars[0], word(1)]),
            "size_of" => return self.size_of(ty),
            "uninit" | "take" | "align" => return self.own_arrays(function, scalars),
            "stride" => return Ok(vec![word(self.size(ty)?)]),
            "needs_drop" => return answer(self.types.needs_drop(ty)),
            "owns_glue" => return answer(self.types.owns_glue(ty)),
            "is_stopping" => return answer(self.is_stopping),
            "forget" => return Ok(Vec::new()),
            "is_plain" => return answer(!self.types.owns(ty, |kind| matches!(kind, Kind::Adt(_)))),
            "is_file" => {
                return answer(matches!(
                    self.types.kind(self.types.referent(ty)),
                    Kind::File(_)
                ));
            }
            "put" => {
                let place = self
                    .operand(scalars[0])
                    .and_then(|address| self.in_memory(ty, address))?;
                return self.write(&place, &scalars[2..]).map(|()| Vec::new());
            }
            "fill_bits" => {
                let (address, bytes) = self.byte_range((ty, scalars))?;
                return self
                    .fill(address, bytes, self.types.arg(ty, 0), &scalars[2..])
                    .map(|()| Vec::new());
            }
            _ => {}
        }
        let operands = self.words(scalars)?;
        let (int, second) = (
            self.int(ty),
            operands.get(1).copied().unwrap_or(Operand::ZERO),
        );
        if let Some(op) = alu(name.strip_prefix("wrapping_").unwrap_or(name)) {
            return Ok(vec![word(self.wrapping(op, int, operands[0], second))]);
        }
        if let Some(op) = name.strip_prefix("try_").and_then(alu) {
            return match fold(op, int, operands[0], second) {
                Some(value) => self.variant(function.result, SOME_OR_ERR, &[word(value)]),
                None => self.optional(function.result, |this, none| {
                    this.builder
                        .checked(op, int.ir(), operands[0], second, none)
                        .into()
                }),
            };
        }
        self.on_memory(function, ty, &operands)
    }

    fn on_memory(&mut self, function: &Function, ty: Ty, operands: &[Operand]) -> Flow<Value> {
        let int = self.int(ty);
        let endian = if function.name.contains("_be") {
            Endian::Big
        } else {
            Endian::Little
        };
        let builder = &mut self.builder;
        let result = match (function.name.as_str(), operands) {
            ("from_le_bytes" | "from_be_bytes" | "load", &[address]) => {
                builder.load(int.ir(), endian, address)
            }
            ("to_le_bytes" | "to_be_bytes", &[value]) => {
                let address = self.allocate(int.bytes(), 8);
                self.builder.store(int.ir(), endian, address, value);
                return Ok(vec![Scalar::Owned(address)]);
            }
            ("store", &[address, value]) => {
                builder.store(int.ir(), endian, address, value);
                return Ok(Vec::new());
            }
            ("copy", &[to, _, from, len]) => {
                let size = self.size(ty)?;
                let bytes = self.scale(len, size);
                self.copy_bytes(to, bytes, from);
                return Ok(Vec::new());
            }
            ("compare", &[a, a_len, b, b_len]) => builder.compare_bytes(a, a_len, b, b_len),
            ("find_byte", &[at, len, byte]) => builder.find_byte(at, len, byte),
            ("find", &[at, len, needle, needle_len]) => builder.find(at, len, needle, needle_len),
            ("search_le" | "search_be", &[first, count, stride, key, inclusive]) => builder.search(
                int.ir(),
                endian,
                inclusive != Operand::ZERO,
                [first, count, stride, key],
            ),
            ("crc32c_append", &[at, len, seed]) => builder.crc32c(at, len, seed),
            ("format", &[at, len, value]) => builder.format(int.ir(), at, len, value),
            ("parse", &[at, len]) => {
                return self.optional(function.result, |this, none| {
                    this.builder.parse(int.ir(), at, len, none).into()
                });
            }
            (name, _) if let Some(op) = atomic(name) => builder.atomic(op, int.ir(), operands),
            (name, _) => return self.on_run(name, operands),
        };
        Ok(vec![word(result)])
    }

    fn on_run(&mut self, name: &str, operands: &[Operand]) -> Flow<Value> {
        Ok(match (name, operands) {
            ("scratch", []) => vec![word(self.scratch())],
            ("heap", []) => vec![word(self.builder.heap())],
            ("fail", &[code, detail]) => {
                self.builder.fail(code, detail);
                return Err(super::Diverged);
            }
            ("blame", []) => vec![word(self.builder.blame())],
            ("same_len", &[from, to]) => {
                self.assert_bound(cosy_isa::Bound::Copy, Cond::Eq, from, to)?;
                Vec::new()
            }
            ("in_range" | "no_overflow", &[holds]) => {
                let trap = if name == "in_range" {
                    Trap::BadIndex
                } else {
                    Trap::Overflow
                };
                self.assert(Cond::Ne, holds, Operand::ZERO, trap)?;
                Vec::new()
            }
            _ => return self.refuse(format!("the library has no primitive `{name}`")),
        })
    }

    /// `Some` of what `attempt` gives, or `None` if it goes to the label.
    fn optional(
        &mut self,
        option: Ty,
        attempt: impl FnOnce(&mut Self, Label) -> Operand,
    ) -> Flow<Value> {
        let (done, failed) = (self.join(), self.builder.block());
        let value = attempt(self, failed);
        let some = self.variant(option, SOME_OR_ERR, &[word(value)]);
        self.arrive(done, some);
        self.builder.switch_to(failed);
        let none = self.variant(option, NONE_OR_OK, &[]);
        self.arrive(done, none);
        self.land(done, option)
    }

    fn size_of(&mut self, ty: Ty) -> Flow<Value> {
        if self.types.c_layout(ty).is_err()
            && self.types.contains(ty, |kind| {
                !kind.is_number()
                    && !matches!(
                        kind,
                        Kind::Int(_) | Kind::Bool | Kind::Char | Kind::Array | Kind::Length(_)
                    )
            })
        {
            return self.refuse("in cosy!, `size_of` is for numbers, arrays, and `#[repr(C)]` structs that can be shared");
        }
        Ok(vec![word(self.size(ty)?)])
    }

    /// The primitives that give an array: a new one, that of a dying variable, or an aligned copy.
    fn own_arrays(&mut self, function: &Function, scalars: &[Scalar]) -> Flow<Value> {
        let [leaf @ Leaf::Array { bytes, align, .. }] = *self.shape(function.result)? else {
            return self.refuse("expected an array");
        };
        let scalar = match (function.name.as_str(), scalars) {
            ("uninit", _) if leaf.is_owner() => self.zeros(bytes, align),
            ("take", &[array]) if leaf.is_owner() => {
                return Ok(self.take(&Place::of_cell(leaf, Cell::Fixed(array))));
            }
            ("take", &[array]) => Scalar::Owned(self.operand(array)?),
            (_, &[array]) => word(self.operand(array)?),
            _ => Scalar::Undefined,
        };
        Ok(vec![Scalar::Owned(self.own_array(scalar, bytes, align))])
    }
}
