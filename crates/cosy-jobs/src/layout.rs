//! Finds which part of which file each job works on, and makes the files long enough.
//!
//! A file that is too short is extended. Unlike fio, this never removes or truncates data.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::{DirBuilderExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::{Advice, FallocateFlags};
use rustix::io::Errno;

use crate::config::{Amount, Distribution, Job, MAX_BYTES};
use crate::interrupt::Interrupt;
use crate::random::Streams;

/// For the blocks of one job's random I/O, of which each takes a bit.
const MAX_MAPPED_BLOCKS: u64 = 1 << 35;
const FILL_BYTES: u64 = 1 << 20;
/// The minor numbers of `null`, `zero` and `full` among the memory devices.
const HARMLESS_DEVICES: [u32; 3] = [3, 5, 7];

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    BlockDevice,
    CharacterDevice,
}

/// The part of a file that a job works on.
pub struct Region {
    pub path: PathBuf,
    pub kind: Kind,
    pub start: u64,
    pub len: u64,
    /// Once the file is laid out.
    pub file_size: u64,
}

impl Region {
    /// The length that random offsets are drawn from. A device may be shorter than the region.
    pub fn usable(&self) -> u64 {
        self.len.min(self.file_size)
    }
}

pub struct Layout {
    pub regions: Vec<Region>,
    /// What `size` comes to.
    pub bytes: u64,
    /// What `io_size` comes to.
    pub io_bytes: u64,
}

/// Plans the layouts of jobs in turn, without changing anything.
pub struct Planner {
    allows_devices: bool,
    /// The sizes that earlier jobs will have given to files.
    sizes: HashMap<PathBuf, u64>,
}

impl Planner {
    pub fn new(allows_devices: bool) -> Planner {
        let sizes = HashMap::new();
        Planner {
            allows_devices,
            sizes,
        }
    }

    pub fn plan(&mut self, job: &Job) -> Result<Layout> {
        let options = &job.spec.options;
        let unit = u64::from(job.spec.shortest());
        let paths = job.paths();
        let files = paths.len() as u64;
        let size = match options.size {
            Some(Amount::Bytes(size)) => Some(size),
            _ => None,
        };
        let mut file_sizes = Streams::new(job).file_sizes;
        let mut regions = Vec::new();
        for (index, path) in (0..).zip(paths) {
            let mut wanted = |found, start| match (options.filesize, size) {
                (Some((low, high)), _) if (low..=high).contains(&found) => found,
                (Some((low, high)), _) if low == high => low,
                (Some((low, high)), _) => (low + file_sizes.below(high - low)) / unit * unit,
                (None, Some(size)) => {
                    let has_spare_block = index < size % files / unit;
                    start + size / files + if has_spare_block { unit } else { 0 }
                }
                (None, None) => found,
            };
            let name = path.display().to_string();
            regions.push(self.region(job, path, &mut wanted).context(name)?);
        }
        let total = regions.iter().map(|region| region.len);
        let total = total.fold(0, u64::saturating_add);
        ensure!(
            total <= MAX_BYTES,
            "the files together exceed the limit of {MAX_BYTES} bytes"
        );
        let bytes = size.map_or(total, |size| size.min(total));
        let used = [options.rw.reads, options.rw.writes];
        for (lengths, _) in job.spec.lengths.iter().zip(used).filter(|used| used.1) {
            let least = u64::from(lengths.min);
            ensure!(
                bytes >= least && regions.iter().any(|region| region.usable() >= least),
                "size or filesize leaves no file room for a block of {least} bytes"
            );
        }
        ensure!(
            !job.spec.is_mapped() || total / unit <= MAX_MAPPED_BLOCKS,
            "random I/O on more than {MAX_MAPPED_BLOCKS} blocks needs norandommap"
        );
        check_zones(job, &regions)?;
        Ok(Layout {
            regions,
            bytes,
            io_bytes: options.io_size.map_or(bytes, |amount| amount.of(bytes)),
        })
    }

    /// `end_of` gives the region's end, from the size that the file has and the region's start.
    fn region(
        &mut self,
        job: &Job,
        path: PathBuf,
        end_of: &mut dyn FnMut(u64, u64) -> u64,
    ) -> Result<Region> {
        let options = &job.spec.options;
        let unit = u64::from(job.spec.shortest());
        let (kind, found) = self.examine(&path, options.rw.writes)?;
        ensure!(
            options.allow_file_create || self.sizes.contains_key(&path) || path.exists(),
            "the file is missing, and allow_file_create is 0"
        );
        let found = self.sizes.get(&path).copied().unwrap_or(found);

        let [first, step] = [options.offset, options.offset_increment];
        let bytes = |amount: Option<Amount>| amount.map_or(0, |amount| amount.of(found));
        let mut start = bytes(first) + bytes(step).saturating_mul(job.clone).min(MAX_BYTES);
        let is_share = |amount| matches!(amount, Some(Amount::Percent(_)));
        if is_share(first) || is_share(step) {
            start = start.next_multiple_of(unit);
        }
        let end = end_of(found, start);
        ensure!(
            end != 0 || options.size.is_some() && !is_share(options.size),
            "the file is missing or empty, so the job needs a size in bytes"
        );
        let limit = if kind == Kind::BlockDevice {
            found
        } else {
            end
        };
        ensure!(
            start <= end.min(limit),
            "the offset {start} lies past the end at {}",
            end.min(limit)
        );
        let mut len = end - start;
        if let Some(share @ Amount::Percent(..100)) = options.size {
            len = share.of(end).min(len) / unit * unit;
        }
        let file_size = match kind {
            Kind::BlockDevice => found,
            Kind::File | Kind::CharacterDevice => found.max(start + len),
        };
        self.sizes.insert(path.clone(), file_size);
        Ok(Region {
            path,
            kind,
            start,
            len,
            file_size,
        })
    }

