//! The one table of the options' names, and how each is read.

use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::choices::{CHECKSUMS, EXITS, FALLOCATE, GENERATORS, IoEngine, Pattern, SYNC_FLAGS};
use super::distribution::Distribution;
use super::options::Options;
use super::value::{Amount, MAX_BLOCK_BYTES, MAX_BYTES, Value};

const MAX_IODEPTH: u64 = 4096;
const MAX_FILES: u64 = 65536;
/// Each I/O may be on another file, and a run has this many slots.
const MAX_IOS_PER_COMPOUND: u64 = 1024;
pub const MAX_JOBS: u64 = 4096;
const MAX_FLOW_WEIGHT: u64 = 1000;
const MAX_COUNT: u64 = u32::MAX as u64;

/// The `value_name` of an option whose bare name means 1.
const SWITCH: &str = "0|1";
/// That of one whose bare name means an empty value.
const PREFIX: &str = "PREFIX";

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

    /// The value that the name alone stands for, if it may stand alone.
    pub fn bare_value(&self) -> Option<&'static str> {
        match self.value_name {
            SWITCH => Some("1"),
            PREFIX => Some(""),
            _ => None,
        }
    }
}

/// For an option of which only the way that the harness always works is supported.
fn only(wanted: bool, value: Value<'_>) -> Result<()> {
    ensure!(
        value.switch().ok() == Some(wanted),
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

    "rw" | "readwrite", "PATTERN[:N]",
        "read (the default), write or rw, skipping N bytes after each I/O; \
         or randread, randwrite or randrw, drawing an offset for every N I/Os"
        => o.rw = Pattern::parse(v)?;
    "rw_sequencer", "sequential|identical", "Where the I/Os between two drawn offsets go"
        => o.repeats_offset = v.choice(&[("sequential", false), ("identical", true)])?;
    "rwmixread", "PERCENT", "The share of reads in a mix [default: 50]"
        => o.rwmixread = v.number(0..=100)?;
    "rwmixwrite", "PERCENT", "The share of writes in a mix"
        => o.rwmixread = 100 - v.number(0..=100)?;
    "bs" | "blocksize", "SIZE[,SIZE]", "The length of a read, and of a write [default: 4k]"
        => v.each_direction(&mut o.bs, |v| v.length().map(Some))?;
    "bsrange" | "blocksize_range", "LOW-HIGH[,...]", "Draw each length from the multiples of LOW"
        => v.each_direction(&mut o.bsrange, |v| v.length_range().map(Some))?;
    "bssplit", "SIZE/PERCENT:...[,...]", "Draw each length from a list"
        => v.each_direction(&mut o.bsrange, |v| v.length_split().map(Some))?;
    "blockalign" | "ba", "SIZE[,SIZE]", "Random offsets are multiples of this [default: the least bs]"
        => v.each_direction(&mut o.blockalign, |v| v.number(1..=MAX_BLOCK_BYTES))?;
    "percentage_random", "PERCENT[,PERCENT]", "The I/Os of a random job that are random [default: 100]"
        => v.each_direction(&mut o.percentage_random, |v| v.number(0..=100))?;
    "random_distribution", "NAME[:...]",
        "random (the default), zipf:THETA, pareto:H, normal:DEVIATION, zoned:IOS/SIZE:... or zoned_abs:..."
        => o.random_distribution = Distribution::parse(v)?;
    "random_generator", "NAME", "tausworthe (the default), tausworthe64 or lfsr"
        => o.random_generator = v.choice(&GENERATORS)?;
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
        => o.loops = v.number(1..=MAX_COUNT)?;
    "runtime" | "timeout", "TIME", "Stop after this long" => o.runtime = v.time()?;
    "time_based", SWITCH, "Repeat the job until its runtime is over" => o.time_based = v.switch()?;
    "ramp_time", "TIME", "Run this long before measuring" => o.ramp_time = v.time()?;
    "startdelay", "TIME", "Wait this long before starting" => o.startdelay = v.time()?;

    "rate", "SIZE[,SIZE]", "The most bytes a second to read, and to write"
        => v.each_direction(&mut o.rate, Value::bytes)?;
    "rate_iops", "COUNT[,COUNT]", "The most reads a second, and writes"
        => v.each_direction(&mut o.rate_iops, |v| v.number(0..=MAX_COUNT))?;
    "rate_min" | "ratemin", "SIZE[,SIZE]", "Fail below this many bytes a second"
        => v.each_direction(&mut o.rate_min, Value::bytes)?;
    "rate_iops_min", "COUNT[,COUNT]", "Fail below this many I/Os a second"
        => v.each_direction(&mut o.rate_iops_min, |v| v.number(0..=MAX_COUNT))?;
    "rate_cycle" | "ratecycle", "MILLISECONDS", "What a least rate is averaged over [default: 1000]"
        => o.rate_cycle = Duration::from_millis(v.number(1..=MAX_COUNT)?);
    "rate_process", "linear|poisson", "Space the I/Os of a rate evenly, or at random"
        => o.is_poisson = v.choice(&[("linear", false), ("poisson", true)])?;
    "thinktime", "TIME", "Pause this long between I/Os; microseconds without a unit"
        => o.thinktime = v.time_in("us")?;
    "thinktime_blocks", "COUNT", "The I/Os between two pauses [default: 1]"
        => o.thinktime_blocks = v.number(1..=MAX_COUNT)?;
    "thinktime_blocks_type", "complete|issue", "When an I/O counts toward a pause"
        => o.thinks_by_issued = v.choice(&[("complete", false), ("issue", true)])?;
    "flow", "WEIGHT", "Keep the I/Os of jobs in the ratio of their weights"
        => o.flow = v.number(0..=MAX_FLOW_WEIGHT)?;
    "flow_id", "NUMBER", "Which jobs the weight is set against [default: 0]"
        => o.flow_id = v.number(0..=MAX_COUNT)?;
    "flow_sleep", "MICROSECONDS", "How long a job that is ahead sleeps [default: it spins]"
        => o.flow_sleep = Duration::from_micros(v.number(0..=MAX_COUNT)?);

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
    "allow_file_create", SWITCH, "Create files that are missing [default: 1]"
        => o.allow_file_create = v.switch()?;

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
    "zero_buffers", SWITCH, "Write zeros" => o.zero_buffers = v.switch()?;
    "buffer_compress_percentage", "0", "Only 0: noise does not compress" => only(false, v)?;
    "refill_buffers", SWITCH, "Write new noise each time" => o.refill_buffers = v.switch()?;
    "scramble_buffers", SWITCH, "Change a word in each page that is written [default: 1]"
        => o.scramble_buffers = v.switch()?;

    "ioengine", "NAME", "cosy (the default), psync, sync, io_uring or libaio"
        => o.ioengine = IoEngine::parse(v.text).context("--force-ioengine runs the job on another")?;
    "io_submit_mode", "inline|offload", "Do I/O on the job's thread, or on iodepth others"
        => o.offload = v.choice(&[("inline", false), ("offload", true)])?;
    "iodepth", "COUNT", "The I/Os in flight, which for cosy are as many runs [default: 1]"
        => o.iodepth = v.number(1..=MAX_IODEPTH)?;
    "ios_per_compound", "COUNT", "cosy: the I/Os that a compound does in turn [default: 64]"
        => o.ios_per_compound = v.number(1..=MAX_IOS_PER_COMPOUND)?;
    "zero_copy", SWITCH, "cosy: read into views, not copies [default: 1]"
        => o.zero_copy = v.switch()?;
    "iodepth_batch" | "iodepth_batch_submit", "COUNT",
        "io_uring, libaio: I/Os per submission [default: 1]"
        => o.iodepth_batch = v.number(0..=MAX_IODEPTH)?;
    "iodepth_batch_complete" | "iodepth_batch_complete_min", "COUNT",
        "io_uring, libaio: the completions to wait for; 0 polls [default: 1]"
        => o.iodepth_batch_complete = v.number(0..=MAX_IODEPTH)?;
    "iodepth_batch_complete_max", "COUNT", "io_uring, libaio: the most completions to take at once"
        => o.iodepth_batch_complete_max = v.number(0..=MAX_IODEPTH)?;
    "iodepth_low", "COUNT", "io_uring, libaio: what a full queue drains to [default: iodepth]"
        => o.iodepth_low = v.number(0..=MAX_IODEPTH)?;
    "fixedbufs", SWITCH, "io_uring: register the buffers" => o.fixedbufs = v.switch()?;
    "registerfiles", SWITCH, "io_uring: register the files" => o.registerfiles = v.switch()?;

    "numjobs", "COUNT", "Run this many clones of the job [default: 1]"
        => o.numjobs = v.number(1..=MAX_JOBS)?;
    "thread", SWITCH, "Only 1: jobs are always threads" => only(true, v)?;
    "stonewall" | "wait_for_previous", SWITCH, "Wait for the earlier jobs, and start a group"
        => o.stonewall = v.switch()?;
    "wait_for", "NAME", "Start when this earlier job has ended" => o.wait_for = Some(v.string()?);
    "exitall", SWITCH, "When a job ends, end others" => o.exitall = v.switch()?;
    "exitall_on_error", SWITCH, "When this job fails, end others"
        => o.exitall_on_error = v.switch()?;
    "exit_what", "group|stonewall|all", "Which others: its group's, those running, or all"
        => o.exit_what = v.choice(&EXITS)?;
    "cpus_allowed", "N[-N],...", "The CPUs to run on" => o.cpus_allowed = v.cpus()?;
    "cpus_allowed_policy", "shared|split", "Give each job all of them, or one"
        => o.splits_cpus = v.choice(&[("shared", false), ("split", true)])?;
    "prioclass", "0", "Only 0: jobs keep the I/O priority of the process" => only(false, v)?;
    "new_group", SWITCH, "Start a group without waiting" => o.new_group = v.switch()?;
    "group_reporting", SWITCH, "Report the group's jobs as one" => o.group_reporting = v.switch()?;
    "percentile_list", "P:P...", "The percentiles to report" => o.percentile_list = v.percentiles()?;
    "lat_percentiles", SWITCH, "Give the percentiles of lat instead of clat"
        => o.lat_percentiles = v.switch()?;
    "gtod_reduce", SWITCH, "Measure no latencies" => o.gtod_reduce = v.switch()?;
    "write_bw_log", PREFIX, "Log KiB/s to PREFIX_bw.N.log" => o.write_bw_log = Some(v.text.into());
    "write_iops_log", PREFIX, "Log I/Os a second" => o.write_iops_log = Some(v.text.into());
    "write_lat_log", PREFIX, "Log latencies" => o.write_lat_log = Some(v.text.into());
    "log_avg_msec", "MILLISECONDS", "What a line of a log averages over [default: one I/O]"
        => o.log_avg_msec = v.number(0..=MAX_COUNT)?;
    "bwavgtime" | "iopsavgtime", "MILLISECONDS", "How often rates are sampled [default: 500]"
        => o.bwavgtime = Duration::from_millis(v.number(1..=MAX_COUNT)?);

    // These change no I/O in fio, and nothing that is reported here.
    "clocksource", "NAME", "No effect" => v.string()?;
    "create_serialize", SWITCH, "No effect" => v.switch()?;
    "disk_util", SWITCH, "No effect" => v.switch()?;
    "softrandommap", SWITCH, "No effect" => v.switch()?;
    "threads", "COUNT", "No effect" => v.bytes()?;
};
