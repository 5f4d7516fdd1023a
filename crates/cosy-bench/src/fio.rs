//! Runs real fio, or anything else that takes its flags and prints its JSON.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

pub const PROGRAM: &str = "fio";

/// What the reads and writes of a job came to.
#[derive(Clone, Copy)]
pub struct Rate {
    pub ios_per_second: f64,
    /// Of the job's own thread.
    pub cpu_seconds: f64,
    pub ios: f64,
    pub bytes: f64,
}

/// A command for [`report`], which ends with this process.
pub fn command(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    crate::os::end_with_parent(&mut command);
    command.arg("--output-format=json").stdin(Stdio::null());
    command
}

pub fn report(command: &mut Command) -> Result<Value> {
    let program = command.get_program().display().to_string();
    let output = command.output();
    let output = output.with_context(|| format!("cannot start {program}"))?;
    let complaints = String::from_utf8_lossy(&output.stderr);
    let complaint = complaints.lines().last().unwrap_or("it gave no reason");
    ensure!(output.status.success(), "{program} failed: {complaint}");
    // fio puts its notes before the JSON.
    let text = String::from_utf8_lossy(&output.stdout);
    let json = &text[text.find("\n{").unwrap_or(0)..];
    serde_json::from_str(json).with_context(|| format!("{program} printed no JSON"))
}

pub fn rates(report: &Value) -> Result<Vec<Rate>> {
    let rate = |job: &Value| {
        let both = |key| Some(job["read"][key].as_f64()? + job["write"][key].as_f64()?);
        let percent = job["usr_cpu"].as_f64()? + job["sys_cpu"].as_f64()?;
        Some(Rate {
            ios_per_second: both("iops")?,
            cpu_seconds: percent / 100.0 * job["job_runtime"].as_f64()? / 1000.0,
            ios: both("total_ios")?,
            bytes: both("io_bytes")?,
        })
    };
    let jobs = report["jobs"].as_array();
    let rates = jobs.and_then(|jobs| jobs.iter().map(rate).collect());
    rates.context("the JSON lacks fio's keys")
}
