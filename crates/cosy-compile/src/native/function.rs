//! The text of one Rust function: its loops, its jumps, and its ways in and out.
//!
//! A jump forward breaks out of a labelled block that ends at its target. A jump into the middle of
//! a loop, as when a run goes on after a wait, puts its target in `go` and enters at the top, where
//! a `match` sends it on. So rustc sees the loops of the source, each with one entrance.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use super::constants::{Constants, State};
use super::fuel::{Fuel, Payment};
use super::graph::Graph;
use super::liveness::Liveness;
use super::nest::{Item, Nest, Place};
use super::operands::{Set, numbers};
use super::replay::Replay;
use super::statements::{Statements, Used};
use super::text::put;

/// `go` is 0, or an SQE's index plus 1, or plus this if the registers are in their variables already.
const FROM_INSIDE: u32 = 1 << 24;

/// What all functions of a program share.
pub(super) struct Whole<'w> {
    pub graph: &'w Graph,
    pub liveness: &'w Liveness,
    pub constants: &'w Constants,
    /// For each block, the number of its function.
    pub piece_of: &'w [usize],
    pub views: &'w [(u32, u64)],
    pub memory_bytes: u32,
    pub data_bytes: usize,
}

/// The values of `go` that lead from the top of a scope to one of its items, by what they do on the way.
type Arms = BTreeMap<(usize, String), Vec<u32>>;

pub(super) struct Function<'w> {
    pub whole: &'w Whole<'w>,
    pub graph: &'w Graph,
    pub nest: &'w Nest,
    pub fuel: &'w Fuel,
    pub out: Statements<'w>,
    /// The registers that have variables, and those of them that it assigns. Memory stays right for the others.
    pub named: Set,
    pub assigned: Set,
    /// By scope.
    arms: Vec<Arms>,
    /// For each item that has a label, the position of the first item that jumps to it.
    labels: HashMap<Place, usize>,
}

impl<'w> Function<'w> {
    /// `entries` are the blocks at which it can be entered, each with an SQE that stands for it.
    pub fn write(
        whole: &'w Whole<'w>,
        nest: &'w Nest,
        fuel: &'w Fuel,
        entries: &[(usize, u32)],
    ) -> String {
        let graph = whole.graph;
        let code = (nest.scopes[0].blocks.iter()).flat_map(|&block| graph.instructions(block));
        let (reads, assigned) = code.fold((0, 0), |(reads, assigned), it| {
            let effect = it.effect;
            (
                reads | effect.reads,
                assigned | effect.assigns | effect.assigns_if_taken,
            )
        });
        let mut function = Function {
            whole,
            graph,
            nest,
            fuel,
            out: Statements {
                text: String::new(),
                state: State::UNKNOWN,
                used: Used::default(),
                undone: (graph.roots[1..].iter())
                    .fold(0, |set, &it| set | whole.liveness.at_start(it)),
                roomy: 0,
                note: None,
                replay: None,
                views: whole.views,
            },
            named: reads | assigned,
            assigned,
            arms: vec![Arms::new(); nest.scopes.len()],
            labels: HashMap::new(),
        };
        for &(block, pc) in entries {
            let restore = function.restore(block);
            function.lead(None, block, pc + 1, &restore);
        }
        let body = function.scope(0);
        function.declarations() + &body
    }

    fn declarations(&self) -> String {
        let (mut text, used) = (
            "let mut m=run.cpu();let mut go=pc+1;".to_owned(),
            &self.out.used,
        );
        if used.window {
            put!(text, "let w=m.window({});", self.whole.memory_bytes);
        }
        if used.data {
            put!(text, "let d=m.data({});", self.whole.data_bytes);
        }
        for slice in numbers(used.slices) {
            let kind = ["input", "output"][(used.outputs >> slice & 1) as usize];
            put!(text, "let a{slice}=m.{kind}({slice});");
        }
        numbers(used.shared).for_each(|number| put!(text, "let h{number}=m.shared({number});"));
        numbers(self.named).for_each(|number| put!(text, "let mut r{number}=0u64;"));
        text
    }

    /// Fills the variables that a block needs.
    fn restore(&mut self, block: usize) -> String {
        let (mut text, state) = (String::new(), self.whole.constants.at_start(block));
        for number in numbers(self.whole.liveness.at_start(block) & self.named) {
            match state.get(number) {
                Some(value) => put!(text, "r{number}={};", self.out.known(value)),
                None => put!(text, "r{number}=s.r{number};"),
            }
        }
        text
    }

    /// The registers that [`restore`](Self::restore) takes from memory.
    pub fn restored(&self, block: usize) -> Set {
        let known = match self.nest.contains(block) {
            true => self.whole.constants.at_start(block).known,
            false => 0,
        };
        self.whole.liveness.at_start(block) & !known
    }

    /// Has the tops of the scopes inside `outside` send `go` on to `block`, and do `arrival` at the last.
    fn lead(&mut self, outside: Option<usize>, block: usize, go: u32, arrival: &str) {
        let mut arrival = Some(format!("{arrival}go=0;"));
        for (scope, position) in self.nest.path(block) {
            if Some(scope) == outside {
                break;
            }
            if scope == 0 || position != 0 {
                let key = (position, arrival.take().unwrap_or_default());
                self.arms[scope].entry(key).or_default().push(go);
            }
        }
    }

