//! How a closure uses the variables around it, from which follows what it captures by value.

use super::records::place::Origin;
use crate::hir::{Body, Bounds, Expr, ExprKind, Local, Pattern, PatternKind, Statement};
use crate::library;
use crate::types::{Kind, Ty, Types};

#[derive(Clone, Copy, PartialEq)]
pub enum How {
    Reads,
    Changes,
    /// It needs only the value, which stays where it is.
    Copies,
    Moves,
}

/// One use of a variable, or of a field of it at any depth.
#[derive(Clone)]
pub struct Use {
    pub local: Local,
    /// The type of the whole variable.
    pub ty: Ty,
    pub fields: Vec<usize>,
    pub how: How,
    /// It can stand for a copy of the variable.
    pub origin: Origin,
}

pub fn uses(types: &mut Types, body: &Body) -> Vec<Use> {
    let mut walk = Walk {
        types,
        found: Vec::new(),
    };
    walk.closure(body);
    walk.found
}

/// The library does not say which of its types are `Copy`. Those that are not, and for which it matters, are known by what they hold.
fn is_copy(types: &mut Types, ty: Ty) -> bool {
    let kind = types.kind(ty);
    match (kind, types.adt(ty)) {
        (Kind::Ref | Kind::Length(_), _) => true,
        (Kind::RefMut | Kind::Closure | Kind::File(_), _) => false,
        (_, Some(adt)) if adt.path.is_some() && !adt.derives("Copy") => false,
        (Kind::Adt(id), Some(adt)) if adt.path.is_none() && adt.tag.is_none() => {
            let has_state = |kind| matches!(kind, Kind::RefMut | Kind::Array);
            let moves_on = ["next", "seek"].map(|it| library::find(types.name(id), it).is_some());
            !(types.needs_drop(ty)
                || types.has_cell(ty)
                || types.owns(ty, has_state)
                || moves_on.contains(&true))
        }
        _ => types.args(ty).iter().all(|&part| is_copy(types, part)),
    }
}

struct Walk<'t> {
    types: &'t mut Types,
    found: Vec<Use>,
}

