//! Fills in the `$` placeholders of a piece of the grammar.

use std::collections::HashMap;

use crate::generator::{Array, Generator, Type, Variable};
use crate::grammar;

/// What stays the same throughout one piece.
struct Piece {
    ty: Type,
    other: Type,
    array: Array,
    depth: u32,
    /// The placeholders that repeat their first choice.
    chosen: HashMap<char, String>,
    /// The indices of the variables that it has declared.
    declared: Vec<usize>,
}

impl Generator {
    pub fn fill(&mut self, template: &str, ty: Type, depth: u32) -> String {
        let mut piece = Piece {
            ty,
            other: self.any_type(),
            array: self.pick(&self.scope.arrays.clone()),
            depth: depth.saturating_sub(1),
            chosen: HashMap::new(),
            declared: Vec::new(),
        };
        // These are chosen before the piece declares anything, so they are in scope all through it.
        let (any, any_type) = self.variable(None, true).unwrap_or_default();
        for (key, choice) in [
            ('m', any),
            ('t', any_type.to_owned()),
            ('a', self.atom(ty)),
            ('c', self.atom(ty)),
            ('j', self.atom("usize")),
            ('M', self.variable(Some(ty), true).unwrap_or_default().0),
            ('Y', self.pick(&["left", "right"]).to_owned()),
        ] {
            piece.chosen.insert(key, choice);
        }
        let mut parts = template.split('$');
        let mut code = parts.next().unwrap_or_default().to_owned();
        let mut hide = false;
        for part in parts {
            let key = part.chars().next().unwrap_or('$');
            // `$^` keeps the newest variable out of the next placeholder, which initialises it.
            let hidden = piece.declared.last().copied().filter(|_| hide);
            self.hide(hidden, true);
            code += &self.placeholder(key, &mut piece);
            self.hide(hidden, false);
            code += &part[1..];
            hide = key == '^';
        }
        code
    }

    fn hide(&mut self, variable: Option<usize>, hidden: bool) {
        if let Some(index) = variable {
            self.scope.variables[index].hidden = hidden;
        }
    }

    fn placeholder(&mut self, key: char, piece: &mut Piece) -> String {
        let Piece { ty, depth, .. } = *piece;
        match key {
            // The piece's type and another one, an array, the type of its items and its length.
            'T' => ty.to_owned(),
            'O' => piece.other.to_owned(),
            'A' => piece.array.name.to_owned(),
            'E' => piece.array.ty.to_owned(),
            'N' => piece.array.len.to_string(),
            // Two values of the type, a `usize`, a variable of the type and an array of bytes.
            'a' | 'c' | 'j' | 'M' | 'Y' => piece.chosen[&key].clone(),
            // Any variable that can be assigned, and its type.
            'm' | 't' => piece.chosen[&key].clone(),
            // An integer of the type, of the other type, and one whose type may be left to inference.
            'e' => self.integer(ty, depth),
            'o' => self.integer(piece.other, depth),
            'l' if self.chance(35) => self
                .literal(ty)
                .replace(ty, "")
                .replace("::", &format!("{ty}::")),
            'l' => self.integer(ty, depth),
            // A literal, a digit, a small integer, a divisor, a shift and an index.
            'k' => self.literal(ty),
            '#' => self.rng.u8(..8).to_string(),
            'n' => format!("({} & 7)", self.integer(ty, depth)),
            'd' => format!("(({} & 15) + 1)", self.integer(ty, depth)),
            's' => format!("({} % 8)", self.integer("u32", depth)),
            'i' => self.frozen(|this| format!("({} % 19)", this.integer("usize", depth))),
            // Comparison operators.
            '?' => self
                .pick(&["<", "<", "<=", ">", ">=", "==", "!="])
                .to_owned(),
            '>' => self.pick(&[">", ">="]).to_owned(),
            // A `bool`, an `Option`, a slice of bytes, and calls that give an integer and an `Option`.
            'b' | 'p' | 'S' | 'h' | 'H' => self.expression(key, ty, depth),
            _ => self.structure(key, piece),
        }
    }

