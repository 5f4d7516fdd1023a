//! Expressions of a given type.

use super::expressions;
use super::generator::Generator;
use super::scope::{Access, Place, Scope, Variable};
use super::types::{Ty, Variant};

impl Generator {
    pub fn value(&mut self, ty: &Ty, depth: u32) -> String {
        let depth = if self.budget == 0 { 0 } else { depth };
        if self.chance(if depth == 0 { 75 } else { 30 })
            && let Some(value) = self.stored(ty)
        {
            return value;
        }
        let variants = ty.variants();
        match self.rng.u8(..10) {
            0 | 1 if depth > 0 => self.produce(expressions::ANY, ty, None, depth),
            2 if depth > 0 && self.scope.result.is_some() && self.scope.nesting < 2 => {
                self.call(ty, depth - 1)
            }
            3..=6 if depth > 0 && !expressions::of(ty).is_empty() => {
                self.produce(expressions::of(ty), ty, None, depth)
            }
            _ if !variants.is_empty() => {
                let fullest = variants.iter().max_by_key(|it| it.fields.len());
                let variant = fullest.filter(|_| self.chance(40)).cloned();
                let variant = variant.unwrap_or_else(|| self.pick(&variants));
                self.literal(ty, variant, depth.saturating_sub(1))
            }
            _ => match ty {
                Ty::Array(item, len) => {
                    let items = (0..*len).map(|_| self.value(item, depth.saturating_sub(1)));
                    format!("[{}]", Vec::from_iter(items).join(", "))
                }
                _ => {
                    let piece = self.pick(expressions::leaves(ty));
                    self.fill(piece, ty, None, depth)
                }
            },
        }
    }

    pub fn place(&mut self, suits: impl Fn(&Place) -> bool) -> Option<Place> {
        let places = Vec::from_iter(self.scope.places().into_iter().filter(suits));
        (!places.is_empty()).then(|| self.pick(&places))
    }

    /// A value that is copied, moved, cloned or taken out of a variable.
    fn stored(&mut self, ty: &Ty) -> Option<String> {
        let place = self.place(|place| place.ty == *ty)?;
        let has_default = !ty.has_file() || matches!(ty, Ty::Option(_));
        if ty.is_copy() || place.access == Access::Own && self.chance(60) {
            self.scope.mark_moved(&place);
            Some(place.text)
        } else if has_default && place.access >= Access::Write && self.chance(40) {
            Some(format!("mem::take(&mut {})", place.text))
        } else {
            (!ty.has_file()).then(|| format!("{}.clone()", place.text))
        }
    }

    fn literal(&mut self, ty: &Ty, mut variant: Variant, depth: u32) -> String {
        match ty {
            Ty::Option(item) if variant.fields.is_empty() => return format!("None::<{item}>"),
            Ty::Defined(definition, Some(argument)) if definition.is_enum => {
                variant.path = variant.path.replace("::", &format!("::<{argument}>::"));
            }
            Ty::Defined(definition, _) if !definition.is_enum && self.chance(60) => {
                return self.shuffled(ty, &variant, depth);
            }
            _ => {}
        }
        let fields = variant.fields.iter().map(|field| self.value(field, depth));
        format!("({})", variant.around(&Vec::from_iter(fields)))
    }

    /// A struct whose fields come in any order, and perhaps from another.
    fn shuffled(&mut self, ty: &Ty, variant: &Variant, depth: u32) -> String {
        let mut order = Vec::from_iter(0..variant.fields.len());
        self.rng.shuffle(&mut order);
        let has_base = self.budget > 0 && self.chance(40);
        if has_base {
            self.budget -= 1;
            order.truncate(self.rng.usize(..order.len()));
        }
        let mut fields = String::new();
        for index in order {
            let value = self.value(&variant.fields[index], depth);
            fields += &format!("{}: {value}, ", variant.field(index));
        }
        if has_base {
            fields += &format!("..{}", self.value(ty, depth));
        }
        format!("({} {{ {fields} }})", variant.path)
    }

    /// A call of a new function or method that gives `ty`.
    pub fn call(&mut self, ty: &Ty, depth: u32) -> String {
        self.budget = self.budget.saturating_sub(1);
        let (name, parameter) = (self.name("helper"), self.usual_type());
        let mut variables = vec![Variable::new("given", parameter.clone(), Access::Own)];
        let receiver = self.place(|place| matches!(place.ty, Ty::Defined(..)));
        let Some(receiver) = receiver else {
            let function = self.function(&name, "", variables, ty);
            self.items += &function;
            return format!("{name}({}, env, log)?", self.value(&parameter, depth));
        };
        let (access, written) = match receiver.access {
            Access::Own if self.chance(40) => (Access::Own, "mut self, "),
            Access::Own | Access::Write if self.chance(75) => (Access::Write, "&mut self, "),
            _ => (Access::Read, "&self, "),
        };
        variables.insert(0, Variable::new("self", receiver.ty.clone(), access));
        let method = self.function(&name, written, variables, ty);
        self.items += &format!("impl {} {{\n{method}}}\n", receiver.ty);
        self.scope.lock(&receiver, true);
        let argument = self.value(&parameter, depth);
        self.scope.lock(&receiver, false);
        if access == Access::Own {
            self.scope.mark_moved(&receiver);
        }
        format!("{}.{name}({argument}, env, log)?", receiver.text)
    }

    fn function(
        &mut self,
        name: &str,
        receiver: &str,
        variables: Vec<Variable>,
        ty: &Ty,
    ) -> String {
        let given = variables[variables.len() - 1].ty.clone();
        let scope = Scope {
            variables,
            result: Some(ty.clone()),
            nesting: self.scope.nesting + 1,
            ..Scope::default()
        };
        let caller = std::mem::replace(&mut self.scope, scope);
        let (statement, result) = (self.statement(), self.value(ty, 1));
        self.scope = caller;
        let attribute = self.pick(&["", "", "#[inline(never)]\n"]);
        format!(
            "{attribute}fn {name}({receiver}mut given: {given}, env: Env, log: &mut Log) -> Outcome<{ty}> {{\n\
             {statement}Ok({result})\n}}\n"
        )
    }
}
