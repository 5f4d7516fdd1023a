//! The text of accesses to memory, and of intrinsics.

use cosy_isa::{Cond, Intrinsic, Operand, Reg, Type, argument_address};
use cosy_sys::{self as sys};

use super::statements::Statements;
use crate::emit::Hint;

impl Statements<'_> {
    /// What an access is made through, and two operands whose sum is its offset there.
    pub fn place(
        &mut self,
        hint: Hint,
        base: Reg,
        offset: Operand,
        stores: bool,
    ) -> (String, String) {
        let constant = self
            .state
            .constant(base.into())
            .zip(self.state.constant(offset));
        // Behind a check that always fails, a constant may lie in any region.
        let is_plausible = |&address: &u64| !stores || address < argument_address(0);
        let region = match hint {
            Hint::Region(region) => Some(region),
            _ => (constant
                .map(|(a, b)| a.wrapping_add(b))
                .filter(is_plausible))
            .map(|address| (address >> sys::COSY_REGION_SHIFT) as u32),
        };
        let start = region.map_or(0, |region| u64::from(region) << sys::COSY_REGION_SHIFT);
        let view = region.and_then(|it| {
            self.views
                .get(it.checked_sub(sys::COSY_REGION_VIEW)? as usize)
        });
        let slice = start.wrapping_sub(argument_address(0)) >> sys::COSY_REGION_SHIFT;
        let (name, bias) = match (region, view) {
            (Some(sys::COSY_REGION_WINDOW), _) | (_, Some(_)) => {
                self.used.window = true;
                (
                    "w".to_owned(),
                    view.map_or(0, |view| view.1).wrapping_sub(start),
                )
            }
            (Some(sys::COSY_REGION_DATA), _) => {
                self.used.data = true;
                ("d".to_owned(), start.wrapping_neg())
            }
            (Some(region @ ..=sys::COSY_REGION_SHARED), _) if hint != Hint::None => {
                let number = sys::COSY_REGION_SHARED - region;
                self.used.shared |= 1 << number;
                (format!("h{number}"), start.wrapping_neg())
            }
            (Some(_), _) if slice < u64::from(sys::COSY_MAX_VALUES) => {
                self.used.slices |= 1 << slice;
                self.used.outputs |= u32::from(stores) << slice;
                (format!("a{slice}"), start.wrapping_neg())
            }
            _ => ("m".to_owned(), 0),
        };
        // The constants go together, to a part that is one already if there is any.
        let (mut a, mut b) = (Operand::from(base), Operand::from(offset.reg));
        let sink = if self.state.constant(a).is_some() {
            &mut a
        } else {
            &mut b
        };
        sink.imm = offset.imm.wrapping_add(bias);
        (name, format!("{},{}", self.value(a), self.value(b)))
    }

    pub fn check_text(&mut self, len: Operand, pc: u32) {
        let limit = u64::from(sys::COSY_MAX_TEXT);
        if self.state.constant(len).is_none_or(|len| len > limit) {
            let is_long = self.condition(Cond::Gt, Type::U64, len, limit.into());
            self.trap_if(&is_long, "limit", pc);
        }
    }

    pub fn intrinsic(&mut self, intrinsic: Intrinsic<u32>, pc: u32) {
        let (dst, call) = match intrinsic {
            Intrinsic::Copy { to, from } => (
                Reg::ZERO,
                format!("m.copy({},{})", self.span(to), self.value(from)),
            ),
            Intrinsic::Fill { to, byte } => (
                Reg::ZERO,
                format!("m.fill({},{})", self.span(to), self.value(byte)),
            ),
            Intrinsic::Compare { dst, left, right } => (
                dst,
                format!("m.compare({},{})", self.span(left), self.span(right)),
            ),
            Intrinsic::FindByte {
                dst,
                haystack,
                byte,
            } => (
                dst,
                format!("m.find_byte({},{})", self.span(haystack), self.value(byte)),
            ),
            Intrinsic::Find {
                dst,
                haystack,
                needle,
            } => {
                self.check_text(needle.len, pc);
                (
                    dst,
                    format!("m.find({},{})", self.span(haystack), self.span(needle)),
                )
            }
            Intrinsic::Search {
                dst,
                ty,
                endian,
                inclusive,
                keys,
                count,
                stride,
                key,
            } => {
                let operands = [keys, count, stride, key]
                    .map(|it| self.value(it))
                    .join(",");
                (
                    dst,
                    format!("m.search(({ty:?},{endian:?},{inclusive}),{operands})"),
                )
            }
            Intrinsic::Crc32c { dst, bytes, seed } => (
                dst,
                format!("m.crc32c({},{})", self.span(bytes), self.value(seed)),
            ),
            Intrinsic::Format { dst, ty, to, value } => (
                dst,
                format!("m.format({ty:?},{},{})", self.span(to), self.value(value)),
            ),
            Intrinsic::Atomic {
                dst,
                op,
                ty,
                address,
                value,
                expected,
            } => {
                let operands = [address, value, expected]
                    .map(|it| self.value(it))
                    .join(",");
                (dst, format!("m.atomic(AtomicOp::{op:?},{ty:?},{operands})"))
            }
            _ => unreachable!("parsing ends a block"),
        };
        self.assign(dst, &call);
    }
}
