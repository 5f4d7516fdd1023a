//! Whether the options of a section fit together, and what its reader might expect in vain.

use std::path::Path;

use anyhow::{Result, ensure};

use super::choices::{Generator, IoEngine};
use super::distribution::Distribution;
use super::spec::Spec;

/// Room for the header and the checksum of a verified piece.
const MIN_VERIFIED_BYTES: u32 = 64;
/// For the buffers of the I/Os that one job has in flight.
const MAX_BUFFER_BYTES: u64 = 4 << 30;
/// Each I/O in flight has a thread.
const MAX_OFFLOADED_IODEPTH: u64 = 1024;

/// The options that some ioengines have and the others lack.
const ENGINE_OPTIONS: [(&str, &[IoEngine]); 8] = {
    use IoEngine::{Aio, Cosy, Uring};
    [
        ("ios_per_compound", &[Cosy]),
        ("zero_copy", &[Cosy]),
        ("iodepth_batch", &[Uring, Aio]),
        ("iodepth_batch_complete", &[Uring, Aio]),
        ("iodepth_batch_complete_max", &[Uring, Aio]),
        ("iodepth_low", &[Uring, Aio]),
        ("fixedbufs", &[Uring]),
        ("registerfiles", &[Uring]),
    ]
};

pub fn check(spec: &Spec) -> Result<()> {
    let options = &spec.options;
    ensure!(
        !options.gtod_reduce || !spec.has_logs(),
        "with gtod_reduce there are no times to log"
    );
    ensure!(
        !options.filename.iter().any(|name| name == "-"),
        "filename=- is not supported"
    );
    for directory in &options.directory {
        let is_folder = Path::new(directory).is_dir();
        ensure!(is_folder, "directory={directory}: there is no such folder");
    }
    ensure!(
        spec.depth() as u64 * u64::from(spec.longest()) <= MAX_BUFFER_BYTES,
        "iodepth times bs is more than the limit of {MAX_BUFFER_BYTES} bytes"
    );
    ensure!(
        !options.offload || options.iodepth <= MAX_OFFLOADED_IODEPTH,
        "with io_submit_mode=offload, iodepth is limited to {MAX_OFFLOADED_IODEPTH}"
    );
    ensure!(
        options.random_generator != Generator::Lfsr
            || matches!(options.random_distribution, Distribution::Uniform),
        "random_generator=lfsr visits each block once, so it has no random_distribution"
    );
    check_verify(spec)?;
    check_rates(spec)
}

fn check_verify(spec: &Spec) -> Result<()> {
    let (options, piece) = (&spec.options, spec.verified_bytes());
    ensure!(
        options.verify.is_none() || piece >= MIN_VERIFIED_BYTES,
        "verify needs lengths that are all multiples of one of {MIN_VERIFIED_BYTES} bytes or more"
    );
    // Writes in flight end in any order, so one might tear a piece of a later one.
    let step = match options.rw.random {
        true => spec.alignments[1].into(),
        false => options.rw.stride.min(0).unsigned_abs(),
    };
    ensure!(
        !spec.reads_back() || spec.depth() == 1 || step.is_multiple_of(piece.into()),
        "writes that overlap in part, by blockalign or a stride, can be verified only with iodepth=1"
    );
    Ok(())
}

fn check_rates(spec: &Spec) -> Result<()> {
    let options = &spec.options;
    let in_bytes = ("rate", options.rate, options.rate_min);
    let in_ios = ("rate_iops", options.rate_iops, options.rate_iops_min);
    ensure!(
        in_bytes.1 == [0; 2] || in_ios.1 == [0; 2],
        "rate and rate_iops exclude each other"
    );
    ensure!(
        in_bytes.2 == [0; 2] || in_ios.2 == [0; 2],
        "rate_min and rate_iops_min exclude each other"
    );
    for (name, most, least) in [in_bytes, in_ios] {
        let fits = |direction: usize| most[direction] == 0 || least[direction] <= most[direction];
        ensure!(fits(0) && fits(1), "{name}_min is more than {name}");
    }
    Ok(())
}

pub fn notes(spec: &Spec) -> Vec<String> {
    let options = &spec.options;
    let name = options.ioengine.name();
    let mut notes = Vec::new();
    if options.iodepth as usize != spec.depth() {
        notes.push(format!("{name} does one I/O at a time, so iodepth is 1"));
    }
    if spec.lacks_runtime {
        notes.push("time_based has no effect without a runtime".into());
    }
    for (option, owners) in ENGINE_OPTIONS {
        if !owners.contains(&options.ioengine) && spec.written.contains_key(option) {
            let owners = Vec::from_iter(owners.iter().map(|owner| owner.name())).join(" and ");
            notes.push(format!("{option} is for {owners}, not {name}"));
        }
    }
    notes
}
