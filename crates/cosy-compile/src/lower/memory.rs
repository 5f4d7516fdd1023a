//! Arrays: where they live, and how they are made and copied.

use super::lowerer::Lowerer;
use super::records::leaf::Leaf;
use super::records::place::Place;
use super::records::value::{Flow, Scalar, Value, word};
use crate::hir::Expr;
use crate::ir::{Alu, Cond, Endian, Operand, Type};
use crate::types::Ty;

/// The size of the buffer that the library uses between one instruction and the next few.
const SCRATCH_BYTES: u64 = 256;
/// Smaller arrays are not worth sharing between the calls of a helper.
const SHARED_BYTES: u64 = 512;

impl Lowerer<'_> {
    pub(super) fn allocate(&mut self, bytes: u64, align: u64) -> Operand {
        let array = self.find_room(bytes, align);
        self.memory.arrays.push(array);
        self.memory
            .aligned
            .extend((align > 8).then_some((array, align)));
        array
    }

    /// An array in memory that was set aside for it, and that has this alignment.
    pub(super) fn owned(&mut self, address: Operand, align: u64) -> Scalar {
        self.memory.aligned.push((address, align));
        Scalar::Owned(address)
    }

    /// Memory for a whole value, so placed that the array that asks for the most is aligned.
    pub(super) fn allocate_for(&mut self, ty: Ty) -> Flow<Operand> {
        let (shape, layout) = (self.shape(ty)?, self.layout(ty)?);
        let align = shape.iter().map(|leaf| leaf.align()).fold(8, u64::max);
        let before = shape
            .iter()
            .position(|leaf| align > 8 && leaf.align() == align);
        let before = before.map_or(0, |leaf| layout.leaves[leaf]);
        let padding = before.next_multiple_of(align) - before;
        Ok(self.allocate(padding + layout.bytes, align).plus(padding))
    }

    /// Whether an address is that of an array in the window.
    pub(super) fn is_array(&self, address: Operand) -> bool {
        self.memory.arrays.contains(&address)
    }

    fn find_room(&mut self, bytes: u64, align: u64) -> Operand {
        let strand = self.strand();
        let Some((helper, taken)) = self
            .memory
            .helper
            .as_mut()
            .filter(|_| bytes >= SHARED_BYTES)
        else {
            return self.builder.array_of(strand, bytes, align);
        };
        let pool = self
            .memory
            .pools
            .entry((*helper, strand, (bytes, align)))
            .or_default();
        let taken = taken.entry((bytes, align)).or_default();
        if pool.len() == *taken {
            pool.push(self.builder.array_of(strand, bytes, align));
        }
        *taken += 1;
        pool[*taken - 1]
    }

    pub(super) fn scratch(&mut self) -> Operand {
        let strand = self.strand();
        let scratch = self.memory.scratch.entry(strand);
        *scratch.or_insert_with(|| self.builder.array_of(strand, SCRATCH_BYTES, 8))
    }

    pub(super) fn copy_bytes(&mut self, to: Operand, len: Operand, from: Operand) {
        let ty = match len.as_constant() {
            Some(0) => return,
            Some(1) => Type::U8,
            Some(2) => Type::U16,
            Some(4) => Type::U32,
            Some(8) => Type::U64,
            _ => return self.builder.copy_bytes(to, len, from),
        };
        let value = self.builder.load(ty, Endian::Little, from);
        self.builder.store(ty, Endian::Little, to, value);
    }

    /// The array in `scalar`, in memory that nothing else refers to.
    pub(super) fn own_array(&mut self, scalar: Scalar, bytes: u64, align: u64) -> Operand {
        if let Scalar::Owned(address) = scalar
            && (align <= 8 || self.memory.aligned.contains(&(address, align)))
        {
            return address;
        }
        let address = self.allocate(bytes, align);
        if let Scalar::Word(from) | Scalar::Owned(from) = scalar {
            self.copy_bytes(address, bytes.into(), from);
        }
        address
    }

    /// A new array of zeros.
    pub(super) fn zeros(&mut self, bytes: u64, align: u64) -> Scalar {
        let address = self.allocate(bytes, align);
        self.builder.zero(address);
        Scalar::Owned(address)
    }

    /// `count * size`, for a count of elements that exist.
    pub(super) fn scale(&mut self, count: Operand, size: u64) -> Operand {
        match count.as_constant() {
            Some(count) => count.wrapping_mul(size).into(),
            None if size == 1 => count,
            None => self.builder.exact(Alu::Mul, Type::U64, count, size).into(),
        }
    }

    pub(super) fn offset(&mut self, address: Operand, bytes: Operand) -> Operand {
        match bytes.as_constant() {
            Some(bytes) => address.plus(bytes),
            None => self.builder.offset(address, bytes).into(),
        }
    }

    pub(super) fn array(&mut self, ty: Ty, elements: &[Expr]) -> Flow<Value> {
        let (element, values) = (self.types.arg(ty, 0), self.operands(elements)?);
        let size = self.size(element)?;
        let constant = |scalar: &Scalar| match scalar {
            Scalar::Word(operand) => operand.as_constant(),
            _ => None,
        };
        let constants: Option<Vec<u64>> = values.iter().flatten().map(constant).collect();
        if let (Some(_), Some(constants)) = (self.types.kind(element).native(), constants) {
            let bytes = constants
                .iter()
                .flat_map(|it| it.to_le_bytes().into_iter().take(size as usize));
            return Ok(vec![word(self.builder.data(&bytes.collect::<Vec<u8>>()))]);
        }
        let address = self.allocate_for(ty)?;
        for (index, value) in (0..).zip(values) {
            let place = self.in_memory(element, address.plus(index * size))?;
            self.write(&place, &value)?;
        }
        Ok(vec![Scalar::Owned(address)])
    }

    /// `[element; N]`.
    pub(super) fn repeat(&mut self, ty: Ty, element: &Expr, align: u64) -> Flow<Value> {
        let (value, bytes) = (self.value(element)?, self.size(ty)?);
        let align = align.max(self.shape(ty)?[0].align());
        let address = self.allocate(bytes, align);
        match (&*self.shape(element.ty)?, &*value) {
            ([Leaf::Word(_)], [Scalar::Word(Operand::ZERO)]) => self.builder.zero(address),
            _ => self.fill(address, bytes.into(), element.ty, &value)?,
        }
        Ok(vec![Scalar::Owned(address)])
    }

    /// Fills `bytes` bytes with copies of a value.
    pub(super) fn fill(
        &mut self,
        address: Operand,
        bytes: Operand,
        ty: Ty,
        value: &[Scalar],
    ) -> Flow<()> {
        let size = self.size(ty)?;
        if let ([Leaf::Word(_)], &[Scalar::Word(operand)]) = (&*self.shape(ty)?, value)
            && (size == 1 || operand == Operand::ZERO)
        {
            self.builder.fill(address, bytes, operand);
            return Ok(());
        }
        self.each_element(address, bytes, ty, |this, place| this.write(place, value))
    }

    /// Emits a loop that does `work` on each value in `bytes` bytes.
    pub(super) fn each_element(
        &mut self,
        address: Operand,
        bytes: Operand,
        ty: Ty,
        work: impl FnOnce(&mut Self, &Place) -> Flow<()>,
    ) -> Flow<()> {
        let (size, at) = (self.size(ty)?, self.builder.copy(Type::U64, 0));
        let [test, body, done] = [(); 3].map(|()| self.builder.block());
        self.builder.jump(test);
        self.builder.switch_to(test);
        self.builder
            .branch(Cond::Lt, Type::U64, at, bytes, body, done);
        self.builder.switch_to(body);
        let element = self.offset(address, at.into());
        let place = self.in_memory(ty, element)?;
        work(self, &place)?;
        let next = self.builder.exact(Alu::Add, Type::U64, at, size);
        self.builder.assign(at, next);
        self.builder.jump(test);
        self.builder.switch_to(done);
        Ok(())
    }
}
