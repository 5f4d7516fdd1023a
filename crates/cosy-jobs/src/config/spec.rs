//! A section with all its options, and the jobs that it makes.

use std::fs;
use std::ops::Range;
use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;
use std::sync::Arc;

use super::choices::{Generator, IoEngine};
use super::distribution::Distribution;
use super::options::{Options, Written};
use super::value::Lengths;

const DEFAULT_LENGTH: u32 = 4096;

pub struct Spec {
    /// Names the files. The option `name` changes only what is reported.
    pub section: String,
    pub options: Options,
    pub written: Written,
    /// Of reads and of writes.
    pub lengths: [Lengths; 2],
    /// What the offsets of random reads, and writes, are multiples of.
    pub alignments: [u32; 2],
    /// Whether `time_based` has been dropped for that reason, as fio drops it.
    pub(super) lacks_runtime: bool,
}

/// One thread's work.
pub struct Job {
    pub spec: Arc<Spec>,
    /// From 1, among all jobs.
    pub number: u64,
    /// From 0, among those of its section.
    pub clone: u64,
    /// What `group_reporting` adds up.
    pub group: u32,
    /// Jobs of one wave run together.
    pub wave: u32,
    /// The jobs that `wait_for` names, as indices into all.
    pub awaited: Range<usize>,
}

impl Spec {
    pub(super) fn new(section: &str, mut options: Options, written: Written) -> Spec {
        let lengths = [0, 1].map(|direction| {
            let given = options.bsrange[direction].as_ref();
            let given = given.or(options.bs[direction].as_ref()).cloned();
            given.unwrap_or(Lengths::between(DEFAULT_LENGTH, DEFAULT_LENGTH))
        });
        let least = lengths.each_ref().map(|lengths| lengths.min);
        let alignments = [0, 1].map(|direction| match options.blockalign[direction] {
            alignment @ 1.. if options.rw.random => alignment as u32,
            _ => least[direction],
        });
        let is_uniform = matches!(options.random_distribution, Distribution::Uniform);
        options.norandommap |= alignments != least || !is_uniform;
        let lacks_runtime = options.time_based && options.runtime.is_zero();
        options.time_based &= !lacks_runtime;
        Spec {
            section: section.into(),
            options,
            written,
            lengths,
            alignments,
            lacks_runtime,
        }
    }

    /// A job with these options, which spaces separate.
    #[cfg(test)]
    pub fn of(line: &str) -> Spec {
        let mut options = Options::new();
        for (key, text) in line.split(' ').map(|entry| entry.split_once('=').unwrap()) {
            let value = super::value::Value {
                text,
                kb_base: 1024,
            };
            (super::table::Definition::find(key).unwrap().set)(&mut options, value).unwrap();
        }
        Spec::new("test", options, Written::new())
    }

    pub fn name(&self) -> &str {
        self.options.name.as_ref().unwrap_or(&self.section)
    }

    /// The most I/Os that the job has in flight.
    pub fn depth(&self) -> usize {
        match self.options.ioengine {
            IoEngine::Psync | IoEngine::Sync if !self.options.offload => 1,
            _ => self.options.iodepth as usize,
        }
    }

    /// The most that one thread has.
    pub fn engine_depth(&self) -> usize {
        if self.options.offload {
            1
        } else {
            self.depth()
        }
    }

    /// Whether the job's thread hands the kernel I/Os that complete later.
    pub fn queues(&self) -> bool {
        matches!(self.options.ioengine, IoEngine::Uring | IoEngine::Aio) && !self.options.offload
    }

    /// Whether an I/O spends time between being made and being issued.
    pub fn has_slat(&self) -> bool {
        self.queues() || self.options.offload
    }

    pub fn has_logs(&self) -> bool {
        let options = &self.options;
        let logs = [
            &options.write_bw_log,
            &options.write_iops_log,
            &options.write_lat_log,
        ];
        logs.iter().any(|log| log.is_some())
    }

    /// Whether the job keeps a bit for each block, to visit it once.
    pub fn is_mapped(&self) -> bool {
        let options = &self.options;
        options.rw.random && !options.norandommap && options.random_generator != Generator::Lfsr
    }

    /// Whether nothing keeps a pass from writing to a place twice.
    pub fn may_overlap(&self) -> bool {
        let rw = self.options.rw;
        rw.random && !self.is_mapped() || rw.stride != 0 || rw.ios_per_draw > 1
    }

    pub fn shortest(&self) -> u32 {
        self.lengths[0].min.min(self.lengths[1].min)
    }

    pub fn longest(&self) -> u32 {
        self.lengths[0].max.max(self.lengths[1].max)
    }

    /// The length of the pieces that each carry a checksum.
    pub fn verified_bytes(&self) -> u32 {
        let [read, write] = self.lengths.each_ref().map(Lengths::granule);
        match self.options.rw.writes || read.is_multiple_of(write) {
            true => write,
            false => read,
        }
    }

    pub fn syncs_on_close(&self) -> bool {
        self.options.rw.writes && self.options.fsync_on_close
    }

    /// Whether every file is synced at the end of a pass.
    pub fn syncs_at_end(&self) -> bool {
        self.options.rw.writes && self.options.end_fsync || self.syncs_on_close()
    }

    pub fn reads_back(&self) -> bool {
        self.options.rw.writes && self.options.verify.is_some() && self.options.do_verify
    }

    pub(super) fn file_count(&self) -> u64 {
        match self.options.filename.len() {
            0 => self.options.nrfiles,
            named => named as u64,
        }
    }
}

impl Job {
    /// The names are fio's, so that neither tool touches a file that the other would not.
    pub fn paths(&self) -> Vec<PathBuf> {
        let Spec {
            section, options, ..
        } = &*self.spec;
        // Also an absolute name goes below the directory.
        let place = |name: &str, turn: u64| match options.directory.len() {
            0 => PathBuf::from(name),
            count => format!("{}/{name}", options.directory[turn as usize % count]).into(),
        };
        if !options.filename.is_empty() {
            return options.filename.iter().map(|name| place(name, 0)).collect();
        }
        let kind = fs::metadata(section).map(|metadata| metadata.file_type());
        let names_device = kind.is_ok_and(|kind| kind.is_block_device() || kind.is_char_device());
        if options.nrfiles == 1 && names_device {
            return vec![place(section, self.clone)];
        }
        let format = &options.filename_format;
        let format = format.replace("$jobnum", &self.clone.to_string());
        let name = |file: u64| {
            let name = format.replace("$filenum", &file.to_string());
            place(&name.replace("$jobname", section), self.clone)
        };
        (0..options.nrfiles).map(name).collect()
    }
}
