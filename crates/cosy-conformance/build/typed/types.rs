//! The types of a program, and what can be done with each.

use std::fmt;
use std::rc::Rc;

#[derive(Clone, PartialEq)]
pub enum Ty {
    Int(&'static str),
    Float(&'static str),
    Bool,
    Char,
    String,
    File,
    /// The `T` of a generic definition.
    Parameter,
    Array(Box<Ty>, usize),
    Option(Box<Ty>),
    Vec(Box<Ty>),
    Pair(Box<[Ty; 2]>),
    /// A struct or enum, with its argument if it is generic.
    Defined(Rc<Definition>, Option<Box<Ty>>),
}

#[derive(PartialEq)]
pub struct Definition {
    pub name: String,
    pub is_enum: bool,
    pub is_generic: bool,
    pub is_copy: bool,
    /// A struct has one.
    pub variants: Vec<Variant>,
}

#[derive(Clone, PartialEq)]
pub struct Variant {
    /// What stands before its fields in a literal or a pattern.
    pub path: String,
    pub has_names: bool,
    pub fields: Vec<Ty>,
}

impl Variant {
    pub fn field(&self, index: usize) -> String {
        format!("{}{index}", if self.has_names { "f" } else { "" })
    }

    /// The path, and one text for each field in the brackets that it is declared with.
    pub fn around(&self, parts: &[String]) -> String {
        let named = |(index, part)| format!("f{index}: {part}");
        match parts {
            [] => self.path.clone(),
            _ if self.has_names => {
                let parts = Vec::from_iter(parts.iter().enumerate().map(named));
                format!("{} {{ {} }}", self.path, parts.join(", "))
            }
            _ => format!("{}({})", self.path, parts.join(", ")),
        }
    }
}

impl Ty {
    /// The ways to make a value out of others, for the types that patterns take apart.
    pub fn variants(&self) -> Vec<Variant> {
        let tuple = |path: &str, fields: &[Ty]| Variant {
            path: path.to_owned(),
            has_names: false,
            fields: fields.to_vec(),
        };
        match self {
            Ty::Option(item) => vec![tuple("None", &[]), tuple("Some", &[(**item).clone()])],
            Ty::Pair(parts) => vec![tuple("", &parts[..])],
            Ty::Defined(definition, argument) => {
                let mut variants = definition.variants.clone();
                for field in variants.iter_mut().flat_map(|it| &mut it.fields) {
                    field.substitute(argument.as_deref().unwrap_or(&Ty::Parameter));
                }
                variants
            }
            _ => Vec::new(),
        }
    }

    fn substitute(&mut self, argument: &Ty) {
        match self {
            Ty::Parameter => *self = argument.clone(),
            Ty::Array(item, _) | Ty::Option(item) | Ty::Vec(item) | Ty::Defined(_, Some(item)) => {
                item.substitute(argument)
            }
            Ty::Pair(parts) => parts.iter_mut().for_each(|it| it.substitute(argument)),
            _ => {}
        }
    }

    /// The only variant of a struct or a pair.
    pub fn record(&self) -> Option<Variant> {
        match self {
            Ty::Defined(definition, _) if definition.is_enum => None,
            Ty::Defined(..) | Ty::Pair(_) => self.variants().pop(),
            _ => None,
        }
    }

    pub fn item(&self) -> Option<&Ty> {
        match self {
            Ty::Array(item, _) | Ty::Option(item) | Ty::Vec(item) => Some(item),
            _ => None,
        }
    }

    /// The types directly inside this one.
    pub fn parts(&self) -> Vec<Ty> {
        match self.item() {
            Some(item) => vec![item.clone()],
            None => Vec::from_iter(self.variants().into_iter().flat_map(|it| it.fields)),
        }
    }

    pub fn contains(&self, test: fn(&Ty) -> bool) -> bool {
        test(self) || self.parts().iter().any(|part| part.contains(test))
    }

    /// About how much code it takes to make a value or to look at one.
    pub fn weight(&self) -> usize {
        1 + self.parts().iter().map(Ty::weight).sum::<usize>()
    }

    pub fn has_file(&self) -> bool {
        self.contains(|ty| *ty == Ty::File)
    }

    pub fn has_float(&self) -> bool {
        self.contains(|ty| matches!(ty, Ty::Float(_)))
    }

    pub fn is_copy(&self) -> bool {
        !self.contains(|ty| match ty {
            Ty::Defined(definition, _) => !definition.is_copy,
            _ => matches!(ty, Ty::String | Ty::File | Ty::Vec(_)),
        })
    }

    /// Whether it can be an item of an array.
    pub fn owns_nothing(&self) -> bool {
        !self.contains(|ty| matches!(ty, Ty::String | Ty::File | Ty::Vec(_)))
    }

    pub fn is_in_language(&self) -> bool {
        !self.contains(|ty| match ty {
            Ty::Array(item, _) => !item.owns_nothing(),
            Ty::Vec(item) => item.has_file(),
            _ => false,
        })
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Int(name) | Ty::Float(name) => f.write_str(name),
            Ty::Bool => f.write_str("bool"),
            Ty::Char => f.write_str("char"),
            Ty::String => f.write_str("String"),
            Ty::File => f.write_str("File"),
            Ty::Parameter => f.write_str("T"),
            Ty::Array(item, len) => write!(f, "[{item}; {len}]"),
            Ty::Option(item) => write!(f, "Option<{item}>"),
            Ty::Vec(item) => write!(f, "Vec<{item}>"),
            Ty::Pair(parts) => write!(f, "({}, {})", parts[0], parts[1]),
            Ty::Defined(definition, None) => f.write_str(&definition.name),
            Ty::Defined(definition, Some(argument)) => write!(f, "{}<{argument}>", definition.name),
        }
    }
}
