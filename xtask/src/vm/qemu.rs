//! The virtual machine's hardware, as a QEMU command line.

use std::fs::File;
use std::io::Write;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::disk::Disk;
use super::machine::Machine;
use crate::case::{Arch, Case, Config};
use crate::nameless::{Nameless, path_of};

/// With ERMS or FSRM the kernel copies by `rep movsb`, which QEMU emulates a byte at a time.
const EMULATED_CPU: &str = "max,-erms,-fsrm";
/// With five-level paging, KASAN now and then reports a wild access in `identify_cpu()` at boot.
const DEBUG_CPU_FLAGS: &str = ",-la57";

/// QEMU's own hash for pointer authentication is many times faster than the architecture's, and
/// it emulates the long vectors of SVE and SME slowly.
const ARM64_CPU: &str = "max,pauth-impdef=on,sve=off,sme=off";

/// A panic reboots at once, and that ends QEMU.
const KERNEL_ARGS: &str = "printk.time=1 oops=panic panic=-1";

const ARM64_ARGS: &[&str] = &["console=ttyAMA0"];

const X86_ARGS: &[&str] = &[
    "console=ttyS0",
    // Page-table isolation makes an emulated syscall 45 times slower, which flatters compounds.
    "pti=off",
    // On a busy host these two self-checks fail: one stops the boot, one picks a slow clock.
    "no_timer_check tsc=reliable",
    // Probing for a keyboard and mouse would go on beside the command.
    "i8042.nokbd i8042.noaux",
];

/// The ciphers' self-tests only lengthen the boot. The lockup detector goes by a clock that runs on
/// while a busy host keeps the guest waiting.
const DEBIAN_ARGS: &str = " cryptomgr.notests nowatchdog";

/// The files of one boot.
pub struct Files {
    kernel: File,
    initramfs: Nameless,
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
            console: Nameless::create()?,
            complaints: Nameless::create()?,
        };
        files.initramfs.file().write_all(initramfs)?;
        Ok(files)
    }
}

/// QEMU, with the port to the guest's init on its standard input and output.
pub fn command(machine: &Machine, case: Case, disk: &Disk, files: &Files) -> Result<Command> {
    let (program, arch_args) = match case.arch {
        Arch::X86_64 => ("qemu-system-x86_64", X86_ARGS),
        Arch::Arm64 => ("qemu-system-aarch64", ARM64_ARGS),
    };
    let mut qemu = Command::new(program);
    qemu.args(["-nodefaults", "-no-user-config", "-no-reboot"])
        .args(["-display", "none", "-nic", "none"])
        .args(["-m", &format!("{}M", machine.memory_mib(case))]);
    add_processors(&mut qemu, machine, case);
    add_devices(&mut qemu, disk, files);
    if case.arch == Arch::Arm64 {
        qemu.args(["-machine", "virt,gic-version=3"]);
    }

    // Level 5 is warnings and worse. The console is slow, and its instructions count.
    let level = if machine.log { 8 } else { 5 };
    let mut kernel_args = format!("{} {KERNEL_ARGS} loglevel={level}", arch_args.join(" "));
    if case.config == Config::Debian {
        kernel_args += DEBIAN_ARGS;
    }
    if machine.no_jit {
        kernel_args += " sysctl.kernel.io_uring_cosy_jit=0";
    }
    if case.debug {
        // Under KASAN, lockdep and kmemleak, the ACPI interpreter adds minutes to the boot.
        qemu.args(["-machine", "acpi=off"]);
        // That hides the HPET, and timing the TSC against the PIT needs an idle host or icount.
        if !machine.icount
            && let Some(khz) = tsc_khz()
        {
            kernel_args += &format!(" tsc_early_khz={khz}");
        }
    }
    qemu.args(["-kernel", &path_of(&files.kernel)])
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

fn add_processors(qemu: &mut Command, machine: &Machine, case: Case) {
    let cpus = if machine.icount { 1 } else { machine.cpus };
    qemu.args(["-smp", &format!("{cpus},sockets={cpus}")]);
    let model = match case.arch {
        Arch::Arm64 => ARM64_CPU,
        Arch::X86_64 if machine.kvm => "host",
        Arch::X86_64 => EMULATED_CPU,
    };
    let flags = if case.debug { DEBUG_CPU_FLAGS } else { "" };
    qemu.args(["-cpu", &format!("{model}{flags}")]);
    if machine.kvm {
        qemu.args(["-accel", "kvm"]);
    } else if machine.icount {
        qemu.args(["-accel", "tcg", "-icount", "shift=0,sleep=off"]);
    } else {
        qemu.args(["-accel", "tcg,thread=multi"]);
    }
}

fn add_devices(qemu: &mut Command, disk: &Disk, files: &Files) {
    let root = "local,id=host,path=/,readonly=on,security_model=none,multidevs=remap";
    let disk = disk.path();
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
