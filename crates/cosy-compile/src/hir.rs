//! The checked tree: names resolved, types attached, and every borrow and dereference explicit.

use std::collections::HashMap;
use std::rc::Rc;

use proc_macro2::Span;

use crate::ir::{Alu, Cond, StepCode};
use crate::types::{Ty, Types};

/// A variable, numbered within its function.
pub type Local = usize;
/// A loop or labelled block, numbered within its function.
pub type Label = usize;
/// An index into [`Checked::functions`].
pub type FunctionId = usize;
/// An index into [`Checked::callees`].
pub type CallId = usize;

/// The index and the tag of `None` and of `Ok`.
pub const NONE_OR_OK: usize = 0;
/// The index and the tag of `Some` and of `Err`.
pub const SOME_OR_ERR: usize = 1;

/// The functions that stand for operators, by name and by the types of the operands.
///
/// Inference may find the type of an operand long after its operator was checked.
pub type Operators = HashMap<(&'static str, Vec<Ty>), FunctionId>;

/// The method of the trait of `std` that an operator stands for.
pub fn method_of(op: Alu) -> &'static str {
    match op {
        Alu::Add => "add",
        Alu::Sub => "sub",
        Alu::Mul => "mul",
        Alu::Div => "div",
        Alu::Rem => "rem",
        Alu::And => "bitand",
        Alu::Or => "bitor",
        Alu::Xor => "bitxor",
        Alu::Shl => "shl",
        _ => "shr",
    }
}

/// A block that passed the checker.
pub struct Checked {
    pub types: Types,
    pub functions: Vec<Rc<Function>>,
    pub callees: Vec<FunctionId>,
    pub operators: Operators,
    /// The constants of `libc` that were used, with the values that were assumed.
    pub assumed: Vec<(&'static str, i64)>,
}

/// A function or constant. A generic one exists once for each list of type arguments.
pub struct Function {
    pub name: String,
    /// For one of the library, the name under which its errors are reported.
    pub operation: Option<Rc<str>>,
    pub is_constant: bool,
    /// It has `#[inline(never)]`.
    pub is_shared: bool,
    pub generics: Vec<Ty>,
    pub parameters: Vec<Ty>,
    pub result: Ty,
    pub locals: usize,
    pub labels: usize,
    /// Without one, it is a primitive that lowering knows by name.
    pub body: Option<Rc<Body>>,
}

/// The code of a function or closure.
pub struct Body {
    pub parameters: Vec<Pattern>,
    pub value: Expr,
    pub result: Ty,
    /// Variables before this one are captured.
    pub first_local: Local,
    /// Those that a `move` closure copies.
    pub moved: Vec<(Local, Ty)>,
    /// It is written in a call that gives it its captures, such as `spawn`, and has no copies before.
    pub is_handed_over: bool,
}

pub struct Expr {
    pub kind: ExprKind,
    pub ty: Ty,
    pub span: Span,
}

/// Whether an operation can go wrong. Only the library may promise that it cannot.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Checks {
    On,
    Off,
}

pub enum ExprKind {
    /// An integer, `bool` or `char`. A `u128` has the same bits.
    Int(i128),
    /// The value of a literal as either type.
    Float(f32, f64),
    /// A `&str` or `&[u8; N]`.
    Bytes(Vec<u8>),

    Local(Local),
    Field(Box<Expr>, usize),
    Deref(Box<Expr>),
    Index(Box<Expr>, Box<Expr>, Checks),
    Slice(Box<Expr>, Bounds, Checks),

    /// Shared or mutable, as its type says.
    Borrow(Box<Expr>),
    /// A tuple, struct or enum: its variant, its fields in the order in which they are written, and
    /// the value behind `..`.
    Construct(usize, Fields<Expr>, Option<Box<Expr>>),
    Array(Vec<Expr>),
    Repeat(Box<Expr>),

