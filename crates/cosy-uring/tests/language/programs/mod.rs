//! Whole programs of the kinds that the language is for.

mod atomic_copy;
mod btree;
mod http;
mod proxy;
mod wal;
