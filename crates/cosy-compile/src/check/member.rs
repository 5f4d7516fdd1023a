//! The functions and constants that a type has, from the block and from the library.

use proc_macro2::Span;

use super::advice;
use super::checker::{Check, Checker};
use super::records::ids::{DefinitionId, ImplId};
use super::records::traits::{Bound, TraitName};
use crate::library::{self, Entry};
use crate::types::{Kind, Ty};

/// The traits of `std` whose provided methods are in a group of the library of the same name.
const GROUPS: &[&str] = &[
    "Iterator",
    "Read",
    "BufRead",
    "TextWrite",
    "Write",
    "Seek",
    "Clone",
    "Default",
    "PartialEq",
    "PartialOrd",
    "Ord",
    "Display",
    "Debug",
    "LowerHex",
    "UpperHex",
    "Octal",
    "Binary",
];

/// The group of the library for every type, such as `into`. It is the last resort.
pub const ANY: &str = "Any";

/// Who asks for a member, which decides what can be seen.
#[derive(Clone)]
pub enum Via {
    Block,
    /// The library or the checker. They see what is not `pub`, and of the block only what
    /// implements a trait of `std`.
    Library,
    /// Generic code, to which inherent members of the block are hidden.
    Traits,
    Bound(Bound),
}

/// Where a member comes from. Of several with one name, Rust takes the first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Inherent,
    /// The library, and the block's `impl`s of the traits of `std`, which may add overloads to it.
    Std,
    Trait,
    Blanket,
}

#[derive(Clone)]
pub struct Member {
    pub id: DefinitionId,
    /// The first of its type arguments.
    pub generics: Vec<Ty>,
    /// What is the same if it is the one that is meant.
    pub pairs: Vec<(Ty, Ty)>,
    pub rank: Rank,
}

/// The functions or constants that a name may mean, of which there is at least one.
pub struct Callee {
    pub members: Vec<Member>,
    /// The type arguments that are written.
    pub given: Vec<Ty>,
}

impl Callee {
    pub fn of(id: DefinitionId, given: Vec<Ty>) -> Callee {
        let member = Member {
            id,
            generics: Vec::new(),
            pairs: Vec::new(),
            rank: Rank::Inherent,
        };
        Callee {
            members: vec![member],
            given,
        }
    }
}

/// Those of the best rank.
pub fn best<T>(mut members: Vec<T>, rank: impl Fn(&T) -> Rank) -> Vec<T> {
    let best = members.iter().map(&rank).min();
    members.retain(|member| Some(rank(member)) == best);
    members
}

impl Checker {
    /// The `impl`s and `trait`s of the library that are for a type, the most specific first.
    fn owners(&self, ty: Ty) -> Vec<&str> {
        let is_slice = || self.types.kind(self.types.arg(ty, 0)) == Kind::Slice;
        match self.types.kind(ty) {
            Kind::Int(int) => vec![int.name(), "Integer"],
            Kind::UnknownInt => vec!["Integer"],
            Kind::UnknownFloat => vec!["Float"],
            Kind::Bool => vec!["bool"],
            Kind::Char => vec!["char"],
            Kind::Ref if is_slice() => vec!["&slice"],
            Kind::Ref if self.types.kind(self.types.arg(ty, 0)) == Kind::Array => vec!["&array"],
            Kind::Ref if self.types.kind(self.types.arg(ty, 0)) == Kind::Text("str") => {
                vec!["&str"]
            }
            Kind::RefMut if is_slice() => vec!["&mut"],
            Kind::Slice => vec!["slice"],
            Kind::Array => vec!["array"],
            Kind::Tuple => vec!["Tuple"],
            Kind::File(name @ ("TcpStream" | "UnixStream" | "UdpSocket")) => {
                vec![name, "Socket", "Stream", "Descriptor"]
            }
            Kind::File(name @ ("TcpListener" | "UnixListener")) => vec![name, "Descriptor"],
            Kind::File(name) => vec![name, "Stream", "Descriptor"],
            Kind::Text(name) => vec![name],
            Kind::Adt(_) if self.is_of_block(ty) => Vec::new(),
            kind @ Kind::Adt(id) => match self.types.name(id) {
                name if kind.is_wide() => vec![name, "Wide", "Integer"],
                name if kind.is_float() => vec![name, "Float"],
                name if library::find(name, "next").is_some() => vec![name, "Iterator"],
                name => vec![name],
            },
            _ => Vec::new(),
        }
    }

    /// Whether a type is a struct or enum of the block.
    pub(super) fn is_of_block(&self, ty: Ty) -> bool {
        matches!(self.types.kind(ty), Kind::Adt(_))
            && self.types.adt(ty).is_none_or(|adt| adt.path.is_some())
    }

    /// Whether a type is in one of the [`GROUPS`].
    fn is_in_group(&mut self, ty: Ty, group: &str) -> bool {
        let is_derivable = matches!(
            group,
            "Clone" | "Default" | "PartialEq" | "PartialOrd" | "Ord" | "Debug"
        );
        match self.types.kind(ty) {
            Kind::Adt(_) if group == "Clone" && !self.is_of_block(ty) => {
                !self.types.owns_file(ty) && !self.types.owns_glue(ty)
            }
            // It is `fmt::Write`, which has the name of `io::Write`.
            Kind::Adt(_) if group == "TextWrite" => self.has_member(ty, "write_str"),
            kind if kind.is_wide() => is_derivable,
            kind if kind.is_float() => matches!(group, "PartialEq" | "PartialOrd" | "Clone"),
            Kind::Adt(_) if group == "Ord" && self.own_entry(ty, "cmp", true).is_some() => true,
            Kind::Adt(_) => {
                self.types.adt(ty).is_some_and(|adt| adt.derives(group)) || self.has_impl(ty, group)
            }
            Kind::Ref if matches!(group, "Read" | "BufRead") => self.owners(ty) == ["&slice"],
            Kind::Ref | Kind::Closure => group == "Clone",
            Kind::Slice | Kind::Text(_) => matches!(group, "PartialEq" | "PartialOrd" | "Ord"),
            Kind::RefMut | Kind::File(_) | Kind::Unknown => false,
            _ => is_derivable,
        }
    }