    Not(Box<Expr>),
    Negate(Box<Expr>),
    Cast(Box<Expr>),
    Binary(Alu, Box<Expr>, Box<Expr>, Checks),
    Compare(Cond, Box<Expr>, Box<Expr>),
    And(Box<Expr>, Box<Expr>),
    Or(Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    Update(Alu, Box<Expr>, Box<Expr>, Checks),

    /// The test of an `if let`.
    Let(Box<Pattern>, Box<Expr>),
    If(Box<Expr>, Box<Expr>, Box<Expr>),
    Match(Box<Expr>, Vec<Arm>),
    Block(Vec<Statement>, Box<Expr>),
    Labelled(Label, Box<Expr>),
    Loop(Label, Box<Expr>),
    /// A `for` over a range with both ends.
    Count(Label, Box<Pattern>, Bounds, Box<Expr>),
    Break(Label, Box<Expr>),
    Continue(Label),
    Return(Box<Expr>),
    /// `?`, with the `from` that converts its error.
    Try(Box<Expr>, Option<CallId>),
    /// Its text, and the code that writes its values and gives a bit for each part that it wrote.
    Panic(String, Option<Box<Expr>>),

    Call(CallId, Vec<Expr>),
    Closure(Rc<Body>),
    Invoke(Box<Expr>, Vec<Expr>),
    /// A step with its fields by name, which gives a `Result<u64>`.
    Step(StepCode, Vec<(String, Expr)>),
}

/// Some fields of a variant, each with its index there.
pub type Fields<T> = Vec<(usize, T)>;

/// The ends of a range.
#[derive(Default)]
pub struct Bounds {
    pub start: Option<Box<Expr>>,
    pub end: Option<Box<Expr>>,
    pub inclusive: bool,
}

pub struct Arm {
    pub pattern: Pattern,
    pub guard: Option<Expr>,
    pub value: Expr,
}

pub enum Statement {
    Let {
        pattern: Pattern,
        value: Option<Expr>,
        otherwise: Option<Box<Expr>>,
    },
    /// `let guard = undo(closure)`.
    Undo(Pattern, Expr),
    Expr(Expr),
}

pub struct Pattern {
    pub kind: PatternKind,
    /// The type of what is matched.
    pub ty: Ty,
}

pub enum PatternKind {
    Any,
    Bind(Binding, Option<Box<Pattern>>),
    /// A tuple, struct or enum.
    Variant(usize, Fields<Pattern>),
    Deref(Box<Pattern>),
    Equal(Box<Expr>),
    Range(Bounds),
    /// The elements before a `..`, the `..` itself, and those behind it.
    Slice(Vec<Pattern>, Option<Box<Pattern>>, Vec<Pattern>),
    Or(Vec<Pattern>),
}

pub struct Binding {
    pub local: Local,
    pub ty: Ty,
    pub mutable: bool,
    /// The variable refers to what is matched, and does not hold it.
    pub borrows: bool,
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Ty, span: Span) -> Expr {
        Expr { kind, ty, span }
    }

    pub fn unit(span: Span) -> Expr {
        Expr::construct(0, [], Ty::UNIT, span)
    }

    /// A variant, struct or tuple, of all its fields in order.
    pub fn construct(
        variant: usize,
        fields: impl IntoIterator<Item = Expr>,
        ty: Ty,
        span: Span,
    ) -> Expr {
        let fields = fields.into_iter().enumerate().collect();
        Expr::new(ExprKind::Construct(variant, fields, None), ty, span)
    }

    pub fn is_place(&self) -> bool {
        use ExprKind::*;
        matches!(
            self.kind,
            Local(_) | Field(..) | Deref(_) | Index(..) | Slice(..)
        )
    }

    /// What a place is a field or element of.
    pub fn root(&self) -> &Expr {
        match &self.kind {
            ExprKind::Field(base, _) | ExprKind::Index(base, ..) | ExprKind::Slice(base, ..) => {
                base.root()
            }
            _ => self,
        }
    }
}

impl Pattern {
    /// Whether `test` holds for this pattern or one inside it.
    pub fn any(&self, test: &dyn Fn(&Pattern) -> bool) -> bool {
        let any_of = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.any(test));
        let any_in = |pattern: &Option<Box<Pattern>>| pattern.iter().any(|inner| inner.any(test));
        test(self)
            || match &self.kind {
                PatternKind::Bind(_, inner) => any_in(inner),
                PatternKind::Variant(_, fields) => fields.iter().any(|(_, field)| field.any(test)),
                PatternKind::Or(patterns) => any_of(patterns),
                PatternKind::Deref(inner) => inner.any(test),
                PatternKind::Slice(before, rest, after) => {
                    any_of(before) || any_in(rest) || any_of(after)
                }
                PatternKind::Any | PatternKind::Equal(_) | PatternKind::Range(_) => false,
            }
    }

    /// Whether a variable of the pattern refers to what is matched.
    pub fn borrows(&self) -> bool {
        self.any(&|it| matches!(&it.kind, PatternKind::Bind(binding, _) if binding.borrows))
    }

    /// The variable, if the pattern is no more than one.
    pub fn lone_variable(&self) -> Option<&Binding> {
        match &self.kind {
            PatternKind::Bind(binding, None) if !binding.borrows => Some(binding),
            _ => None,
        }
    }

    pub fn binds(&self) -> bool {
        self.any(&|pattern| matches!(pattern.kind, PatternKind::Bind(..)))
    }
}
