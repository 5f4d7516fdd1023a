//! `cosy-bench doctor`, for the causes that a process can set up on any kernel.

mod visit;

use libc::{ENOSYS, EPERM, SECCOMP_RET_KILL_PROCESS, SYS_io_uring_enter, SYS_io_uring_setup};

use visit::{Visit, errno};

/// The best engine here. The guest must have the kernel engine.
fn best() -> &'static str {
    std::env::var_os("COSY_GUEST").map_or("uring", |_| "kernel")
}

#[test]
fn only_a_kernel_without_the_patch_gets_advice() {
    let report = Visit::new().report();
    report.gives(best());
    if best() == "uring" {
        report.blames("patch", "is not in this kernel", "docs/install.md");
    }
    let is_interpreted = report.text.contains("io_uring_cosy_jit is 0");
    assert_eq!(
        report.cures(),
        usize::from(best() == "uring" || is_interpreted)
    );
}

#[test]
fn the_variable_is_named_when_it_costs_an_engine_or_names_none() {
    let unset = format!("unset it to get the {} engine", best());
    let report = Visit::new().engine("syscall").report();
    report
        .gives("syscall")
        .blames("COSY_ENGINE", "forces the syscall", &unset);
    let report = Visit::new().engine("fast").report();
    report
        .gives("no")
        .blames("COSY_ENGINE", "is \"fast\"", &unset);
    let report = Visit::new().engine(best()).report();
    assert!(!report.gives(best()).text.contains("unset"));
    let blocked = Visit::new().filter(SYS_io_uring_setup, errno(EPERM));
    let report = blocked.engine("uring").report();
    report
        .gives("no")
        .blames("COSY_ENGINE", "not available", "the syscall engine");
}

#[test]
fn a_seccomp_filter_is_named_whichever_call_it_refuses() {
    for (call, code) in [(SYS_io_uring_setup, ENOSYS), (SYS_io_uring_enter, EPERM)] {
        let report = Visit::new().filter(call, errno(code)).report();
        report
            .gives("syscall")
            .blames("io_uring", "seccomp filter", "allow io_uring_setup");
    }
}

#[test]
fn a_filter_that_kills_is_survived() {
    let deadly = || Visit::new().filter(SYS_io_uring_setup, SECCOMP_RET_KILL_PROCESS);
    let report = deadly().report();
    report
        .gives("no")
        .blames("io_uring", "kills", "COSY_ENGINE=syscall");
    deadly().engine("syscall").report().gives("syscall");
}

#[test]
fn an_old_linux_is_named() {
    let old = Visit::new()
        .on_old_linux()
        .filter(SYS_io_uring_setup, errno(ENOSYS));
    let report = old.report();
    report
        .gives("syscall")
        .blames("io_uring", "older than 5.12", "newer kernel");
}
