//! The options of the virtual machine.

use anyhow::{Result, ensure};

use crate::case::{Arch, Case};

const DEFAULT_CPUS: u8 = 2;

const DEFAULT_MEMORY_MIB: u32 = 3072;

/// The leak scan takes time in proportion to memory.
const DEFAULT_DEBUG_MEMORY_MIB: u32 = 1024;

pub const DEFAULT_TIMEOUT_S: u64 = 1800;

/// The virtual machine.
#[derive(clap::Args)]
pub struct Machine {
    /// Make the guest's clock tick 1 ns per instruction, on one CPU
    #[arg(long, conflicts_with_all = ["kvm", "cpus"])]
    pub(super) icount: bool,
    /// Use hardware virtualisation instead of emulation
    #[arg(long)]
    pub(super) kvm: bool,
    /// The number of CPUs
    #[arg(long, default_value_t = DEFAULT_CPUS, value_parser = clap::value_parser!(u8).range(1..=8))]
    pub(super) cpus: u8,
    /// The size of memory [default: 3072, or 1024 with --debug]
    #[arg(long = "memory", value_name = "MIB")]
    pub(super) memory_mib: Option<u32>,
    /// Fail after this long on the host's clock; 0 for never
    #[arg(long = "timeout", value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT_S)]
    pub(super) timeout_s: u64,
    /// Print the kernel's whole log at the end
    #[arg(long)]
    pub(super) log: bool,
    /// Make the kernel interpret programs instead of compiling them
    #[arg(long)]
    pub(super) no_jit: bool,
}

impl Machine {
    /// The machine that no option has changed, but for `--no-jit` and `--timeout`.
    pub fn usual(no_jit: bool, timeout_s: u64) -> Self {
        Self {
            icount: false,
            kvm: false,
            cpus: DEFAULT_CPUS,
            memory_mib: None,
            timeout_s,
            log: false,
            no_jit,
        }
    }

    /// Fails if this machine cannot be had for `case`.
    pub fn check(&self, case: Case) -> Result<()> {
        ensure!(
            !(self.kvm && case.arch == Arch::Arm64),
            "--kvm cannot run an arm64 guest on an x86-64 host"
        );
        Ok(())
    }

    pub(super) fn memory_mib(&self, case: Case) -> u32 {
        self.memory_mib.unwrap_or(match case.debug {
            false => DEFAULT_MEMORY_MIB,
            true => DEFAULT_DEBUG_MEMORY_MIB,
        })
    }
}
