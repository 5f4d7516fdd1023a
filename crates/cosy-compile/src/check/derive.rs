//! `derive!` of the library, which writes the body of a derived method for `Self`.

use proc_macro2::Span;

use super::checker::{Check, Checker, Reported};
use super::records::traits::Bound;
use crate::hir::Expr;
use crate::types::{Form, Kind, Ty};

/// A variant, or a whole tuple or struct.
struct Case {
    /// What stands before its braces. A tuple has nothing.
    path: Option<String>,
    name: String,
    form: Form,
    fields: Vec<String>,
    is_default: bool,
}

impl Case {
    /// An expression or pattern for it, with this for each field by its number.
    fn spell(&self, field: impl Fn(usize) -> String) -> String {
        let numbers = 0..self.fields.len();
        match &self.path {
            Some(path) => format!(
                "{path} {{ {} }}",
                String::from_iter(numbers.map(|at| format!("{at}: {},", field(at))))
            ),
            None => format!("({})", String::from_iter(numbers.map(|at| field(at) + ","))),
        }
    }

    fn debug(&self) -> String {
        let (opening, closing) = match (&self.path, self.fields.len()) {
            (None, 0) => return "style.pad(out, \"()\")".to_owned(),
            (None, 1) => ("(", ",)"),
            (Some(_), 0) => ("", ""),
            _ if self.form == Form::Named => (" { ", " }"),
            _ => ("(", ")"),
        };
        let (mut code, mut text) = (String::new(), format!("{}{opening}", self.name));
        for (at, name) in self.fields.iter().enumerate() {
            if at == 0 {
                code += "style.refuse_pretty();";
            } else {
                text += ", ";
            }
            if self.form == Form::Named {
                text += &format!("{name}: ");
            }
            let text = std::mem::take(&mut text);
            code += &format!("out.write_all({text:?}.as_bytes())?; field{at}.debug(out, style)?;");
        }
        format!(
            "{{ {code} out.write_all({:?}.as_bytes()) }}",
            text + closing
        )
    }
}

impl Checker {
    pub(super) fn derive(&mut self, method: &str, span: Span) -> Check<Expr> {
        let (ty, _) = self.generic("Self").ok_or(Reported)?;
        let cases = self.cases(ty);
        let arms = |value: &dyn Fn(&Case) -> String| {
            let arms = cases.iter().map(|case| {
                format!(
                    "{} => {},",
                    case.spell(|at| format!("field{at}")),
                    value(case)
                )
            });
            format!(
                "match {}self {{ {} }}",
                if cases.is_empty() { "*" } else { "" },
                String::from_iter(arms)
            )
        };
        let text = match (method, self.types.kind(ty)) {
            ("clone", _) if self.is_cloned_by_copy(ty) => "*self".to_owned(),
            ("clone", Kind::Array) => "Self::of_each(|index| self[index].clone())".to_owned(),
            ("clone", _) => arms(&|case| case.spell(|at| format!("field{at}.clone()"))),
            ("default", Kind::Array) => "Self::of_each(|_| Default::default())".to_owned(),
            ("debug", Kind::Adt(_)) if self.has_impl(ty, "Debug") => {
                "out.judge(Debug::fmt(self, &mut Formatter { parts: (out, style) }))".to_owned()
            }
            ("debug", Kind::Array) => "self[..].debug(out, style)".to_owned(),
            ("debug", Kind::Tuple | Kind::Adt(_)) => arms(&Case::debug),
            ("default", _) if let Some(case) = cases.iter().find(|case| case.is_default) => {
                case.spell(|_| "Default::default()".to_owned())
            }
            _ => return self.error(span, "this cannot be derived"),
        };
        let body: syn::Expr = self.parse(&text)?;
        self.expr(&body, self.state.result)
    }

    fn cases(&self, ty: Ty) -> Vec<Case> {
        let Some(adt) = self.types.adt(ty) else {
            let fields = vec![String::new(); self.types.args(ty).len()];
            let tuple = Case {
                path: None,
                name: String::new(),
                form: Form::Tuple,
                fields,
                is_default: true,
            };
            return Vec::from_iter((self.types.kind(ty) == Kind::Tuple).then_some(tuple));
        };
        let cases = adt.variants.iter().map(|variant| Case {
            path: Some(
                adt.tag
                    .map_or("Self".to_owned(), |_| format!("Self::r#{}", variant.name)),
            ),
            name: variant.name.clone(),
            form: variant.form,
            fields: variant
                .fields
                .iter()
                .map(|field| field.name.clone())
                .collect(),
            is_default: variant.is_default,
        });
        cases.collect()
    }

    /// Whether no part of a value has a `clone` of its own.
    fn is_cloned_by_copy(&mut self, ty: Ty) -> bool {
        let any = self.types.unknown();
        let fits = self.fits(any, &Bound::std("Clone"));
        let kinds: Vec<Kind> = fits
            .iter()
            .map(|fit| self.types.kind(fit.generics[0]))
            .collect();
        !self
            .types
            .owns(ty, |kind| kind == Kind::VEC || kinds.contains(&kind))
    }
}
