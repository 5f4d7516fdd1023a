//! Runs `cosy-bench doctor` under the conditions of a test.

#![allow(dead_code, reason = "each test binary uses a part")]

use std::fs::File;
use std::io;
use std::mem::offset_of;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::process::Command;

use libc::seccomp_data;
use rustix::process::{Resource, Rlimit, setrlimit};

pub struct Visit {
    command: Command,
    /// A user without privileges may not get through the folders of its path.
    _binary: File,
}

pub struct Report {
    pub is_success: bool,
    pub text: String,
}

impl Visit {
    pub fn new() -> Visit {
        let binary = File::open(env!("CARGO_BIN_EXE_cosy-bench")).unwrap();
        let mut command = Command::new(format!("/proc/self/fd/{}", binary.as_raw_fd()));
        command.arg("doctor").env_remove("COSY_ENGINE");
        Visit {
            command,
            _binary: binary,
        }
    }

    pub fn engine(mut self, name: &str) -> Visit {
        self.command.env("COSY_ENGINE", name);
        self
    }

    /// As a user that no other process has, since locked memory is counted by user.
    pub fn in_group(mut self, gid: u32) -> Visit {
        static USERS: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(2_000_000);
        let uid = USERS.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        self.command.uid(uid).gid(gid);
        self
    }

    fn before(mut self, call: impl FnMut() -> io::Result<()> + Send + Sync + 'static) -> Visit {
        // SAFETY: each closure of this file only makes syscalls.
        unsafe { self.command.pre_exec(call) };
        self
    }

    pub fn limit(self, resource: Resource, value: u64) -> Visit {
        let (current, maximum) = (Some(value), Some(value));
        self.before(move || Ok(setrlimit(resource, Rlimit { current, maximum })?))
    }

    /// Has `uname` tell of Linux 2.6.
    pub fn on_old_linux(self) -> Visit {
        const UNAME26: libc::c_ulong = 0x2_0000;
        // SAFETY: the call reads no memory.
        self.before(|| check(unsafe { libc::personality(UNAME26) }))
    }

    /// Has a seccomp filter answer `syscall` with `action`.
    pub fn filter(self, syscall: libc::c_long, action: u32) -> Visit {
        self.filter_where(&[(offset_of!(seccomp_data, nr), syscall as u32)], action)
    }

    /// The same, but only for calls with this `second` argument.
    pub fn filter_by_argument(self, syscall: libc::c_long, second: u32, action: u32) -> Visit {
        let words = [
            (offset_of!(seccomp_data, nr), syscall as u32),
            (offset_of!(seccomp_data, args) + 8, second),
        ];
        self.filter_where(&words, action)
    }

    /// `words` are offsets in `seccomp_data`, with the values that they must all have.
    fn filter_where(self, words: &[(usize, u32)], action: u32) -> Visit {
        let op = |code: u32, jt, k| libc::sock_filter {
            code: code as u16,
            jt,
            jf: 0,
            k,
        };
        let unless_equal = |&(offset, value): &(usize, u32)| {
            [
                op(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, offset as u32),
                op(libc::BPF_JMP | libc::BPF_JEQ, 1, value),
                op(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
            ]
        };
        let mut ops = Vec::from_iter(words.iter().flat_map(unless_equal));
        ops.push(op(libc::BPF_RET, 0, action));
        self.limit(Resource::Core, 0).before(move || {
            let (len, filter) = (ops.len() as u16, ops.as_mut_ptr());
            let (program, mode) = (libc::sock_fprog { len, filter }, libc::SECCOMP_MODE_FILTER);
            rustix::thread::set_no_new_privs(true)?;
            // SAFETY: the call takes one `sock_fprog`, which points to as many entries as it says.
            check(unsafe { libc::prctl(libc::PR_SET_SECCOMP, mode, &raw const program) })
        })
    }

    pub fn report(mut self) -> Report {
        let output = self.command.output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        println!("{text}");
        Report {
            is_success: output.status.success(),
            text,
        }
    }
}

fn check(result: i32) -> io::Result<()> {
    match result {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

pub fn errno(errno: i32) -> u32 {
    libc::SECCOMP_RET_ERRNO | errno as u32
}

impl Report {
    /// `engine` is "no" for none.
    #[track_caller]
    pub fn gives(&self, engine: &str) -> &Report {
        let first = self.text.lines().next().unwrap();
        assert!(first.ends_with(&format!(" {engine} engine.")), "{first}");
        assert_eq!(self.is_success, engine != "no");
        self
    }

    /// Checks that `topic` has these words, and a cure with those.
    #[track_caller]
    pub fn blames(&self, topic: &str, state: &str, cure: &str) -> &Report {
        let mut lines = self
            .text
            .lines()
            .skip_while(|line| !line.starts_with(topic));
        let [found, advice] = [(); 2].map(|()| lines.next().unwrap());
        assert!(found.contains(state), "{found}");
        assert!(advice.contains(" -> ") && advice.contains(cure), "{advice}");
        self
    }

    pub fn cures(&self) -> usize {
        self.text.matches(" -> ").count()
    }
}
