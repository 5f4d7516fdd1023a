//! Writes the programs of `tests/generated.rs`, each as plain Rust and as a `cosy!` block.
//!
//! `COSY_SEEDS=FIRST..END` chooses the programs about integers and slices, and `COSY_TYPED_SEEDS` those
//! about types, ownership and strands. If only one is set, there are none of the other kind.

mod generator;
mod grammar;
mod placeholders;
mod typed;

use std::error::Error;
use std::fmt::Write;
use std::{env, fs, path::PathBuf};

struct Kind {
    name: &'static str,
    variable: &'static str,
    default_seeds: &'static str,
    program: fn(u64) -> String,
    has_strands: fn(u64) -> bool,
}

const KINDS: [Kind; 2] = [
    Kind {
        name: "flat",
        variable: "COSY_SEEDS",
        default_seeds: "0..40",
        program: generator::program,
        has_strands: |_| false,
    },
    Kind {
        name: "typed",
        variable: "COSY_TYPED_SEEDS",
        default_seeds: "0..40",
        program: typed::program,
        has_strands: typed::has_strands,
    },
];

/// A program that is not optimised takes rustc several times as long.
const UNOPTIMISED_EVERY: u64 = 16;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build");
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    let is_chosen = KINDS.iter().any(|kind| env::var(kind.variable).is_ok());
    let (mut modules, mut cases) = (String::new(), String::new());
    for kind in KINDS {
        println!("cargo::rerun-if-env-changed={}", kind.variable);
        let default = if is_chosen {
            "0..0"
        } else {
            kind.default_seeds
        };
        let seeds = env::var(kind.variable).unwrap_or_else(|_| default.to_owned());
        let (first, end) = seeds.split_once("..").ok_or("seeds look like 0..40")?;
        for seed in first.parse()?..end.parse::<u64>()? {
            let name = format!("{}_{seed}", kind.name);
            let (code, versions) = versions(&(kind.program)(seed), seed);
            fs::write(folder.join(format!("{name}.rs")), code)?;
            writeln!(modules, "mod {name} {{ include!(\"{name}.rs\"); }}")?;
            let has_strands = (kind.has_strands)(seed);
            writeln!(cases, "case!({has_strands}, {seed}, {name}, {versions}),")?;
        }
    }
    let code = format!("{modules}pub const CASES: &[crate::Case] = &[\n{cases}];\n");
    Ok(fs::write(folder.join("programs.rs"), code)?)
}

/// A module for each version of a program, and the names of those that are compounds.
fn versions(source: &str, seed: u64) -> (String, &'static str) {
    let code = format!(
        "pub mod plain {{ use cosy::prelude::*;\n{source}}}\n\
         pub mod optimised {{ cosy::cosy! {{\n{source}}} }}\n"
    );
    if !seed.is_multiple_of(UNOPTIMISED_EVERY) {
        return (code, "optimised");
    }
    let more =
        format!("pub mod unoptimised {{ cosy::cosy! {{ #![optimize(false)]\n{source}}} }}\n");
    (code + &more, "optimised, unoptimised")
}
