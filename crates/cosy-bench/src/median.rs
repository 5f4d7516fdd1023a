//! The median of measurements.

use std::time::Duration;

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
}

pub fn median_ns(times: &[Duration]) -> f64 {
    median(times.iter().map(|time| time.as_nanos() as f64).collect())
}
