//! Chooses a piece of the grammar, and fills in its `$` placeholders.
//!
//! Letters and a `#` in front of a piece say what it needs:
//!
//! | Letter | Needs |
//! |---|---|
//! | `c`, `o`, `y` | a type that is `Clone` and `PartialOrd`, also `Ord` and `Debug`, or `Copy` |
//! | `a`, `b`, `s` | a type that an array can hold, bytes as its items, or a sign |
//! | `r` | a type that can be replaced through a reference, which a bare file cannot |
//! | `w`, `m` | a place that can be written, or moved |
//! | `h`, `f`, `F`, `W` | a program with a heap, files, floats or 128-bit integers |
//! | `x`, `O` | a function that can be left, or one that has `out` |
//! | `!` | luck, since it often ends the run, and no strand around it |

use super::generator::Generator;
use super::scope::{Access, Place, Variable};
use super::types::Ty;

/// What stays the same throughout one piece.
struct Piece<'a> {
    ty: &'a Ty,
    item: Ty,
    other: Ty,
    place: Option<&'a Place>,
    depth: u32,
    label: String,
    /// The variables that the next block or closure will see.
    bound: Vec<Variable>,
}

impl Generator {
    pub fn produce(
        &mut self,
        pieces: &[&str],
        ty: &Ty,
        place: Option<&Place>,
        depth: u32,
    ) -> String {
        self.budget = self.budget.saturating_sub(1);
        loop {
            let piece = self.pick(pieces);
            let (needs, template) = piece.split_once("# ").unwrap_or(("", piece));
            if needs.chars().all(|need| self.meets(need, ty, place)) {
                return self.fill(template, ty, place, depth);
            }
        }
    }

    fn meets(&mut self, need: char, ty: &Ty, place: Option<&Place>) -> bool {
        let has = |test: fn(&Ty) -> bool| self.leaves.iter().any(test);
        match need {
            'c' => !ty.has_file(),
            'o' => !ty.has_file() && !ty.has_float(),
            'r' => *ty != Ty::File,
            'y' => ty.is_copy(),
            'a' => ty.owns_nothing(),
            'b' => ty.item() == Some(&Ty::Int("u8")),
            's' => matches!(ty, Ty::Int(name) if name.starts_with('i')),
            'w' => place.is_some_and(|it| it.access >= Access::Write),
            'm' => place.is_some_and(|it| it.access == Access::Own),
            'h' => self.has_heap,
            'f' => has(|ty| *ty == Ty::File),
            'F' => has(|ty| matches!(ty, Ty::Float(_))),
            'W' => has(|ty| matches!(ty, Ty::Int("u128" | "i128"))),
            'x' => self.scope.result.is_some(),
            'O' => self.scope.has_out,
            '!' => self.company.depth == 0 && self.chance(15),
            _ => panic!("no piece can need `{need}`"),
        }
    }

