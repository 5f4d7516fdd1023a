//! Follows the buffers through the instructions of a block.

use super::bounds::Bounds;
use super::claims::{CERTAIN, Claim, Claims};
use super::guesses::{Followed, Place};
use super::parts::{Marks, Parts};
use crate::ir::{Function, Inst, Intrinsic, Object, Op, Operand, Slices, Symbol, Var, field};
use crate::optimise::access::{Access, Extent, access};
use crate::optimise::knowledge::{Knowledge, Linear};
use crate::optimise::origins::Origins;

/// A smaller array is zeroed by a few stores, and not followed through joins.
pub const MIN_FOLLOWED_BYTES: u64 = 65;

#[derive(Clone, Copy, PartialEq)]
pub enum Subject {
    Array(Symbol),
    /// Its index among the module's slices, and the parameter that is its address.
    Slice(usize, Var),
}

pub struct Buffer {
    pub subject: Subject,
    /// A variable that exists only in the analysis, for its [`Bounds`].
    pub written: Var,
    /// Where it starts.
    address: Linear,
    /// Beyond this many bytes, nothing is seen that has not been written.
    pub seen_bytes: u64,
    /// The looks whose proofs rest on a claim, and where each ends at the latest.
    looks: Vec<(Claim, u64)>,
    /// How many instructions may write to it.
    writers: u32,
    /// No more of it is ever seen than what its one writer has just written.
    pub is_transient: bool,
}

impl Buffer {
    /// `written` must be assigned wherever an array is zeroed, and by nothing else.
    pub fn new(subject: Subject, written: Var) -> Buffer {
        Buffer {
            subject,
            written,
            address: Linear::UNDEFINED,
            seen_bytes: 0,
            looks: Vec::new(),
            writers: 0,
            is_transient: false,
        }
    }

    /// Whether there is still something to gain.
    pub fn is_watched(&self) -> bool {
        match self.subject {
            Subject::Array(_) => self.seen_bytes == 0,
            Subject::Slice(..) => self.seen_bytes < u32::MAX.into(),
        }
    }

    /// How far `address` is from its start, if it is known to lie in it.
    pub fn offset(&self, address: Linear, knowledge: &mut Knowledge) -> Option<Linear> {
        if address.symbol != self.address.symbol {
            return None;
        }
        let address = Linear {
            symbol: Symbol::NONE,
            ..address
        };
        match self.subject {
            Subject::Array(_) => Some(address),
            Subject::Slice(..) => knowledge.without(address, self.address.value),
        }
    }

    /// Where an access starts and ends.
    fn span(
        &self,
        (inst, args): (&Inst, &[Linear]),
        position: usize,
        len: Linear,
        knowledge: &mut Knowledge,
    ) -> Option<(Linear, Linear)> {
        let address = match inst.op {
            Op::Load(..) | Op::Store(..) => knowledge.sum(args[0], args[1])?,
            _ => args[position],
        };
        let start = self.offset(address, knowledge)?;
        // The access lies within the buffer, so this sum does not wrap.
        Some((start, knowledge.sum(start, len)?))
    }
}

/// Follows the accesses to buffers.
pub struct Watch<'a> {
    objects: &'a [Object],
    origins: Origins<'a>,
    /// Per variable, the slices that it may point into.
    pub slices: &'a [Slices],
    /// The slices come first, and then the largest arrays.
    pub buffers: Vec<Buffer>,
    /// How many of them are followed through joins.
    pub followed: usize,
    /// Per object, its index in `buffers`.
    pub arrays: Vec<Option<usize>>,
    /// It and all later variables are those of buffers.
    pub first_written: Var,
    pub measures: Vec<Followed>,
    pub places: Vec<Place>,
    pub(super) bounds: Bounds,
    pub(super) claims: Claims,
    /// The claims about what earlier turns of a loop have written.
    pub carried: Vec<Claim>,
    parts: &'a Parts,
    /// Per part, the claim that it has been written wherever it is taken.
    part_claims: [Claim; Marks::BITS as usize],
}

