//! The options of a job, and their defaults.

use std::collections::BTreeMap;
use std::time::Duration;

use super::choices::{Checksum, Exit, Generator, IoEngine, Pattern};
use super::distribution::Distribution;
use super::value::{Amount, Lengths};

/// Options as they were written, by their main names.
pub type Written = BTreeMap<&'static str, String>;

const DEFAULT_PERCENTILES: [f64; 17] = [
    1.0, 5.0, 10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 80.0, 90.0, 95.0, 99.0, 99.5, 99.9, 99.95,
    99.99,
];

/// Each field is the option of that name; `table` explains them. Zero means "not set", and a pair is
/// for reads and writes.
#[derive(Clone, Default)]
pub struct Options {
    pub name: Option<String>,
    pub description: Option<String>,
    pub kb_base: u64,

    pub rw: Pattern,
    pub rwmixread: u64,
    pub bs: [Option<Lengths>; 2],
    /// From `bsrange` or `bssplit`, which win over `bs`.
    pub bsrange: [Option<Lengths>; 2],
    pub randseed: Option<u64>,
    pub randrepeat: bool,
    pub norandommap: bool,
    pub random_generator: Generator,
    pub random_distribution: Distribution,
    pub percentage_random: [u64; 2],
    /// `rw_sequencer=identical`
    pub repeats_offset: bool,
    pub blockalign: [u64; 2],

    pub size: Option<Amount>,
    pub filesize: Option<(u64, u64)>,
    pub io_size: Option<Amount>,
    pub number_ios: u64,
    pub offset: Option<Amount>,
    pub offset_increment: Option<Amount>,
    pub loops: u64,
    pub runtime: Duration,
    pub time_based: bool,
    pub ramp_time: Duration,
    pub startdelay: Duration,

    pub rate: [u64; 2],
    pub rate_iops: [u64; 2],
    pub rate_min: [u64; 2],
    pub rate_iops_min: [u64; 2],
    pub rate_cycle: Duration,
    /// `rate_process=poisson`
    pub is_poisson: bool,
    pub thinktime: Duration,
    pub thinktime_blocks: u64,
    /// `thinktime_blocks_type=issue`
    pub thinks_by_issued: bool,
    pub flow: u64,
    pub flow_id: u64,
    pub flow_sleep: Duration,

    pub filename: Vec<String>,
    pub filename_format: String,
    pub directory: Vec<String>,
    pub nrfiles: u64,
    /// `file_service_type=sequential`
    pub file_by_file: bool,
    pub direct: bool,
    /// Flags for `open`.
    pub sync: i32,
    pub invalidate: bool,
    pub fadvise_hint: bool,
    pub fallocate: bool,
    pub overwrite: bool,
    pub unlink: bool,
    pub allow_file_create: bool,

    pub fsync: u64,
    pub fdatasync: u64,
    pub end_fsync: bool,
    pub fsync_on_close: bool,
    pub verify: Option<Checksum>,
    pub do_verify: bool,
    pub zero_buffers: bool,
    pub refill_buffers: bool,
    pub scramble_buffers: bool,

    pub ioengine: IoEngine,
    pub iodepth: u64,
    pub ios_per_compound: u64,
    pub zero_copy: bool,
    pub iodepth_batch: u64,
    pub iodepth_batch_complete: u64,
    pub iodepth_batch_complete_max: u64,
    pub iodepth_low: u64,
    /// `io_submit_mode=offload`
    pub offload: bool,
    pub fixedbufs: bool,
    pub registerfiles: bool,

    pub numjobs: u64,
    pub stonewall: bool,
    pub wait_for: Option<String>,
    pub exitall: bool,
    pub exitall_on_error: bool,
    pub exit_what: Exit,
    pub cpus_allowed: Vec<usize>,
    /// `cpus_allowed_policy=split`
    pub splits_cpus: bool,
    pub new_group: bool,
    pub group_reporting: bool,
    pub percentile_list: Vec<f64>,
    pub lat_percentiles: bool,
    pub gtod_reduce: bool,
    /// The start of a log's name, which is the job's if it is empty.
    pub write_bw_log: Option<String>,
    pub write_iops_log: Option<String>,
    pub write_lat_log: Option<String>,
    pub log_avg_msec: u64,
    pub bwavgtime: Duration,
}

impl Options {
    /// fio's defaults, but for the ioengine.
    pub fn new() -> Options {
        Options {
            kb_base: 1024,
            rwmixread: 50,
            randrepeat: true,
            percentage_random: [100; 2],
            rate_cycle: Duration::from_secs(1),
            thinktime_blocks: 1,
            allow_file_create: true,
            scramble_buffers: true,
            bwavgtime: Duration::from_millis(500),
            loops: 1,
            filename_format: "$jobname.$jobnum.$filenum".into(),
            nrfiles: 1,
            invalidate: true,
            fadvise_hint: true,
            fallocate: true,
            do_verify: true,
            iodepth: 1,
            ios_per_compound: 64,
            zero_copy: true,
            iodepth_batch: 1,
            iodepth_batch_complete: 1,
            numjobs: 1,
            percentile_list: DEFAULT_PERCENTILES.into(),
            ..Options::default()
        }
    }
}
