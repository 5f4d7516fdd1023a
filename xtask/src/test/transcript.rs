//! What the tests of one stage print.

use std::io::{self, Write};

/// A copy of the output, to count results in.
pub struct Transcript {
    text: Vec<u8>,
    held: bool,
}

impl Transcript {
    /// One that is passed on to standard output as it comes.
    pub fn shown() -> Self {
        Self {
            text: Vec::new(),
            held: false,
        }
    }

    /// One that waits for [`show_held`](Self::show_held), as another stage is printing.
    pub fn held() -> Self {
        Self {
            text: Vec::new(),
            held: true,
        }
    }

    pub fn show_held(&self) -> io::Result<()> {
        io::stdout().write_all(if self.held { &self.text } else { &[] })
    }

    /// The tests that have "passed" or "failed", over all binaries.
    pub fn count(&self, how: &str) -> usize {
        let count = |line: &str| {
            let (before, _) = line.strip_prefix("test result: ")?.split_once(how)?;
            before.split_whitespace().last()?.parse::<usize>().ok()
        };
        let text = String::from_utf8_lossy(&self.text);
        text.lines().filter_map(count).sum()
    }
}

impl Write for Transcript {
    fn write(&mut self, data: &[u8]) -> io::Result<usize> {
        self.text.extend(data);
        if !self.held {
            io::stdout().write_all(data)?;
        }
        Ok(data.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_are_summed_over_binaries() {
        let mut output = Transcript::held();
        let text = "test result: ok. 12 passed; 0 failed; 1 ignored\n\
                    test 7 passed ... ok\n\
                    test result: ok. 0 passed; 0 failed; 7 filtered out\n\
                    test result: FAILED. 3 passed; 2 failed\n";
        output.write_all(text.as_bytes()).unwrap();
        assert_eq!((output.count("passed"), output.count("failed")), (15, 2));
    }
}