impl Walk<'_> {
    fn closure(&mut self, body: &Body) {
        let outer = std::mem::take(&mut self.found);
        self.value(&body.value);
        let mut own = std::mem::replace(&mut self.found, outer);
        own.retain(|it| it.local < body.first_local);
        for mut it in own {
            if !body.moved.is_empty() {
                let fields = it.fields.iter();
                let ty = fields.fold(it.ty, |ty, &index| self.types.fields(ty)[index]);
                it.how = self.by_value(ty);
            }
            self.found.push(it);
        }
    }

    fn by_value(&mut self, ty: Ty) -> How {
        if is_copy(self.types, ty) {
            How::Copies
        } else {
            How::Moves
        }
    }

    fn note(&mut self, path: Option<&Use>, how: How) {
        self.found.extend(path.map(|path| Use {
            how,
            ..path.clone()
        }));
    }

    fn place(&mut self, expr: &Expr, how: How) {
        let path = self.path(expr, how);
        self.note(path.as_ref(), how);
    }

    /// The variable and fields that an expression is. Of any other place it notes what that is part of.
    fn path(&mut self, expr: &Expr, how: How) -> Option<Use> {
        let of_whole = if how == How::Changes { how } else { How::Reads };
        match &expr.kind {
            &ExprKind::Local(local) => {
                let (ty, fields, origin) = (expr.ty, Vec::new(), Origin::of(expr));
                return Some(Use {
                    local,
                    ty,
                    fields,
                    how,
                    origin,
                });
            }
            ExprKind::Field(base, index) => {
                let mut path = self.path(base, how)?;
                path.fields.push(*index);
                return Some(path);
            }
            ExprKind::Deref(reference) => self.place(reference, How::Copies),
            ExprKind::Index(base, index, _) => {
                self.place(base, of_whole);
                self.value(index);
            }
            ExprKind::Slice(base, bounds, _) => {
                self.place(base, of_whole);
                self.bounds(bounds);
            }
            _ => self.value(expr),
        }
        None
    }

    fn bounds(&mut self, bounds: &Bounds) {
        bounds
            .start
            .iter()
            .chain(&bounds.end)
            .for_each(|it| self.value(it));
    }

    fn matched<'p>(&mut self, value: &Expr, patterns: impl IntoIterator<Item = &'p Pattern>) {
        let patterns = Vec::from_iter(patterns);
        let changes = patterns.iter().any(|it| self.changes(it));
        let path = self.path(value, if changes { How::Changes } else { How::Reads });
        if let Some(path) = path {
            patterns.iter().for_each(|it| self.pattern(it, &path));
        }
    }

    fn changes(&self, pattern: &Pattern) -> bool {
        pattern.any(&|it| matches!(&it.kind, PatternKind::Bind(to, _) if to.borrows && self.types.kind(to.ty) == Kind::RefMut))
    }

    fn pattern(&mut self, pattern: &Pattern, path: &Use) {
        let how = match &pattern.kind {
            PatternKind::Any => return,
            PatternKind::Deref(_) => How::Copies,
            PatternKind::Variant(_, fields) if self.types.tag(pattern.ty).is_none() => {
                for (index, field) in fields {
                    let mut path = path.clone();
                    path.fields.push(*index);
                    self.pattern(field, &path);
                }
                return;
            }
            _ => {
                let taken = std::cell::RefCell::new(Vec::new());
                pattern.any(&|it| {
                    let is_taken = matches!(&it.kind, PatternKind::Bind(to, _) if !to.borrows);
                    taken.borrow_mut().extend(is_taken.then_some(it.ty));
                    false
                });
                match taken
                    .into_inner()
                    .into_iter()
                    .all(|ty| is_copy(self.types, ty))
                {
                    false => How::Moves,
                    true if self.changes(pattern) => How::Changes,
                    true => How::Reads,
                }
            }
        };
        self.note(Some(path), how);
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Let {
                pattern,
                value,
                otherwise,
            } => {
                value.iter().for_each(|it| self.matched(it, [pattern]));
                otherwise.iter().for_each(|it| self.value(it));
            }
            Statement::Undo(_, expr) | Statement::Expr(expr) => self.value(expr),
        }
    }

    fn value(&mut self, expr: &Expr) {
        use ExprKind as E;
        match &expr.kind {
            E::Int(_) | E::Float(..) | E::Bytes(_) | E::Continue(_) => {}
            E::Local(_) | E::Field(..) | E::Deref(_) | E::Index(..) | E::Slice(..) => {
                let how = self.by_value(expr.ty);
                self.place(expr, how);
            }
            E::Borrow(place) if self.types.kind(expr.ty) == Kind::Ref => {
                self.place(place, How::Reads)
            }
            E::Borrow(place) => self.place(place, How::Changes),
            E::Assign(place, value) | E::Update(_, place, value, _) => {
                self.place(place, How::Changes);
                self.value(value);
            }
            E::Compare(_, a, b) => [a, b].into_iter().for_each(|it| self.place(it, How::Reads)),
            E::Construct(variant, fields, base) => {
                fields.iter().for_each(|(_, field)| self.value(field));
                let Some(path) = base.as_ref().and_then(|base| self.path(base, How::Reads)) else {
                    return;
                };
                let (all, own) = (
                    self.types.fields(expr.ty),
                    self.types.fields_of(expr.ty, *variant),
                );
                for index in own.filter(|&index| fields.iter().all(|it| it.0 != index)) {
                    let (mut path, how) = (path.clone(), self.by_value(all[index]));
                    path.fields.push(index);
                    self.note(Some(&path), how);
                }
            }
            E::Array(all) | E::Call(_, all) => all.iter().for_each(|it| self.value(it)),
            E::Repeat(it) | E::Not(it) | E::Negate(it) | E::Cast(it) | E::Labelled(_, it) => {
                self.value(it)
            }
            E::Loop(_, it) | E::Break(_, it) | E::Return(it) | E::Try(it, _) => self.value(it),
            E::Binary(_, a, b, _) | E::And(a, b) | E::Or(a, b) => {
                [a, b].into_iter().for_each(|it| self.value(it))
            }
            E::Let(pattern, value) => self.matched(value, [&**pattern]),
            E::If(test, then, otherwise) => [test, then, otherwise]
                .into_iter()
                .for_each(|it| self.value(it)),
            E::Match(value, arms) => {
                self.matched(value, arms.iter().map(|arm| &arm.pattern));
                let parts = arms
                    .iter()
                    .flat_map(|arm| arm.guard.iter().chain([&arm.value]));
                parts.for_each(|it| self.value(it));
            }
            E::Block(statements, value) => {
                statements.iter().for_each(|it| self.statement(it));
                self.value(value);
            }
            E::Count(_, _, bounds, body) => {
                self.bounds(bounds);
                self.value(body);
            }
            E::Panic(_, values) => values.iter().for_each(|it| self.value(it)),
            E::Closure(body) => self.closure(body),
            E::Invoke(closure, arguments) => {
                self.place(closure, How::Copies);
                arguments.iter().for_each(|it| self.value(it));
            }
            E::Step(_, fields) => fields.iter().for_each(|(_, it)| self.value(it)),
        }
    }
}
