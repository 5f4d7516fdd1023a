//! Writes the programs of `tests/generated.rs`, each as plain Rust and as a `cosy!` block.
//!
//! `COSY_SEEDS=FIRST..END` chooses the programs.

mod generator;
mod grammar;
mod placeholders;

use std::fmt::Write;
use std::{env, fs, path::Path};

const DEFAULT_SEEDS: &str = "0..40";
/// A program that is not optimised takes rustc several times as long.
const UNOPTIMISED_EVERY: u64 = 16;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=build");
    println!("cargo::rerun-if-env-changed=COSY_SEEDS");
    let seeds = env::var("COSY_SEEDS").unwrap_or_else(|_| DEFAULT_SEEDS.to_owned());
    let (first, end) = seeds
        .split_once("..")
        .ok_or("COSY_SEEDS must look like 0..40")?;
    let (mut code, mut cases) = (String::new(), String::new());
    for seed in first.parse()?..end.parse::<u64>()? {
        let source = generator::program(seed);
        writeln!(
            code,
            "mod plain_{seed} {{\nuse crate::std_names::*;\n{source}}}"
        )?;
        writeln!(
            code,
            "mod optimised_{seed} {{\ncosy::cosy! {{\n{source}}}\n}}"
        )?;
        write!(cases, "case!({seed}, plain_{seed}, optimised_{seed}")?;
        if seed % UNOPTIMISED_EVERY == 0 {
            writeln!(
                code,
                "mod unoptimised_{seed} {{\ncosy::cosy! {{\n#![optimize(false)]\n{source}}}\n}}"
            )?;
            write!(cases, ", unoptimised_{seed}")?;
        }
        writeln!(cases, "),")?;
    }
    writeln!(code, "pub const CASES: &[crate::Case] = &[\n{cases}];")?;
    Ok(fs::write(
        Path::new(&env::var("OUT_DIR")?).join("programs.rs"),
        code,
    )?)
}
