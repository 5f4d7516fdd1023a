//! Programs, verified once and loaded into the kernel once.

use std::fmt;
use std::ops::Deref;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use cosy_isa::machine::Failure;
use cosy_isa::machine::compiled::Code;
use cosy_isa::{Instruction, Reason, Step, Verified};

use crate::engine::profile::Profile;
use crate::error::failure::{PANIC, Site};
use crate::error::{Error, ErrorKind, Location};
use crate::execution::Execution;
use crate::os::register;
use crate::permit::Permit;
use crate::stats::outline::Outline;

/// Builds programs at run time.
///
/// ```
/// use cosy::build::{AluOp, AtomicOp, Builder, Reg, Type};
/// use cosy::{Arguments, Compound, Program, Ring};
///
/// let mut builder = Builder::new("double");
/// builder.alu(AluOp::Mul, Type::U64, Reg::new(1), Reg::new(1), 2);
/// builder.exit(1);
/// let program = Program::new(builder.finish()?)?;
///
/// let compound = Compound::new(&program, Arguments::new().value(21), |results| results.value(0));
/// assert_eq!(Ring::new()?.run_blocking(compound)?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub mod build {
    pub use cosy_isa::{
        AluOp, AtomicOp, BuildError, Builder, Catch, Cond, Endian, Instruction, Intrinsic, Label,
        Operand, Overflow, Path, Program, Reason, Reg, Span, Sqe, Step, Type, shared_address,
        view_address,
    };
    pub use cosy_sys::{
        COSY_ERROR_END_OF_FILE, COSY_ERROR_INVALID_DATA, COSY_ERROR_OTHER, COSY_ERROR_STOPPED,
        COSY_ERROR_WRITE_ZERO,
    };
}

/// A verified program, which any ring and thread can run. Clones share it.
///
/// Formatting it with `{}` disassembles it, with source lines.
pub struct Program {
    loaded: OnceLock<Handle>,
    /// The bytes and the source file of a program from the macro.
    packed: (&'static [u8], &'static str),
    pub(crate) compiled: Option<Compiled>,
}

/// What rustc has made of a program from the macro.
#[derive(Clone, Copy)]
pub(crate) struct Compiled {
    pub(crate) code: Code,
    /// A bit for each value of the arguments that is the address of a slice.
    pub(crate) slices: u16,
}

impl Program {
    /// Verifies what [`build::Builder::finish`] has made.
    ///
    /// # Errors
    ///
    /// [`Refused`](ErrorKind::Refused), with the instruction and the reason.
    pub fn new(program: build::Program) -> Result<Program, Error> {
        let file = program.file().into();
        let loaded = Handle::Counted(Arc::new(Loaded::new(program, file)?));
        Ok(Program {
            loaded: loaded.into(),
            packed: (&[], ""),
            compiled: None,
        })
    }

    /// For the `static` that `cosy!` expands to. The bytes are decoded on first use, and what is
    /// made from them is never freed.
    #[doc(hidden)]
    pub const fn from_static(
        bytes: &'static [u8],
        file: &'static str,
        code: Code,
        slices: u16,
    ) -> Program {
        Program {
            loaded: OnceLock::new(),
            packed: (bytes, file),
            compiled: Some(Compiled { code, slices }),
        }
    }

    #[inline]
    pub(crate) fn loaded(&self) -> Result<&Handle, Error> {
        self.loaded.get().map_or_else(|| self.unpack(), Ok)
    }

    #[cold]
    fn unpack(&self) -> Result<&Handle, Error> {
        let (bytes, file) = self.packed;
        let program = build::Program::from_bytes(bytes)
            .map_err(|error| Error::new(ErrorKind::Refused, libc::EINVAL, error.to_string()))?;
        let loaded = Loaded::new(program, file.into())?;
        Ok(self
            .loaded
            .get_or_init(|| Handle::Static(Box::leak(Box::new(loaded)))))
    }
}

impl Clone for Program {
    fn clone(&self) -> Program {
        // A clone that unpacked the bytes for itself would keep a copy and an fd for ever.
        let _refused = self.loaded();
        Program {
            loaded: self.loaded.clone(),
            packed: self.packed,
            compiled: self.compiled,
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.loaded() {
            Ok(loaded) => loaded.code.fmt(f),
            Err(error) => error.fmt(f),
        }
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.loaded().map(|loaded| loaded.code.name());
        f.debug_tuple("Program").field(&name.unwrap_or("")).finish()
    }
}

/// Keeps a program alive for a run. The macro's programs need no count, so threads that share one
/// do not write to a common cache line.
#[derive(Clone)]
pub(crate) enum Handle {
    Static(&'static Loaded),
    Counted(Arc<Loaded>),
}

impl Deref for Handle {
    type Target = Loaded;

