//! From facts to their causes and cures.

use cosy::{Engine, Execution};

use super::facts::{Facts, Gate, Refusal};

/// The first Linux whose io_uring suits the uring engine.
const OLDEST_LINUX: (u32, u32) = (5, 12);
/// The kernel engine takes a run whose window and heap limit are under half of `RLIMIT_MEMLOCK`.
const DEFAULT_HEAP_BYTES: u64 = 256 << 20;
const RAISE_MEMLOCK: &str = "raise it with `ulimit -l`, or with LimitMEMLOCK= in a systemd unit";
const ALLOW_CALLS: &str = "allow io_uring_setup, io_uring_enter and io_uring_register in the \
                           container's seccomp profile or the unit's SystemCallFilter=";

pub struct Finding {
    pub topic: &'static str,
    pub state: String,
    pub cure: Option<String>,
}

/// A state, and its cure.
type Verdict = (String, Option<String>);

fn fine(state: impl Into<String>) -> Verdict {
    (state.into(), None)
}

fn ailing(state: impl Into<String>, cure: impl Into<String>) -> Verdict {
    (state.into(), Some(cure.into()))
}

/// It leaves out what cannot be known before an earlier finding is cured.
pub fn of(facts: &Facts) -> Vec<Finding> {
    let verdicts = [
        ("Linux", Some(fine(&facts.release))),
        ("COSY_ENGINE", Some(variable(facts))),
        ("io_uring", Some(uring(facts))),
        ("patch", Some(patch(facts))),
        ("permission", permission(facts)),
        ("JIT", facts.trials.kernel.as_ref().ok().map(|&it| jit(it))),
        ("memlock", memlock(facts)),
    ];
    let finding = |(topic, verdict): (_, Option<Verdict>)| {
        verdict.map(|(state, cure)| Finding { topic, state, cure })
    };
    verdicts.into_iter().filter_map(finding).collect()
}

fn variable(facts: &Facts) -> Verdict {
    let Some(name) = &facts.variable else {
        return fine("not set");
    };
    let best = match (&facts.trials.kernel, &facts.trials.uring) {
        (Ok(_), _) => Engine::Kernel,
        (_, Ok(())) => Engine::Uring,
        _ => Engine::Syscall,
    };
    let state = match (name.parse::<Engine>(), &facts.trials.chosen) {
        (_, Ok(engine)) if *engine == best => return fine(format!("forces the {best} engine")),
        (_, Ok(engine)) => format!("forces the {engine} engine"),
        (Ok(engine), Err(_)) => format!("asks for the {engine} engine, which is not available"),
        (Err(_), Err(_)) => format!("is {name:?}, which is not kernel, uring or syscall"),
    };
    ailing(state, format!("unset it to get the {best} engine"))
}

fn uring(facts: &Facts) -> Verdict {
    let Err(refusal) = &facts.trials.uring else {
        return fine("works");
    };
    match (refusal.errno, facts.uring_gate) {
        (None, _) => ailing(
            &refusal.message,
            format!("{ALLOW_CALLS}; or set COSY_ENGINE=syscall"),
        ),
        _ if version(&facts.release).is_some_and(|version| version < OLDEST_LINUX) => {
            let (major, minor) = OLDEST_LINUX;
            let state = format!("does not suit, since this Linux is older than {major}.{minor}");
            ailing(state, "boot a newer kernel")
        }
        (Some(libc::EPERM), Some(Gate { mode: 2, .. })) => ailing(
            "is off, since kernel.io_uring_disabled is 2",
            "sysctl kernel.io_uring_disabled=0",
        ),
        (
            Some(libc::EPERM),
            Some(
                gate @ Gate {
                    mode: 1,
                    is_member: false,
                    ..
                },
            ),
        ) => ailing(
            "is for administrators and a group, since kernel.io_uring_disabled is 1",
            format!(
                "{}; or sysctl kernel.io_uring_disabled=0",
                join(gate, "io_uring_group")
            ),
        ),
        (Some(libc::ENOMEM), _) if let Some(bytes) = facts.memlock_bytes => ailing(
            format!(
                "finds no memory for its queues, under an RLIMIT_MEMLOCK of {}",
                size(bytes)
            ),
            RAISE_MEMLOCK,
        ),
        (Some(libc::EPERM | libc::EACCES | libc::ENOSYS), _) if facts.has_seccomp_filter => ailing(
            "is refused, and this process has a seccomp filter",
            ALLOW_CALLS,
        ),
        (Some(libc::ENOSYS), _) => {
            ailing("is not in this kernel", "boot one that has CONFIG_IO_URING")
        }
        (Some(libc::EPERM | libc::EACCES), _) => ailing(
            "is refused, by neither a sysctl nor seccomp",
            "look for a denial by SELinux or AppArmor in the audit log",
        ),
        _ => fine(&refusal.message),
    }
}

