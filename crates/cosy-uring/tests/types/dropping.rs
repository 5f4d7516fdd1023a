//! Fields that own files, and when those close.

use std::fs::File;

use rustix::buffer::spare_capacity;
use rustix::event::epoll;
use rustix::fs::{CWD, FileType, Mode, mknodat};

use crate::support::rings;
use crate::twins::value;

twins! {
    struct Pair {
        first: PipeWriter,
        second: PipeWriter,
        count: u8,
    }

    enum Held {
        Nothing,
        One(#[allow(dead_code, reason = "it is there to be dropped")] PipeWriter),
        Both { pair: Pair },
    }

    struct Watch {
        readers: (PipeReader, PipeReader),
    }

    impl Watch {
        fn new() -> Result<(Watch, Pair)> {
            let ((a, first), (b, second)) = (io::pipe()?, io::pipe()?);
            Ok((Watch { readers: (a, b) }, Pair { second, first, count: 2 }))
        }

        /// A bit for each writer that has closed.
        fn closed(&self) -> Result<u8> {
            let bit = |reader: &PipeReader| reader.wait_readable(Some(Duration::ZERO)).map(u8::from);
            Ok(bit(&self.readers.0)? | bit(&self.readers.1)? << 1)
        }
    }

    impl Held {
        fn shrink(&mut self) {
            *self = match mem::replace(self, Held::Nothing) {
                Held::Both { pair: Pair { second, .. } } => Held::One(second),
                _ => Held::Nothing,
            };
        }
    }

    pub fn partly_moved(moves: bool) -> Result<(u8, u8, u8)> {
        let (watch, pair) = Watch::new()?;
        let (inside, count);
        {
            let pair = pair;
            if moves {
                drop(pair.second);
            }
            (inside, count) = (watch.closed()?, pair.count);
        }
        Ok((inside, watch.closed()?, count))
    }

    pub fn replaced() -> Result<[u8; 3]> {
        let (watch, pair) = Watch::new()?;
        let (mut held, mut seen) = (Held::Both { pair }, [0; 3]);
        for closed in &mut seen {
            *closed = watch.closed()?;
            held.shrink();
        }
        Ok(seen)
    }

    /// The field that an update does not take stays in its base.
    pub fn updated() -> Result<(u8, u8, u8)> {
        let ((watch, old), (other, spare)) = (Watch::new()?, Watch::new()?);
        let mut new = Pair { first: spare.first, ..old };
        let before = watch.closed()?;
        new.second = spare.second;
        drop(new);
        Ok((before, watch.closed()?, other.closed()?))
    }

    /// A `let` keeps the temporary that it borrows.
    pub fn extended(is_first: bool) -> Result<(u8, u8)> {
        let (watch, Pair { first, second, .. }) = Watch::new()?;
        let inside = {
            let _held = if is_first { &Held::One(first) } else { &Held::One(second) };
            watch.closed()?
        };
        Ok((inside, watch.closed()?))
    }

    /// A literal that is left half-way closes what it has.
    pub fn abandoned(count: Option<u8>) -> Result<u8> {
        let (watch, pair) = Watch::new()?;
        let make = |pair: Pair| Some(Pair { first: pair.second, count: count?, second: pair.first });
        let _made = make(pair);
        watch.closed()
    }

    pub fn left(dir: &File, count: Option<u8>) -> Result<bool> {
        let open = |name: &str| dir.open_at(name).unwrap();
        let make = || {
            let _all = (open("a"), open("b"), Some(open("c")).is_some(), count?);
            Some(())
        };
        Ok(make().is_some())
    }
}

#[test]
fn an_exit_closes_the_operands_before_the_temporaries() {
    let (dir, watcher) = (
        tempfile::tempdir().unwrap(),
        epoll::create(epoll::CreateFlags::CLOEXEC).unwrap(),
    );
    // epoll lists the writers of FIFOs in the order in which they lost their readers.
    let _writers = [b'a', b'b', b'c'].map(|name| {
        let path = dir.path().join(char::from(name).to_string());
        mknodat(CWD, &path, FileType::Fifo, Mode::RWXU, 0).unwrap();
        let _reader = File::options().read(true).write(true).open(&path).unwrap();
        let writer = File::create(&path).unwrap();
        epoll::add(
            &watcher,
            &writer,
            epoll::EventData::new_u64(name.into()),
            epoll::EventFlags::ET,
        )
        .unwrap();
        writer
    });
    let closes = || {
        let mut events = Vec::with_capacity(3);
        epoll::wait(
            &watcher,
            spare_capacity(&mut events),
            Some(&Default::default()),
        )
        .unwrap();
        Vec::from_iter(events.iter().map(|event| event.data.u64() as u8))
    };
    let dir = File::open(&dir).unwrap();
    assert_eq!(closes(), b"abc");
    rust::left(&dir, None).unwrap();
    assert_eq!(closes(), b"bac");
    for ring in rings() {
        ring.run_blocking(optimised::left(&dir, None)).unwrap();
        assert_eq!(closes(), b"bac", "on {}", ring.engine());
    }
}

#[test]
fn a_field_that_was_moved_out_closes_by_itself() {
    assert_eq!(agree!(partly_moved(true)), value((2, 3, 2)));
    assert_eq!(agree!(partly_moved(false)), value((0, 3, 2)));
}

#[test]
fn a_variant_that_is_replaced_closes_its_files() {
    assert_eq!(agree!(replaced()), value([0, 1, 3]));
}

#[test]
fn an_update_moves_only_the_fields_that_it_needs() {
    assert_eq!(agree!(updated()), value((0, 2, 3)));
    assert_eq!(agree!(abandoned(None::<u8>)), value(3));
    assert_eq!(agree!(abandoned(Some(1))), value(0));
}

#[test]
fn a_borrowed_temporary_lasts_as_long_as_its_variable() {
    assert_eq!(agree!(extended(true)), value((0, 1)));
    assert_eq!(agree!(extended(false)), value((0, 2)));
}
