//! Modules, imports and items inside functions.

use crate::twins::value;

twins! {
    mod format {
        pub const MAGIC: [u8; 2] = *b"OK";
        const SECRET: u8 = 4;

        pub mod page {
            pub const LEN: usize = super::MAGIC.len() + super::SECRET as usize;

            #[derive(Clone, Copy)]
            pub enum Kind {
                Leaf = 13,
                Inner = 5,
            }

            pub fn kind(page: &[u8; LEN]) -> Option<Kind> {
                [Kind::Leaf, Kind::Inner].into_iter().find(|&kind| kind as u8 == page[2])
            }
        }

        pub use page::Kind::*;
    }

    use self::format::page::{self, kind as kind_of};
    use self::format::*;

    const SECRET: u8 = 9;

    pub fn kinds(page: &[u8; page::LEN]) -> Result<u8> {
        struct Local(u8);

        impl Local {
            fn twice(&self) -> u8 {
                self.0 * 2
            }
        }

        Ok(match kind_of(page) {
            _ if !page.starts_with(&MAGIC) => 0,
            Some(Leaf) => SECRET,
            Some(Inner) => Local(page[3]).twice(),
            None => 1,
        })
    }
}

#[test]
fn names_are_found_as_in_rust() {
    for (page, expected) in [
        (b"NO\x0d...", 0),
        (b"OK\x0d...", 9),
        (b"OK\x05\x07..", 14),
        (b"OK....", 1),
    ] {
        assert_eq!(agree!(kinds(page)), value(expected));
    }
}