    /// A member that the library has for just this type, or for its like.
    pub(super) fn own_entry(&self, ty: Ty, name: &str, private: bool) -> Option<Entry> {
        let mut entries = self
            .owners(ty)
            .into_iter()
            .filter_map(|owner| library::find(owner, name));
        entries.find(|entry| entry.public || private)
    }

    fn library_entry(&mut self, ty: Ty, name: &str, private: bool) -> Option<Entry> {
        self.own_entry(ty, name, private).or_else(|| {
            GROUPS.iter().find_map(|&group| {
                // `mod Default` has the name of that group.
                let entry = library::find(
                    if group == "Default" {
                        "Defaults"
                    } else {
                        group
                    },
                    name,
                )?;
                ((entry.public || private) && self.is_in_group(ty, group)).then_some(entry)
            })
        })
    }

    pub(super) fn library_member(&mut self, entry: Entry, ty: Ty) -> Check<Member> {
        let id = self.load(entry)?;
        let context = self.definitions[id].context.clone();
        let (mut generics, mut pairs) = (vec![ty], Vec::new());
        if let Some(written) = &context.self_type {
            let count = context.generics.len() - self.definitions[id].own_generics;
            generics.resize_with(count, || self.types.unknown());
            // The associated types in its fields come from `ty`, if this member is chosen at all.
            let pending = std::mem::take(&mut self.pending);
            let owner = self.within(&context, &generics, |this| this.written_type(written));
            self.pending = pending;
            pairs.push((owner?, ty));
        }
        Ok(Member {
            id,
            generics,
            pairs,
            rank: Rank::Std,
        })
    }

    /// All members of a name that a type may have, those of the block first.
    pub(super) fn members(&mut self, ty: Ty, name: &str, via: &Via) -> Check<Vec<Member>> {
        let ids = 0..self.impls.len();
        let mut members: Vec<Member> = ids
            .filter_map(|id| self.member_of_impl(id, ty, name, via))
            .collect();
        let entry = match via {
            Via::Bound(Bound {
                name: TraitName::Block(_),
                ..
            }) => None,
            _ => self.library_entry(ty, name, self.in_library() || matches!(via, Via::Library)),
        };
        if let Some(entry) = entry {
            members.push(self.library_member(entry, ty)?);
        }
        Ok(members)
    }

    fn member_of_impl(&mut self, id: ImplId, ty: Ty, name: &str, via: &Via) -> Option<Member> {
        let (block, implemented) = (self.impls[id].clone(), self.trait_of(id));
        let rank = match (&implemented, via) {
            (None, Via::Block) if block.is_inherent() => Rank::Inherent,
            (None, _) | (Some(TraitName::Block(_)), Via::Library) => return None,
            (Some(TraitName::Std(_)), _) => Rank::Std,
            (Some(TraitName::Block(_)), Via::Traits) => Rank::Inherent,
            (Some(TraitName::Block(_)), _) => Rank::Trait,
        };
        let own = block.members.get(name).copied().flatten();
        let definition = own.or_else(|| match implemented? {
            TraitName::Block(declared) => *self.traits[declared].members.get(name)?,
            TraitName::Std(_) => None,
        })?;
        let bound = if let Via::Bound(bound) = via {
            Some(bound)
        } else {
            None
        };
        let fit = self.fit(id, ty, bound)?;
        Some(Member {
            id: definition,
            generics: if own.is_some() {
                fit.generics
            } else {
                [&fit.generics[..1], &fit.args].concat()
            },
            pairs: fit.pairs,
            rank: if fit.is_blanket && rank == Rank::Trait {
                Rank::Blanket
            } else {
                rank
            },
        })
    }

    /// Whether the library or the checker can use a member.
    pub(super) fn has_member(&mut self, ty: Ty, name: &str) -> bool {
        self.members(ty, name, &Via::Library)
            .is_ok_and(|members| !members.is_empty())
    }

    /// The ways in which the current code looks for a member of a type, in order.
    pub(super) fn ways(&self, ty: Ty, name: &str) -> Vec<Via> {
        match self.types.parameter(ty) {
            _ if self.in_library() => vec![Via::Library],
            Some(_) => vec![
                self.bound_with(ty, name).map_or(Via::Traits, Via::Bound),
                Via::Block,
            ],
            None => vec![Via::Block],
        }
    }

    pub(super) fn unknown_member<T>(&mut self, ty: Ty, name: &str, span: Span) -> Check<T> {
        let mut owners = self.owners(ty);
        owners.extend((self.types.kind(ty) == Kind::Array).then_some("slice"));
        let known: Vec<_> = owners.into_iter().flat_map(library::public_names).collect();
        let message = match self.is_of_block(ty) {
            true => advice::unknown_member_of_block(&self.types.show(ty), name),
            false => advice::unknown_member(&self.types.show(ty), name, known.into_iter()),
        };
        self.error(span, message)
    }
}