fn patch(facts: &Facts) -> Verdict {
    let install =
        "for the kernel engine, boot a kernel with this release's patch (docs/install.md)";
    match (&facts.trials.kernel, facts.cosy_gate) {
        (Err(_), None) => ailing("is not in this kernel", install),
        (Err(refusal), _) if is_of_another_release(refusal) => {
            ailing("is that of another release", install)
        }
        _ => fine("is in this kernel"),
    }
}

/// For a kernel that has the patch's sysctls. With another magic, it seems to lack the patch.
fn is_of_another_release(refusal: &Refusal) -> bool {
    refusal.message.contains("cosy patch")
}

fn permission(facts: &Facts) -> Option<Verdict> {
    let Err(refusal) = &facts.trials.kernel else {
        return Some(fine("this user may run compounds in the kernel"));
    };
    let gate = (facts.cosy_gate)
        .filter(|_| facts.trials.uring.is_ok() && !is_of_another_release(refusal))?;
    Some(match (refusal.errno, gate) {
        (Some(libc::ENOMEM), _) if facts.memlock_bytes.is_some() => return None,
        (Some(libc::EPERM), Gate { mode: 0, .. }) => ailing(
            "nobody has it, since kernel.io_uring_cosy is 0",
            "sysctl kernel.io_uring_cosy=1, for administrators and a group",
        ),
        (
            Some(libc::EPERM),
            Gate {
                mode: 1,
                is_member: false,
                ..
            },
        ) => ailing(
            "is for administrators and a group, since kernel.io_uring_cosy is 1",
            join(gate, "io_uring_cosy_group"),
        ),
        (Some(libc::EPERM | libc::EACCES | libc::ENOSYS), _) if facts.has_seccomp_filter => ailing(
            "the sysctls give it, but the handshake is refused under a seccomp filter",
            ALLOW_CALLS,
        ),
        _ => fine(&refusal.message),
    })
}

/// How to get into the group that the sysctl `name` has.
fn join(gate: Gate, name: &str) -> String {
    match gate.group {
        ..0 => format!("sysctl kernel.{name}=GID, for a group that this user is in"),
        gid => format!("add this user to group {gid}, which kernel.{name} names, and log in again"),
    }
}

fn jit(execution: Execution) -> Verdict {
    let cure = match execution {
        Execution::Disabled => "sysctl kernel.io_uring_cosy_jit=1",
        Execution::NoJit => "sysctl net.core.bpf_jit_enable=1, on a kernel with CONFIG_BPF_JIT",
        Execution::JitFailed => "raise the sysctl net.core.bpf_jit_limit",
        Execution::NoMemory => "raise `ulimit -l`, or the cgroup's memory.max",
        _ => return fine(format!("a program is {execution}")),
    };
    ailing(format!("a program is {execution}"), cure)
}

fn memlock(facts: &Facts) -> Option<Verdict> {
    let limit = facts.memlock_bytes;
    Some(match (&facts.trials.kernel, limit) {
        (Ok(_), None) => fine("has no limit for this process"),
        (Ok(_), Some(bytes)) if bytes / 2 > DEFAULT_HEAP_BYTES => fine(size(bytes)),
        (Ok(_), Some(bytes)) => ailing(
            format!(
                "{}, so a run that has a Vec or a String takes the uring engine",
                size(bytes)
            ),
            format!(
                "give such a run a heap_limit under {}; or {RAISE_MEMLOCK}, to over {}",
                size(bytes / 2),
                size(2 * DEFAULT_HEAP_BYTES)
            ),
        ),
        (
            Err(Refusal {
                errno: Some(libc::ENOMEM),
                ..
            }),
            Some(bytes),
        ) if facts.trials.uring.is_ok() => ailing(
            format!(
                "{} leaves no room for a window, so every run takes the uring engine",
                size(bytes)
            ),
            RAISE_MEMLOCK,
        ),
        _ => return None,
    })
}

fn version(release: &str) -> Option<(u32, u32)> {
    let mut numbers = release.split(|it: char| !it.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn size(bytes: u64) -> String {
    match bytes.is_multiple_of(1 << 20) && bytes != 0 {
        true => format!("{} MiB", bytes >> 20),
        false => format!("{} KiB", bytes >> 10),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::facts::Trials;

    /// A test can make a kernel give these errors only by seccomp, which is then blamed.
    #[test]
    fn a_refusal_without_a_filter_is_laid_to_the_configuration_or_an_lsm() {
        for (errno, advice) in [
            (libc::ENOSYS, "CONFIG_IO_URING"),
            (libc::EPERM, "SELinux"),
            (libc::EACCES, "SELinux"),
        ] {
            let refusal = Refusal {
                errno: Some(errno),
                message: String::new(),
            };
            let facts = Facts {
                release: "6.1.0".into(),
                variable: None,
                has_seccomp_filter: false,
                uring_gate: None,
                cosy_gate: None,
                memlock_bytes: None,
                trials: Trials {
                    chosen: Ok(Engine::Syscall),
                    uring: Err(refusal.clone()),
                    kernel: Err(refusal),
                },
            };
            let (_, cure) = uring(&facts);
            assert!(cure.unwrap().contains(advice));
        }
    }
}