    /// What is at `path`, and its size. Refuses a device that must not be written.
    fn examine(&self, path: &Path, writes: bool) -> Result<(Kind, u64)> {
        let metadata = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok((Kind::File, 0)),
            metadata => metadata?,
        };
        let kind = kind_of(&metadata)?;
        let device = metadata.rdev();
        let is_harmless = kind == Kind::CharacterDevice
            && rustix::fs::major(device) == 1
            && HARMLESS_DEVICES.contains(&rustix::fs::minor(device));
        ensure!(
            !writes || kind == Kind::File || is_harmless || self.allows_devices,
            "this is a device, and the job would overwrite its data; \
             pass --allow-device-writes if that is meant"
        );
        if kind != Kind::BlockDevice {
            return Ok((kind, metadata.len()));
        }
        let flags = if writes { libc::O_EXCL } else { 0 };
        match File::options().read(true).custom_flags(flags).open(path) {
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
                bail!("the device is mounted or otherwise in use, so it is not written")
            }
            device => Ok((kind, device?.seek(SeekFrom::End(0))?)),
        }
    }
}

fn check_zones(job: &Job, regions: &[Region]) -> Result<()> {
    let options = &job.spec.options;
    if let (Distribution::Zoned(lists), true) = (&options.random_distribution, options.rw.random) {
        let room = regions.iter().map(Region::usable).min().unwrap_or(0);
        for zones in lists {
            let bytes = zones.iter().map(|zone| zone.size.of(room));
            ensure!(
                bytes.fold(0, u64::saturating_add) <= room,
                "random_distribution: the zones are larger than the {room} bytes of a file"
            );
        }
    }
    Ok(())
}

pub fn kind_of(metadata: &fs::Metadata) -> Result<Kind> {
    Ok(match metadata.file_type() {
        kind if kind.is_file() => Kind::File,
        kind if kind.is_block_device() => Kind::BlockDevice,
        kind if kind.is_char_device() => Kind::CharacterDevice,
        _ => bail!("this is neither a regular file nor a device"),
    })
}

impl Layout {
    fn short_files(&self) -> impl Iterator<Item = &Region> {
        self.regions.iter().filter(|region| {
            let is_long = |found: fs::Metadata| found.len() >= region.start + region.len;
            region.kind == Kind::File && !fs::metadata(&region.path).is_ok_and(is_long)
        })
    }

    pub fn changes_files(&self, job: &Job) -> bool {
        let options = &job.spec.options;
        options.rw.writes
            || options.unlink
            || job.spec.has_logs()
            || self.short_files().next().is_some()
    }

    /// Creates and extends the files. One that cannot be finished is left as it was.
    pub fn carry_out(&self, job: &Job, interrupt: &Interrupt) -> Result<()> {
        let mut announced = false;
        for region in self.short_files() {
            if !std::mem::replace(&mut announced, true) {
                eprintln!("{}: laying out files", job.spec.name());
            }
            let extended = extend(region, job, interrupt);
            extended.with_context(|| format!("cannot lay out {}", region.path.display()))?;
        }
        Ok(())
    }
}

fn extend(region: &Region, job: &Job, interrupt: &Interrupt) -> Result<()> {
    let path = &region.path;
    if let Some(parent) = path.parent() {
        let mut builder = DirBuilder::new();
        builder.recursive(true).mode(0o700).create(parent)?;
    }
    let mut found = fs::symlink_metadata(path).ok();
    // fio would replace this name, and so spare the data that another name leads to.
    if found.take_if(|f| f.is_symlink() || f.nlink() > 1).is_some() {
        fs::remove_file(path)?;
    }
    let mut options = File::options();
    options.write(true).create_new(found.is_none()).mode(0o644);
    let file = options.open(path)?;
    let old_size = found.as_ref().map_or(0, fs::Metadata::len);
    let grown = grow(&file, old_size, region.start + region.len, job, interrupt);
    if grown.is_err() {
        // The first error is the one to tell.
        let _ = match found {
            Some(_) => file.set_len(old_size),
            None => fs::remove_file(path),
        };
    }
    grown
}

fn grow(file: &File, from: u64, to: u64, job: &Job, interrupt: &Interrupt) -> Result<()> {
    let options = &job.spec.options;
    interrupt.check()?;
    // The files of /proc and /sys look regular and short, and must not be filled.
    file.set_len(to)?;
    ensure!(file.metadata()?.len() == to, "its size cannot be set");
    file.set_len(from)?;

    let fills = options.rw.reads || options.overwrite;
    let space = rustix::fs::fstatvfs(file)?;
    let free = space.f_bfree.saturating_mul(space.f_frsize);
    ensure!(
        !(fills || options.fallocate) || space.f_blocks == 0 || to - from <= free,
        "it needs {} more bytes, and the file system has {free}",
        to - from
    );
    if options.fallocate && to > from {
        match rustix::fs::fallocate(file, FallocateFlags::empty(), from, to - from) {
            Ok(()) | Err(Errno::OPNOTSUPP) => {}
            Err(errno) => return Err(io::Error::from(errno).into()),
        }
    }
    if !fills {
        return Ok(());
    }
    let mut noise = vec![0; FILL_BYTES.min(to - from) as usize];
    let mut random = fastrand::Rng::new();
    for offset in (from..to).step_by(FILL_BYTES as usize) {
        interrupt.check()?;
        let noise = &mut noise[..FILL_BYTES.min(to - offset) as usize];
        if !options.zero_buffers {
            random.fill(noise);
        }
        file.write_all_at(noise, offset)?;
    }
    file.sync_all()?;
    Ok(rustix::fs::fadvise(file, from, None, Advice::DontNeed)?)
}
