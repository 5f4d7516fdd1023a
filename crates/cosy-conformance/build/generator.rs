//! Puts a program together, and keeps track of what is in scope.

use fastrand::Rng;

use crate::grammar;

pub type Type = &'static str;

pub const TYPES: [Type; 10] = [
    "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize",
];

const PRELUDE: &str = "fn mix(hash: &mut u64, value: u64) {\n\
                       *hash = (hash.rotate_left(7) ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15);\n}\n\
                       #[inline(never)]\nfn put(to: &mut [u8], from: &[u8]) -> usize {\n\
                       for (to, &from) in to.iter_mut().zip(from) { *to = from; }\nfrom.len()\n}\n";

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub mutable: bool,
    /// Declared, but not to be named yet.
    pub hidden: bool,
}

#[derive(Clone)]
pub struct Array {
    pub name: &'static str,
    pub ty: Type,
    pub len: usize,
}

/// What the code at one place of a function may name and do.
#[derive(Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    /// The first two hold bytes.
    pub arrays: Vec<Array>,
    /// The labels of the loops around.
    pub loops: Vec<String>,
    /// How many closures, guards and borrows are around, in which nothing may be assigned.
    pub frozen: u32,
    /// How many blocks are around.
    pub nesting: u32,
    /// How deep in helpers this is.
    pub level: u32,
}

/// A function that has been written, and may be called again.
pub struct Helper {
    name: String,
    parameters: [Type; 2],
    result: Type,
    optional: bool,
    level: u32,
}

pub struct Generator {
    pub rng: Rng,
    pub scope: Scope,
    /// The types that this program mostly uses. With few, its variables meet more often.
    pub types: Vec<Type>,
    /// The chance, in percent, of keeping a piece that may trap.
    risk: u32,
    /// The chance, in percent, that a variable goes into the result. The rest may be dead.
    usage: u32,
    /// The chance, in percent, that a statement is about `out`. With none, others may read it.
    output: u32,
    names: u32,
    helpers: Vec<Helper>,
    items: String,
}

/// The source of `pub fn run` and its helpers.
pub fn program(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let mut generator = Generator {
        types: (0..rng.usize(1..5))
            .map(|_| TYPES[rng.usize(..TYPES.len())])
            .chain(["usize"])
            .collect(),
        risk: [0, 5, 15, 40][rng.usize(..4)],
        usage: [85, 85, 25][rng.usize(..3)],
        output: [0, 10, 40][rng.usize(..3)],
        rng,
        scope: Scope::default(),
        names: 0,
        helpers: Vec::new(),
        items: PRELUDE.to_owned(),
    };
    let (attribute, body) = (generator.attribute(), generator.entry());
    let parameters = "a: u64, b: u64, c: u64, data: &[u8], out: &mut [u8], file: &File, _: usize";
    format!(
        "{attribute}{}pub fn run({parameters}) -> Result<u64> {{\n{body}}}\n",
        generator.items
    )
}

