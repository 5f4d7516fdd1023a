//! In edition 2021, temporary files close where that edition drops them.

macro_rules! twins {
    ($($items:tt)*) => {
        #[allow(clippy::all, reason = "the code is odd on purpose")]
        mod rust {
            use compounds::prelude::*;
            $($items)*
        }
        #[allow(clippy::all, reason = "the code is odd on purpose")]
        mod block {
            compounds::cosy! { $($items)* }
        }
    };
}

twins! {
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

    /// Whether a temporary guard is still held in the `else` of its `if let`.
    pub fn locked_in_else() -> bool {
        let mutex = Mutex::new(1);
        let is_locked = if let 0 = *mutex.lock().unwrap() { false } else { mutex.try_lock().is_err() };
        is_locked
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

#[test]
fn temporaries_outlive_an_else_and_the_variables_of_their_block() {
    let ring = compounds::Ring::new().unwrap();
    assert_eq!(rust::in_else().unwrap(), (false, true));
    assert_eq!(ring.run_blocking(block::in_else()).unwrap(), (false, true));
    assert!(rust::locked_in_else());
    assert!(ring.run_blocking(block::locked_in_else()).unwrap());
    for leaves in [false, true] {
        let found = ring.run_blocking(block::at_end_of_block(leaves)).unwrap();
        assert_eq!(found, rust::at_end_of_block(leaves).unwrap());
        assert_eq!(found, (false, false, true));
    }
}

#[test]
fn so_they_do_in_the_expression_form() {
    let none = 0;
    let compound = compounds::cosy!(|none: u32| -> Result<bool> {
        let (reader, writer) = io::pipe()?;
        if let (_, 1) = (writer, none) {
            return Ok(true);
        } else if reader.wait_readable(Some(Duration::ZERO))? {
            return Ok(true);
        }
        Ok(false)
    });
    let ring = compounds::Ring::new().unwrap();
    assert!(!ring.run_blocking(compound).unwrap());
}
