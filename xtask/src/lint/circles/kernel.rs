//! Finds circles between the kernel's files.
//!
//! `x.c` and `x.h` count as one file, which depends on those that it includes and on those that
//! define a function or object which it uses, in a body, an initialiser or a macro. A declaration is
//! no use. What a header's inline function uses is the header's, and so reaches all who include it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::files;
use crate::lint::graph::Graph;

/// The headers that the rest of io_uring includes. Their inline functions are its way in, so what
/// one of those uses counts only for a file that calls it.
const DOORS: [&str; 2] = ["hooks.h", "chain.h"];

#[derive(Default)]
struct Source<'a> {
    includes: Vec<&'a str>,
    items: Vec<Item<'a>>,
}

/// A macro, or what stands at the top level up to its semicolon or the end of its body.
#[derive(Default)]
struct Item<'a> {
    defines: Option<&'a str>,
    is_global: bool,
    uses: BTreeSet<&'a str>,
}

pub fn check(repo: &Path) -> Result<()> {
    let src = repo.join("kernel/io_uring_cosy/src");
    let mut texts = Vec::new();
    for file in files::list(&src)? {
        if file.extension().is_some_and(|it| it == "c" || it == "h") {
            let text = files::read_text(&src.join(&file))?;
            texts.push((file.display().to_string(), text));
        }
    }
    let texts = texts.iter().map(|(file, text)| (&**file, &**text));
    graph(texts)?.check().context("the kernel")
}

fn graph<'a>(texts: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Graph> {
    let mut sources = BTreeMap::new();
    for (file, text) in texts {
        let source = parse(text).with_context(|| format!("cannot parse {file}"))?;
        sources.insert(file, source);
    }
    let (mut homes, mut entries) = (BTreeMap::new(), BTreeMap::<_, Vec<&str>>::new());
    for (&file, source) in &sources {
        for item in &source.items {
            match item.defines {
                Some(name) if item.is_global => _ = homes.insert(name, file),
                Some(name) if DOORS.contains(&file) => {
                    entries.entry(name).or_default().extend(&item.uses);
                }
                _ => {}
            }
        }
    }

    let mut graph = Graph::default();
    for (&file, source) in &sources {
        for &header in source
            .includes
            .iter()
            .filter(|&it| sources.contains_key(it))
        {
            graph.add(node(file), node(header), header);
        }
        let items = || source.items.iter().filter(|_| !DOORS.contains(&file));
        let own = BTreeSet::from_iter(items().filter_map(|item| item.defines));
        for &name in items().flat_map(|item| item.uses.difference(&own)) {
            for used in entries.get(name).into_iter().flatten().chain([&name]) {
                if let Some(home) = homes.get(used) {
                    graph.add(node(file), node(home), name);
                }
            }
        }
    }
    Ok(graph)
}

fn node(file: &str) -> &Path {
    Path::new(match file.rsplit_once('.') {
        Some((stem, _)) if !DOORS.contains(&file) => stem,
        _ => file,
    })
}

/// Reads every branch of an `#if`, so each must close the brackets that it opens.
fn parse(text: &str) -> Result<Source<'_>> {
    let (mut source, mut tokens) = (Source::default(), tokens(text));
    let (mut item, mut depth) = (Vec::new(), 0);
    while let Some(token) = tokens.next() {
        match token {
            "\n" => continue,
            "#" => {
                source.add_directive(&Vec::from_iter(
                    tokens.by_ref().take_while(|&it| it != "\n"),
                ));
                continue;
            }
            _ => item.push(token),
        }
        depth += nesting(token);
        if depth == 0 && (token == ";" || token == "}" && is_function(&item)) {
            source.items.push(Item::new(&std::mem::take(&mut item)));
        }
    }
    ensure!(item.is_empty(), "it ends within `{} ...`", item[0]);
    Ok(source)
}

