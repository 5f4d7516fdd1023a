//! Types as text.

use super::arena::Types;
use super::kind::{Kind, Ty};

impl Types {
    /// The type as Rust writes it.
    pub fn show(&self, ty: Ty) -> String {
        match self.is_too_large(ty) {
            true => "...".to_owned(),
            false => self.spell(ty, "", "&"),
        }
    }

    /// The type with `prefix` before each name, and `reference` for each `&`.
    pub fn spell(&self, ty: Ty, prefix: &str, reference: &str) -> String {
        let args = self.args(ty);
        let args: Vec<_> = args
            .iter()
            .map(|&ty| self.spell(ty, prefix, reference))
            .collect();
        let named = |name: &str| match args.is_empty() {
            true => format!("{prefix}{name}"),
            false => format!("{prefix}{name}<{}>", args.join(", ")),
        };
        match self.kind(ty) {
            Kind::Int(int) => format!("{prefix}{}", int.name()),
            Kind::Bool => named("bool"),
            Kind::Char => named("char"),
            Kind::Never => "!".to_owned(),
            Kind::Tuple if args.len() == 1 => format!("({},)", args[0]),
            Kind::Tuple => format!("({})", args.join(", ")),
            Kind::Ref => format!("{reference}{}", args[0]),
            Kind::RefMut => format!("{reference}mut {}", args[0]),
            Kind::Slice => format!("[{}]", args[0]),
            Kind::Array => format!("[{}; {}]", args[0], args[1]),
            Kind::Length(len) => len.to_string(),
            Kind::Text(name) | Kind::File(name) => named(name),
            Kind::ATOMIC if self.kind(self.arg(ty, 0)).native().is_some() => {
                let value = self.show(self.arg(ty, 0));
                format!("{prefix}Atomic{}{}", value[..1].to_uppercase(), &value[1..])
            }
            Kind::ATOMIC_ORDERING => named("atomic::Ordering"),
            Kind::Adt(id) => named(self.name(id)),
            Kind::Closure => {
                let (parameters, result) = args.split_at(args.len() - 1);
                format!("|{}| -> {}", parameters.join(", "), result[0])
            }
            Kind::Parameter(_) | Kind::Unknown => "_".to_owned(),
            Kind::UnknownInt => "{integer}".to_owned(),
            Kind::UnknownFloat => "{float}".to_owned(),
        }
    }
}