impl Generator {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    /// Some helpers are called, and the rest inlined.
    fn attribute(&mut self) -> &'static str {
        if self.chance(30) {
            "#[inline(never)]\n"
        } else {
            ""
        }
    }

    pub fn any_type(&mut self) -> Type {
        if self.chance(10) {
            self.pick(&TYPES)
        } else {
            self.usual_type()
        }
    }

    fn usual_type(&mut self) -> Type {
        self.types[self.rng.usize(..self.types.len())]
    }

    pub fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn declare(&mut self, ty: Type, mutable: bool) -> String {
        let name = self.name("v");
        self.scope.variables.push(Variable {
            name: name.clone(),
            ty,
            mutable,
            hidden: false,
        });
        name
    }

    /// Chooses a piece that suits `ty` and the scope, and fills it in.
    pub fn produce(&mut self, pieces: &[&str], ty: Type, depth: u32) -> String {
        loop {
            let piece = self.pick(pieces);
            let template = piece.trim_start_matches(['!', '-', '+', '~', '<']);
            let suits = piece[..piece.len() - template.len()]
                .chars()
                .all(|mark| match mark {
                    '!' => self.chance(self.risk),
                    '<' => self.output == 0 || self.chance(5),
                    '-' => ty.starts_with('i'),
                    '+' => ty.starts_with('u'),
                    _ => self.scope.frozen == 0,
                });
            if suits {
                return self.fill(template, ty, depth);
            }
        }
    }

    fn entry(&mut self) -> String {
        let mut code = "let mut hash = 0u64;\n".to_owned();
        // Every fifth program keeps more variables alive than there are registers.
        let count = if self.chance(20) {
            self.rng.usize(30..60)
        } else {
            self.rng.usize(5..10)
        };
        for index in 0..count {
            let ty = self.types[index % self.types.len()];
            let input = ["a", "b", "c"][index % 3];
            let value = if index < 6 {
                input.to_owned()
            } else {
                format!("({input} ^ {index})")
            };
            code += &format!("let mut {} = {value} as {ty};\n", self.declare(ty, true));
        }
        code += &self.arrays();
        // A helper that nothing calls would be a compound of its own.
        code += "put(&mut left[..0], data);\n";
        let count = self.rng.usize(3..14);
        code += &self.statements(count, 0);
        for array in self.scope.arrays.clone() {
            if self.chance(60) {
                code += &format!(
                    "for item in {} {{ mix(&mut hash, item as u64); }}\n",
                    array.name
                );
            }
        }
        code + "Ok(hash)\n"
    }

    fn arrays(&mut self) -> String {
        let mut code = String::new();
        for name in ["left", "right", "table"] {
            let ty = if name == "table" {
                self.any_type()
            } else {
                "u8"
            };
            let (len, item) = (self.pick(&[16, 17, 32]), self.pick(&[0, 0, 3]));
            code += &format!("let mut {name} = [{item}{ty}; {len}];\n");
            self.scope.arrays.push(Array { name, ty, len });
        }
        code
    }

    /// Statements, after which the variables from `first` on go into the hash and out of scope.
    pub fn statements(&mut self, count: usize, first: usize) -> String {
        let mut code = String::new();
        for _ in 0..count {
            let nests = self.scope.nesting < 3 && self.chance(40 - 10 * self.scope.nesting);
            let (ty, depth) = (self.usual_type(), self.rng.u32(1..4));
            let pieces = match nests {
                true => grammar::COMPOUNDS,
                false if self.chance(self.output) => grammar::OUTPUTS,
                false => grammar::STATEMENTS,
            };
            code += &self.produce(pieces, ty, depth);
            code += "\n";
        }
        for variable in self.scope.variables.split_off(first) {
            if self.chance(self.usage) {
                code += &format!("mix(&mut hash, {} as u64);\n", variable.name);
            }
        }
        code
    }

    /// A call of an old or new helper that gives `ty`, or an `Option` of it.
    pub fn call(&mut self, ty: Type, optional: bool, depth: u32) -> Option<String> {
        let level = self.scope.level + 1;
        let suits = |helper: &Helper| {
            (helper.result, helper.optional) == (ty, optional) && helper.level >= level
        };
        let index = match self.helpers.iter().position(suits) {
            Some(index) => index,
            None if level <= 3 => self.helper(ty, optional, level),
            None => return None,
        };
        let [first, second] = self.helpers[index]
            .parameters
            .map(|ty| self.integer(ty, depth));
        Some(format!(
            "{}({first}, {second}, data)",
            self.helpers[index].name
        ))
    }

    fn helper(&mut self, result: Type, optional: bool, level: u32) -> usize {
        let caller = std::mem::replace(
            &mut self.scope,
            Scope {
                level,
                ..Scope::default()
            },
        );
        let (name, parameters) = (self.name("helper"), [result, self.usual_type()]);
        let [first, second] = parameters.map(|ty| self.declare(ty, true));
        let mut body = self.arrays();
        for _ in 0..self.pick(&[0, 1, 2, 12]) {
            let ty = self.usual_type();
            let piece = match optional {
                true if self.chance(40) => "let mut $+ = $^$p?;\n",
                _ => self.pick(&[
                    "let mut $+ = $^$e;\n",
                    "for $( in 0..$^$n { $m = $e as $t; $)}\n",
                ]),
            };
            body += &self.fill(piece, ty, 2);
        }
        body += &self.fill(
            if optional {
                "if $b { return None; }\n$p"
            } else {
                "if $b { return $l; }\n$e"
            },
            result,
            2,
        );
        let ty = if optional {
            format!("Option<{result}>")
        } else {
            result.to_owned()
        };
        let [a, b] = parameters;
        let attribute = self.attribute();
        self.items += &format!(
            "{attribute}fn {name}(mut {first}: {a}, mut {second}: {b}, data: &[u8]) -> {ty} {{\n{body}\n}}\n"
        );
        self.scope = caller;
        self.helpers.push(Helper {
            name,
            parameters,
            result,
            optional,
            level,
        });
        self.helpers.len() - 1
    }
}
