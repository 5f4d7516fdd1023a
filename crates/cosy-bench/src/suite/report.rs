//! The suite's results, as a table and as JSON.

use anyhow::Result;
use cosy::{Engine, Execution, Ring, cosy};
use cosy_jobs::machine::Machine;
use serde_json::{Value, json};

use crate::measure::{COSY, Figures, Measured, Target};
use crate::workloads::{Cost, Workload};

pub struct Report {
    engine: Engine,
    execution: Execution,
    machine: Machine,
    cpu_time: bool,
    rows: Vec<(&'static Workload, Measured)>,
}

/// How cosy compares with the best of the peers that a target names.
struct Comparison {
    peer: &'static str,
    speed_up: f64,
    target: Option<f64>,
}

impl Comparison {
    fn met(&self) -> Option<bool> {
        self.target.map(|target| self.speed_up >= target)
    }

    fn describe(&self) -> String {
        // Cut, not rounded, so that a miss never shows as the target itself.
        let shown = (self.speed_up * 100.0).floor() / 100.0;
        let verdict = if self.met() == Some(true) {
            "met"
        } else {
            "MISSED"
        };
        let target = self
            .target
            .map(|target| format!(", target {target}x {verdict}"));
        format!("{shown:.2}x {}{}", self.peer, target.unwrap_or_default())
    }
}

pub fn line([workload, variant, wall, cpu, calls, comparison]: [&str; 6]) -> String {
    let line = format!("{workload:15} {variant:15} {wall:>10} {cpu:>10} {calls:>9}  {comparison}");
    format!("{}\n", line.trim_end())
}

impl Report {
    pub fn new(ring: &Ring, machine: Machine, cpu_time: bool) -> Result<Report> {
        Ok(Report {
            engine: ring.engine(),
            execution: ring.execution(cosy!(|| -> bool { true }).program())?,
            machine,
            cpu_time,
            rows: Vec::new(),
        })
    }

    pub fn heading(&self) -> String {
        let (engine, machine, unit) = (self.engine, &self.machine, self.machine.clock.unit());
        let execution = self.execution;
        format!(
            "The {engine} engine on {machine}\n\
             Blocks are {execution}.\n\
             Costs are in {unit} per operation. The speed-up compares those marked *.\n\n{}",
            line([
                "workload", "variant", "wall ", "CPU ", "syscalls", "speed-up"
            ])
        )
    }

    /// Keeps a row, and returns its lines of the table.
    pub fn add(&mut self, workload: &'static Workload, measured: Measured) -> String {
        let cost = self.cost(workload);
        let comparisons = self.comparisons(workload, &measured);
        let comparisons: Vec<_> = comparisons.iter().map(Comparison::describe).collect();
        let comparisons = comparisons.join("; ");
        let show = |ns: f64, kind| format!("{ns:.1}{}", if kind == cost { '*' } else { ' ' });
        let mut name = workload.name;
        let mut lines = String::new();
        for figures in &measured.figures {
            lines += &line([
                std::mem::take(&mut name),
                figures.variant,
                &show(figures.wall_ns, Cost::Wall),
                &show(figures.cpu_ns, Cost::Cpu),
                &figures
                    .syscalls
                    .map_or("-".into(), |count| format!("{count:.3}")),
                if figures.variant == COSY {
                    &comparisons
                } else {
                    ""
                },
            ]);
        }
        for (variant, reason) in &measured.unavailable {
            let reason = format!("not run: {reason}");
            lines += &line([std::mem::take(&mut name), variant, "- ", "- ", "-", &reason]);
        }
        self.rows.push((workload, measured));
        lines
    }

    /// The names of the rows' variants.
    pub fn offered(&self) -> Vec<&'static str> {
        let mut names: Vec<_> = self
            .rows
            .iter()
            .flat_map(|row| &row.1.offered)
            .copied()
            .collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    fn cost(&self, workload: &Workload) -> Cost {
        if self.cpu_time {
            Cost::Cpu
        } else {
            workload.cost
        }
    }

    fn cost_ns(&self, workload: &Workload, figures: &Figures) -> f64 {
        match self.cost(workload) {
            Cost::Wall => figures.wall_ns,
            Cost::Cpu => figures.cpu_ns,
        }
    }

    /// One comparison for each of the engine's targets, or one with all peers if it has none.
    fn comparisons(&self, workload: &Workload, measured: &Measured) -> Vec<Comparison> {
        let cost = |figures| self.cost_ns(workload, figures);
        let compare = |target: &Target, is_set: bool| {
            let cosy = measured.figures.iter().find(|f| f.variant == COSY)?;
            let peers = measured
                .figures
                .iter()
                .filter(|f| target.is_against(f.variant));
            let best = peers.min_by(|a, b| cost(a).total_cmp(&cost(b)))?;
            Some(Comparison {
                peer: best.variant,
                speed_up: cost(best) / cost(cosy),
                target: is_set.then_some(target.speed_up),
            })
        };
        let targets = match self.engine {
            Engine::Kernel => workload.kernel_targets,
            Engine::Uring => workload.uring_targets,
            _ => workload.syscall_targets,
        };
        match targets {
            [] => compare(&Target::over_all(1.0), false).into_iter().collect(),
            _ => targets
                .iter()
                .filter_map(|target| compare(target, true))
                .collect(),
        }
    }

    pub fn to_json(&self) -> Value {
        let (mut results, mut speed_ups, mut unavailable) = (Vec::new(), Vec::new(), Vec::new());
        for (workload, measured) in &self.rows {
            results.extend(measured.figures.iter().map(|figures| {
                json!({
                    "workload": workload.name,
                    "variant": figures.variant,
                    "ns_per_op": self.cost_ns(workload, figures),
                    "checksum": format!("{:016x}", figures.checksum),
                    "cost": if self.cost(workload) == Cost::Cpu { "cpu" } else { "wall" },
                    "wall_ns_per_op": figures.wall_ns,
                    "cpu_ns_per_op": figures.cpu_ns,
                    "syscalls_per_op": figures.syscalls,
                    "op": workload.operation,
                    "ops": measured.operations,
                    "rounds": measured.rounds,
                })
            }));
            speed_ups.extend(
                self.comparisons(workload, measured)
                    .iter()
                    .map(|comparison| {
                        json!({
                            "workload": workload.name,
                            "peer": comparison.peer,
                            "speed_up": comparison.speed_up,
                            "target": comparison.target,
                            "met": comparison.met(),
                        })
                    }),
            );
            unavailable.extend(measured.unavailable.iter().map(|(variant, reason)| {
                json!({ "workload": workload.name, "variant": variant, "reason": reason.0 })
            }));
        }
        json!({
            "engine": self.engine.to_string(),
            "compiled": self.execution == Execution::Compiled,
            "machine": self.machine.to_json(),
            "results": results,
            "speed_ups": speed_ups,
            "unavailable": unavailable,
        })
    }
}
