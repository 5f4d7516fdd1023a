//! Who can tell when a file closes: an undo block, a peer, and the caller who gave it up.

use std::io;

use crate::support::rings;
use crate::twins::{Ending, in_rust, value};

twins! {
    /// Counts in `closed` the pipes whose writers are gone when each undo block runs.
    pub fn undone(how: u8, closed: &mut [u8; 2]) -> Result<u8> {
        let [outer, inner] = closed;
        let ((first, first_writer), (second, second_writer)) = (io::pipe()?, io::pipe()?);
        let is_closed = |reader: &PipeReader| reader.wait_readable(Some(Duration::ZERO)).unwrap_or(false) as u8;
        let _outer = undo(|| *outer = is_closed(&first) + is_closed(&second));
        let _between = first_writer;
        let _inner = undo(|| *inner = is_closed(&first) + is_closed(&second));
        let mut last = Some(second_writer);
        match how {
            0 => Ok(0),
            1 => Err(ErrorKind::Other.into()),
            2 => panic!("with all open"),
            3 => {
                drop(last);
                panic!("after a close")
            }
            4 => {
                // The new pipe takes the slot that has just been closed.
                last.take();
                let _other = io::pipe()?;
                Ok(how * 100)
            }
            _ => Ok(how / (how - 5)),
        }
    }

    pub fn dropped_before_the_guard(_: u8, closed: &mut [u8; 2]) -> Result<u8> {
        let (reader, writer) = io::pipe()?;
        drop(writer);
        let _guard = undo(|| closed[0] = reader.wait_readable(Some(Duration::ZERO)).unwrap_or(false) as u8);
        panic!("at once")
    }

    fn closed(reader: &PipeReader) -> bool {
        reader.wait_readable(Some(Duration::ZERO)).unwrap_or(false)
    }

    fn pass(writer: PipeWriter) -> Option<PipeWriter> {
        Some(writer)
    }

    /// Whether a temporary has closed by the `else` of its `if let`, and after it.
    pub fn in_else() -> Result<(bool, bool)> {
        let ((reader, writer), mut early) = (io::pipe()?, false);
        if let None = pass(writer) {
        } else {
            early = closed(&reader);
        }
        Ok((early, closed(&reader)))
    }

    /// Whether the temporary of a block's last expression has closed before the block's variables,
    /// before the end of the statement, and after it.
    pub fn at_end_of_block(leaves: bool) -> Result<(bool, bool, bool)> {
        let ((reader, writer), mut early, mut within) = (io::pipe()?, false, false);
        let mut kept = Some(writer);
        while kept.is_some() {
            within = (
                {
                    let _variable = undo(|| early = closed(&reader));
                    match kept.take() {
                        Some(_) if leaves => break,
                        _ => {}
                    }
                },
                closed(&reader),
            ).1;
        }
        Ok((early, within, closed(&reader)))
    }
}

cosy::cosy! {
    fn give_up(writer: PipeWriter) {
        drop(writer);
    }

    fn give_up_and_wait(writer: PipeWriter, mut reader: &PipeReader) -> Result<usize> {
        drop(writer);
        reader.read(&mut [0])
    }

    fn open_three(path: &Path) -> Result<()> {
        let _files = (File::open(path)?, File::open(path)?, File::open(path)?);
        Ok(())
    }
}

macro_rules! check {
    ($function:ident, $how:expr, $expected:expr) => {
        let mut closed = [9; 2];
        let ending: Ending = in_rust(|| rust::$function($how, &mut closed));
        assert_eq!(closed, $expected);
        for ring in rings() {
            for function in [optimised::$function, plain::$function] {
                let mut closed = [9; 2];
                let result = ring.run_blocking(function($how, &mut closed));
                assert_eq!(crate::twins::ending(result), ending);
                assert_eq!(closed, $expected, "case {}", $how);
            }
        }
    };
}

#[test]
fn an_undo_block_finds_younger_files_closed_and_older_ones_open() {
    for how in 0..=5 {
        check!(undone, how, [2, 1]);
    }
    check!(dropped_before_the_guard, 0, [1, 9]);
}

#[test]
fn temporaries_close_where_edition_2024_drops_them() {
    assert_eq!(agree!(in_else()), value((true, true)));
    assert_eq!(agree!(at_end_of_block(false)), value((true, true, true)));
    assert_eq!(agree!(at_end_of_block(true)), value((true, false, true)));
}

fn closes<T>(compound: &cosy::Compound<'_, T>) -> usize {
    compound.program().to_string().matches("close").count()
}

#[test]
fn only_the_last_file_is_left_to_the_end_of_the_run() {
    assert_eq!(closes(&open_three("/dev/null".as_ref())), 2);
}

#[test]
fn dropping_an_owned_argument_closes_it() {
    assert_eq!(closes(&give_up(io::pipe().unwrap().1)), 1);
    for runner in crate::support::runners() {
        let (reader, writer) = io::pipe().unwrap();
        let run = give_up_and_wait(writer, &reader).deadline(crate::support::PATIENCE);
        assert_eq!(runner.run(run).unwrap(), 0);
    }
}