impl<'a> Source<'a> {
    fn add_directive(&mut self, line: &[&'a str]) {
        match line {
            ["include", header] => self.includes.push(header.trim_matches('"')),
            ["define", name, body @ ..] => self.items.push(Item {
                defines: Some(name),
                is_global: false,
                uses: names(body).collect(),
            }),
            _ => {}
        }
    }
}

impl<'a> Item<'a> {
    fn new(tokens: &[&'a str]) -> Self {
        let ends_head = |it: &&str| ["(", "[", "{", "=", ";"].contains(it);
        let (head, rest) = tokens.split_at(tokens.iter().position(ends_head).unwrap_or(0));
        let has = |word| head.contains(&word);
        // The project's types of functions are named so.
        let declares = has("extern") || has("typedef") || names(head).any(|it| it.ends_with("_fn"));
        let defines = if is_function(tokens) {
            names(head).next_back()
        } else if matches!(rest, ["(" | "{", ..]) || declares && !rest.contains(&"=") {
            None
        } else {
            // An attribute, such as `__read_mostly`, may follow an object's name.
            names(head).rfind(|it| !it.starts_with("__"))
        };
        Self {
            defines,
            is_global: !has("static"),
            uses: names(rest).collect(),
        }
    }
}

/// Whether an item has parameters and then a body.
fn is_function(item: &[&str]) -> bool {
    let head = item.split(|&it| it == "{").next().unwrap_or_default();
    head.len() < item.len() && head.last() == Some(&")") && !head.contains(&"=")
}

fn nesting(token: &str) -> i32 {
    i32::from(matches!(token, "(" | "[" | "{")) - i32::from(matches!(token, ")" | "]" | "}"))
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The words that are neither members nor tags.
fn names<'a>(tokens: &[&'a str]) -> impl DoubleEndedIterator<Item = &'a str> {
    let is_name = |&at: &usize| {
        let before = at.checked_sub(1).map(|at| tokens[at]);
        tokens[at].starts_with(is_word)
            && !matches!(tokens[at], "struct" | "union" | "enum")
            && !matches!(before, Some("." | "->" | "struct" | "union" | "enum"))
    };
    (0..tokens.len()).filter(is_name).map(|at| tokens[at])
}

/// Words, literals, `->`, single marks and line ends, without comments and continuations.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    let next = move || {
        let first = text.chars().next()?;
        let len = if text.starts_with("/*") {
            text.find("*/").map(|at| at + 2)
        } else if text.starts_with("//") {
            text.find('\n')
        } else if text.starts_with("->") || text.starts_with("\\\n") {
            Some(2)
        } else if first == '"' || first == '\'' {
            let mut escaped = true;
            let closes = |c: char| {
                let was = escaped;
                escaped = !was && c == '\\';
                !was && c == first
            };
            text.find(closes).map(|at| at + 1)
        } else if is_word(first) {
            text.find(|c| !is_word(c))
        } else {
            Some(first.len_utf8())
        };
        let token;
        (token, text) = text.split_at(len.unwrap_or(text.len()));
        Some(token)
    };
    let is_blank = |it: &str| {
        ["/*", "//", "\\", " ", "\t"]
            .iter()
            .any(|s| it.starts_with(s))
    };
    std::iter::from_fn(next).filter(move |it| !is_blank(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HIGH: &str = r#"#include "low.h"
        int count __read_mostly = 1;
        u8 spare[4];
        step_fn *const table[2] = { up };
        static int helper(void) { return '}'; }
        struct pair *up(int n) __must_hold(&lock) { return NULL; }"#;

    /// The circles if `high.c` is as above, and these are `low.h`, `low.c` and a door.
    fn circles(header: &str, body: &str) -> Vec<String> {
        let door = "int up(int n); static inline int enter(void) { return up(1); }";
        let files = [
            ("high.c", HIGH),
            ("high.h", ""),
            ("hooks.h", door),
            ("low.h", header),
            ("low.c", body),
        ];
        let graph = graph(files).unwrap();
        let show = |circle: Vec<&Path>| format!("{circle:?}").replace('"', "");
        graph.circles().into_iter().map(show).collect()
    }

    #[test]
    fn a_circle_is_found_however_the_lower_file_reaches_up() {
        for (header, body) in [
            ("#include \"high.h\"", ""),
            ("static inline void f(void) { up(1); }", ""),
            ("#define F() \\\n up(1)", ""),
            ("", "void f(void) { puts(\"\\\"/*\"); up(1); }"),
            ("", "static const struct ops ops = { .call = up };"),
            ("", "device_initcall(up);"),
            ("", "int f(void) { return count; }"),
            ("", "int f(void) { return spare[0]; }"),
            ("", "int f(void) { return table[0](); }"),
            ("#include \"hooks.h\"", "int f(void) { return enter(); }"),
        ] {
            let found = circles(header, body);
            assert_eq!(found, ["[high, low, high]"], "{header} {body}");
        }
    }

    #[test]
    fn what_only_looks_like_a_use_closes_no_circle() {
        for (header, body) in [
            ("int up(int n); extern int count; step_fn down, up;", ""),
            ("#include \"hooks.h\"\n#include \"../high.h\"", ""),
            (
                "struct up;",
                "/* up() */ void f(struct up *p) { p->up(\"up\"); }",
            ),
            (
                "",
                "static int count; int f(void) { return count + helper(); }",
            ),
        ] {
            assert_eq!(circles(header, body), [""; 0], "{header} {body}");
        }
    }

    #[test]
    fn a_file_whose_brackets_do_not_match_is_refused() {
        let error = graph([("a.c", "int f(void) { {")]).err().unwrap();
        assert_eq!(
            format!("{error:#}"),
            "cannot parse a.c: it ends within `int ...`"
        );
    }
}
