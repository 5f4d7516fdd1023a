//! The start and the end of a run.

use std::convert::Infallible;

use super::lowerer::Lowerer;
use super::records::leaf::Leaf;
use super::records::place::Origin;
use super::records::value::{Diverged, Flow, Scalar, Value, word};
use crate::boundary::Passing;
use crate::hir::{Expr, ExprKind, Function};
use crate::int::Int;
use crate::ir::{Alu, Builder, Operand, Type, Var};
use crate::types::{Kind, Ty};

impl Lowerer<'_> {
    pub(super) fn entry(&mut self, function: &Function) -> Flow<Infallible> {
        let (body, boundary) = (function.body.as_ref().ok_or(Diverged)?, self.boundary);
        let registers = boundary
            .parameters
            .iter()
            .map(|&(ty, passing)| self.registers(ty, passing));
        let registers = registers.collect::<Flow<Vec<_>>>()?;
        self.builder = Builder::new(&function.name, &registers.concat());
        self.new_frame(function, None);
        self.locate(self.span, &function.name);
        let mut variables = self.builder.parameters(Builder::ENTRY).into_iter();
        for ((pattern, parameter), registers) in body
            .parameters
            .iter()
            .zip(&boundary.parameters)
            .zip(registers)
        {
            let variables: Vec<Var> = variables.by_ref().take(registers.len()).collect();
            let value = self.argument(parameter, &variables)?;
            self.bind_value(pattern, &value)?;
        }
        self.exit_with(&body.value)
    }

    fn registers(&mut self, ty: Ty, passing: Passing) -> Flow<Vec<Type>> {
        Ok(match passing {
            Passing::Plain(_) => self.leaf_types(ty)?,
            Passing::File | Passing::OwnedFile => vec![Type::U64],
            Passing::Channel => Vec::new(),
            Passing::Shared { is_slice, .. } => Vec::from_iter(is_slice.then_some(Type::U32)),
            Passing::Memory | Passing::Packed | Passing::Files | Passing::Texts => {
                vec![Type::U64, Type::U32]
            }
        })
    }

    fn argument(&mut self, parameter: &(Ty, Passing), variables: &[Var]) -> Flow<Value> {
        let &(ty, passing) = parameter;
        let mut value: Value = variables.iter().map(|&variable| word(variable)).collect();
        match passing {
            Passing::Plain(_) | Passing::Texts | Passing::Files => {}
            Passing::File | Passing::OwnedFile => {
                value.push(word(u64::from(passing == Passing::OwnedFile)));
            }
            Passing::Shared { .. } => value.insert(0, word(self.builder.shared())),
            Passing::Channel => {
                let (end, ring) = (self.types.arg(ty, 0), [word(self.builder.shared())]);
                let is_mutable = self.types.kind(ty) == Kind::RefMut;
                let place = self.keep(end, &ring, is_mutable, Origin::of(parameter))?;
                return self.borrow(place, ty);
            }
            Passing::Memory | Passing::Packed => {
                return self.copied(ty, variables[0], variables[1]);
            }
        }
        Ok(value)
    }

    /// An argument that is in memory, or refers to it.
    fn copied(&mut self, ty: Ty, address: Var, bytes: Var) -> Flow<Value> {
        let kind = self.types.kind(ty);
        let target = if kind.is_reference() {
            self.types.arg(ty, 0)
        } else {
            ty
        };
        let is_sized = !self.types.kind(target).is_unsized();
        let size = is_sized.then(|| self.size(target)).transpose()?;
        self.builder.slice(address, kind == Kind::RefMut, size);
        if is_sized {
            let place = self.in_memory(target, address.into())?;
            return match kind.is_reference() {
                true => self.borrow(place, ty),
                false => Ok(self.peek(&place)),
            };
        }
        let stride = match self.types.kind(target) {
            Kind::Slice => self.size(self.types.arg(target, 0))?,
            _ => 1,
        };
        let len = match stride {
            1 => bytes.into(),
            _ => self.wrapping(Alu::Div, Int::U32, bytes.into(), stride.into()),
        };
        Ok(vec![word(address), word(len)])
    }

    /// Ends the run with the value of an expression.
    pub(super) fn exit_with(&mut self, expr: &Expr) -> Flow<Infallible> {
        match &expr.kind {
            ExprKind::Block(statements, value) => {
                self.block(statements, value.ty, |this| this.exit_with(value))
            }
            _ if is_inert(expr) && !self.shape(expr.ty)?.contains(&Leaf::Owns) => {
                let mut value = self.lend(expr)?;
                if self.context.raises {
                    value = self.settle(value, expr.ty, expr.span)?;
                }
                self.exit(value)
            }
            _ => self
                .outcome(expr, self.context.raises)
                .and_then(|value| self.exit(value)),
        }
    }

    /// The value of an [inert](is_inert) expression, with its arrays left where they are.
    fn lend(&mut self, expr: &Expr) -> Flow<Value> {
        match &expr.kind {
            ExprKind::Construct(variant, fields, _) => {
                let fields = fields.iter().map(|(_, field)| self.lend(field));
                let fields = fields.collect::<Flow<Vec<_>>>()?;
                self.variant(expr.ty, *variant, &fields.concat())
            }
            _ => self.comparand(expr),
        }
    }

    pub(super) fn exit(&mut self, value: Value) -> Flow<Infallible> {
        self.unwind_to_end()?;
        let shape = self.shape(self.boundary.output)?;
        let value = &value[usize::from(self.boundary.is_fallible)..];
        let mut parts: Vec<_> = shape.iter().copied().zip(value.iter().copied()).collect();
        if self.boundary.is_spilled {
            parts = self.spill(&shape, value)?;
        }
        let (mut results, mut files) = (Vec::new(), Operand::ZERO);
        for (leaf, scalar) in parts {
            let operand = self.operand(scalar)?;
            match leaf {
                Leaf::Owns => {
                    let register = results.len() as u64 - 1;
                    let bit = self.wrapping(Alu::Shl, Int::U64, operand, register.into());
                    files = self.wrapping(Alu::Or, Int::U64, files, bit);
                }
                // The caller cannot read the program's constants.
                Leaf::Array { bytes, align, .. }
                    if scalar != Scalar::Undefined && !self.is_array(operand) =>
                {
                    results.push(self.own_array(scalar, bytes, align));
                }
                _ => results.push(operand),
            }
        }
        self.builder.exit(&results, files);
        Err(Diverged)
    }

    /// Puts a result in memory, and gives what to return instead: its address, and then its files.
    ///
    /// In memory, a file has the number of its register in place of its slot.
    fn spill(&mut self, shape: &[Leaf], value: &[Scalar]) -> Flow<Vec<(Leaf, Scalar)>> {
        let bytes = self.size(self.boundary.output)?;
        let address = match self.spilled {
            Some(address) => address,
            None => *self.spilled.insert(self.builder.array(bytes, 8)),
        };
        let (mut parts, mut stored) =
            (vec![(Leaf::Word(Type::U64), word(address))], value.to_vec());
        let flags = (0..shape.len()).filter(|&at| shape[at] == Leaf::Owns);
        for (register, at) in (1u64..).zip(flags) {
            parts.extend([(shape[at - 1], value[at - 1]), (Leaf::Owns, value[at])]);
            stored[at - 1] = word(register);
        }
        let place = self.in_memory(self.boundary.output, address)?;
        self.write(&place, &stored)?;
        Ok(parts)
    }
}

/// Whether an expression only puts variables and literals together.
fn is_inert(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Int(_) | ExprKind::Local(_) => true,
        ExprKind::Construct(_, fields, None) => {
            fields.is_sorted_by_key(|(index, _)| index)
                && fields.iter().all(|(_, field)| is_inert(field))
        }
        _ => false,
    }
}
