//! The options of a job, and the one table of their names.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::value::{Amount, Lengths, MAX_BYTES, Value};

const MAX_IODEPTH: u64 = 4096;
const MAX_FILES: u64 = 65536;
/// Each I/O may be on another file, and a run has this many slots.
const MAX_IOS_PER_COMPOUND: u64 = 1024;
pub const MAX_JOBS: u64 = 4096;

/// Options as they were written, by their main names.
pub type Written = BTreeMap<&'static str, String>;

const DEFAULT_PERCENTILES: [f64; 17] = [
    1.0, 5.0, 10.0, 20.0, 30.0, 40.0, 50.0, 60.0, 70.0, 80.0, 90.0, 95.0, 99.0, 99.5, 99.9, 99.95,
    99.99,
];

#[derive(Clone, Copy, PartialEq, Default)]
pub enum IoEngine {
    #[default]
    Cosy,
    Psync,
    Sync,
    Uring,
}

const IO_ENGINES: [(&str, IoEngine); 4] = [
    ("cosy", IoEngine::Cosy),
    ("psync", IoEngine::Psync),
    ("sync", IoEngine::Sync),
    ("io_uring", IoEngine::Uring),
];

impl IoEngine {
    pub fn name(self) -> &'static str {
        IO_ENGINES[self as usize].0
    }
}

/// The value of `rw`.
#[derive(Clone, Copy, Default)]
pub struct Pattern {
    pub name: &'static str,
    pub reads: bool,
    pub writes: bool,
    pub random: bool,
}

const fn pattern(name: &'static str, [reads, writes, random]: [u8; 3]) -> (&'static str, Pattern) {
    let pattern = Pattern {
        name,
        reads: reads == 1,
        writes: writes == 1,
        random: random == 1,
    };
    (name, pattern)
}

const PATTERNS: [(&str, Pattern); 7] = [
    pattern("read", [1, 0, 0]),
    pattern("write", [0, 1, 0]),
    pattern("rw", [1, 1, 0]),
    pattern("readwrite", [1, 1, 0]),
    pattern("randread", [1, 0, 1]),
    pattern("randwrite", [0, 1, 1]),
    pattern("randrw", [1, 1, 1]),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Checksum {
    Crc32c,
    Md5,
}

const CHECKSUMS: [(&str, Option<Checksum>); 5] = [
    ("crc32c", Some(Checksum::Crc32c)),
    ("crc32c-intel", Some(Checksum::Crc32c)),
    ("md5", Some(Checksum::Md5)),
    ("none", None),
    ("0", None),
];

const SYNC_FLAGS: [(&str, i32); 5] = [
    ("none", 0),
    ("0", 0),
    ("sync", libc::O_SYNC),
    ("1", libc::O_SYNC),
    ("dsync", libc::O_DSYNC),
];

const FALLOCATE: [(&str, bool); 5] = [
    ("native", true),
    ("posix", true),
    ("1", true),
    ("none", false),
    ("0", false),
];

/// Each field is the option of that name; [`TABLE`] explains them. Zero means "not set".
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

    pub fsync: u64,
    pub fdatasync: u64,
    pub end_fsync: bool,
    pub fsync_on_close: bool,
    pub verify: Option<Checksum>,
    pub do_verify: bool,

    pub ioengine: IoEngine,
    pub iodepth: u64,
    pub ios_per_compound: u64,
    pub zero_copy: bool,
    pub iodepth_batch: u64,
    pub iodepth_batch_complete: u64,
    pub fixedbufs: bool,
    pub registerfiles: bool,

    pub numjobs: u64,
    pub stonewall: bool,
    pub new_group: bool,
    pub group_reporting: bool,
    pub percentile_list: Vec<f64>,
    pub lat_percentiles: bool,
    pub gtod_reduce: bool,
}

