//! The enumerations of the ABI, with their numbers taken from the uapi header.

use cosy_sys as sys;
use linux_raw_sys::{errno, io_uring::io_uring_op as stock};
use std::fmt;

macro_rules! codes {
    ($(#[$meta:meta])* $vis:vis enum $name:ident {
        $($(#[$doc:meta])* $variant:ident = $code:expr, $text:literal;)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        $vis enum $name {
            $($(#[$doc])* $variant = $code as u8,)*
        }

        impl $name {
            /// Every value.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The value that has this number in the ABI.
            pub const fn from_code(code: u32) -> Option<Self> {
                const TABLE: [Option<$name>; 256] = {
                    let mut table = [None; 256];
                    let mut i = 0;
                    while i < $name::ALL.len() {
                        table[$name::ALL[i] as usize] = Some($name::ALL[i]);
                        i += 1;
                    }
                    table
                };
                if code < 256 { TABLE[code as usize] } else { None }
            }

            /// The name in listings and messages.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}

codes! {
    /// The width and sign of an integer.
    pub enum Type {
        /// `u8`
        U8 = sys::COSY_U8, "u8";
        /// `u16`
        U16 = sys::COSY_U16, "u16";
        /// `u32`
        U32 = sys::COSY_U32, "u32";
        /// `u64`
        U64 = sys::COSY_U64, "u64";
        /// `i8`
        I8 = sys::COSY_I8, "i8";
        /// `i16`
        I16 = sys::COSY_I16, "i16";
        /// `i32`
        I32 = sys::COSY_I32, "i32";
        /// `i64`
        I64 = sys::COSY_I64, "i64";
    }
}

codes! {
    /// An arithmetic operation on `a` and `b`.
    #[non_exhaustive]
    pub enum AluOp {
        /// `b` alone, which is also the cast. `a` must be register 0.
        Mov = sys::COSY_ALU_MOV, "mov";
        /// `a + b`
        Add = sys::COSY_ALU_ADD, "add";
        /// `a - b`
        Sub = sys::COSY_ALU_SUB, "sub";
        /// `a * b`
        Mul = sys::COSY_ALU_MUL, "mul";
        /// `a / b`
        Div = sys::COSY_ALU_DIV, "div";
        /// `a % b`
        Rem = sys::COSY_ALU_REM, "rem";
        /// `a & b`
        And = sys::COSY_ALU_AND, "and";
        /// `a | b`
        Or = sys::COSY_ALU_OR, "or";
        /// `a ^ b`
        Xor = sys::COSY_ALU_XOR, "xor";
        /// `a << b`, which overflows when `b` is at least the width.
        Shl = sys::COSY_ALU_SHL, "shl";
        /// `a >> b`, which overflows when `b` is at least the width.
        Shr = sys::COSY_ALU_SHR, "shr";
        /// `a.rotate_left(b)`
        Rol = sys::COSY_ALU_ROL, "rol";
        /// `a.min(b)`
        Min = sys::COSY_ALU_MIN, "min";
        /// `a.max(b)`
        Max = sys::COSY_ALU_MAX, "max";
        /// `a.leading_zeros()`
        Clz = sys::COSY_ALU_CLZ, "clz";
        /// `a.trailing_zeros()`
        Ctz = sys::COSY_ALU_CTZ, "ctz";
        /// `a.count_ones()`
        Popcount = sys::COSY_ALU_POPCOUNT, "popcount";
        /// `a.swap_bytes()`
        Bswap = sys::COSY_ALU_BSWAP, "bswap";
        /// `a == b`, as 1 or 0.
        Eq = sys::COSY_ALU_EQ, "eq";
        /// `a != b`, as 1 or 0.
        Ne = sys::COSY_ALU_NE, "ne";
        /// `a < b`, as 1 or 0.
        Lt = sys::COSY_ALU_LT, "lt";
        /// `a <= b`, as 1 or 0.
        Le = sys::COSY_ALU_LE, "le";
        /// `a > b`, as 1 or 0.
        Gt = sys::COSY_ALU_GT, "gt";
        /// `a >= b`, as 1 or 0.
        Ge = sys::COSY_ALU_GE, "ge";
    }
}

codes! {
    /// A comparison. It uses all 64 bits and takes only the sign from its type.
    pub enum Cond {
        /// `a == b`
        Eq = sys::COSY_COND_EQ, "==";
        /// `a != b`
        Ne = sys::COSY_COND_NE, "!=";
        /// `a < b`
        Lt = sys::COSY_COND_LT, "<";
        /// `a <= b`
        Le = sys::COSY_COND_LE, "<=";
        /// `a > b`
        Gt = sys::COSY_COND_GT, ">";
        /// `a >= b`
        Ge = sys::COSY_COND_GE, ">=";
    }
}

codes! {
    /// Why a program was refused or a run failed.
    #[non_exhaustive]
    pub enum Reason {
        /// The program has no SQE, or too many.
        BadLength = sys::COSY_REASON_BAD_LENGTH, "bad length";
        /// The opcode is neither an instruction nor a supported step.
        BadOpcode = sys::COSY_REASON_BAD_OPCODE, "bad opcode";
        /// An `IOSQE_` flag is not allowed in a program.
        BadFlags = sys::COSY_REASON_BAD_FLAGS, "bad flags";
        /// A field is out of range, or unused and not zero.
        BadField = sys::COSY_REASON_BAD_FIELD, "bad field";
        /// A register does not exist.
        BadRegister = sys::COSY_REASON_BAD_REGISTER, "bad register";
        /// A target is not the start of an instruction.
        BadTarget = sys::COSY_REASON_BAD_TARGET, "bad target";
        /// A part of a step, or data, is out of place.
        BadOrder = sys::COSY_REASON_BAD_ORDER, "bad order";
        /// An inline chain was split, or is not linked as counted.
        BadChain = sys::COSY_REASON_BAD_CHAIN, "bad chain";
        /// A step failed.
        Step = sys::COSY_REASON_STEP, "step failed";
        /// The program raised an error.
        Fail = sys::COSY_REASON_FAIL, "program failed";
        /// Arithmetic overflowed.
        Overflow = sys::COSY_REASON_OVERFLOW, "overflow";
        /// A divisor was zero.
        DivideByZero = sys::COSY_REASON_DIVIDE_BY_ZERO, "division by zero";
        /// An index was out of range.
        BadIndex = sys::COSY_REASON_BAD_INDEX, "index out of range";
        /// An assertion failed.
        Panic = sys::COSY_REASON_PANIC, "panic";
        /// An access lay outside its region, or wrote the program's data.
        BadAddress = sys::COSY_REASON_BAD_ADDRESS, "bad address";
        /// A limit on calls, undo blocks or text was passed.
        Limit = sys::COSY_REASON_LIMIT, "limit passed";
        /// The run spent its budget without doing I/O.
        OutOfFuel = sys::COSY_REASON_OUT_OF_FUEL, "out of fuel";
        /// The run's deadline passed.
        Deadline = sys::COSY_REASON_DEADLINE, "deadline passed";
        /// The run was canceled.
        Canceled = sys::COSY_REASON_CANCELED, "canceled";
        /// A file could not be taken as an argument or returned as a result.
        BadFile = sys::COSY_REASON_BAD_FILE, "bad file";
        /// The kernel could not lock more of the window.
        NoMemory = sys::COSY_REASON_NO_MEMORY, "no memory";
    }
}

impl Reason {
    /// The errno that goes with this reason, unless each failure brings its own.
    pub const fn errno(self) -> Option<i32> {
        let errno = match self {
            Self::Step | Self::Fail | Self::BadFile | Self::NoMemory => return None,
            Self::Overflow => errno::EOVERFLOW,
            Self::DivideByZero => errno::EDOM,
            Self::BadIndex => errno::ERANGE,
            Self::Panic => errno::ENOTRECOVERABLE,
            Self::BadAddress => errno::EFAULT,
            Self::Limit => errno::E2BIG,
            Self::OutOfFuel => errno::ELOOP,
            Self::Deadline => errno::ETIME,
            Self::Canceled => errno::ECANCELED,
            _ => errno::EINVAL,
        };
        Some(errno as i32)
    }
}

codes! {
    /// The opcodes that are not steps.
    pub(crate) enum Opcode {
        Alu = sys::COSY_OP_ALU, "ALU";
        Branch = sys::COSY_OP_BRANCH, "BRANCH";
        Loop = sys::COSY_OP_LOOP, "LOOP";
        Assert = sys::COSY_OP_ASSERT, "ASSERT";
        Call = sys::COSY_OP_CALL, "CALL";
        Return = sys::COSY_OP_RETURN, "RETURN";
        Exit = sys::COSY_OP_EXIT, "EXIT";
        Fail = sys::COSY_OP_FAIL, "FAIL";
        Undo = sys::COSY_OP_UNDO, "UNDO";
        Load = sys::COSY_OP_LOAD, "LOAD";
        Store = sys::COSY_OP_STORE, "STORE";
        Intrinsic = sys::COSY_OP_INTRINSIC, "INTRINSIC";
        View = sys::COSY_OP_VIEW, "VIEW";
        Strand = sys::COSY_OP_STRAND, "STRAND";
        Timeout = sys::COSY_OP_TIMEOUT, "TIMEOUT";
        Forward = sys::COSY_OP_FORWARD, "FORWARD";
        Capture = sys::COSY_OP_CAPTURE, "CAPTURE";
        Data = sys::COSY_OP_DATA, "DATA";
    }
}

codes! {
    pub(crate) enum IntrinsicCode {
        Copy = sys::COSY_INTRINSIC_COPY, "copy";
        Fill = sys::COSY_INTRINSIC_FILL, "fill";
        Compare = sys::COSY_INTRINSIC_COMPARE, "compare";
        FindByte = sys::COSY_INTRINSIC_FIND_BYTE, "find_byte";
        Find = sys::COSY_INTRINSIC_FIND, "find";
        Search = sys::COSY_INTRINSIC_SEARCH, "search";
        Crc32c = sys::COSY_INTRINSIC_CRC32C, "crc32c";
        Format = sys::COSY_INTRINSIC_FORMAT, "format";
        Parse = sys::COSY_INTRINSIC_PARSE, "parse";
        Atomic = sys::COSY_INTRINSIC_ATOMIC, "atomic";
    }
}

codes! {
    /// What an atomic instruction stores.
    #[non_exhaustive]
    pub enum AtomicOp {
        /// Nothing.
        Load = sys::COSY_ATOMIC_LOAD, "load";
        /// The operand.
        Swap = sys::COSY_ATOMIC_SWAP, "swap";
        /// The sum, which wraps.
        Add = sys::COSY_ATOMIC_ADD, "add";
        /// The bits that both have.
        And = sys::COSY_ATOMIC_AND, "and";
        /// The bits that either has.
        Or = sys::COSY_ATOMIC_OR, "or";
        /// The bits that only one has.
        Xor = sys::COSY_ATOMIC_XOR, "xor";
        /// The operand, if the old value is the expected one.
        Exchange = sys::COSY_ATOMIC_EXCHANGE, "exchange";
    }
}

codes! {
    /// The opcodes that are steps.
    #[allow(missing_docs, reason = "`Step` describes them")]
    pub enum StepCode {
        Nop = stock::IORING_OP_NOP, "nop";
        Read = stock::IORING_OP_READ, "read";
        ReadFixed = stock::IORING_OP_READ_FIXED, "read_fixed";
        Write = stock::IORING_OP_WRITE, "write";
        WriteFixed = stock::IORING_OP_WRITE_FIXED, "write_fixed";
        Open = stock::IORING_OP_OPENAT, "openat";
        Open2 = stock::IORING_OP_OPENAT2, "openat2";
        Close = stock::IORING_OP_CLOSE, "close";
        Statx = stock::IORING_OP_STATX, "statx";
        Fstat = sys::COSY_OP_FSTAT, "fstat";
        Seek = sys::COSY_OP_SEEK, "seek";
        Getdents = sys::COSY_OP_GETDENTS, "getdents";
        Fsync = stock::IORING_OP_FSYNC, "fsync";
        Truncate = stock::IORING_OP_FTRUNCATE, "ftruncate";
        Fallocate = stock::IORING_OP_FALLOCATE, "fallocate";
        Fadvise = stock::IORING_OP_FADVISE, "fadvise";
        CopyRange = sys::COSY_OP_COPY_RANGE, "copy_range";
        Rename = stock::IORING_OP_RENAMEAT, "renameat";
        Unlink = stock::IORING_OP_UNLINKAT, "unlinkat";
        Mkdir = stock::IORING_OP_MKDIRAT, "mkdirat";
        Pipe = sys::COSY_OP_PIPE, "pipe";
        Socket = stock::IORING_OP_SOCKET, "socket";
        Connect = stock::IORING_OP_CONNECT, "connect";
        Accept = stock::IORING_OP_ACCEPT, "accept";
        Recv = stock::IORING_OP_RECV, "recv";
        Send = stock::IORING_OP_SEND, "send";
        SendZc = stock::IORING_OP_SEND_ZC, "send_zc";
        Shutdown = stock::IORING_OP_SHUTDOWN, "shutdown";
        Nodelay = sys::COSY_OP_NODELAY, "nodelay";
        SocketTimeout = sys::COSY_OP_SOCKET_TIMEOUT, "socket_timeout";
        ReadVectored = stock::IORING_OP_READV, "readv";
        WriteVectored = stock::IORING_OP_WRITEV, "writev";
        Bind = stock::IORING_OP_BIND, "bind";
        Listen = stock::IORING_OP_LISTEN, "listen";
        RecvFrom = sys::COSY_OP_RECV_FROM, "recv_from";
        SendTo = sys::COSY_OP_SEND_TO, "send_to";
        SocketName = sys::COSY_OP_SOCKET_NAME, "socket_name";
        ReuseAddress = sys::COSY_OP_REUSE_ADDRESS, "reuse_address";
        Flock = sys::COSY_OP_FLOCK, "flock";
        Link = stock::IORING_OP_LINKAT, "linkat";
        Symlink = stock::IORING_OP_SYMLINKAT, "symlinkat";
        Readlink = sys::COSY_OP_READLINK, "readlink";
        Chmod = sys::COSY_OP_CHMOD, "chmod";
        Fchmod = sys::COSY_OP_FCHMOD, "fchmod";
        Futimens = sys::COSY_OP_FUTIMENS, "futimens";
        Poll = stock::IORING_OP_POLL_ADD, "poll_add";
        Sleep = sys::COSY_OP_SLEEP, "sleep";
        Clock = sys::COSY_OP_CLOCK, "clock";
        Getpid = sys::COSY_OP_GETPID, "getpid";
        Join = sys::COSY_OP_JOIN, "join";
        Lock = sys::COSY_OP_LOCK, "lock";
        Unlock = sys::COSY_OP_UNLOCK, "unlock";
        Wait = sys::COSY_OP_WAIT, "wait";
        Wake = sys::COSY_OP_WAKE, "wake";
    }
}
