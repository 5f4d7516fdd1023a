//! Turns the text of a job file into sections of `key=value` entries.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fmt, fs, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};

/// For a job file and all that it includes.
const MAX_TEXT_BYTES: usize = 1 << 20;
const MAX_LINE_BYTES: usize = 8192;
const MAX_INCLUDE_DEPTH: usize = 16;

/// Where an entry was written.
#[derive(Clone)]
pub enum Place {
    CommandLine,
    Line(Arc<Path>, usize),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::CommandLine => f.write_str("command line"),
            Place::Line(path, line) => write!(f, "{}:{line}", path.display()),
        }
    }
}

#[derive(Clone)]
pub struct Entry {
    pub place: Place,
    pub key: String,
    /// `None` for a bare key.
    pub value: Option<String>,
}

#[derive(Clone)]
pub struct Section {
    pub place: Place,
    pub name: String,
    pub entries: Vec<Entry>,
}

impl Section {
    pub fn new(place: Place, name: &str) -> Section {
        Section {
            place,
            name: name.into(),
            entries: Vec::new(),
        }
    }

    /// To fio, `[global-2]` is global too.
    pub fn is_global(&self) -> bool {
        self.name.starts_with("global")
    }
}

/// Reads the job file at `path`, or standard input for `-`.
pub fn read(path: &Path) -> Result<Vec<Section>> {
    let mut reader = Reader {
        sections: Vec::new(),
        bytes_left: MAX_TEXT_BYTES,
    };
    reader.read(path, 0)?;
    Ok(reader.sections)
}

struct Reader {
    sections: Vec<Section>,
    bytes_left: usize,
}

impl Reader {
    fn read(&mut self, path: &Path, depth: usize) -> Result<()> {
        let text = self.load(path);
        let text = text.with_context(|| format!("cannot read {}", path.display()))?;
        let shared = Arc::<Path>::from(path);
        for (index, line) in text.replace("\r\n", "\n").split(['\n', '\r']).enumerate() {
            let place = Place::Line(shared.clone(), index + 1);
            let included = self.take_line(line, &place, depth);
            if let Some(name) = included.with_context(|| place.to_string())? {
                let included = self.read(&locate(&name, path), depth + 1);
                included.with_context(|| place.to_string())?;
            }
        }
        Ok(())
    }

    fn load(&mut self, path: &Path) -> Result<String> {
        let source: Box<dyn Read> = match path.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ => Box::new(fs::File::open(path)?),
        };
        let mut bytes = Vec::new();
        source
            .take(self.bytes_left as u64 + 1)
            .read_to_end(&mut bytes)?;
        self.bytes_left = self.bytes_left.checked_sub(bytes.len()).with_context(|| {
            format!("a job file with its includes is limited to {MAX_TEXT_BYTES} bytes")
        })?;
        Ok(decode(&bytes))
    }

    /// Returns the name of the file that the line includes, if it does.
    fn take_line(&mut self, line: &str, place: &Place, depth: usize) -> Result<Option<String>> {
        let line = line.split([';', '#']).next().unwrap_or(line);
        // Joined files have a byte order mark in the middle, and DOS ends a file with Ctrl-Z.
        let line = line.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\x1a".contains(c));
        if line.is_empty() {
            return Ok(None);
        }
        check_length(line)?;
        let is_foreign = |c: char| c == char::REPLACEMENT_CHARACTER || c.is_control() && c != '\t';
        ensure!(
            !line.contains(is_foreign),
            "the line holds a control character, or is not UTF-8"
        );
        if let Some(header) = line.strip_prefix('[') {
            let name = header.strip_suffix(']').map(str::trim);
            let name = name.filter(|name| !name.is_empty());
            let name = name.with_context(|| format!("`{line}` is not a header such as [job]"))?;
            ensure!(depth == 0, "an included file cannot start a section");
            self.sections.push(Section::new(place.clone(), name));
            return Ok(None);
        }
        let Some(section) = self.sections.last_mut() else {
            bail!("`{line}` stands before the first section; put [global] or [job] above it");
        };
        if let Some(("include", name)) = line.split_once(char::is_whitespace) {
            ensure!(
                depth < MAX_INCLUDE_DEPTH,
                "includes nest deeper than the limit of {MAX_INCLUDE_DEPTH}"
            );
            return expand(name.trim()).map(Some);
        }
        let (key, value) = match line.split_once('=') {
            Some((key, value)) => (key.trim(), Some(expand(value.trim())?)),
            None => (line, None),
        };
        section.entries.push(Entry {
            place: place.clone(),
            key: key.into(),
            value,
        });
        Ok(None)
    }
}

/// What is not valid becomes U+FFFD, which only a comment may hold.
fn decode(bytes: &[u8]) -> String {
    let unit = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8_lossy(bytes).into(),
    };
    String::from_utf16_lossy(&Vec::from_iter(
        bytes.as_chunks().0.iter().map(|&pair| unit(pair)),
    ))
}

/// As fio does, looks in the current folder first, and then beside the including file.
fn locate(name: &str, includer: &Path) -> PathBuf {
    match Path::new(name).exists() {
        true => name.into(),
        false => includer.with_file_name(name),
    }
}

fn check_length(text: &str) -> Result<()> {
    ensure!(
        text.len() <= MAX_LINE_BYTES,
        "the line is longer than the limit of {MAX_LINE_BYTES} bytes"
    );
    Ok(())
}

/// Replaces `${VARIABLE}`, `$pagesize` and `$ncpus`.
pub fn expand(mut text: &str) -> Result<String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${") {
        let (name, after) = rest.split_once('}').context("`${` lacks its `}`")?;
        let value = env::var(name).map_err(|error| anyhow!("${{{name}}}: {error}"))?;
        expanded.extend([before, &value]);
        check_length(&expanded)?;
        text = after;
    }
    expanded += text;
    check_length(&expanded)?;
    if expanded.contains("$ncpus") {
        expanded = expanded.replace("$ncpus", &thread::available_parallelism()?.to_string());
    }
    Ok(expanded.replace("$pagesize", &rustix::param::page_size().to_string()))
}