impl Options {
    /// fio's defaults, but for the ioengine.
    pub fn new() -> Options {
        Options {
            kb_base: 1024,
            rw: PATTERNS[0].1,
            rwmixread: 50,
            randrepeat: true,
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

/// The `value_name` of an option whose bare name means 1.
const SWITCH: &str = "0|1";

pub struct Definition {
    /// The name, then its aliases.
    pub names: &'static [&'static str],
    pub value_name: &'static str,
    pub help: &'static str,
    pub set: fn(&mut Options, Value<'_>) -> Result<()>,
}

impl Definition {
    pub fn find(key: &str) -> Option<&'static Definition> {
        TABLE.iter().find(|option| option.names.contains(&key))
    }

    pub fn is_switch(&self) -> bool {
        self.value_name == SWITCH
    }
}

/// For an option of which only the way that the harness always works is supported.
fn only(wanted: bool, value: Value<'_>) -> Result<()> {
    ensure!(
        value.switch()? == wanted,
        "only {} is supported",
        u8::from(wanted)
    );
    Ok(())
}

/// fio takes a size of 0 as none.
fn nonzero(amount: Amount) -> Option<Amount> {
    (amount != Amount::Bytes(0)).then_some(amount)
}

macro_rules! table {
    (|$o:ident, $v:ident| $($($name:literal)|+, $value:expr, $help:literal => $set:expr;)*) => {
        &[$(Definition {
            names: &[$($name),+],
            value_name: $value,
            help: $help,
            #[allow(unused_variables)]
            set: |$o, $v| {
                $set;
                Ok(())
            },
        }),*]
    };
}

pub const TABLE: &[Definition] = table! { |o, v|
    "name", "NAME", "Start a job, or with `global` defaults for the later ones"
        => o.name = Some(v.string()?);
    "description", "TEXT", "A note for the output" => o.description = Some(v.text.into());
    "kb_base", "1024|1000", "What k means; KiB then means the other [default: 1024]"
        => o.kb_base = v.choice(&[("1024", 1024), ("1000", 1000)])?;

    "rw" | "readwrite", "PATTERN", "read (the default), write, rw, randread, randwrite or randrw"
        => o.rw = v.choice(&PATTERNS)?;
    "rwmixread", "PERCENT", "The share of reads in a mix [default: 50]"
        => o.rwmixread = v.number(0..=100)?;
    "rwmixwrite", "PERCENT", "The share of writes in a mix"
        => o.rwmixread = 100 - v.number(0..=100)?;
    "bs" | "blocksize", "SIZE[,SIZE]", "The length of a read, and of a write [default: 4k]"
        => v.each_direction(&mut o.bs, Value::length)?;
    "bsrange" | "blocksize_range", "LOW-HIGH[,...]", "Draw each length from the multiples of LOW"
        => v.each_direction(&mut o.bsrange, Value::length_range)?;
    "bssplit", "SIZE/PERCENT:...[,...]", "Draw each length from a list"
        => v.each_direction(&mut o.bsrange, Value::length_split)?;
    "randseed", "NUMBER", "The seed of offsets, lengths and the mix"
        => o.randseed = Some(v.number(0..=u64::MAX)?);
    "randrepeat", SWITCH, "Draw the same numbers in every run [default: 1]"
        => o.randrepeat = v.switch()?;
    "norandommap", SWITCH, "Let random I/O visit a block twice" => o.norandommap = v.switch()?;

    "size", "SIZE|N%", "The bytes to work on, in all files together [default: all that they hold]"
        => o.size = nonzero(v.amount(100)?);
    "filesize", "SIZE[-SIZE]", "The size of each file"
        => o.filesize = Some(v.range(1..=MAX_BYTES)?);
    "io_size" | "io_limit", "SIZE|N%", "The bytes to move [default: size]"
        => o.io_size = nonzero(v.amount(1_000_000)?);
    "number_ios", "COUNT", "Stop after this many reads and writes" => o.number_ios = v.bytes()?;
    "offset" | "fileoffset", "SIZE|N%", "Where to start in each file"
        => o.offset = nonzero(v.amount(100)?);
    "offset_increment", "SIZE|N%", "How much further each clone of numjobs starts"
        => o.offset_increment = nonzero(v.amount(100)?);
    "loops", "COUNT", "Do the job this many times [default: 1]"
        => o.loops = v.number(1..=u32::MAX.into())?;
    "runtime" | "timeout", "TIME", "Stop after this long" => o.runtime = v.time()?;
    "time_based", SWITCH, "Repeat the job until its runtime is over" => o.time_based = v.switch()?;
    "ramp_time", "TIME", "Run this long before measuring" => o.ramp_time = v.time()?;
    "startdelay", "TIME", "Wait this long before starting" => o.startdelay = v.time()?;

    "filename", "PATH[:PATH...]", "The files or devices" => o.filename = v.paths()?;
    "filename_format", "FORMAT", "The names without filename [default: $jobname.$jobnum.$filenum]"
        => o.filename_format = v.string()?;
    "directory", "PATH[:PATH...]", "Put before each name; clones take turns"
        => o.directory = v.paths()?;
    "nrfiles" | "nr_files", "COUNT", "The number of files without filename [default: 1]"
        => o.nrfiles = v.number(1..=MAX_FILES)?;
    "file_service_type", "ORDER", "roundrobin (the default) or sequential"
        => o.file_by_file = v.choice(&[("roundrobin", false), ("sequential", true)])?;
    "direct", SWITCH, "Open with O_DIRECT" => o.direct = v.switch()?;
    "buffered", SWITCH, "The opposite of direct" => o.direct = !v.switch()?;
    "sync", "none|sync|dsync", "Open with O_SYNC or O_DSYNC" => o.sync = v.choice(&SYNC_FLAGS)?;
    "invalidate", SWITCH, "Drop the files from the page cache before each pass [default: 1]"
        => o.invalidate = v.switch()?;
    "fadvise_hint", SWITCH, "Tell the kernel whether I/O is random [default: 1]"
        => o.fadvise_hint = v.switch()?;
    "fallocate", "native|none", "Allocate a file's blocks before the job [default: native]"
        => o.fallocate = v.choice(&FALLOCATE)?;
    "overwrite", SWITCH, "Fill a new file also for a job that only writes"
        => o.overwrite = v.switch()?;
    "unlink", SWITCH, "Remove the files at the end" => o.unlink = v.switch()?;

    "fsync", "COUNT", "fsync after this many writes" => o.fsync = v.bytes()?;
    "fdatasync", "COUNT", "fdatasync after this many writes" => o.fdatasync = v.bytes()?;
    "end_fsync", SWITCH, "fsync each file at the end of a pass" => o.end_fsync = v.switch()?;
    "fsync_on_close", SWITCH, "As end_fsync, and fsync a file when a pass has finished it"
        => o.fsync_on_close = v.switch()?;
    "verify", "crc32c|md5", "Write blocks with checksums, and check those that are read"
        => o.verify = v.choice(&CHECKSUMS)?;
    "do_verify", SWITCH, "Read back what a pass wrote [default: 1]" => o.do_verify = v.switch()?;
    "verify_fatal", SWITCH, "Only 1: a bad block always ends the job" => only(true, v)?;
    "verify_state_save", SWITCH, "Only 0: no state file is written" => only(false, v)?;

    "ioengine", "NAME", "cosy (the default), psync, sync or io_uring"
        => o.ioengine = v.choice(&IO_ENGINES)?;
    "iodepth", "COUNT", "The I/Os in flight, which for cosy are as many runs [default: 1]"
        => o.iodepth = v.number(1..=MAX_IODEPTH)?;
    "ios_per_compound", "COUNT", "cosy: the I/Os that a compound does in turn [default: 64]"
        => o.ios_per_compound = v.number(1..=MAX_IOS_PER_COMPOUND)?;
    "zero_copy", SWITCH, "cosy: read into views, not copies [default: 1]"
        => o.zero_copy = v.switch()?;
    "iodepth_batch" | "iodepth_batch_submit", "COUNT", "io_uring: I/Os per submission [default: 1]"
        => o.iodepth_batch = v.number(0..=MAX_IODEPTH)?;
    "iodepth_batch_complete" | "iodepth_batch_complete_min", "COUNT",
        "io_uring: I/Os that are reaped together [default: 1]"
        => o.iodepth_batch_complete = v.number(1..=MAX_IODEPTH)?;
    "fixedbufs", SWITCH, "io_uring: register the buffers" => o.fixedbufs = v.switch()?;
    "registerfiles", SWITCH, "io_uring: register the files" => o.registerfiles = v.switch()?;

    "numjobs", "COUNT", "Run this many clones of the job [default: 1]"
        => o.numjobs = v.number(1..=MAX_JOBS)?;
    "thread", SWITCH, "Only 1: jobs are always threads" => only(true, v)?;
    "stonewall" | "wait_for_previous", SWITCH, "Wait for the earlier jobs, and start a group"
        => o.stonewall = v.switch()?;
    "new_group", SWITCH, "Start a group without waiting" => o.new_group = v.switch()?;
    "group_reporting", SWITCH, "Report the group's jobs as one" => o.group_reporting = v.switch()?;
    "percentile_list", "P:P...", "The percentiles to report" => o.percentile_list = v.percentiles()?;
    "lat_percentiles", SWITCH, "Give the percentiles of lat instead of clat"
        => o.lat_percentiles = v.switch()?;
    "gtod_reduce", SWITCH, "Measure no latencies" => o.gtod_reduce = v.switch()?;
};
