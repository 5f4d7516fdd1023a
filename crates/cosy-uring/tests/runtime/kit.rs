//! Small programs and fixtures.

use std::fs::File;
use std::io::Write;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::sync::LazyLock;
use std::time::Duration;

use cosy::build::{Builder, Cond, Instruction, Operand, Path, Reg, Span, Step, Type};
use cosy::{Arguments, Compound, Program};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub const NONE: Reg = Reg::ZERO;
pub const R1: Reg = Reg::new(1);
pub const R2: Reg = Reg::new(2);
pub const R3: Reg = Reg::new(3);
pub const R4: Reg = Reg::new(4);
pub const R5: Reg = Reg::new(5);
pub const R6: Reg = Reg::new(6);

pub const SHORT: Duration = Duration::from_millis(30);
pub const CREATE: u32 = (libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC) as u32;

#[track_caller]
pub fn program(build: impl FnOnce(&mut Builder)) -> Program {
    let mut builder = Builder::new("test");
    build(&mut builder);
    Program::new(builder.finish().unwrap()).unwrap()
}

/// A program that returns the result of one step.
pub fn one_step(step: Step) -> Program {
    timed_step(step, None)
}

pub fn timed_step(step: Step, timeout: Option<Duration>) -> Program {
    program(|b| {
        let timeout = timeout.map(nanoseconds);
        b.push(Instruction::Step {
            step,
            timeout,
            dst: R1,
            catch: None,
        });
        b.exit(1);
    })
}

pub fn nanoseconds(time: Duration) -> Operand {
    Operand::constant(time.as_nanos() as u64)
}

/// A compound whose result is the program's first.
pub fn call<'a>(program: &'a Program, arguments: Arguments<'a>) -> Compound<'a, u64> {
    Compound::new(program, arguments, |results| results.value(0))
}

/// Arguments that begin with `file`, in register 1 and slot 0.
pub fn with(file: &impl AsFd) -> Arguments<'_> {
    Arguments::new().file(file.as_fd())
}

/// Arguments that begin with `path`, in registers 1 and 2.
pub fn with_path(path: &std::path::Path) -> Arguments<'_> {
    Arguments::new().bytes(path.as_os_str().as_bytes())
}

/// The bytes that follow the file of [`with`].
pub fn buffer() -> Span {
    Span::new(R2, R3)
}

/// The path of [`with_path`].
pub fn path() -> Path {
    Path::new(Span::new(R1, R2))
}

pub fn recv(buffer: Span, flags: i32, all: bool) -> Step {
    Step::Recv {
        file: Operand::ZERO,
        buffer,
        flags: flags as u32,
        all,
    }
}

pub fn send(buffer: Span, flags: i32, all: bool) -> Step {
    Step::Send {
        file: Operand::ZERO,
        buffer,
        flags: flags as u32,
        all,
        zero_copy: false,
    }
}

pub fn sleep(time: Duration) -> Step {
    Step::Sleep {
        nanoseconds: nanoseconds(time),
    }
}

/// Returns register 1, a slot, as a file.
pub fn exit_with_file(b: &mut Builder) {
    b.push(Instruction::Exit {
        results: 1,
        files: 1.into(),
    });
}

/// Copies slot `from` to slot `to` through 4,096 bytes.
pub fn copy_loop(b: &mut Builder, from: impl Into<Operand>, to: impl Into<Operand>) {
    let space = b.reserve(4096, 8);
    let again = b.here();
    b.step(R6, Step::read(from, space));
    b.step(NONE, Step::write_all(to, Span::new(space.addr, R6)));
    b.branch(Cond::Ne, Type::U64, R6, 0, again);
}

/// One read from the file of [`with`] into its [`buffer`].
pub static READ: LazyLock<Program> = LazyLock::new(|| one_step(Step::read(0, buffer())));

/// Copies its first file to its second.
pub static COPY: LazyLock<Program> = LazyLock::new(|| program(|b| copy_loop(b, 0, 1)));

pub fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|index| (index % 251) as u8).collect()
}

/// A file that holds `content`, positioned at its start.
pub fn file_of(content: &[u8]) -> File {
    let file = tempfile::tempfile().unwrap();
    std::os::unix::fs::FileExt::write_all_at(&file, content, 0).unwrap();
    file
}

pub fn content_of(file: &File) -> Vec<u8> {
    let mut content = vec![0; file.metadata().unwrap().len() as usize];
    std::os::unix::fs::FileExt::read_exact_at(file, &mut content, 0).unwrap();
    content
}

pub fn listener() -> TcpListener {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap()
}

pub fn tcp_pair() -> (TcpStream, TcpStream) {
    let listener = listener();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (listener.accept().unwrap().0, client)
}

/// Writes `bytes` from another thread, late enough that a run usually has to wait for them.
pub fn write_later(mut to: impl Write + Send + 'static, bytes: &'static [u8]) {
    std::thread::spawn(move || {
        std::thread::sleep(SHORT);
        to.write_all(bytes).unwrap();
    });
}

/// Sets the soft limit, or with `None` raises it as far as it goes.
pub fn set_limit(resource: Resource, value: Option<u64>) {
    let maximum = getrlimit(resource).maximum;
    setrlimit(
        resource,
        Rlimit {
            current: value.or(maximum),
            maximum,
        },
    )
    .unwrap();
}

pub fn set_signal(signal: i32, action: libc::sighandler_t) {
    // SAFETY: the tests pass only `SIG_IGN`, `SIG_DFL` and handlers that do nothing.
    assert_ne!(unsafe { libc::signal(signal, action) }, libc::SIG_ERR);
}

/// A counter such as `CqTail`, summed over the process's io_urings.
pub fn ring_counter(name: &str) -> u64 {
    let mut by_inode = std::collections::BTreeMap::new();
    for entry in std::fs::read_dir("/proc/self/fdinfo").unwrap() {
        let info = std::fs::read_to_string(entry.unwrap().path()).unwrap_or_default();
        let field = |name: &str| {
            let value = |line: &str| {
                line.strip_prefix(name)?
                    .strip_prefix(':')?
                    .trim()
                    .parse::<u64>()
                    .ok()
            };
            info.lines().find_map(value)
        };
        by_inode.extend(field("ino").zip(field(name)));
    }
    by_inode.values().sum()
}