    #[inline]
    fn deref(&self) -> &Loaded {
        match self {
            Handle::Static(loaded) => loaded,
            Handle::Counted(loaded) => loaded,
        }
    }
}

pub(crate) struct Loaded {
    pub(crate) code: build::Program,
    pub(crate) verified: Verified,
    pub(crate) profile: Profile,
    /// A run has opened a file on a server, so later ones open theirs on a worker.
    pub(crate) opens_remotely: AtomicBool,
    file: Box<str>,
    kernel: OnceLock<(OwnedFd, Execution)>,
    outline: OnceLock<Arc<Outline>>,
}

impl Loaded {
    fn new(code: build::Program, file: Box<str>) -> Result<Loaded, Error> {
        match cosy_isa::verify(code.sqes()) {
            Ok(verified) => Ok(Loaded {
                code,
                profile: Profile::of(&verified),
                opens_remotely: AtomicBool::new(false),
                verified,
                file,
                kernel: OnceLock::new(),
                outline: OnceLock::new(),
            }),
            Err(refusal) => {
                let message = format!("the program was refused: {refusal}");
                let error = Error::new(ErrorKind::Refused, libc::EINVAL, message);
                Err(error.at(refusal.index, None, locate(&code, &file, refusal.index)))
            }
        }
    }

    /// The kernel's fd for the program, once it is [loaded](Self::load).
    #[inline]
    pub(crate) fn kernel_fd(&self) -> Option<RawFd> {
        self.kernel.get().map(|(fd, _)| fd.as_raw_fd())
    }

    /// How the kernel runs it, if it has been loaded as `kernel_fd`.
    pub(crate) fn execution(&self, kernel_fd: Option<RawFd>) -> Option<Execution> {
        let loaded = kernel_fd.and(self.kernel.get());
        loaded.map(|(_, execution)| *execution)
    }

    /// Gives `None` if the kernel has no fd or memory for the program now, or forbids it and
    /// `permit` can do without.
    #[cold]
    pub(crate) fn load(
        &self,
        ring: BorrowedFd<'_>,
        permit: &Permit,
    ) -> Result<Option<RawFd>, Error> {
        let (fd, record) = register::load(ring, self.code.sqes(), self.code.memory_bytes());
        let cause = match fd {
            Ok(fd) => {
                let execution = Execution::from_code(record.execution);
                self.kernel.get_or_init(|| (fd, execution));
                return Ok(self.kernel_fd());
            }
            Err(cause) => cause,
        };
        let reason = Reason::from_code(record.reason);
        let Some(reason) = reason.filter(|_| record.reason != cosy_sys::COSY_REASON_NONE) else {
            return match cause.raw_os_error() {
                Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM) => Ok(None),
                Some(libc::EPERM) if permit.lose() => Ok(None),
                _ => Err(Error::from_io(
                    ErrorKind::Io,
                    "cannot load the program",
                    &cause,
                )),
            };
        };
        let index = record.insn;
        let message = format!("the kernel refused the program: {reason} at SQE {index}");
        let error = Error::new(ErrorKind::Refused, libc::EINVAL, message);
        Err(error.at(index, None, self.location(index)))
    }

    #[cold]
    pub(crate) fn outline(&self) -> &Arc<Outline> {
        let source = |index| (self.operation(index), self.location(index));
        (self.outline).get_or_init(|| Arc::new(Outline::new(&self.code, &self.verified, source)))
    }

    /// The error of a run that has ended with `failure`.
    #[cold]
    pub(crate) fn error(&self, failure: Failure, window: &[u8]) -> Error {
        let site = |index| Site {
            step: self.step(index),
            bounds_check: self.code.bounds_check(index),
            operation: self.operation(index),
            location: self.location(index),
        };
        match (failure.reason, failure.errno) {
            (Reason::Fail, PANIC) => Error::of_panic(failure, site(failure.index), window),
            _ => Error::of_run(failure, site),
        }
    }

    pub(crate) fn location(&self, index: u32) -> Option<Location<'_>> {
        locate(&self.code, &self.file, index)
    }

    /// The source's name for the SQE at `index`, or else the name of its step.
    pub(crate) fn operation(&self, index: u32) -> Option<&str> {
        let named = self.code.location(index).map(|place| place.operation);
        let named = named.filter(|name| !name.is_empty());
        named.or_else(|| self.step(index).map(Step::name))
    }

    /// The step to which the SQE at `index` belongs.
    fn step(&self, index: u32) -> Option<&Step> {
        self.code.sqes().get(index as usize)?;
        let instructions = self.verified.instructions();
        match instructions
            .take_while(|(first, _)| *first <= index)
            .last()?
        {
            (_, Instruction::Step { step, .. }) => Some(step),
            _ => None,
        }
    }
}

fn locate<'a>(code: &'a build::Program, file: &'a str, index: u32) -> Option<Location<'a>> {
    let place = code.location(index)?;
    Some(Location {
        file: place.file.unwrap_or(file),
        line: place.line,
        column: place.column,
    })
}
