//! Real fio on the plain reads and writes of two workloads. It is no peer, since it checks no data
//! and keeps statistics, but it shows whether the peers are as fast as they should be.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::report::line;
use crate::fio;
use crate::fixture::BLOCK;
use crate::measure::Bench;
use crate::median::median;
use crate::workloads::peer::BATCH;

/// fio counts in milliseconds, so it does the workload's blocks several times.
const READ_LOOPS: usize = 16;
const WRITE_FACTOR: usize = 4;
/// Starting a job takes fio far longer than doing it.
const MAX_ROUNDS: u32 = 5;

/// The figures so far.
#[derive(Default)]
pub struct Reference(pub Vec<Value>);

impl Reference {
    /// Runs fio if it can do the work of `workload`, and returns lines for the table.
    pub fn add(&mut self, workload: &str, blocks: usize, bench: &Bench<'_>) -> Result<String> {
        let size = blocks * BLOCK;
        let job = match workload {
            "bonnie-read" => format!("rw=read filename=fio size={size} loops={READ_LOOPS}"),
            "bonnie-write" => format!(
                "rw=write fallocate=none unlink=1 size={}",
                size * WRITE_FACTOR
            ),
            _ => return Ok(String::new()),
        };
        let batched = format!(
            "iodepth={BATCH} iodepth_batch={BATCH} iodepth_batch_complete_min={BATCH} \
             fixedbufs registerfiles"
        );
        let mut lines = String::new();
        for (ioengine, tuning) in [("psync", ""), ("io_uring", &batched)] {
            bench.progress.advance(1.0, fio::PROGRAM)?;
            let measured = measure(&format!("ioengine={ioengine} {tuning} {job}"), bench);
            bench.progress.clear();
            let mut figures = json!({ "workload": workload, "ioengine": ioengine });
            let (wall, remark) = match measured {
                Ok(ns) => {
                    figures["ns_per_op"] = ns.into();
                    (format!("{ns:.1} "), "real fio, for reference".into())
                }
                Err(error) => {
                    figures["reason"] = format!("{error:#}").into();
                    ("- ".into(), format!("not run: {error:#}"))
                }
            };
            self.0.push(figures);
            lines += &line(["", &format!("fio {ioengine}"), &wall, "- ", "-", &remark]);
        }
        Ok(lines)
    }
}

/// The median time of a block. Each round is a job, and the first is the warm-up.
fn measure(options: &str, bench: &Bench<'_>) -> Result<f64> {
    let mut command = fio::command(fio::PROGRAM);
    let common = format!("bs={BLOCK} invalidate=0 gtod_reduce=1 clocksource=clock_gettime thread");
    let options = options.split_whitespace().chain(common.split(' '));
    command.args(options.map(|option| format!("--{option}")));
    for round in 0..=bench.rounds(1).min(MAX_ROUNDS) {
        command.args([format!("--name=fio-{round}"), "--stonewall".into()]);
    }
    let rates = fio::rates(&fio::report(command.current_dir(bench.dir))?)?;
    let rates = Vec::from_iter(rates.iter().skip(1).map(|rate| rate.ios_per_second));
    ensure!(
        !rates.is_empty() && !rates.contains(&0.0),
        "the job is too short for fio's clock"
    );
    Ok(1e9 / median(rates))
}
