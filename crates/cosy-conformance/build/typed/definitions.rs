//! Makes up types, and writes the structs and enums among them with their impls.

use std::rc::Rc;

use super::generator::Generator;
use super::types::{Definition, Ty, Variant};

/// The most parts of a type. Code grows with them, and rustc's time with the code.
const MAX_WEIGHT: usize = 10;

impl Generator {
    /// One of the types that this program is about, or a part of one.
    pub fn usual_type(&mut self) -> Ty {
        let mut ty = self.pick(&self.types.clone());
        while !ty.parts().is_empty() && self.chance(30) {
            ty = self.pick(&ty.parts());
        }
        ty
    }

    pub fn new_type(&mut self, depth: u32, is_generic: bool) -> Ty {
        loop {
            let choice = self.rng.u8(..if depth == 0 { 5 } else { 13 });
            let mut inner = || Box::new(self.new_type(depth.saturating_sub(1), is_generic));
            let ty = match choice {
                5 | 6 => Ty::Option(inner()),
                7..=9 => Ty::Vec(inner()),
                10 | 11 => Ty::Array(inner(), self.rng.usize(1..4)),
                12 => Ty::Pair(Box::new([*inner(), *inner()])),
                0 | 1 if !self.definitions.is_empty() => {
                    let definition = self.pick(&self.definitions.clone());
                    self.instance(definition, is_generic)
                }
                2 if is_generic => Ty::Parameter,
                _ => self.pick(&self.leaves.clone()),
            };
            let suits = self.has_heap || !matches!(ty, Ty::Vec(_));
            if suits && ty.is_in_language() && ty.weight() <= MAX_WEIGHT {
                return ty;
            }
        }
    }

    fn instance(&mut self, definition: Rc<Definition>, is_generic: bool) -> Ty {
        let depth = self.rng.u32(..2);
        let argument = (definition.is_generic).then(|| Box::new(self.new_type(depth, is_generic)));
        Ty::Defined(definition, argument)
    }

    /// Adds a struct or an enum to the program, and gives a type made of it.
    pub fn define(&mut self) -> Ty {
        loop {
            let definition = Rc::new(self.definition());
            let ty = self.instance(definition.clone(), false);
            if ty.is_in_language() && ty.weight() <= MAX_WEIGHT + 2 {
                let own = definition.is_generic.then(|| Box::new(Ty::Parameter));
                let own = Ty::Defined(definition.clone(), own);
                let text = self.declaration(&definition, &own) + &digest(&definition, &own);
                self.items += &text;
                self.definitions.push(definition);
                return ty;
            }
        }
    }

    fn definition(&mut self) -> Definition {
        let (is_enum, may_be_generic) = (self.chance(45), self.chance(50));
        let name = self.name(if is_enum { "E" } else { "S" });
        let count = if is_enum { self.rng.usize(2..5) } else { 1 };
        let unit = self.rng.usize(..count);
        let variants = Vec::from_iter((0..count).map(|index| {
            let (path, fields) = match is_enum {
                true if index == unit => (format!("{name}::V{index}"), 0),
                true => (format!("{name}::V{index}"), self.rng.usize(..3)),
                false => (name.clone(), self.rng.usize(1..5)),
            };
            let fields = (0..fields).map(|_| {
                let depth = self.pick(&[0, 0, 1, 1, 2]);
                self.new_type(depth, may_be_generic)
            });
            Variant {
                path,
                fields: fields.collect(),
                has_names: self.chance(60),
            }
        }));
        let fields = || variants.iter().flat_map(|it| &it.fields);
        Definition {
            name,
            is_enum,
            is_generic: fields().any(|it| it.contains(|ty| *ty == Ty::Parameter)),
            is_copy: fields().all(Ty::is_copy) && self.chance(60),
            variants,
        }
    }

    fn declaration(&mut self, definition: &Definition, own: &Ty) -> String {
        let derives = [
            (!own.has_file(), "Clone, Debug, PartialEq, PartialOrd, "),
            (!own.has_file(), "Default, "),
            (!own.has_file() && !own.has_float(), "Eq, Ord, "),
            (definition.is_copy, "Copy"),
        ];
        let derives = String::from_iter(derives.iter().filter(|it| it.0).map(|it| it.1));
        let mut discriminants = [-300, -1, 0, 2, 70_000];
        self.rng.shuffle(&mut discriminants);
        let (mut lacks_default, mut body) = (!own.has_file(), String::new());
        for (variant, discriminant) in definition.variants.iter().zip(discriminants) {
            let text = variant.around(&Vec::from_iter(variant.fields.iter().map(Ty::to_string)));
            let text = text[definition.name.len()..].trim_start_matches("::");
            if !definition.is_enum {
                let end = if variant.has_names { "" } else { ";" };
                return format!("#[derive({derives})]\nstruct {own}{text}{end}\n");
            }
            if variant.fields.is_empty() && std::mem::take(&mut lacks_default) {
                body += "#[default] ";
            }
            body += &match own.parts().is_empty() {
                true => format!("{text} = {discriminant}, "),
                false => format!("{text}, "),
            };
        }
        format!("#[derive({derives})]\nenum {own} {{ {body}}}\n")
    }
}

/// The impl of the trait by which a program looks at all of a value.
fn digest(definition: &Definition, own: &Ty) -> String {
    let arms = definition
        .variants
        .iter()
        .enumerate()
        .map(|(tag, variant)| {
            let names = Vec::from_iter((0..variant.fields.len()).map(|index| format!("p{index}")));
            let mix = |sum, name| format!("{name}.mixed({sum})");
            let sum = names.iter().fold(tag.to_string(), mix);
            format!("{} => {sum}, ", variant.around(&names))
        });
    let arms = String::from_iter(arms);
    let bound = if definition.is_generic {
        "<T: Digest>"
    } else {
        ""
    };
    format!(
        "impl{bound} Digest for {own} {{ fn digest(&self) -> u64 {{ match self {{ {arms}}} }} }}\n"
    )
}
