//! Builds a B-tree file and looks keys up in it. A lookup is one run, however deep the tree.
//! With `--direct`, all lookups are one run.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::ExitCode;

use cosy::Ring;
use cosy_examples::btree::{self, IN_FLIGHT};
use cosy_examples::tool::{self, About, Failure, Result, STDIN, STDOUT};
use rustix::fs::OFlags;

const USAGE: &str = "kv build FILE < LINES    each line is KEY VALUE, two 64-bit numbers
       kv get FILE [KEY...]     with no KEY, it reads one from each line
       kv get --direct ...      the same in one run, past the page cache";
const MAX_LINE_BYTES: usize = 1024;

fn main() -> ExitCode {
    tool::main(USAGE, |arguments| {
        let ring = Ring::new()?;
        match arguments {
            [command, path] if command == "build" => build(path.as_ref())?,
            [command, arguments @ ..] if command == "get" => get(&ring, arguments)?,
            _ => return Err(Failure::Usage),
        }
        Ok(ring.engine())
    })
}

/// Replaces `path` wholly or not at all. Of two lines with one key, the later counts.
fn build(path: &Path) -> Result<()> {
    if path
        .metadata()
        .is_ok_and(|old| !old.is_file() || old.len() > 0)
    {
        open_tree(path.as_ref())?;
    }
    let (mut input, mut line) = (io::stdin().lock(), 0);
    let mut entries = BTreeMap::new();
    while let Some([key, value]) = read_numbers(&mut input, &mut line, "KEY VALUE")? {
        entries.insert(key, value);
    }
    let count = entries.len();

    let folder = Path::new(".").join(path).with_file_name("");
    let draft = tempfile::Builder::new().make_in(&folder, |draft| File::create_new(draft));
    let draft = draft.about(path)?;
    let depth = btree::build(draft.as_file(), entries, btree::FANOUT).about(path)?;
    draft.as_file().sync_all().about(path)?;
    draft.persist(path).about(path)?;
    File::open(&folder)
        .and_then(|dir| dir.sync_all())
        .about(&folder)?;
    writeln!(io::stdout(), "{count} keys, depth {depth}").about(STDOUT)
}

fn get(ring: &Ring, arguments: &[OsString]) -> Result<()> {
    let (flags, operands): (Vec<_>, Vec<_>) = arguments.iter().partition(|it| *it == "--direct");
    let (path, keys) = operands.split_first().ok_or(Failure::Usage)?;
    let (tree, is_direct) = (open_tree(path)?, !flags.is_empty());
    if is_direct && rustix::fs::fcntl_setfl(&tree, OFlags::DIRECT).is_err() {
        return Err(Failure::because(path, "its file system has no direct I/O"));
    }
    let look_up = if is_direct { in_one_run } else { in_a_batch };
    let print = |keys: &[u64]| print_values(path, keys, look_up(ring, &tree, keys)?);
    if !keys.is_empty() {
        let keys = keys.iter().map(|key| tool::number(key, 0..=u64::MAX));
        return print(&keys.collect::<Result<Vec<_>>>()?);
    }
    let (mut input, mut line) = (BufReader::new(io::stdin()), 0);
    let mut keys = Vec::new();
    loop {
        let next = read_numbers(&mut input, &mut line, "KEY");
        if let Ok(Some([key])) = next {
            keys.push(key);
            // Keys that have arrived together are looked up together.
            if input.buffer().contains(&b'\n') {
                continue;
            }
        }
        print(&std::mem::take(&mut keys))?;
        if next?.is_none() {
            return Ok(());
        }
    }
}

/// An answer for each key, at least up to the first failure.
type Answers = Vec<io::Result<Option<u64>>>;

fn in_a_batch(ring: &Ring, tree: &File, keys: &[u64]) -> Result<Answers> {
    let mut answers = Vec::from_iter(keys.iter().map(|_| Ok(None)));
    let lookups = keys.iter().map(|&key| btree::lookup(tree, key));
    ring.run_batch(lookups, IN_FLIGHT, |index, outcome| {
        answers[index] = outcome
            .map_err(io::Error::from)
            .and_then(|found| Ok(found?));
    })?;
    Ok(answers)
}

fn in_one_run(ring: &Ring, tree: &File, keys: &[u64]) -> Result<Answers> {
    let mut values = vec![None; keys.len()];
    let outcome = ring.run_blocking(btree::lookup_all(tree, keys, &mut values))?;
    let mut answers = Vec::from_iter(values.into_iter().map(Ok));
    if let Err((index, error)) = outcome {
        answers[index] = Err(error.into());
    }
    Ok(answers)
}

fn print_values(path: &OsStr, keys: &[u64], values: Answers) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    for (key, value) in keys.iter().zip(values) {
        match value.about(path)? {
            Some(value) => writeln!(out, "{key} {value}").about(STDOUT)?,
            None => Failure::because(path, format!("no key {key}")).report(),
        }
    }
    out.flush().about(STDOUT)
}

fn open_tree(path: &OsStr) -> Result<File> {
    // A FIFO is refused, not waited for.
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path);
    let file = file.about(path)?;
    match btree::is_tree(&file).about(path)? {
        true => Ok(file),
        false => Err(Failure::because(path, "not a kv file")),
    }
}

/// The numbers on the next line that is not blank. `line` counts the lines.
fn read_numbers<const N: usize>(
    input: &mut impl BufRead,
    line: &mut u64,
    form: &str,
) -> Result<Option<[u64; N]>> {
    while let Some(bytes) = tool::read_line(input, MAX_LINE_BYTES)? {
        *line += 1;
        let text = String::from_utf8_lossy(&bytes);
        let words = text.trim_start_matches('\u{feff}').split_ascii_whitespace();
        let numbers: Option<Vec<u64>> = words.map(|word| word.parse().ok()).collect();
        match numbers
            .filter(|_| bytes.len() <= MAX_LINE_BYTES)
            .map(Vec::try_into)
        {
            Some(Ok(numbers)) => return Ok(Some(numbers)),
            Some(Err(numbers)) if numbers.is_empty() => {}
            _ => {
                let cause = format!("line {line} is not {form}, in decimal and below 2^64");
                return Err(Failure::because(STDIN, cause));
            }
        }
    }
    Ok(None)
}
