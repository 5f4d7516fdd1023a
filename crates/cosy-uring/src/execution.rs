//! Whether a program has become machine code.

use std::fmt;

use cosy_sys as sys;

/// How a ring runs a program, as [`Ring::execution`](crate::Ring::execution) tells.
///
/// Formatting it with `{}` says so in words, with the cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Execution {
    /// The kernel has compiled it to machine code.
    Compiled,
    /// It runs in this process, as machine code that rustc has made. The ring's
    /// [engine](crate::Ring::engine) is not the kernel's, or the kernel had no fd or memory for it.
    CompiledByRustc,
    /// It runs in this process too, and is interpreted, since it does not come from the macro.
    /// So is a run that is [traced](crate::Ring::trace).
    BuiltAtRunTime,
    /// The kernel interprets it, since it lacks `CONFIG_BPF_JIT` or `net.core.bpf_jit_enable` is 0.
    NoJit,
    /// The kernel interprets it, since `kernel.io_uring_cosy_jit` was 0 when it was loaded.
    Disabled,
    /// The kernel interprets it, since its machine code would be too long.
    TooLarge,
    /// The kernel interprets it, since its machine code would pass a limit on memory.
    NoMemory,
    /// The kernel interprets it, since BPF's JIT failed, as it does at `net.core.bpf_jit_limit`.
    JitFailed,
}

impl Execution {
    pub(crate) fn in_process(is_compiled: bool) -> Execution {
        match is_compiled {
            true => Execution::CompiledByRustc,
            false => Execution::BuiltAtRunTime,
        }
    }

    pub(crate) fn from_code(code: u32) -> Execution {
        match code {
            sys::COSY_COMPILED => Execution::Compiled,
            sys::COSY_INTERPRETED_DISABLED => Execution::Disabled,
            sys::COSY_INTERPRETED_TOO_LARGE => Execution::TooLarge,
            sys::COSY_INTERPRETED_NO_MEMORY => Execution::NoMemory,
            sys::COSY_INTERPRETED_JIT_FAILED => Execution::JitFailed,
            _ => Execution::NoJit,
        }
    }
}

impl fmt::Display for Execution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match self {
            Execution::Compiled => return f.write_str("compiled by the kernel"),
            Execution::CompiledByRustc => return f.write_str("compiled by rustc"),
            Execution::BuiltAtRunTime => {
                return f.write_str("interpreted in this process: it was built at run time");
            }
            Execution::NoJit => "it lacks CONFIG_BPF_JIT, or net.core.bpf_jit_enable is 0",
            Execution::Disabled => "kernel.io_uring_cosy_jit is 0",
            Execution::TooLarge => "the program is too large to compile",
            Execution::NoMemory => "its code would pass RLIMIT_MEMLOCK or the cgroup's memory",
            Execution::JitFailed => "BPF's JIT failed, perhaps at net.core.bpf_jit_limit",
        };
        write!(f, "interpreted by the kernel: {cause}")
    }
}
