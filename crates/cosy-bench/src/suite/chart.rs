//! `cosy-bench chart`: the speed-ups in the suite's JSON, as an SVG bar chart.

use std::fmt::{self, Display, Formatter};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const MAX_JSON_BYTES: u64 = 16 << 20;

const WIDTH: f64 = 760.0;
const MARGIN: f64 = 16.0;
/// Where the bars' area begins and ends. The names stand to its left and the figures to its right.
const PLOT: (f64, f64) = (140.0, 560.0);
const TOP: f64 = 64.0;
const ROW_HEIGHT: f64 = 24.0;
const BAR_HEIGHT: f64 = 14.0;
const FOOT_HEIGHT: f64 = 36.0;
const MAX_TICKS: usize = 10;

/// These two can be told apart without colour vision.
const GAIN: &str = "#0072b2";
const LOSS: &str = "#e69f00";

#[derive(clap::Args)]
pub struct Options {
    /// What `cosy-bench suite --json` printed; - is standard input
    #[arg(value_name = "SUITE.json")]
    report: PathBuf,
}

pub fn run(options: &Options) -> Result<()> {
    let chart = Chart::read(&options.report);
    let chart = chart.with_context(|| options.report.display().to_string())?;
    Ok(io::stdout().write_all(chart.to_string().as_bytes())?)
}

struct Bar {
    workload: String,
    peer: String,
    speed_up: f64,
}

struct Chart {
    title: String,
    setting: String,
    bars: Vec<Bar>,
    /// The ends of the axis, as powers of two.
    axis: (i32, i32),
}

impl Chart {
    fn read(path: &Path) -> Result<Chart> {
        let source: Box<dyn Read> = match path.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ => Box::new(File::open(path)?),
        };
        let mut text = String::new();
        source.take(MAX_JSON_BYTES + 1).read_to_string(&mut text)?;
        ensure!(
            text.len() as u64 <= MAX_JSON_BYTES,
            "it is larger than the limit of {MAX_JSON_BYTES} bytes"
        );
        let report = serde_json::from_str(text.trim_start_matches('\u{feff}'));
        let chart = Chart::of(&report.context("it is not JSON")?);
        let chart = chart.context("it is not what `cosy-bench suite --json` prints")?;
        ensure!(
            !chart.bars.is_empty(),
            "no workload was run with both cosy and a peer"
        );
        Ok(chart)
    }

    fn of(report: &Value) -> Option<Chart> {
        let factor = |value: &Value| value.as_f64().filter(|&factor| factor > 0.0);
        let bar = |row: &Value| {
            Some(Bar {
                workload: escape(row["workload"].as_str()?),
                peer: escape(row["peer"].as_str()?),
                speed_up: factor(&row["speed_up"])?,
            })
        };
        let bars = report["speed_ups"].as_array()?.iter().map(bar);
        let bars: Vec<Bar> = bars.collect::<Option<_>>()?;
        let powers = bars.iter().map(|bar| bar.speed_up.log2());
        let axis = powers.fold((-1, 1), |ends, at| {
            (ends.0.min(at.floor() as i32), ends.1.max(at.ceil() as i32))
        });

        let machine = &report["machine"];
        let [unit, kernel, processor] =
            ["unit", "kernel", "processor"].map(|key| machine[key].as_str());
        let mut setting = format!("Costs in {} on Linux {}", unit?, kernel?);
        setting += &match machine["emulated"].as_bool()? {
            true => ". The processor is emulated: these are not hardware figures.".into(),
            false => format!(", {} x {}.", machine["cpus"], processor?),
        };
        if machine["debug_build"] == true {
            setting += " A debug build.";
        }
        let engine = escape(report["engine"].as_str()?);
        Some(Chart {
            title: format!("Speed-up of cosy's {engine} engine over the best peer"),
            setting: escape(&setting),
            bars,
            axis,
        })
    }

    /// The axis is logarithmic, so that a loss is as long as the same gain.
    fn x(&self, factor: f64) -> f64 {
        let (low, high) = (f64::from(self.axis.0), f64::from(self.axis.1));
        PLOT.0 + (PLOT.1 - PLOT.0) * (factor.log2() - low) / (high - low)
    }

    fn grid(&self, f: &mut Formatter<'_>, bottom: f64) -> fmt::Result {
        let step = (self.axis.0.abs_diff(self.axis.1) as usize).div_ceil(MAX_TICKS) as i32;
        for power in (self.axis.0..=self.axis.1).filter(|power| power % step == 0) {
            let factor = 2f64.powi(power);
            let (x, colour) = (self.x(factor), if power == 0 { "#555" } else { "#ddd" });
            writeln!(f, r#"<path d="M{x:.1} {TOP}V{bottom}" stroke="{colour}"/>"#)?;
            let label = format!("{factor}x");
            text(f, x, bottom + 14.0, r#" text-anchor="middle""#, &label)?;
        }
        Ok(())
    }

    fn row(&self, f: &mut Formatter<'_>, row: &Bar, y: f64) -> fmt::Result {
        let (speed_up, colour) = (row.speed_up, if row.speed_up < 1.0 { LOSS } else { GAIN });
        text(f, MARGIN, y, "", &row.workload)?;
        bar(f, self.x(1.0), self.x(speed_up), y, colour)?;
        let style = r#" text-anchor="end" font-weight="bold""#;
        text(f, PLOT.1 + 60.0, y, style, &format!("{speed_up:.2}x"))?;
        text(f, PLOT.1 + 66.0, y, "", &row.peer)
    }
}

impl Display for Chart {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let bottom = TOP + ROW_HEIGHT * self.bars.len() as f64;
        let (height, title) = (bottom + FOOT_HEIGHT, &self.title);
        write!(f, r#"<svg xmlns="http://www.w3.org/2000/svg" role="img" "#)?;
        write!(
            f,
            r#"width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" "#
        )?;
        writeln!(f, r#"font-family="sans-serif" font-size="12">"#)?;
        writeln!(f, "<title>{title}</title>")?;
        // A background keeps the text readable on a dark page.
        writeln!(f, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
        text(
            f,
            MARGIN,
            22.0,
            r#" font-size="16" font-weight="bold""#,
            title,
        )?;
        text(f, MARGIN, 44.0, "", &self.setting)?;
        self.grid(f, bottom)?;
        for (index, row) in self.bars.iter().enumerate() {
            self.row(f, row, TOP + ROW_HEIGHT * (index as f64 + 0.5))?;
        }
        writeln!(f, "</svg>")
    }
}

// In these two, `y` is the middle of the row.

fn text(f: &mut Formatter<'_>, x: f64, y: f64, style: &str, escaped: &str) -> fmt::Result {
    let baseline = y + 4.0;
    writeln!(
        f,
        r#"<text x="{x:.1}" y="{baseline}"{style}>{escaped}</text>"#
    )
}

fn bar(f: &mut Formatter<'_>, from: f64, to: f64, y: f64, colour: &str) -> fmt::Result {
    write!(f, r#"<path d="M{from:.1} {y}H{to:.1}" "#)?;
    writeln!(f, r#"stroke="{colour}" stroke-width="{BAR_HEIGHT}"/>"#)
}

fn escape(text: &str) -> String {
    let text = text.replace(char::is_control, " ").replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}
