//! Programs about types and ownership: structs, enums, traits, closures, lists and files.
//!
//! They are small, since rustc's time for the emitted code limits how many can be tried. Each uses
//! only some of the features that take much code.

mod control;
mod definitions;
mod expressions;
mod generator;
mod placeholders;
mod scope;
mod statements;
mod strands;
mod support;
mod types;
mod values;

use fastrand::Rng;

use generator::Generator;
use scope::{Company, Scope};
use types::Ty;

/// How many pieces a program has before only the simplest are added.
const BUDGET: u32 = 9;

/// Whether the program of this seed has strands and shared memory.
pub fn has_strands(seed: u64) -> bool {
    seed % 3 == 1
}

/// The source of `pub fn run` and all that it needs.
pub fn program(seed: u64) -> String {
    let mut generator = Generator {
        rng: Rng::with_seed(seed),
        scope: Scope::default(),
        leaves: Vec::new(),
        float: "f64",
        has_heap: false,
        has_strands: has_strands(seed),
        company: Company::default(),
        definitions: Vec::new(),
        types: Vec::new(),
        fault: Ty::Bool,
        budget: BUDGET,
        names: 0,
        items: String::new(),
    };
    let narrow = generator.choose_features();
    generator.choose_types();
    let round = generator.round();
    let code = generator.items + &support::fault(&generator.fault.to_string()) + &round;
    let mut scalars = Vec::from_iter([narrow, "u8", "u64", "bool", "char"].map(str::to_owned));
    scalars.sort();
    scalars.dedup();
    let has_strands = generator.has_strands;
    support::items(&code, &scalars, has_strands)
        + &code
        + &support::entry(generator.has_heap, has_strands)
}

impl Generator {
    /// Gives the program's own type of integer.
    fn choose_features(&mut self) -> &'static str {
        let narrow = self.pick(&["u8", "i8", "u16", "i16", "u32", "i32", "i64", "usize"]);
        let wide = self.pick(&["u128", "i128"]);
        self.float = self.pick(&["f32", "f64"]);
        self.has_heap = self.chance(45);
        let heap = 100 * u32::from(self.has_heap);
        for (ty, percent, copies) in [
            (Ty::Int(narrow), 100, 1),
            (Ty::Int("u8"), heap, 1),
            (Ty::Bool, 25, 1),
            (Ty::Char, 20, 1),
            (Ty::Int(wide), 15, 2),
            (Ty::Float(self.float), 15, 2),
            (Ty::String, heap * 2 / 3, 2),
            (Ty::File, 40, 4),
        ] {
            if self.chance(percent) {
                self.leaves.extend(vec![ty; copies]);
            }
        }
        narrow
    }

    fn choose_types(&mut self) {
        for _ in 0..self.rng.usize(1..4) {
            let ty = self.define();
            self.types.push(ty);
        }
        let other = match self.has_heap && self.chance(35) {
            true => Ty::Vec(Box::new(Ty::Int("u8"))),
            false => self.new_type(1, false),
        };
        self.types.push(other);
        self.fault = self.pick(&self.leaves.clone());
    }

    /// The function that does the work.
    fn round(&mut self) -> String {
        let (result, mut body) = (self.usual_type(), String::new());
        (self.scope.result, self.scope.has_out) = (Some(result.clone()), true);
        for ty in self.types.clone().iter().rev().take(2) {
            body += &(self.declaration_of(ty, 0) + "\n");
        }
        if self.has_strands {
            body += &(self.at_once() + "\n");
        }
        while self.budget > 0 {
            body += &self.statement();
        }
        body += &self.look_at_block();
        let last = self.value(&result, 0);
        format!(
            "fn round(env: Env, out: &mut [u8], log: &mut Log) -> Outcome<{result}> {{\n{body}Ok({last})\n}}\n"
        )
    }
}
