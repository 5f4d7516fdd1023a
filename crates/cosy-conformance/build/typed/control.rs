//! Statements, blocks and patterns.

use super::generator::Generator;
use super::scope::{Access, Variable};
use super::statements;
use super::types::Ty;

impl Generator {
    pub fn statement(&mut self) -> String {
        let (ty, depth) = (self.usual_type(), self.rng.u32(1..4));
        let nests = self.scope.nesting < 3 && self.budget > 0;
        let place = self.place(|place| !matches!(place.ty, Ty::Int(_) | Ty::Bool));
        let place = place.or_else(|| self.place(|_| true));
        let spawns = self.has_strands && nests && self.company.depth < 2 && self.chance(15);
        let mut code = match (self.rng.u8(..16), place) {
            _ if spawns => self.at_once(),
            (0, _) if let Some(code) = self.refill(depth) => code,
            (1..=3, _) if nests => self.produce(statements::CONTROL, &ty, None, depth),
            (4..=6, _) if nests => self.matching(&ty, depth),
            (7..=13, Some(place)) if self.budget > 0 => {
                let own = statements::of(&place.ty);
                let is_own = !own.is_empty() && place.access >= Access::Write && self.chance(70);
                let pieces = if is_own { own } else { statements::ANY };
                self.produce(pieces, &place.ty, Some(&place), depth)
            }
            (14, _) => self.declaration_of(&ty, depth),
            _ => self.produce(statements::PLAIN, &ty, None, depth),
        };
        if self.has_strands {
            code += &self.aside();
        }
        let is_marked = self.leaves.contains(&Ty::File) && self.chance(50);
        code + if is_marked {
            " mark(env, log);\n"
        } else {
            "\n"
        }
    }

    pub fn declaration_of(&mut self, ty: &Ty, depth: u32) -> String {
        let (name, value) = (self.name("v"), self.value(ty, depth));
        let variable = Variable::new(&name, ty.clone(), Access::Own);
        self.scope.variables.push(variable);
        match self.chance(50) {
            true => format!("let mut {name}: {ty} = {value};"),
            false => format!("let mut {name} = {value};"),
        }
    }

    /// Assigns to a variable that may have been moved, wholly or in part.
    fn refill(&mut self, depth: u32) -> Option<String> {
        let index = (self.scope.first_movable..self.scope.variables.len()).find(|&index| {
            let variable = &self.scope.variables[index];
            !variable.is_locked && !variable.moved.is_empty()
        })?;
        let Variable { text, ty, .. } = self.scope.variables[index].clone();
        let value = self.value(&ty, depth);
        if index >= self.scope.block_start {
            self.scope.variables[index].moved.clear();
        }
        Some(format!("{text} = {value};"))
    }

    /// Writes code that sees `variables`, which go out of scope after it.
    pub fn within(
        &mut self,
        variables: Vec<Variable>,
        write: impl FnOnce(&mut Self) -> String,
    ) -> String {
        let start = self.scope.variables.len();
        let outer = std::mem::replace(&mut self.scope.block_start, start);
        self.scope.variables.extend(variables);
        self.scope.nesting += 1;
        let code = write(self);
        self.scope.nesting -= 1;
        self.scope.variables.truncate(start);
        self.scope.block_start = outer;
        code
    }

    pub fn block(&mut self, variables: Vec<Variable>) -> String {
        self.within(variables, |this| {
            let count = this.rng.usize(..2) + usize::from(this.budget > 0);
            let body = String::from_iter((0..count).map(|_| this.statement()));
            format!("{{\n{body}{}}}", this.look_at_block())
        })
    }

    /// Puts most of what the innermost block still holds into the hash.
    pub fn look_at_block(&mut self) -> String {
        let (mut code, mut last) = (String::new(), None::<String>);
        for place in self.scope.places() {
            let is_seen = last.as_ref().is_some_and(|it| place.text.starts_with(it));
            if place.variable >= self.scope.block_start && !is_seen && self.chance(75) {
                code += &format!("see({}.digest(), log);\n", place.text);
                last = Some(place.text);
            }
        }
        code
    }

    /// Takes apart a value, or a reference to a place.
    fn matching(&mut self, ty: &Ty, depth: u32) -> String {
        self.budget -= 1;
        let place = self.place(|place| !place.ty.variants().is_empty());
        let Some(place) = place.filter(|_| self.chance(50)) else {
            let value = self.value(ty, depth);
            return self.arms(&value, ty, Access::Own);
        };
        let (access, borrow) = match place.access >= Access::Write && self.chance(70) {
            true => (Access::Write, "&mut "),
            false => (Access::Read, "&"),
        };
        self.scope.lock(&place, true);
        let code = self.arms(&format!("{borrow}{}", place.text), &place.ty, access);
        self.scope.lock(&place, false);
        code
    }

    fn arms(&mut self, value: &str, ty: &Ty, access: Access) -> String {
        let mut bound = Vec::new();
        let pattern = self.pattern(ty, access, 3, &mut bound);
        match self.rng.u8(..5) {
            0 if access == Access::Own && self.scope.result.is_some() => {
                let exit = self.fill("$J", ty, None, 0);
                self.scope.variables.extend(bound);
                format!("let {pattern} = ({value}) else {{ {exit} }};")
            }
            0..=2 => {
                let (then, otherwise) = (self.block(bound), self.fill("$K", ty, None, 0));
                format!("if let {pattern} = {value} {then} else {{ {otherwise} }}")
            }
            _ => {
                let guard = self.pick(&["", " if $q"]);
                let (guard, first) = (self.fill(guard, ty, None, 0), self.block(bound));
                let mut bound = Vec::new();
                let other = self.pattern(ty, access, 2, &mut bound);
                let second = self.block(bound);
                format!(
                    "match {value} {{\n{pattern}{guard} => {first}\n{other} => {second}\n_ => {{}} }}"
                )
            }
        }
    }

    fn pattern(
        &mut self,
        ty: &Ty,
        access: Access,
        depth: u32,
        bound: &mut Vec<Variable>,
    ) -> String {
        let variants = ty.variants();
        if !variants.is_empty() && self.chance(33 * depth) {
            let variant = self.pick(&variants);
            let mut part = |field| self.pattern(field, access, depth - 1, bound);
            let mut parts = Vec::from_iter(variant.fields.iter().map(&mut part));
            if !variant.has_names && parts.last().is_some_and(|it| it == "_") {
                parts.pop();
                parts.push("..".to_owned());
            }
            return variant.around(&parts);
        }
        match (self.rng.u8(..8), ty) {
            (0 | 1, _) => "_".to_owned(),
            (2, Ty::Int(_)) => self.pick(&["0..=9", "(1 | 3 | 8..)"]).to_owned(),
            (2, Ty::Char) => "('\\0'..='9' | 'é')".to_owned(),
            (2, Ty::Float(_)) => self.pick(&["0.0", "..=4.5"]).to_owned(),
            (2, Ty::Bool) => "true".to_owned(),
            _ => self.binding(ty, access, bound),
        }
    }

    pub fn binding(&mut self, ty: &Ty, access: Access, bound: &mut Vec<Variable>) -> String {
        let name = self.name("v");
        bound.push(Variable::new(&name, ty.clone(), access));
        match access {
            Access::Own => format!("mut {name}"),
            _ => name,
        }
    }
}