    pub fn fill(&mut self, template: &str, ty: &Ty, place: Option<&Place>, depth: u32) -> String {
        let mut piece = Piece {
            ty,
            item: ty.item().unwrap_or(ty).clone(),
            other: self.usual_type(),
            place,
            depth: depth.saturating_sub(1),
            label: self.name("'l"),
            bound: Vec::new(),
        };
        place.inspect(|place| self.scope.lock(place, true));
        let mut parts = template.split('$');
        let mut code = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            code += &self.placeholder(part.chars().next().unwrap_or('$'), &mut piece);
            code += &part[1..];
        }
        place.inspect(|place| self.scope.lock(place, false));
        code
    }

    fn placeholder(&mut self, key: char, piece: &mut Piece) -> String {
        let (ty, depth) = (piece.ty, piece.depth);
        let mut one_of = |pieces: &[&str]| {
            let piece = self.pick(pieces);
            self.fill(piece, ty, None, 0)
        };
        match key {
            // A digit, a comparison, an input, a small `usize`, a simple condition, bytes and text.
            '#' => one_of(&["0", "1", "2", "3", "4", "5", "6", "7"]),
            '?' => one_of(&["<", "<=", ">", ">=", "==", "!="]),
            'a' => one_of(&["env.a", "env.b", "env.c", "log.hash"]),
            'j' => one_of(&[
                "(env.a as usize % 4)",
                "(env.c as usize % 3)",
                "1usize",
                "2usize",
            ]),
            'q' => one_of(&[
                "($a & 1 == 0)",
                "($a & 2 == 0)",
                "($a % 3 != 0)",
                "(env.data.len() > 9)",
            ]),
            'S' => one_of(&[
                "env.data",
                "(&env.data[..env.data.len().min($#)])",
                "(&b\"cosy \\xff\\0 text\"[$#..])",
            ]),
            's' => one_of(&[
                "\"\"",
                "\"a\"",
                "\"é\\n\\\"\"",
                "\"a text that is longer than one block\"",
            ]),
            // The piece's type, that of its items, another one, and the piece's place.
            'T' => ty.to_string(),
            'I' => piece.item.to_string(),
            'U' => piece.other.to_string(),
            'P' => piece.place.expect("it is about a place").text.clone(),
            // Values of those types, a simple one, and one of the type in `Fault`.
            'e' => self.value(ty, depth),
            'i' => self.value(&piece.item, depth),
            'u' => self.value(&piece.other, depth),
            'l' => self.value(ty, 0),
            'E' => self.value(&self.fault.clone(), 0),
            // A `bool`, a `char`, a `u64`, an `i128`, a float, an `Option`, a `Vec` and a call.
            'b' => self.value(&Ty::Bool, depth),
            'c' => self.value(&Ty::Char, depth),
            'n' => self.value(&Ty::Int("u64"), depth),
            'w' => self.value(&Ty::Int("i128"), depth),
            'f' => self.value(&Ty::Float(self.float), depth),
            'p' => self.value(&Ty::Option(Box::new(ty.clone())), depth),
            'v' => self.value(&Ty::Vec(Box::new(ty.clone())), depth),
            'h' => self.call(ty, depth),
            _ => self.structure(key, piece),
        }
    }

    /// The placeholders that concern scopes and control.
    fn structure(&mut self, key: char, piece: &mut Piece) -> String {
        let (ty, depth) = (piece.ty, piece.depth);
        let bound = &mut piece.bound;
        match key {
            // A new variable: of the type, of the other one, an item, and references to an item and the type.
            '1' => self.binding(ty, Access::Own, bound),
            '2' => self.binding(&piece.other, Access::Own, bound),
            '3' => self.binding(&piece.item, Access::Own, bound),
            '4' => self.binding(&piece.item, Access::Read, bound),
            '5' => self.binding(&piece.item, Access::Write, bound),
            '6' => self.binding(ty, Access::Write, bound),
            // A block, a label, and the body of the loop that has it.
            'B' => self.block(std::mem::take(bound)),
            '@' => piece.label.clone(),
            'L' => self.repeated(Some(&piece.label), |this| this.block(std::mem::take(bound))),
            // The body of a closure: a block, a value of the type, of the other one, an item and a `bool`.
            'D' => self.repeated(None, |this| this.block(std::mem::take(bound))),
            'C' => self.closure(ty, std::mem::take(bound), depth),
            'G' => self.closure(&piece.other, std::mem::take(bound), depth),
            'M' => self.closure(&piece.item, std::mem::take(bound), depth),
            'F' => self.closure(&Ty::Bool, std::mem::take(bound), depth),
            // A `return`, any way out, and a mark among the closes of files.
            'r' => self.exit(),
            'J' if self.scope.loops.is_empty() || self.chance(25) => self.exit(),
            'J' => {
                let label = self.pick(&self.scope.loops.clone());
                format!("{} {label}", self.pick(&["break", "continue"]))
            }
            'K' if self.leaves.contains(&Ty::File) => "mark(env, log);".to_owned(),
            'K' => "log.hash ^= 1;".to_owned(),
            _ => panic!("${key} is no placeholder"),
        }
    }

    fn closure(&mut self, ty: &Ty, bound: Vec<Variable>, depth: u32) -> String {
        self.repeated(None, |this| {
            this.within(bound, |this| this.value(ty, depth))
        })
    }

    /// Writes the body of the loop that has this label, or else of a closure.
    fn repeated(&mut self, label: Option<&str>, write: impl FnOnce(&mut Self) -> String) -> String {
        let outer = self.scope.clone();
        self.scope.first_movable = self.scope.variables.len();
        match label {
            Some(label) => self.scope.loops.push(label.to_owned()),
            None => (self.scope.loops, self.scope.result) = (Vec::new(), None),
        }
        let code = write(self);
        self.scope = outer;
        code
    }

    /// A `return`. It may move any variable, which the code after it still has.
    fn exit(&mut self) -> String {
        let outer = self.scope.clone();
        self.scope.first_movable = 0;
        let result = outer.result.as_ref().expect("the piece needs `x`");
        let piece = self.pick(&[
            "return Ok($l)",
            "return Err(Fault::Range)",
            "return Err(Fault::from($E))",
        ]);
        let code = self.fill(piece, result, None, 0);
        self.scope = outer;
        code
    }
}
