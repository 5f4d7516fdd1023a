//! Changes a block in a few places, mostly so that it still parses.

use fastrand::Rng;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

#[rustfmt::skip]
const LITERALS: &[&str] = &[
    "0", "1", "-1", "255", "256", "4097", "1073741824", "u64::MAX", "i64::MIN", "usize::MAX", "1u8",
    "18446744073709551616", "1.5", "'x'", "b'x'", "\"\"", "b\"\"", "\"{} {0:é} {\"", "c\"x\"", "true",
];

/// What may stand where an expression or a pattern does. `X` is the old token.
#[rustfmt::skip]
const VALUES: &[&str] = &[
    "(&X)", "(&mut X)", "(*X)", "(X,)", "(X, X)", "[X]", "[X; 0]", "[X; 3]", "Some(X)", "Ok(X)", "{ X }",
    "(|| X)", "(|| X)()", "(X?)", "(X as _)", "(X..X)", "X[..]", "(-X)", "(!X)", "(X | X)", "_", "()", "[]",
    "None", "(return)", "(break)", "(continue)", "panic!()", "(loop {})", "(loop { break X })", "drop",
    "(if true { X } else { X })", "(match X { y => y })", "(match X {})", "mem::take(&mut X)", "Some",
    "{ let y; y = X; y }", "{ let y; y }", "{ let mut y = X; y = X; y }", "{ let g = undo(|| _ = X); X }",
];

#[rustfmt::skip]
const TOKENS: &[&str] = &[
    "+", "-", "*", "/", "%", "<<", "==", "<", "&&", "=", "+=", "&", "&mut", "?", "!", "..", "..=", ",", ";",
    "mut", "ref", "pub", "'a", "'a:", "let", "else", "::<u8>", "::<0>", "#[inline(never)]", "@", "|", "$",
];

/// A token or a group, which unlike a `TokenTree` can be changed in place.
#[derive(Clone)]
enum Node {
    Token(TokenTree),
    Group(Delimiter, Vec<Node>),
}

fn nodes(tokens: TokenStream) -> Vec<Node> {
    let node = |token| match token {
        TokenTree::Group(group) => Node::Group(group.delimiter(), nodes(group.stream())),
        token => Node::Token(token),
    };
    tokens.into_iter().map(node).collect()
}

fn tokens(nodes: &[Node]) -> TokenStream {
    let token = |node: &Node| match node {
        Node::Token(token) => token.clone(),
        Node::Group(delimiter, inner) => Group::new(*delimiter, tokens(inner)).into(),
    };
    nodes.iter().map(token).collect()
}

/// The way to each node, as an index for each level.
fn paths(nodes: &[Node]) -> Vec<Vec<usize>> {
    let mut all = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        all.push(vec![index]);
        if let Node::Group(_, inner) = node {
            all.extend(
                paths(inner)
                    .into_iter()
                    .map(|rest| [vec![index], rest].concat()),
            );
        }
    }
    all
}

/// The list that a random node is in, and its index there.
fn choose<'a>(mut list: &'a mut Vec<Node>, rng: &mut Rng) -> Option<(&'a mut Vec<Node>, usize)> {
    let mut path = rng.choice(paths(list))?;
    let last = path.pop()?;
    for index in path {
        let Node::Group(_, inner) = &mut list[index] else {
            return None;
        };
        list = inner;
    }
    Some((list, last))
}

/// The statement or element around `at`, with its separator.
fn sentence(list: &[Node], at: usize) -> std::ops::Range<usize> {
    let ends = |node: &Node| matches!(node, Node::Token(TokenTree::Punct(it)) if ";,".contains(it.as_char()));
    let start = list[..at].iter().rposition(ends).map_or(0, |end| end + 1);
    start
        ..list[at..]
            .iter()
            .position(ends)
            .map_or(list.len(), |len| at + len + 1)
}

fn are_alike(a: &Node, b: &Node) -> bool {
    match (a, b) {
        (Node::Group(a, _), Node::Group(b, _)) => a == b,
        (Node::Token(a), Node::Token(b)) => std::mem::discriminant(a) == std::mem::discriminant(b),
        _ => false,
    }
}

fn mutate(block: &mut Vec<Node>, mut donor: Vec<Node>, rng: &mut Rng) -> Option<()> {
    let (list, at) = choose(block, rng)?;
    let (from, index) = choose(&mut donor, rng)?;
    let old = tokens(&list[at..=at]).to_string();
    let mut one_of =
        |texts: &[&str]| Some(nodes(rng.choice(texts)?.replace('X', &old).parse().ok()?));
    let (literal, value, token) = (one_of(LITERALS), one_of(VALUES), one_of(TOKENS));
    let follows_dot =
        at > 0 && matches!(&list[at - 1], Node::Token(TokenTree::Punct(it)) if it.as_char() == '.');
    let (range, new) = match (rng.u8(..12), &list[at]) {
        (0..4, Node::Token(TokenTree::Literal(_))) => (at..at + 1, literal?),
        (0..6, Node::Token(TokenTree::Ident(_) | TokenTree::Literal(_))) if !follows_dot => {
            syn::parse_str::<syn::Expr>(&old).ok()?;
            (at..at + 1, value?)
        }
        (0..8, node) => (
            at..at + 1,
            vec![are_alike(node, &from[index]).then(|| from[index].clone())?],
        ),
        (8, _) => (sentence(list, at), Vec::new()),
        (9, _) => {
            let start = sentence(list, at).start;
            (start..start, from[sentence(from, index)].to_vec())
        }
        (10, _) => (at..at + 1, Vec::new()),
        _ => (at..at + rng.usize(..2), token?),
    };
    list.splice(range, new);
    Some(())
}

pub fn mutant(blocks: &[TokenStream], seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let [own, other] = [(); 2].map(|()| nodes(blocks[rng.usize(..blocks.len())].clone()));
    let must_parse = rng.u8(..8) != 0;
    let (mut block, mut left) = (own.clone(), [1, 1, 1, 2, 2, 5][rng.usize(..6)]);
    while left > 0 {
        let (mut changed, donor) = (block.clone(), if rng.u8(..4) == 0 { &other } else { &own });
        if mutate(&mut changed, donor.clone(), &mut rng).is_some()
            && !changed.is_empty()
            && let Ok(reread) = tokens(&changed).to_string().parse::<TokenStream>()
            && (!must_parse || syn::parse2::<syn::File>(reread).is_ok())
        {
            (block, left) = (changed, left - 1);
        }
    }
    tokens(&block).to_string()
}