    fn scope(&mut self, scope: usize) -> String {
        let items = &self.nest.scopes[scope].items;
        let mut texts = Vec::with_capacity(items.len());
        for (position, &item) in items.iter().enumerate() {
            let following = items.get(position + 1).map(|&next| self.nest.front(next));
            texts.push(match item {
                Item::Block(block) => self.block(block, following),
                Item::Loop(inner) => self.repeat(inner),
            });
        }
        texts[0].insert_str(0, &self.dispatch(scope));
        // Labelled blocks must nest, so one that would start inside another starts with that.
        let (mut opening, mut outermost) =
            (vec![Vec::new(); items.len()], Vec::<(usize, usize)>::new());
        for position in 1..items.len() {
            let Some(&(mut start)) = self.labels.get(&(scope, position)) else {
                continue;
            };
            while let Some((first, _)) = outermost.pop_if(|&mut (_, end)| end > start) {
                start = start.min(first);
            }
            outermost.push((start, position));
            opening[start].push(position);
        }
        let mut text = String::new();
        for (position, item) in texts.iter().enumerate() {
            if self.labels.contains_key(&(scope, position)) {
                text.push('}');
            }
            (opening[position].iter().rev()).for_each(|end| put!(text, "'b{scope}_{end}:{{"));
            text.push_str(item);
        }
        text
    }

    fn dispatch(&mut self, scope: usize) -> String {
        let arms = std::mem::take(&mut self.arms[scope]);
        let (count, mut text) = (arms.len(), String::new());
        for (number, ((position, arrival), mut values)) in arms.into_iter().enumerate() {
            values.sort_unstable();
            values.dedup();
            let values = Vec::from_iter(values.iter().map(u32::to_string)).join("|");
            let pattern = if scope != 0 && number + 1 == count {
                "_"
            } else {
                &values
            };
            put!(text, "{pattern}=>{{{arrival}");
            if position != 0 {
                self.labels.insert((scope, position), 0);
                put!(text, "break 'b{scope}_{position};");
            }
            text.push('}');
        }
        match (scope, count) {
            (0, _) => format!("match go{{{text}_=>m.lost()}}"),
            (_, 0) => text,
            _ => format!("if resumes(go){{match go{{{text}}}}}"),
        }
    }

    fn repeat(&mut self, scope: usize) -> String {
        let Payment::Afterwards(stretch) = &self.fuel.payments[scope] else {
            return format!("'l{scope}:loop{{{}}}", self.scope(scope));
        };
        let header = self.nest.front(Item::Loop(scope));
        self.out.state = *self.whole.constants.at_start(header);
        let start = stretch.start(&mut self.out, scope, self.graph.instructions(header));
        self.out.replay = Replay::new(
            self.graph,
            &stretch.blocks,
            &self.out.state,
            self.out.undone,
        );
        let body = self.scope(scope);
        (self.out.roomy, self.out.note) = (0, None);
        let kept = self.out.replay.take().map_or(0, |replay| replay.kept);
        let keep = String::from_iter(numbers(kept).map(|it| format!("s.r{it}=r{it};")));
        format!("'l{scope}:loop{{{keep}{start}{body}}}}}")
    }

    pub fn charge(&mut self, amount: usize) {
        if let Some(amount) = Fuel::notable(amount) {
            put!(self.out.text, "m.charge({amount});");
        }
    }

    pub fn jump(&mut self, from: usize, to: usize, following: Option<usize>) {
        let (graph, nest) = (self.graph, self.nest);
        let (pc, target) = (graph.last(from).pc, graph.pc(to));
        if !nest.contains(to) {
            self.out.save(self.restored(to) & self.assigned);
            if self.whole.piece_of[to] < self.whole.piece_of[from] {
                let cost = self.fuel.through(graph, from);
                put!(
                    self.out.text,
                    "if m.spend({cost}){{return m.spent({pc},{target});}}"
                );
            }
            return put!(self.out.text, "return m.goto({pc},{target});");
        }
        if let Some(scope) = nest.repeated(from, to) {
            let cost = match &self.fuel.payments[scope] {
                Payment::None => return put!(self.out.text, "continue 'l{scope};"),
                Payment::EachTurn => self.fuel.gap(graph, from, to).max(1),
                Payment::Afterwards(..) => 1,
            };
            put!(self.out.text, "if m.spend({cost}){{");
            self.out.save(self.restored(to) & self.assigned);
            return put!(
                self.out.text,
                "return m.spent({pc},{target});}}continue 'l{scope};"
            );
        }
        let (scope, position) = (nest.path(to).find(|place| nest.is_in(from, place.0)))
            .expect("the outermost scope has all blocks");
        if scope != 0 {
            self.charge(self.fuel.gap(graph, from, to));
        }
        if nest.front(nest.scopes[scope].items[position]) != to {
            self.lead(Some(scope), to, target + FROM_INSIDE, "");
            put!(self.out.text, "go={};", target + FROM_INSIDE);
        }
        if following != Some(to) {
            let start = nest
                .path(from)
                .find(|place| place.0 == scope)
                .map_or(0, |place| place.1);
            self.labels.entry((scope, position)).or_insert(start);
            put!(self.out.text, "break 'b{scope}_{position};");
        }
    }
}
