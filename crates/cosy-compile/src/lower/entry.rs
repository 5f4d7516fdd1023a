//! The start and the end of a run.

use std::convert::Infallible;

use super::shape::Leaf;
use super::{Diverged, Flow, Lowerer, Scalar, Value, word};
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
        for ((pattern, &(ty, passing)), registers) in body
            .parameters
            .iter()
            .zip(&boundary.parameters)
            .zip(registers)
        {
            let variables: Vec<Var> = variables.by_ref().take(registers.len()).collect();
            let value = self.argument(ty, passing, &variables)?;
            self.bind_value(pattern, &value)?;
        }
        self.exit_with(&body.value)
    }

    fn registers(&mut self, ty: Ty, passing: Passing) -> Flow<Vec<Type>> {
        Ok(match passing {
            Passing::Plain(_) => self.leaf_types(ty)?,
            Passing::File | Passing::OwnedFile => vec![Type::U64],
            Passing::Memory | Passing::Files | Passing::Texts => vec![Type::U64, Type::U32],
        })
    }

    fn argument(&mut self, ty: Ty, passing: Passing, variables: &[Var]) -> Flow<Value> {
        let mut value: Value = variables.iter().map(|&variable| word(variable)).collect();
        if passing == Passing::Memory {
            let target = self.types.arg(ty, 0);
            let bytes = match self.types.kind(target) {
                Kind::Text(_) | Kind::Slice => None,
                _ => Some(self.size(target)?),
            };
            let is_mutable = self.types.kind(ty) == Kind::RefMut;
            self.builder.slice(variables[0], is_mutable, bytes);
        }
        match passing {
            Passing::Plain(_) | Passing::Texts | Passing::Files => {}
            Passing::File | Passing::OwnedFile => {
                value.push(word(u64::from(passing == Passing::OwnedFile)));
            }
            Passing::Memory => match (
                self.types.arg(ty, 0),
                self.types.kind(self.types.arg(ty, 0)),
            ) {
                (_, Kind::Text(_)) => {}
                (slice, Kind::Slice) => match self.size(self.types.arg(slice, 0))? {
                    1 => {}
                    size => {
                        value[1] = word(self.wrapping(
                            Alu::Div,
                            Int::U32,
                            variables[1].into(),
                            size.into(),
                        ))
                    }
                },
                (target, _) => {
                    let place = self.in_memory(target, variables[0].into())?;
                    value = self.borrow(place, ty)?;
                }
            },
        }
        Ok(value)
    }

    /// Ends the run with the value of an expression.
    pub(super) fn exit_with(&mut self, expr: &Expr) -> Flow<Infallible> {
        match &expr.kind {
            ExprKind::Block(statements, value) => {
                self.block(statements, |this| this.exit_with(value))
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
        self.unwind(0)?;
        let (shape, skipped) = (
            self.shape(self.boundary.output)?,
            usize::from(self.boundary.is_fallible),
        );
        let (mut results, mut files) = (Vec::new(), Operand::ZERO);
        for (&leaf, &scalar) in shape.iter().zip(&value[skipped..]) {
            let operand = self.operand(scalar)?;
            match leaf {
                Leaf::Owns => {
                    let bit = self.wrapping(
                        Alu::Shl,
                        Int::U64,
                        operand,
                        (results.len() as u64 - 1).into(),
                    );
                    files = self.wrapping(Alu::Or, Int::U64, files, bit);
                }
                // The caller cannot read the program's constants.
                Leaf::Array { bytes, align }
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
