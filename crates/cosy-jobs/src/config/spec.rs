//! A section whose options fit together, and the jobs that it makes.

use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::options::{IoEngine, Options, Written};
use super::value::Lengths;

const DEFAULT_LENGTH: u32 = 4096;
/// Room for the header and the checksum of a verified piece.
const MIN_VERIFIED_BYTES: u32 = 64;
/// For the buffers of the I/Os that one job has in flight.
const MAX_BUFFER_BYTES: u64 = 4 << 30;

/// The options that one ioengine has and the others lack.
const ENGINE_OPTIONS: [(&str, IoEngine); 6] = [
    ("ios_per_compound", IoEngine::Cosy),
    ("zero_copy", IoEngine::Cosy),
    ("iodepth_batch", IoEngine::Uring),
    ("iodepth_batch_complete", IoEngine::Uring),
    ("fixedbufs", IoEngine::Uring),
    ("registerfiles", IoEngine::Uring),
];

pub struct Spec {
    /// Names the files. The option `name` changes only what is reported.
    pub section: String,
    pub options: Options,
    pub written: Written,
    /// Of reads and of writes.
    pub lengths: [Lengths; 2],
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
}

impl Spec {
    pub(super) fn new(section: &str, options: Options, written: Written) -> Result<Spec> {
        let lengths = [0, 1].map(|direction| {
            let given = options.bsrange[direction].as_ref();
            let given = given.or(options.bs[direction].as_ref()).cloned();
            given.unwrap_or(Lengths::between(DEFAULT_LENGTH, DEFAULT_LENGTH))
        });
        let spec = Spec {
            section: section.into(),
            options,
            written,
            lengths,
        };
        spec.check()?;
        Ok(spec)
    }

    fn check(&self) -> Result<()> {
        let options = &self.options;
        ensure!(
            !options.time_based || !options.runtime.is_zero(),
            "time_based needs a runtime"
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
            self.depth() as u64 * u64::from(self.longest()) <= MAX_BUFFER_BYTES,
            "iodepth times bs is more than the limit of {MAX_BUFFER_BYTES} bytes"
        );
        ensure!(
            options.verify.is_none() || self.verified_bytes() >= MIN_VERIFIED_BYTES,
            "verify needs lengths that are all multiples of one of {MIN_VERIFIED_BYTES} bytes or more"
        );
        Ok(())
    }

    /// What a reader of the job might expect in vain.
    pub fn notes(&self) -> Vec<String> {
        let Options {
            ioengine, iodepth, ..
        } = self.options;
        let name = ioengine.name();
        let mut notes = Vec::new();
        if iodepth as usize != self.depth() {
            notes.push(format!("{name} does one I/O at a time, so iodepth is 1"));
        }
        for (option, owner) in ENGINE_OPTIONS {
            if owner != ioengine && self.written.contains_key(option) {
                notes.push(format!("{option} is for {}, not {name}", owner.name()));
            }
        }
        notes
    }

    pub fn name(&self) -> &str {
        self.options.name.as_ref().unwrap_or(&self.section)
    }

    pub fn depth(&self) -> usize {
        match self.options.ioengine {
            IoEngine::Psync | IoEngine::Sync => 1,
            IoEngine::Cosy | IoEngine::Uring => self.options.iodepth as usize,
        }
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
