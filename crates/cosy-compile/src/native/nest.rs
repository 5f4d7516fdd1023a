//! Puts blocks in an order that Rust can express: every jump goes forward, or to the header of a loop
//! around it. A loop may have other ways in than its header.

use std::collections::HashMap;

use super::graph::Graph;

#[derive(Clone, Copy)]
pub(super) enum Item {
    Block(usize),
    /// The scope with this index, whose first item is its header.
    Loop(usize),
}

/// An item, as the index of its scope and its position there.
pub(super) type Place = (usize, usize);

pub(super) struct Scope {
    pub items: Vec<Item>,
    /// Where it is itself an item. The outermost scope, which is the first, is no loop.
    pub parent: Option<Place>,
    /// Those of its inner loops too.
    pub blocks: Vec<usize>,
}

pub(super) struct Nest {
    pub scopes: Vec<Scope>,
    places: HashMap<usize, Place>,
    /// For each block, those among these that lead to it, once for each way.
    predecessors: HashMap<usize, Vec<usize>>,
}

impl Nest {
    pub fn new(graph: &Graph, blocks: &[usize]) -> Nest {
        let mut nest = Nest {
            scopes: Vec::new(),
            places: HashMap::new(),
            predecessors: blocks.iter().map(|&block| (block, Vec::new())).collect(),
        };
        for &block in blocks {
            for next in graph.blocks[block].successors() {
                nest.predecessors
                    .entry(next)
                    .and_modify(|list| list.push(block));
            }
        }
        let mut blocks = blocks.to_vec();
        blocks.sort_unstable();
        nest.add(graph, blocks, None, None);
        nest
    }

    /// `blocks` are in ascending order.
    fn add(
        &mut self,
        graph: &Graph,
        blocks: Vec<usize>,
        header: Option<usize>,
        parent: Option<Place>,
    ) {
        let scope = self.scopes.len();
        let components = components(graph, &blocks, header);
        self.scopes.push(Scope {
            items: Vec::new(),
            parent,
            blocks,
        });
        for (position, mut members) in components.into_iter().enumerate() {
            let first = members[0];
            let repeats =
                || Some(first) != header && graph.blocks[first].successors().any(|it| it == first);
            if members.len() == 1 && !repeats() {
                self.scopes[scope].items.push(Item::Block(first));
                self.places.insert(first, (scope, position));
                continue;
            }
            members.sort_unstable();
            let is_outside = |block: &usize| members.binary_search(block).is_err();
            let is_entered = |block: &&usize| self.predecessors[block].iter().any(is_outside);
            let header = *members.iter().find(is_entered).unwrap_or(&members[0]);
            let inner = self.scopes.len();
            self.scopes[scope].items.push(Item::Loop(inner));
            self.add(graph, members, Some(header), Some((scope, position)));
        }
    }

    pub fn contains(&self, block: usize) -> bool {
        self.places.contains_key(&block)
    }

    pub fn predecessors(&self, block: usize) -> &[usize] {
        &self.predecessors[&block]
    }

    /// The place of a block, and then those of the loops around it.
    pub fn path(&self, block: usize) -> impl Iterator<Item = Place> {
        let place = self.places.get(&block).copied();
        std::iter::successors(place, |place| self.scopes[place.0].parent)
    }

    /// The block at which an item starts.
    pub fn front(&self, item: Item) -> usize {
        match item {
            Item::Block(block) => block,
            Item::Loop(scope) => self.front(self.scopes[scope].items[0]),
        }
    }

    /// The loop that a jump starts another turn of.
    pub fn repeated(&self, from: usize, to: usize) -> Option<usize> {
        let &(scope, position) = self.places.get(&to)?;
        (scope != 0 && position == 0 && self.is_in(from, scope)).then_some(scope)
    }

    pub fn is_in(&self, block: usize, scope: usize) -> bool {
        self.scopes[scope].blocks.binary_search(&block).is_ok()
    }

    /// The blocks of a scope in their order, each with the number of its loops that a cut in front of it would divide.
    pub fn flattened(&self, scope: usize) -> Vec<(usize, usize)> {
        let mut order = Vec::new();
        for &item in &self.scopes[scope].items {
            match item {
                Item::Block(block) => order.push((block, 0)),
                Item::Loop(inner) => {
                    let blocks = self.flattened(inner).into_iter().enumerate();
                    order.extend(blocks.map(|(at, (block, depth))| (block, depth + at.min(1))));
                }
            }
        }
        order
    }
}

/// The strongly connected components of `blocks` without the edges to `header`, each before those
/// that it leads to. This is Tarjan's algorithm.
fn components(graph: &Graph, blocks: &[usize], header: Option<usize>) -> Vec<Vec<usize>> {
    const UNSEEN: usize = 0;
    const DONE: usize = usize::MAX;
    // The way that is walked last comes first: one that ends at once, or else the one without a jump.
    let successors = |node: usize| {
        let block = &graph.blocks[blocks[node]];
        let ends = |next: usize| graph.blocks[next].successors().next().is_none();
        let ways = match block.taken.is_some_and(ends) {
            true => [block.taken, block.onward],
            false => [block.onward, block.taken],
        };
        let inside = ways
            .into_iter()
            .flatten()
            .filter(|&next| Some(next) != header);
        Vec::from_iter(inside.filter_map(|next| blocks.binary_search(&next).ok()))
    };
    let (mut low, mut stack, mut found) = (vec![UNSEEN; blocks.len()], Vec::new(), Vec::new());
    let first = header.and_then(|header| blocks.binary_search(&header).ok());
    for start in first.into_iter().chain(0..blocks.len()) {
        let mut walk: Vec<(usize, usize, Vec<usize>)> = Vec::new();
        let mut entering = Some(start).filter(|&start| low[start] == UNSEEN);
        loop {
            if let Some(node) = entering.take() {
                stack.push(node);
                low[node] = stack.len();
                walk.push((node, stack.len(), successors(node)));
            }
            let Some((node, number, rest)) = walk.last_mut() else {
                break;
            };
            match rest.last() {
                Some(&next) if low[next] == UNSEEN => entering = Some(next),
                Some(&next) => {
                    low[*node] = low[*node].min(low[next]);
                    rest.pop();
                }
                None => {
                    if low[*node] == *number {
                        let members = stack.split_off(*number - 1);
                        members.iter().for_each(|&member| low[member] = DONE);
                        found.push(members.into_iter().map(|member| blocks[member]).collect());
                    }
                    walk.pop();
                }
            }
        }
    }
    found.reverse();
    found
}
