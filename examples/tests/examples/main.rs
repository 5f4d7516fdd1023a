//! Runs the built examples as their users would, on every engine that must work here.

mod cp;
mod echo;
mod grep;
mod http;
mod kv;
mod ls;
mod magic;
mod manners;
mod proxy;
mod relay;
mod resp;
mod server;
mod sqlite;
mod support;
mod trees;
mod wal;
