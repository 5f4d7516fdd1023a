//! The runner of job files alone, without the suite of `cosy-bench`.

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(version, about, arg_required_else_help = true)]
struct Cli {
    #[command(flatten)]
    jobs: cosy_jobs::Arguments,
}

fn main() -> ExitCode {
    cosy_jobs::run(&Cli::parse().jobs).unwrap_or_else(cosy_jobs::message::fail)
}
