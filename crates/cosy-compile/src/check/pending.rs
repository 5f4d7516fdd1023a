//! What cannot be decided until inference has learned more.

use super::advice;
use super::checker::{Check, Checker, Reported};
use super::records::definition::Signature;
use super::records::function::Call;
use super::records::pending::{Candidate, Pending};
use crate::hir::CallId;
use crate::types::{Kind, Ty};

impl Checker {
    /// Decides all that can be decided by now.
    pub(super) fn solve(&mut self) -> Check<()> {
        while self.solve_once(false)? {}
        Ok(())
    }

    /// Goes through what is pending, and says whether anything was decided.
    fn solve_once(&mut self, is_last_chance: bool) -> Check<bool> {
        let mut progress = false;
        for pending in std::mem::take(&mut self.pending) {
            match self.decide(pending, is_last_chance && !progress)? {
                Some(pending) => self.pending.push(pending),
                None => progress = true,
            }
        }
        Ok(progress)
    }

    /// Ends the inference of the types that were made since `mark`.
    pub(super) fn finish_inference(&mut self, mark: usize) -> Check<()> {
        let mut result = self.solve();
        self.infer_from_traits();
        loop {
            self.types.fall_back(mark, Kind::UnknownInt, Ty::I32);
            if self.has_floats {
                let default = self.library_type("f64", &[])?;
                self.types.fall_back(mark, Kind::UnknownFloat, default);
            }
            match result
                .and_then(|()| self.solve())
                .and_then(|()| self.solve_once(true))
            {
                Ok(true) => result = Ok(()),
                other => break result = other.map(drop),
            }
        }
        let left = std::mem::take(&mut self.pending);
        self.types.fall_back(mark, Kind::Unknown, Ty::UNIT);
        result?;
        let span = left.iter().find_map(|pending| match *pending {
            Pending::Projection { span, .. } => Some(span),
            Pending::Overload { call, .. } | Pending::Opaque(call, _) => {
                Some(self.calls[call].span)
            }
            Pending::Implements(..) | Pending::Likely(..) => None,
        });
        span.map_or(Ok(()), |span| self.error(span, advice::ANNOTATE))
    }

    /// Gives back what is still open.
    fn decide(&mut self, pending: Pending, is_last_chance: bool) -> Check<Option<Pending>> {
        match pending {
            Pending::Projection {
                base,
                ref name,
                ref bound,
                ty,
                span,
            } => match self.project(base, name, bound.as_ref(), span)? {
                Some(found) => self.unify(found, ty, span)?,
                None => return Ok(Some(pending)),
            },
            Pending::Likely(ty, _) if self.types.kind(ty) != Kind::Unknown => {}
            Pending::Likely(ty, likely) if is_last_chance => _ = self.types.unify(ty, likely),
            Pending::Likely(..) => return Ok(Some(pending)),
            Pending::Implements(ty, _) if self.types.kind(ty) == Kind::Unknown => {
                return Ok(Some(pending));
            }
            Pending::Implements(ty, ref bound) => match &self.fits(ty, bound)[..] {
                [] => {}
                [only] => _ = self.commit(&only.pairs),
                _ => return Ok(Some(pending)),
            },
            Pending::Overload {
                call,
                signature,
                candidates,
            } => return self.choose(call, signature, candidates, is_last_chance),
            Pending::Opaque(call, result) => {
                let Call {
                    definition,
                    ref generics,
                    span,
                    ..
                } = self.calls[call];
                if generics
                    .iter()
                    .any(|&ty| self.types.mentions(ty, Kind::is_unknown))
                {
                    return Ok(Some(pending));
                }
                let function = self.instantiate(definition, generics.clone(), span)?;
                self.unify(self.functions[function].result, result, span)?;
            }
        }
        Ok(None)
    }

    fn choose(
        &mut self,
        call: CallId,
        signature: Signature,
        mut candidates: Vec<Candidate>,
        is_last_chance: bool,
    ) -> Check<Option<Pending>> {
        let types = |(parameters, result): &Signature| [&parameters[..], &[*result]].concat();
        let (found, span) = (types(&signature), self.calls[call].span);
        let pairs = |it: &Candidate| {
            it.pairs
                .iter()
                .copied()
                .chain(types(&it.signature).into_iter().zip(found.clone()))
                .collect::<Vec<_>>()
        };
        let name = self.definitions[self.calls[call].definition].name.clone();
        candidates.retain(|it| self.types.can_unify(&pairs(it)));
        // The library's functions take any type, and so come second to the one of the block that fits.
        let of_block = candidates
            .iter()
            .filter(|it| self.definitions[it.id].entry.is_none())
            .count();
        let is_known = found.iter().all(|&ty| self.types.kind(ty) != Kind::Unknown);
        if candidates.is_empty() {
            let types: Vec<String> = found
                .iter()
                .map(|&ty| format!("`{}`", self.types.show(ty)))
                .collect();
            let (result, parameters) = types.split_last().ok_or(Reported)?;
            return self.error(
                span,
                format!(
                    "cosy! sees no `{name}` that makes {result} of {}",
                    parameters.join(" and ")
                ),
            );
        }
        if candidates.len() > 1 && (of_block > 1 || !(is_known || is_last_chance)) {
            return Ok(Some(Pending::Overload {
                call,
                signature,
                candidates,
            }));
        }
        let chosen = candidates.swap_remove(0);
        self.commit(&pairs(&chosen));
        self.pending.extend(chosen.pending);
        self.set_callee(call, chosen.id, chosen.generics, signature.1);
        Ok(None)
    }

    /// Gives integers the types that rustc finds because only one `impl` of a trait of `std` fits.
    fn infer_from_traits(&mut self) {
        for index in 0..self.state.calls.len() {
            let call = &self.calls[self.state.calls[index]];
            let (Some(entry), &[this, other]) =
                (self.definitions[call.definition].entry, &call.generics[..])
            else {
                continue;
            };
            let is_byte = |ty| matches!(self.types.kind(ty), Kind::Int(int) if int.bits() == 8);
            let (source, target) = match (entry.owner, entry.name) {
                ("Integer", "from") if is_byte(this) => (other, this),
                ("Integer", "into") if is_byte(other) => (this, other),
                ("Iterator", "sum" | "product") => match self.item_type(this, call.span) {
                    Ok(item)
                        if [item, other].map(|ty| self.types.kind(ty)) == [Kind::RESULT; 2] =>
                    {
                        self.types
                            .unify(self.types.arg(item, 1), self.types.arg(other, 1));
                        (self.types.arg(item, 0), self.types.arg(other, 0))
                    }
                    Ok(item) => (self.types.referent(item), other),
                    Err(Reported) => continue,
                },

                ("Iterator", "chain") => {
                    let span = call.span;
                    if let (Ok(a), Ok(b)) =
                        (self.item_type(this, span), self.item_type(other, span))
                    {
                        self.types.unify(a, b);
                    }
                    continue;
                }
                _ => continue,
            };
            if matches!(
                self.types.kind(source),
                Kind::UnknownInt | Kind::UnknownFloat
            ) {
                self.types.unify(source, target);
            }
        }
    }
}