impl<'a> Watch<'a> {
    /// The variables of the `buffers` are the function's last.
    pub fn new(
        function: &Function,
        objects: &'a [Object],
        slices: &'a [Slices],
        parts: &'a Parts,
        mut buffers: Vec<Buffer>,
    ) -> Watch<'a> {
        let bytes = |buffer: &Buffer| match buffer.subject {
            Subject::Array(array) => objects[array.0 as usize].bytes(),
            Subject::Slice(..) => u64::MAX,
        };
        buffers.sort_by_key(|buffer| std::cmp::Reverse(bytes(buffer)));
        let large = buffers.partition_point(|buffer| bytes(buffer) >= MIN_FOLLOWED_BYTES);
        let mut arrays = vec![None; objects.len()];
        for (index, buffer) in buffers.iter().enumerate() {
            if let Subject::Array(array) = buffer.subject {
                arrays[array.0 as usize] = Some(index);
            }
        }
        let origins = Origins::new(function, objects, true);
        for index in origins
            .confused
            .iter()
            .filter_map(|array| arrays[array.0 as usize])
        {
            buffers[index].seen_bytes = u64::MAX;
        }
        let mut claims = Claims::new();
        let part_claims = std::array::from_fn(|_| claims.add());
        // What is read through a part that is also written through need not be of the latest write.
        let carried = (0..)
            .zip(part_claims)
            .filter(|(part, _)| parts.written >> part & 1 == 1);
        let mut watch = Watch {
            objects,
            origins,
            slices,
            followed: large.min(Followed::BITS as usize),
            arrays,
            first_written: Var((function.types.len() - buffers.len()) as u32),
            buffers,
            measures: Vec::new(),
            places: Vec::from_iter(function.blocks.iter().map(|_| Place::default())),
            bounds: Bounds::new(),
            claims,
            carried: Vec::from_iter(carried.map(|(_, claim)| claim)),
            parts,
            part_claims,
        };
        if watch.followed != 0 {
            watch.measures = watch.find_measures(function);
        }
        watch
    }

    /// Starts on the function, whose parameters have their values.
    pub fn start(&mut self, knowledge: &mut Knowledge) {
        for buffer in &mut self.buffers {
            buffer.address = match buffer.subject {
                Subject::Array(symbol) => Linear {
                    symbol,
                    ..Linear::constant(0)
                },
                Subject::Slice(_, parameter) => {
                    knowledge.poke(buffer.written, Bounds::NONE);
                    knowledge.peek(parameter)
                }
            };
        }
    }

    /// Gives the buffers, once the whole function has been seen.
    pub fn finish(mut self) -> Vec<Buffer> {
        let [holds, is_recent] = [&[], &self.carried[..]].map(|denied| self.claims.settle(denied));
        for buffer in &mut self.buffers {
            buffer.is_transient = buffer.writers == 1;
            for &(claim, end) in &buffer.looks {
                buffer.is_transient &= is_recent[claim as usize];
                if !holds[claim as usize] {
                    buffer.seen_bytes = buffer.seen_bytes.max(end);
                }
            }
        }
        self.buffers
    }

    /// The buffers that are still watched, and into which `operand` may point.
    pub fn behind(&self, operand: Operand) -> Vec<usize> {
        let mut found = Vec::new();
        if operand.as_constant().is_some() {
            return found;
        }
        let arrays = self.origins.of(operand).map(|origin| origin.array);
        found.extend(
            arrays
                .iter()
                .filter_map(|array| self.arrays[array.0 as usize]),
        );
        if let Some(&slices @ 1..) = self.slices.get(operand.var.0 as usize) {
            let is_meant = |&index: &usize| matches!(self.buffers[index].subject, Subject::Slice(slice, _) if slices >> slice & 1 == 1);
            found.extend((0..self.followed).filter(is_meant));
        }
        found.retain(|&index| self.buffers[index].is_watched());
        found
    }

    /// Checks what an instruction may see. `args` are the values of its arguments.
    pub fn before(&mut self, inst: &Inst, args: &[Linear], knowledge: &mut Knowledge) {
        if let Op::Look(part) = inst.op {
            return self.check_part(self.part_claims[part as usize], (inst, args), knowledge);
        }
        for (position, &arg) in inst.args.iter().enumerate() {
            let Some(access) = access(inst, position) else {
                continue;
            };
            for index in self.behind(arg) {
                self.check(index, (inst, args), position, access, knowledge);
            }
        }
    }

    fn check_part(&mut self, claim: Claim, look: (&Inst, &[Linear]), knowledge: &mut Knowledge) {
        for index in self.behind(look.0.args[0]) {
            let buffer = &self.buffers[index];
            let span = buffer.span(look, 0, look.1[1], knowledge);
            let options = span.map(|(_, end)| self.bounds.cover(buffer.written, end, knowledge));
            self.claims.require(claim, &options.unwrap_or_default());
        }
    }

    fn check(
        &mut self,
        index: usize,
        (inst, args): (&Inst, &[Linear]),
        position: usize,
        access: Access,
        knowledge: &mut Knowledge,
    ) {
        let buffer = &mut self.buffers[index];
        buffer.writers += u32::from(!matches!(access, Access::Inspects(_)));
        let whole = match (buffer.subject, access) {
            (_, Access::Changes(_) | Access::ReadsInto(_)) => return,
            // What helpers do with a slice is found out elsewhere.
            (Subject::Slice(..), Access::Passes) => return,
            (_, Access::Escapes) if inst.op != Op::Exit => None,
            (Subject::Array(array), _) => Some(self.objects[array.0 as usize].bytes()),
            (Subject::Slice(..), _) => None,
        };
        let end = match access {
            Access::Inspects(extent) => length(extent, args, None)
                .and_then(|len| buffer.span((inst, args), position, len, knowledge))
                .map(|(_, end)| end),
            _ => None,
        };
        let mut options = Vec::new();
        for len in whole.map(Linear::constant).into_iter().chain(end) {
            options.extend(self.bounds.cover(buffer.written, len, knowledge));
            if options.contains(&CERTAIN) {
                return;
            }
        }
        options.extend(
            self.parts
                .around(inst, position)
                .map(|part| self.part_claims[part]),
        );
        let latest = end.map_or(u64::MAX, |end| knowledge.greatest(end)).max(1);
        match options.is_empty() {
            true => buffer.seen_bytes = buffer.seen_bytes.max(latest),
            false => buffer.looks.push((self.claims.any(&options), latest)),
        }
    }

    /// Notes what an instruction has written, once it has succeeded with `result`.
    pub fn after(
        &mut self,
        inst: &Inst,
        args: &[Linear],
        result: Linear,
        knowledge: &mut Knowledge,
    ) {
        let position = match inst.op {
            Op::Step(_) => field::ADDR,
            _ => 0,
        };
        let Some(Access::Changes(extent) | Access::ReadsInto(extent)) = access(inst, position)
        else {
            return;
        };
        let may_be_none = matches!(inst.op, Op::Intrinsic(Intrinsic::Format(_)))
            && knowledge.greatest(result) > u32::MAX.into();
        let Some(len) = length(extent, args, Some(result)).filter(|_| !may_be_none) else {
            return;
        };
        let parts = match inst.op {
            Op::Store(..) => &inst.args[..2],
            _ => &inst.args[position..=position],
        };
        for index in Vec::from_iter(parts.iter().flat_map(|&part| self.behind(part))) {
            let buffer = &self.buffers[index];
            // An array that is zeroed only later, and not on every path, would keep the bound.
            if knowledge.peek(buffer.written).is_undefined() {
                continue;
            }
            let Some((start, end)) = buffer.span((inst, args), position, len, knowledge) else {
                continue;
            };
            let options = self.bounds.cover(buffer.written, start, knowledge);
            if !options.is_empty() && self.bounds.cover(buffer.written, end, knowledge) != [CERTAIN]
            {
                let claim = self.claims.any(&options);
                self.bounds.add(buffer.written, end, claim, knowledge);
            }
        }
    }
}

/// How many bytes an access covers.
pub fn length(extent: Extent, args: &[Linear], result: Option<Linear>) -> Option<Linear> {
    match extent {
        Extent::Bytes(bytes) => Some(Linear::constant(bytes)),
        Extent::Argument(position) => Some(args[position]),
        Extent::Result => result,
        Extent::Unknown => None,
    }
}
