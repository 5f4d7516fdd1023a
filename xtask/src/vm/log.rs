//! Finds trouble in the kernel's log.

/// How the kernel's reports begin. KASAN says `BUG:`, and lockdep `WARNING:` or `BUG:`.
const OPENINGS: &[&str] = &[
    "------------[ cut here ]",
    "BUG:",
    "BUG ",
    "INFO: task ",
    "INFO: trying to register non-static key",
    "Kernel panic",
    "Oops:",
    "UBSAN:",
    "WARNING:",
    "general protection fault",
    "kernel BUG",
    "kmemleak: Kernel memory leak detector disabled",
    "rcu: INFO:",
    "watchdog: BUG:",
];

const LINES_BEFORE: usize = 5;
const EXCERPT_LINES: usize = 150;
const TAIL_LINES: usize = 40;

/// The first report in `log` with the lines around it, if there is one.
pub fn first_report(log: &str) -> Option<String> {
    let first = log.lines().position(opens_report)?;
    let lines = log.lines().skip(first.saturating_sub(LINES_BEFORE));
    Some(lines.take(EXCERPT_LINES).collect::<Vec<_>>().join("\n"))
}

/// The end of `log`.
pub fn tail(log: &str) -> String {
    let lines: Vec<_> = log.lines().collect();
    lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
}

fn opens_report(line: &str) -> bool {
    // A kernel may put the time and the caller first, each in brackets.
    let mut message = line;
    while let Some((_, rest)) = message.strip_prefix('[').and_then(|m| m.split_once(']')) {
        message = rest.trim_start();
    }
    OPENINGS.iter().any(|opening| message.starts_with(opening))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_are_found() {
        for line in [
            "WARNING: CPU: 0 PID: 61 at io_uring/cosy/run.c:10 cosy_run+0x1/0x20",
            "[    1.500000] WARNING: possible circular locking dependency detected",
            "[    1.500000][   T61] BUG: KASAN: slab-use-after-free in cosy_run+0x1/0x20",
            "BUG kmalloc-64 (Not tainted): Poison overwritten",
            "Oops: general protection fault, probably for non-canonical address",
            "rcu: INFO: rcu_sched self-detected stall on CPU",
            "Kernel panic - not syncing: Attempted to kill init!",
        ] {
            let report = first_report(&format!("before\r\n{line}\r\nafter\r\n"));
            assert_eq!(report, Some(format!("before\n{line}\nafter")));
        }
    }

    #[test]
    fn notices_are_no_reports() {
        let log = "RETBleed: WARNING: Spectre v2 mitigation leaves CPU vulnerable\n\
                   [    2.000000] FAULT_INJECTION: forcing a failure.\n\
                   Call Trace:\n\
                   kasan: KernelAddressSanitizer initialized\n";
        assert_eq!(first_report(log), None);
    }
}
