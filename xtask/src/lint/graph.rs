//! Which file depends on which, and the circles among them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

/// For each file, those that it depends on, each with a name that it takes from there.
#[derive(Default)]
pub struct Graph(BTreeMap<PathBuf, BTreeMap<PathBuf, String>>);

impl Graph {
    /// Notes that `from` uses `name` of `to`. A file may use its own names.
    pub fn add(&mut self, from: &Path, to: &Path, name: &str) {
        if from != to {
            let next = self.0.entry(from.into()).or_default();
            next.entry(to.into()).or_insert_with(|| name.into());
        }
    }

    /// Fails with the circles, and with the name that makes each of their links.
    pub fn check(&self) -> Result<()> {
        let mut report = String::new();
        for circle in self.circles() {
            report.push('\n');
            for (&from, &to) in circle.iter().zip(&circle[1..]) {
                let name = &self.0[from][to];
                let (from, to) = (from.display(), to.display());
                write!(report, "\n  {from} uses `{name}` of {to}")?;
            }
        }
        ensure!(report.is_empty(), "files are in a circle:{report}");
        Ok(())
    }

    /// Short circles that together have every file which is in any. Each ends with its first file.
    pub fn circles(&self) -> Vec<Vec<&Path>> {
        let through = self.0.keys().filter_map(|file| self.shortest_circle(file));
        let mut circles = Vec::from_iter(through);
        circles.sort_by_key(Vec::len);
        let mut shown = BTreeSet::new();
        circles.retain(|circle| {
            let before = shown.len();
            shown.extend(circle.iter().copied());
            shown.len() > before
        });
        circles
    }

    fn shortest_circle<'a>(&'a self, start: &'a Path) -> Option<Vec<&'a Path>> {
        let (mut walks, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
        loop {
            let walk = walks.pop_front()?;
            let ahead = self.0.get(*walk.last()?).into_iter().flatten();
            for (next, _) in ahead.filter(|&(next, _)| seen.insert(next)) {
                let longer = [&walk[..], &[next]].concat();
                if next == start {
                    return Some(longer);
                }
                walks.push_back(longer);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn graph(links: &str) -> Graph {
        let mut graph = Graph::default();
        for link in links.split(' ') {
            graph.add(link[..1].as_ref(), link[1..].as_ref(), link);
        }
        graph
    }

    #[test]
    fn a_diamond_and_a_file_that_uses_itself_pass() {
        graph("ab ac bd cd dd").check().unwrap();
    }

    #[test]
    fn each_circle_is_reported_once_with_its_links() {
        let error = graph("ab bc cd db de ef fe").check().unwrap_err();
        let expected = "files are in a circle:\n\n  \
                        e uses `ef` of f\n  f uses `fe` of e\n\n  \
                        b uses `bc` of c\n  c uses `cd` of d\n  d uses `db` of b";
        assert_eq!(error.to_string(), expected);
    }
}
