//! What the machine says, and what it does when each engine is tried.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use cosy::{Engine, Execution, Ring, cosy};
use rustix::process::{Resource, getegid, getgroups, getrlimit};
use rustix::thread::{CapabilitySet, capabilities};

cosy! {
    fn square(x: u64) -> u64 {
        x * x
    }
}

pub struct Facts {
    pub release: String,
    /// `COSY_ENGINE`, unless that is unset or empty.
    pub variable: Option<String>,
    pub trials: Trials,
    pub has_seccomp_filter: bool,
    /// Who may use io_uring, and who compounds, if the kernel has these sysctls.
    pub uring_gate: Option<Gate>,
    pub cosy_gate: Option<Gate>,
    /// What the process may lock, if that has a limit.
    pub memlock_bytes: Option<u64>,
}

pub struct Trials {
    /// What `Ring::new()` gives.
    pub chosen: Result<Engine, Refusal>,
    pub uring: Result<(), Refusal>,
    /// How the kernel has executed a run.
    pub kernel: Result<Execution, Refusal>,
}

#[derive(Clone)]
pub struct Refusal {
    /// `None` if the process is killed.
    pub errno: Option<i32>,
    pub message: String,
}

/// A sysctl with a mode, and the one with its group.
#[derive(Clone, Copy)]
pub struct Gate {
    pub mode: i64,
    /// Negative for none.
    pub group: i64,
    pub is_member: bool,
}

impl Facts {
    pub fn gather() -> Facts {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let has_seccomp_filter = status.lines().any(|line| line == "Seccomp:\t2");
        let variable = std::env::var_os("COSY_ENGINE").filter(|name| !name.is_empty());
        let may_lock =
            capabilities(None).is_ok_and(|it| it.effective.contains(CapabilitySet::IPC_LOCK));
        let variable = variable.map(|name| name.to_string_lossy().into_owned());
        Facts {
            release: rustix::system::uname().release().to_string_lossy().into(),
            trials: match has_seccomp_filter && is_fatal_to_try() {
                true => Trials::fatal(variable.as_deref()),
                false => try_engines(),
            },
            variable,
            has_seccomp_filter,
            uring_gate: Gate::read("io_uring_disabled", "io_uring_group"),
            cosy_gate: Gate::read("io_uring_cosy", "io_uring_cosy_group"),
            memlock_bytes: getrlimit(Resource::Memlock).current.filter(|_| !may_lock),
        }
    }
}

pub fn try_engines() -> Trials {
    let on = |engine| Ring::builder().engine(engine).build();
    let in_kernel = |ring: Ring| {
        ring.run_blocking(square(2))?;
        ring.execution(square(2).program())
    };
    let refusal = |error: cosy::Error| Refusal {
        errno: Some(error.errno()),
        message: error.to_string(),
    };
    Trials {
        chosen: Ring::new().map(|ring| ring.engine()).map_err(refusal),
        uring: on(Engine::Uring).map(drop).map_err(refusal),
        kernel: on(Engine::Kernel).and_then(in_kernel).map_err(refusal),
    }
}

/// systemd's `SystemCallFilter=` kills a process unless it is told to give an errno.
fn is_fatal_to_try() -> bool {
    let mut child = Command::new("/proc/self/exe");
    let status = child
        .args(["doctor", "--probe"])
        .stderr(Stdio::null())
        .status();
    status.is_ok_and(|status| status.signal() == Some(libc::SIGSYS))
}

impl Trials {
    fn fatal(variable: Option<&str>) -> Trials {
        let killed = Refusal {
            errno: None,
            message: "a seccomp filter kills a process that uses io_uring".into(),
        };
        let forced = variable.and_then(|name| name.parse().ok());
        Trials {
            chosen: (forced.filter(|&engine| engine == Engine::Syscall)).ok_or(killed.clone()),
            uring: Err(killed.clone()),
            kernel: Err(killed),
        }
    }
}

impl Gate {
    fn read(mode: &str, group: &str) -> Option<Gate> {
        let sysctl = |name| {
            let text = std::fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?;
            text.trim().parse().ok()
        };
        let group = sysctl(group).unwrap_or(-1);
        let mut own = getgroups()
            .unwrap_or_default()
            .into_iter()
            .chain([getegid()]);
        Some(Gate {
            mode: sysctl(mode)?,
            group,
            is_member: own.any(|gid| i64::from(gid.as_raw()) == group),
        })
    }
}
