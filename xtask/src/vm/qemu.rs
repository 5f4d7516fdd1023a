//! The virtual machine's hardware, as a QEMU command line.

use std::fs::File;
use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Machine;
use crate::cache::{self, Nameless};
use crate::kernel::Flavor;
use crate::tools::{self, Run};

/// The disk is sparse, so it takes only the room that the guest fills.
const DISK_BYTES: u64 = 16 << 30;

/// With ERMS or FSRM the kernel copies by `rep movsb`, which QEMU emulates a byte at a time.
const EMULATED_CPU: &str = "max,-erms,-fsrm";
/// With five-level paging, KASAN now and then reports a wild access in `identify_cpu()` at boot.
const DEBUG_CPU_FLAGS: &str = ",-la57";

const KERNEL_ARGS: &[&str] = &[
    "console=ttyS0 printk.time=1",
    // Page-table isolation makes an emulated syscall 45 times slower, which flatters compounds.
    "pti=off",
    // A panic reboots at once, and that ends QEMU.
    "oops=panic panic=-1",
    // On a busy host these two self-checks fail: one stops the boot, one picks a slow clock.
    "no_timer_check tsc=reliable",
    // Probing for a keyboard and mouse would go on beside the command.
    "i8042.nokbd i8042.noaux",
];

/// The files of one boot.
pub struct Files {
    kernel: File,
    initramfs: Nameless,
    disk: Nameless,
    /// What the kernel prints.
    pub console: Nameless,
    /// What QEMU itself prints.
    pub complaints: Nameless,
}

impl Files {
    pub fn create(kernel: File, initramfs: &[u8]) -> Result<Self> {
        let files = Self {
            kernel,
            initramfs: Nameless::create()?,
            disk: Nameless::create()?,
            console: Nameless::create()?,
            complaints: Nameless::create()?,
        };
        files.initramfs.file().write_all(initramfs)?;
        files.disk.file().set_len(DISK_BYTES)?;
        Command::new("mke2fs")
            .args(["-q", "-F", "-t", "ext4", "-b", "4096", "-m", "0"])
            .args(["-E", "nodiscard,lazy_itable_init=1,lazy_journal_init=1"])
            .arg(files.disk.path())
            .env("PATH", tools::root_path())
            .run_quietly()?;
        Ok(files)
    }
}

/// QEMU, with the port to the guest's init on its standard input and output.
pub fn command(machine: &Machine, flavor: Flavor, files: &Files) -> Result<Command> {
    let mut qemu = Command::new("qemu-system-x86_64");
    qemu.args(["-nodefaults", "-no-user-config", "-no-reboot"])
        .args(["-display", "none", "-nic", "none"])
        .args(["-m", &format!("{}M", machine.memory_mib(flavor))]);
    add_processors(&mut qemu, machine, flavor);
    add_devices(&mut qemu, files);

    // Level 5 is warnings and worse. The console is slow, and its instructions count.
    let level = if machine.log { 8 } else { 5 };
    let mut kernel_args = format!("{} loglevel={level}", KERNEL_ARGS.join(" "));
    if machine.no_jit {
        kernel_args += " sysctl.kernel.io_uring_cosy_jit=0";
    }
    if flavor == Flavor::Debug {
        // Under KASAN, lockdep and kmemleak, the ACPI interpreter adds minutes to the boot.
        qemu.args(["-machine", "acpi=off"]);
        // That hides the HPET, and timing the TSC against the PIT needs an idle host or icount.
        if !machine.icount
            && let Some(khz) = tsc_khz()
        {
            kernel_args += &format!(" tsc_early_khz={khz}");
        }
    }
    qemu.args(["-kernel", &cache::path_of(&files.kernel)])
        .args(["-initrd", &files.initramfs.path()])
        .args(["-append", &kernel_args])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(files.complaints.file().try_clone()?);
    Ok(qemu)
}

/// The rate of the host's time-stamp counter, which the guest's follows.
fn tsc_khz() -> Option<u128> {
    let (start, start_ticks) = (Instant::now(), tsc()?);
    thread::sleep(Duration::from_millis(200));
    let ticks = tsc()?.checked_sub(start_ticks)?;
    Some(u128::from(ticks) * 1000 / start.elapsed().as_micros())
}

fn tsc() -> Option<u64> {
    cfg_select! {
        // SAFETY: every x86-64 processor has `rdtsc`, and it touches no memory.
        target_arch = "x86_64" => { Some(unsafe { std::arch::x86_64::_rdtsc() }) }
        _ => { None }
    }
}

fn add_processors(qemu: &mut Command, machine: &Machine, flavor: Flavor) {
    let cpus = if machine.icount { 1 } else { machine.cpus };
    qemu.args(["-smp", &format!("{cpus},sockets={cpus}")]);
    let model = if machine.kvm { "host" } else { EMULATED_CPU };
    let flags = match flavor {
        Flavor::Debug => DEBUG_CPU_FLAGS,
        Flavor::Guest => "",
    };
    qemu.args(["-cpu", &format!("{model}{flags}")]);
    if machine.kvm {
        qemu.args(["-accel", "kvm"]);
    } else if machine.icount {
        qemu.args(["-accel", "tcg", "-icount", "shift=0,sleep=off"]);
    } else {
        qemu.args(["-accel", "tcg,thread=multi"]);
    }
}

fn add_devices(qemu: &mut Command, files: &Files) {
    let root = "local,id=host,path=/,readonly=on,security_model=none,multidevs=remap";
    let disk = files.disk.path();
    let disk = format!("file={disk},id=disk,if=none,format=raw,cache=unsafe");
    qemu.args(["-serial", &format!("file:{}", files.console.path())])
        .args(["-chardev", "stdio,id=init,signal=off"])
        .args(["-device", "virtio-serial-pci,max_ports=2"])
        .args(["-device", "virtserialport,chardev=init,nr=1"])
        .args(["-fsdev", root])
        .args(["-device", "virtio-9p-pci,fsdev=host,mount_tag=host"])
        .args(["-drive", &disk])
        .args(["-device", "virtio-blk-pci,drive=disk"]);
}
