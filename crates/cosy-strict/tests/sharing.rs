//! Uses a module that another crate shares.

#![forbid(unsafe_code)]
#![deny(warnings, rust_2018_idioms, unreachable_pub, unused_qualifications)]
#![deny(clippy::pedantic, clippy::nursery)]

use compounds::{cosy, Error, ErrorKind, Ring};
use cosy_strict::elf::{Class, Header};

cosy! {
    use cosy_strict::elf::Header;

    fn parse(bytes: &[u8]) -> Option<Header> {
        Header::parse(bytes)
    }
}

/// It passes a module of the other crate on.
#[compounds::shared(crate = ::compounds)]
mod formats {
    use cosy_strict::elf;

    #[allow(unreachable_pub)]
    pub fn is_native(header: &elf::Header) -> bool {
        header.class == elf::Class::Wide && header.is_little_endian()
    }
}

cosy! {
    use cosy_strict::elf;
    use formats::is_native;

    fn count_native(headers: &[elf::Header]) -> usize {
        headers.iter().filter(|header| is_native(header)).count()
    }
}

#[test]
fn its_types_cross_with_their_private_fields() -> Result<(), Error> {
    let ring = Ring::new()?;
    let header: Header = ring.run_blocking(parse(b"\x7fELF\x02\x01"))?.unwrap();
    assert_eq!(header.class, Class::Wide);
    assert!(formats::is_native(&header));
    assert!(ring.run_blocking(parse(b"#!/bin/sh"))?.is_none());
    let headers = [header, Header::parse(b"\x7fELF\x02\x02").unwrap()];
    assert_eq!(ring.run_blocking(count_native(&headers))?, 1);
    Ok(())
}

#[test]
fn a_trap_in_it_names_its_file_and_line() -> Result<(), Error> {
    let error = Ring::new()?
        .run_blocking(parse(b"\x7fELF\x02"))
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::BadIndex);
    let location = error.location().unwrap();
    assert!(location.file.ends_with("src/lib.rs"), "{location}");
    let mut lines = include_str!("../src/lib.rs").lines();
    assert!(lines
        .nth(location.line as usize - 1)
        .unwrap()
        .contains("rest[1]"));
    Ok(())
}
