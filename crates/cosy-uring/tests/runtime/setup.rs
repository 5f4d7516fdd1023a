//! The choice of an engine, and settings.

use std::os::fd::AsFd;
use std::time::Duration;

use cosy::{Engine, ErrorKind, Ring};

use crate::kit::*;
use crate::support::{become_unprivileged, block_on, engines, in_guest, in_own_process};

fn assert_copies(ring: &Ring) {
    let (from, to) = (file_of(b"same output"), file_of(b""));
    ring.run_blocking(call(&COPY, with(&from).file(to.as_fd())))
        .unwrap();
    block_on(ring.run(call(&COPY, with(&file_of(b"!")).file(to.as_fd())))).unwrap();
    assert_eq!(content_of(&to), b"same output!");
}

fn set_engine_variable(value: &str) {
    // SAFETY: the test has a process of its own, in which no other thread reads the environment.
    unsafe { std::env::set_var("COSY_ENGINE", value) };
}

#[test]
fn the_best_engine_is_the_default_and_the_environment_forces_one() {
    in_own_process(|| {
        set_engine_variable("");
        let ring = Ring::new().unwrap();
        assert_eq!(ring.engine(), engines()[0]);
        let reason = ring.fallback_reason().map(ToString::to_string);
        assert_eq!(
            reason.as_deref(),
            (!in_guest()).then_some("the kernel lacks the cosy patch")
        );
        for engine in Engine::ALL {
            set_engine_variable(&engine.to_string());
            match Ring::new() {
                Ok(ring) => assert_eq!(
                    (ring.engine(), ring.fallback_reason().is_none()),
                    (*engine, true)
                ),
                Err(error) => {
                    assert!(error.kind() == ErrorKind::Unavailable && !engines().contains(engine))
                }
            }
        }
        set_engine_variable("fast");
        let message = "COSY_ENGINE: \"fast\" is no engine; write kernel, uring or syscall";
        assert_eq!(Ring::new().unwrap_err().to_string(), message);
    });
}

/// Makes `io_uring_setup` fail with `errno` in this thread and those that it starts.
fn forbid_io_uring(errno: i32) {
    let op = |code: u32, jf, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let mut filter = [
        op(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        op(
            libc::BPF_JMP | libc::BPF_JEQ,
            1,
            libc::SYS_io_uring_setup as u32,
        ),
        op(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | errno as u32),
        op(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    rustix::thread::set_no_new_privs(true).unwrap();
    // SAFETY: the call takes one `sock_fprog`, which points to as many entries as it says.
    let result = unsafe {
        libc::prctl(
            libc::PR_SET_SECCOMP,
            libc::SECCOMP_MODE_FILTER,
            &raw const program,
        )
    };
    assert_eq!(result, 0);
}

#[test]
fn under_seccomp_the_output_is_the_same_and_the_reason_can_be_asked_for() {
    in_own_process(|| {
        set_engine_variable("");
        for errno in [libc::EPERM, libc::ENOSYS] {
            forbid_io_uring(errno);
            let ring = Ring::new().unwrap();
            let reason = ring.fallback_reason().unwrap();
            assert_eq!((ring.engine(), reason.errno()), (Engine::Syscall, errno));
            assert!(reason.to_string().contains("seccomp"), "{reason}");
            assert_copies(&ring);
            let error = Ring::builder().engine(Engine::Uring).build().unwrap_err();
            assert!(
                error
                    .to_string()
                    .starts_with("the uring engine is not available"),
                "{error}"
            );
        }
    });
}

#[test]
fn an_unprivileged_user_falls_back_and_can_ask_why() {
    in_own_process(|| {
        set_engine_variable("");
        become_unprivileged();
        let ring = Ring::new().unwrap();
        assert_eq!(ring.engine(), Engine::Uring);
        let reason = ring.fallback_reason().unwrap().to_string();
        let cause = if in_guest() {
            "kernel.io_uring_cosy_group"
        } else {
            "lacks the cosy patch"
        };
        assert!(reason.contains(cause), "{reason}");
        assert_copies(&ring);
    });
}

#[test]
fn invalid_settings_are_refused_by_name() {
    let builder = || Ring::builder().engine(Engine::Uring);
    let cases = [
        (builder().queue_depth(0), "queue depth is 0"),
        (builder().queue_depth(1 << 20), "from 1 to 32768"),
        (builder().threads(0), "threads is 0"),
        (builder().sqpoll_cpu(0), "sqpoll is not"),
        (
            builder().sqpoll(Duration::ZERO).sqpoll_cpu(1 << 20),
            "CPU 1048576",
        ),
    ];
    for (builder, words) in cases {
        let error = builder.build().unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidSetting && error.to_string().contains(words),
            "{error}"
        );
    }
}