    fn expression(&mut self, key: char, ty: Type, depth: u32) -> String {
        let other = self.any_type();
        match key {
            'b' if depth == 0 => self.fill("($a $? $c)", other, 0),
            'b' => self.produce(grammar::CONDITIONS, other, depth),
            'p' if depth == 0 => self.fill("$a.checked_add($c)", ty, 0),
            'p' => self.produce(grammar::OPTIONS, ty, depth),
            'S' if depth == 0 => self.fill("(&$Y[$#..])", ty, 0),
            'S' => self.frozen(|this| this.produce(grammar::SLICES, ty, depth)),
            'h' => self.call(ty, false, depth).unwrap_or_else(|| self.atom(ty)),
            _ => self
                .call(ty, true, depth)
                .unwrap_or_else(|| format!("None::<{ty}>")),
        }
    }

    /// The placeholders that concern scopes and control.
    fn structure(&mut self, key: char, piece: &mut Piece) -> String {
        match key {
            // A new variable: mutable to the end of the block, or constant up to `$)`.
            '+' | '(' => {
                piece.declared.push(self.scope.variables.len());
                return self.declare(piece.ty, key == '+');
            }
            'x' => {
                return self.scope.variables[piece.declared[piece.declared.len() - 1]]
                    .name
                    .clone();
            }
            ')' => self
                .scope
                .variables
                .truncate(piece.declared.pop().unwrap_or_default()),
            // Between these, nothing is assigned.
            '[' => self.scope.frozen += 1,
            ']' => self.scope.frozen -= 1,
            '^' => {}
            // A loop's label, its body, any other block, a jump out of a loop and a return.
            '@' => return piece.chosen.entry('@').or_insert(self.name("'l")).clone(),
            'L' => {
                self.scope.loops.push(piece.chosen[&'@'].clone());
                let body = self.block();
                self.scope.loops.pop();
                return body;
            }
            'B' => return self.block(),
            'J' if self.scope.loops.is_empty() => return "hash ^= 1;".to_owned(),
            'J' => {
                return format!(
                    "{} {};",
                    self.pick(&["break", "continue"]),
                    self.pick(&self.scope.loops.clone())
                );
            }
            'r' => {
                return self
                    .pick(&[
                        "return Ok(!hash)",
                        "return Err(ErrorKind::InvalidData.into())",
                        "panic!()",
                    ])
                    .to_owned();
            }
            _ => panic!("${key} is no placeholder"),
        }
        String::new()
    }

    fn block(&mut self) -> String {
        self.scope.nesting += 1;
        let (count, first) = (self.rng.usize(1..4), self.scope.variables.len());
        let body = self.statements(count, first);
        self.scope.nesting -= 1;
        format!("{{\n{body}}}")
    }

    fn frozen(&mut self, make: impl FnOnce(&mut Generator) -> String) -> String {
        self.scope.frozen += 1;
        let code = make(self);
        self.scope.frozen -= 1;
        code
    }

    pub fn integer(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 || self.chance(25) {
            self.atom(ty)
        } else {
            self.produce(grammar::INTEGERS, ty, depth)
        }
    }

    fn atom(&mut self, ty: Type) -> String {
        if self.chance(15) {
            return self.literal(ty);
        }
        self.variable(Some(ty), false)
            .map(|(name, _)| name)
            .or_else(|| Some(format!("({} as {ty})", self.variable(None, false)?.0)))
            .unwrap_or_else(|| self.literal(ty))
    }

    /// A variable in scope, more likely a recent one.
    fn variable(&mut self, ty: Option<Type>, mutable: bool) -> Option<(String, Type)> {
        let suits = |variable: &&Variable| {
            !variable.hidden
                && ty.is_none_or(|ty| variable.ty == ty)
                && (variable.mutable || !mutable)
        };
        let choices: Vec<&Variable> = self.scope.variables.iter().filter(suits).collect();
        let last = choices.len().checked_sub(1)?;
        let choice = choices[self.rng.usize(..=last).max(self.rng.usize(..=last))];
        Some((choice.name.clone(), choice.ty))
    }

    fn literal(&mut self, ty: Type) -> String {
        let signed = ty.starts_with('i');
        let bits = ty[1..].parse().unwrap_or(64) - u32::from(signed);
        let value = match self.rng.u8(..8) {
            0 => return format!("{ty}::{}", self.pick(&["MIN", "MAX"])),
            1 => (u64::MAX >> (64 - bits)) - self.rng.u64(..3),
            2 => 1 << self.rng.u32(..bits),
            3 => self.rng.u64(..) >> (64 - bits),
            _ => self.rng.u64(..5),
        };
        if signed && self.chance(35) {
            format!("(-{value}{ty})")
        } else {
            format!("{value}{ty}")
        }
    }
}
