//! The value of a column in a row that was written before the column was added.

use sqlite3_parser::ast::{ColumnConstraint, ColumnDefinition, Expr, Literal, UnaryOperator};

use crate::real::decimal::{self, Decimal};

/// What a column turns its values into.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Affinity {
    Numeric,
    Text,
    None,
    Real,
}

impl Affinity {
    pub fn of(column: &ColumnDefinition<'_>, strict: bool) -> Affinity {
        let declared = column
            .col_type
            .as_ref()
            .map_or("", |declared| declared.name);
        let declared = unquote(declared).to_ascii_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| declared.contains(part));
        match () {
            () if has(&["int"]) => Affinity::Numeric,
            () if has(&["char", "clob", "text"]) => Affinity::Text,
            () if has(&["blob"]) || declared.is_empty() || strict && declared == "any" => {
                Affinity::None
            }
            () if has(&["real", "floa", "doub"]) => Affinity::Real,
            () => Affinity::Numeric,
        }
    }
}

/// A column's default as it is printed, unless it has to be computed.
pub fn default(column: &ColumnDefinition<'_>, affinity: Affinity) -> Option<String> {
    let mut given = column
        .constraints
        .iter()
        .rev()
        .filter_map(|each| match &each.constraint {
            ColumnConstraint::Default(value) => Some(value),
            _ => None,
        });
    given
        .next()
        .map_or(Some("NULL".into()), |value| constant(value, affinity))
}

fn constant(value: &Expr<'_>, affinity: Affinity) -> Option<String> {
    let number = |text: &str| match affinity {
        // An integer of 32 bits loses its spelling, and any other number keeps it.
        Affinity::Text if text.contains(['x', 'X']) => None,
        Affinity::Text => match text.parse::<i32>() {
            Ok(integer) if integer != i32::MIN => Some(format!("'{integer}'")),
            _ => Some(format!("'{text}'")),
        },
        _ => numeric(text, affinity),
    };
    let text = |text: String| match affinity {
        Affinity::Numeric | Affinity::Real if is_number(text.trim_ascii()) => {
            numeric(text.trim_ascii(), affinity)
        }
        _ => Some(format!("'{}'", text.replace('\'', "''"))),
    };
    match value {
        Expr::Parenthesized(values) if let [value] = &values[..] => constant(value, affinity),
        Expr::Unary(UnaryOperator::Positive, value) => constant(value, affinity),
        Expr::Unary(UnaryOperator::Negative, Expr::Literal(Literal::Numeric(digits))) => {
            number(&format!("-{digits}"))
        }
        Expr::Literal(Literal::Numeric(digits)) => number(digits),
        Expr::Literal(Literal::Null) => Some("NULL".into()),
        Expr::Literal(Literal::String(quoted)) => text(unquote(quoted)),
        Expr::Literal(Literal::Blob(hex)) => {
            let hex = hex.trim_matches(['x', 'X', '\'']).to_ascii_lowercase();
            Some(format!("X'{hex}'"))
        }
        Expr::Id(word) => match (word.0.to_ascii_lowercase().as_str(), affinity) {
            ("true" | "false", Affinity::Text) => None,
            ("true", _) => number("1"),
            ("false", _) => number("0"),
            _ => text(unquote(word.0)),
        },
        _ => None,
    }
}

fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok() && text.contains(|it: char| it.is_ascii_digit())
}

/// A number as it is printed. It is an integer if it can be, but for a column of reals.
fn numeric(text: &str, affinity: Affinity) -> Option<String> {
    let real = match text.parse::<i64>() {
        Ok(integer) if affinity != Affinity::Real => return Some(integer.to_string()),
        Ok(integer) => integer as f64,
        Err(_) => decimal::parse(text)?,
    };
    if affinity != Affinity::Real && real.fract() == 0.0 && real.abs() < i64::MAX as f64 {
        return Some((real as i64).to_string());
    }
    let mut printed = [0; Decimal::MAX_TEXT_BYTES];
    let len = Decimal::print(real, &mut printed).ok()?;
    String::from_utf8(printed[..len].into()).ok()
}

pub fn unquote(word: &str) -> String {
    match word.chars().next() {
        Some('[') => word[1..word.len() - 1].into(),
        Some(quote @ ('"' | '\'' | '`')) => {
            word[1..word.len() - 1].replace(&String::from_iter([quote; 2]), &quote.to_string())
        }
        _ => word.into(),
    }
}
