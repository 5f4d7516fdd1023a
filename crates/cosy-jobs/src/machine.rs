//! What the figures were measured on.

use std::path::Path;
use std::{env, fmt, fs, thread};

use anyhow::Result;
use serde_json::{Value, json};

/// What a nanosecond of the clock is worth.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    Hardware,
    /// Time on a processor that QEMU emulates.
    Emulated,
    /// One instruction of an emulated processor.
    Instructions,
}

pub struct Machine {
    pub clock: Clock,
    kernel: String,
    processor: String,
    pub cpus: usize,
    file_system: String,
    debug_build: bool,
}

impl Machine {
    /// This machine, with the file system that holds `dir`.
    pub fn detect(dir: &Path) -> Result<Machine> {
        let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = cpuinfo.lines().find(|line| line.starts_with("model name"));
        let model = model.and_then(|line| line.split_once(": "));
        let processor = model.map_or(env::consts::ARCH, |(_, name)| name);
        let clock = match env::var("COSY_GUEST_CPU").as_deref() {
            Ok("icount") => Clock::Instructions,
            Ok("emulated") => Clock::Emulated,
            _ if processor.contains("QEMU TCG") => Clock::Emulated,
            _ => Clock::Hardware,
        };
        let file_system = match rustix::fs::statfs(dir)?.f_type {
            libc::EXT4_SUPER_MAGIC => "ext4".into(),
            libc::TMPFS_MAGIC => "tmpfs".into(),
            libc::XFS_SUPER_MAGIC => "xfs".into(),
            libc::BTRFS_SUPER_MAGIC => "btrfs".into(),
            libc::OVERLAYFS_SUPER_MAGIC => "overlayfs".into(),
            magic => format!("file system {magic:#x}"),
        };
        Ok(Machine {
            clock,
            kernel: rustix::system::uname().release().to_string_lossy().into(),
            processor: processor.into(),
            cpus: thread::available_parallelism()?.get(),
            file_system,
            debug_build: cfg!(debug_assertions),
        })
    }

    pub fn to_json(&self) -> Value {
        json!({
            "kernel": self.kernel,
            "processor": self.processor,
            "cpus": self.cpus,
            "file_system": self.file_system,
            "emulated": self.clock != Clock::Hardware,
            "unit": self.clock.unit(),
            "debug_build": self.debug_build,
        })
    }
}

impl Clock {
    pub fn unit(self) -> &'static str {
        match self {
            Clock::Hardware => "ns",
            Clock::Emulated => "emulated ns",
            Clock::Instructions => "guest instructions",
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Linux {}, {}", self.kernel, self.file_system)?;
        write!(f, ", {} x {}", self.cpus, self.processor)?;
        if self.clock != Clock::Hardware {
            f.write_str("\nThe processor is emulated: these are not hardware figures.")?;
        }
        if self.debug_build {
            f.write_str("\nThis is a debug build: measure with --release.")?;
        }
        Ok(())
    }
}
