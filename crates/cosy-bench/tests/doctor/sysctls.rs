//! `cosy-bench doctor`, for the causes that need the patched kernel or a change of its sysctls.

mod visit;

use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::process::Resource;
use visit::{Visit, errno};

const GROUP: u32 = 4242;

/// The guest's sysctls, for one test at a time. The drop puts them back.
struct Sysctls {
    old: Vec<(String, String)>,
    _turn: MutexGuard<'static, ()>,
}

impl Sysctls {
    fn take() -> Sysctls {
        static TURN: Mutex<()> = Mutex::new(());
        assert!(
            std::env::var_os("COSY_GUEST").is_some(),
            "this is only for the guest"
        );
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        Sysctls {
            old: Vec::new(),
            _turn,
        }
    }

    fn set(&mut self, name: &str, value: u32) {
        let path = format!("/proc/sys/{}", name.replace('.', "/"));
        self.old
            .push((path.clone(), std::fs::read_to_string(&path).unwrap()));
        std::fs::write(path, value.to_string()).unwrap();
    }
}

impl Drop for Sysctls {
    fn drop(&mut self) {
        for (path, value) in self.old.iter().rev() {
            std::fs::write(path, value).unwrap();
        }
    }
}

#[test]
fn the_advice_on_permission_leads_to_the_kernel_engine() {
    let mut sysctls = Sysctls::take();
    sysctls.set("kernel.io_uring_cosy", 0);
    let report = Visit::new().report();
    report
        .gives("uring")
        .blames("permission", "nobody", "kernel.io_uring_cosy=1");
    sysctls.set("kernel.io_uring_cosy", 1);
    let report = Visit::new().in_group(1).report();
    report
        .gives("uring")
        .blames("permission", "is 1", "kernel.io_uring_cosy_group=GID");
    sysctls.set("kernel.io_uring_cosy_group", GROUP);
    let report = Visit::new().in_group(1).report();
    report
        .gives("uring")
        .blames("permission", "is 1", "to group 4242");
    Visit::new().in_group(GROUP).report().gives("kernel");
    let member = Visit::new().in_group(GROUP);
    let report = member
        .filter(libc::SYS_io_uring_register, errno(libc::EPERM))
        .report();
    report
        .gives("uring")
        .blames("permission", "seccomp", "io_uring_register");
}

#[test]
fn the_sysctls_of_io_uring_are_named() {
    let mut sysctls = Sysctls::take();
    sysctls.set("kernel.io_uring_disabled", 2);
    let report = Visit::new().report();
    report
        .gives("syscall")
        .blames("io_uring", "is 2", "kernel.io_uring_disabled=0");
    assert_eq!(report.cures(), 1);
    sysctls.set("kernel.io_uring_disabled", 1);
    let report = Visit::new().in_group(1).report();
    report
        .gives("syscall")
        .blames("io_uring", "is 1", "kernel.io_uring_group=GID");
}

#[test]
fn each_switch_of_the_jit_is_named() {
    let mut sysctls = Sysctls::take();
    sysctls.set("kernel.io_uring_cosy_jit", 0);
    let report = Visit::new().report();
    report
        .gives("kernel")
        .blames("JIT", "interpreted", "kernel.io_uring_cosy_jit=1");
    // Debian's configuration has the JIT always on.
    if std::env::var("COSY_GUEST_CONFIG").unwrap() == "small" {
        sysctls.set("net.core.bpf_jit_enable", 0);
        let report = Visit::new().report();
        report
            .gives("kernel")
            .blames("JIT", "interpreted", "net.core.bpf_jit_enable=1");
    }
}

#[test]
fn a_low_limit_on_locked_memory_is_named() {
    let mut sysctls = Sysctls::take();
    sysctls.set("kernel.io_uring_cosy", 2);
    let under = |bytes| {
        Visit::new()
            .in_group(1)
            .limit(Resource::Memlock, bytes)
            .report()
    };
    under(4 << 20)
        .gives("kernel")
        .blames("memlock", "4 MiB", "heap_limit under 2 MiB");
    under(0).blames("memlock", "every run takes the uring", "ulimit -l");
}

#[test]
fn a_patch_that_does_not_know_the_magic_is_of_another_release() {
    let _sysctls = Sysctls::take();
    let other = Visit::new().filter_by_argument(
        libc::SYS_io_uring_register,
        cosy_sys::IORING_REGISTER_COSY_INFO,
        errno(libc::EINVAL),
    );
    let report = other.report();
    report
        .gives("uring")
        .blames("patch", "another release", "docs/install.md");
    assert_eq!(report.cures(), 1);
}
