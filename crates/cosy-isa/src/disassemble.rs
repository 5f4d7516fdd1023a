//! Programs and instructions as text.

use crate::codes::{AluOp, AtomicOp};
use crate::instruction::{Catch, Endian, Instruction, Intrinsic, Overflow};
use crate::operand::{DATA_ADDRESS, Operand, Path, Reg};
use crate::program::Program;
use crate::step::Step;
use crate::verify::verify;
use std::fmt::{self, Display, Formatter};

/// How many bytes of data a line shows.
const DATA_PER_LINE: usize = 32;

/// One instruction a line, each with the index of its first SQE and its source line, and then what is copied of
/// slices, and the data.
impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "program {} ({} SQEs, {} bytes of memory)",
            self.name,
            self.sqes.len(),
            self.memory_bytes
        )?;
        let verified = match verify(&self.sqes) {
            Ok(verified) => verified,
            Err(refusal) => return writeln!(f, "  refused: {refusal}"),
        };
        let mut shown = None;
        for placed in &verified.code {
            let (index, mut instruction) = (placed.first, placed.instruction.to_string());
            if placed.is_stoppable {
                instruction += " (stoppable)";
            }
            let location = self.location(index);
            match location {
                Some(at) if location != shown => {
                    let file = at.file.unwrap_or(&self.file);
                    let source = format!("{file}:{}:{} {}", at.line, at.column, at.operation);
                    writeln!(f, "{index:5}  {instruction:56} ; {}", source.trim_end())?;
                }
                _ => writeln!(f, "{index:5}  {instruction}")?,
            }
            shown = location;
        }
        for (index, slice) in self.known_slices() {
            writeln!(f, "  of the slice at r{}, {slice}", index + 1)?;
        }
        for (address, bytes) in (DATA_ADDRESS..)
            .step_by(DATA_PER_LINE)
            .zip(verified.data().chunks(DATA_PER_LINE))
        {
            writeln!(f, "  {address:#x}  \"{}\"", bytes.escape_ascii())?;
        }
        Ok(())
    }
}

impl Display for Instruction<u32> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Alu {
                op,
                ty,
                overflow,
                dst,
                a,
                b,
            } => {
                write!(f, "{dst:?} = {op}.{ty} ")?;
                match op {
                    AluOp::Mov => write!(f, "{b:?}")?,
                    _ if op.is_unary() => write!(f, "{a:?}")?,
                    _ => write!(f, "{a:?}, {b:?}")?,
                }
                match overflow {
                    Overflow::Wrap => Ok(()),
                    Overflow::Trap => f.write_str(" else trap"),
                    Overflow::Jump(target) => write!(f, " else goto {target}"),
                }
            }
            Self::Jump { target } => write!(f, "goto {target}"),
            Self::Branch {
                cond,
                ty,
                a,
                b,
                target,
            } => write!(f, "if.{ty} {a:?} {cond} {b:?} goto {target}"),
            Self::Loop {
                ty,
                counter,
                limit,
                target,
            } => write!(f, "loop.{ty} ++{counter:?} < {limit:?} goto {target}"),
            Self::Assert {
                cond,
                ty,
                a,
                b,
                reason,
            } => write!(f, "assert.{ty} {a:?} {cond} {b:?} else {reason}"),
            Self::Call { target } => write!(f, "call {target}"),
            Self::Return => f.write_str("return"),
            Self::Exit {
                results,
                files: Operand::ZERO,
            } => write!(f, "exit {results}"),
            Self::Exit { results, files } => write!(f, "exit {results}, files {files:?}"),
            Self::Fail { errno, detail } => write!(f, "fail {errno:?}, {detail:?}"),
            Self::Arm { target } => write!(f, "arm {target}"),
            Self::Disarm => f.write_str("disarm"),
            Self::Spawn { tag, target } => write!(f, "spawn {target}, {tag:?}"),
            Self::Stop { tag } => write!(f, "stop {tag:?}"),
            Self::Load {
                ty,
                endian,
                dst,
                base,
                offset,
            } => {
                write!(
                    f,
                    "{dst:?} = load.{ty}{} {}",
                    suffix(endian),
                    address(base, offset)
                )
            }
            Self::Store {
                ty,
                endian,
                base,
                offset,
                value,
            } => {
                write!(
                    f,
                    "store.{ty}{} {}, {value:?}",
                    suffix(endian),
                    address(base, offset)
                )
            }
            Self::Intrinsic(ref intrinsic) => intrinsic.fmt(f),
            Self::View { view, range } => write!(f, "view {view} = {range:?}"),
            Self::Step {
                ref step,
                timeout,
                dst,
                catch,
            } => {
                if dst != Reg::ZERO {
                    write!(f, "{dst:?} = ")?;
                }
                step.fmt(f)?;
                if let Some(timeout) = timeout {
                    write!(f, " timeout {timeout:?}")?;
                }
                match catch {
                    None => Ok(()),
                    Some(Catch {
                        progress: Reg::ZERO,
                        target,
                    }) => write!(f, " else goto {target}"),
                    Some(Catch { progress, target }) => {
                        write!(f, " else {progress:?} = progress, goto {target}")
                    }
                }
            }
        }
    }
}

impl Display for Intrinsic<u32> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Copy { to, from } => write!(f, "copy {to:?}, {from:?}"),
            Self::Fill { to, byte } => write!(f, "fill {to:?}, {byte:?}"),
            Self::Compare { dst, left, right } => {
                write!(f, "{dst:?} = compare {left:?}, {right:?}")
            }
            Self::FindByte {
                dst,
                haystack,
                byte,
            } => write!(f, "{dst:?} = find_byte {haystack:?}, {byte:?}"),
            Self::Find {
                dst,
                haystack,
                needle,
            } => write!(f, "{dst:?} = find {haystack:?}, {needle:?}"),
            Self::Search {
                dst,
                ty,
                endian,
                inclusive,
                keys,
                count,
                stride,
                key,
            } => {
                let (endian, cond) = (suffix(endian), if inclusive { "<=" } else { "<" });
                write!(
                    f,
                    "{dst:?} = search.{ty}{endian} [{keys:?}; {count:?} by {stride:?}] {cond} {key:?}"
                )
            }
            Self::Crc32c { dst, bytes, seed } => write!(f, "{dst:?} = crc32c {bytes:?}, {seed:?}"),
            Self::Format { dst, ty, to, value } => {
                write!(f, "{dst:?} = format.{ty} {to:?}, {value:?}")
            }
            Self::Parse {
                dst,
                ty,
                text,
                invalid,
            } => write!(f, "{dst:?} = parse.{ty} {text:?} else goto {invalid}"),
            Self::Atomic {
                dst,
                op,
                ty,
                address,
                value,
                expected,
            } => {
                write!(f, "{dst:?} = atomic.{op}.{ty} [{address:?}]")?;
                match op {
                    AtomicOp::Load => Ok(()),
                    AtomicOp::Exchange => write!(f, ", {value:?} if {expected:?}"),
                    _ => write!(f, ", {value:?}"),
                }
            }
        }
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let at = |offset| optional(" at ", offset);
        let into = |slot| optional(" into ", slot);
        let flag = |on, text| if on { text } else { "" };
        f.write_str(self.name())?;
        match *self {
            Self::Nop | Self::Pipe | Self::Getpid | Self::Join => Ok(()),
            Self::Read {
                file,
                buffer,
                offset,
                all,
            }
            | Self::Write {
                file,
                buffer,
                offset,
                all,
            } => {
                write!(
                    f,
                    "{} {file:?}, {buffer:?}{}",
                    flag(all, ".all"),
                    at(offset)
                )
            }
            Self::Open {
                path,
                flags,
                mode,
                slot,
            } => write!(f, " {path}, {flags:#x}, {mode:?}{}", into(slot)),
            Self::Open2 { path, how, slot } => write!(f, " {path}, {how:?}{}", into(slot)),
            Self::Close { file }
            | Self::Fsync {
                file,
                data_only: false,
            } => write!(f, " {file:?}"),
            Self::Fsync {
                file,
                data_only: true,
            } => write!(f, ".data {file:?}"),
            Self::Statx {
                path,
                flags,
                mask,
                to,
            } => write!(f, " {path}, {flags:#x}, {mask:#x}, {to:?}"),
            Self::Fstat { file, to: value }
            | Self::Truncate { file, len: value }
            | Self::Shutdown { file, how: value }
            | Self::Nodelay { file, on: value } => write!(f, " {file:?}, {value:?}"),
            Self::SocketTimeout {
                file,
                sending,
                nanoseconds,
            } => write!(f, " {file:?}, {sending:?}, {nanoseconds:?}"),
            Self::Seek {
                file,
                offset,
                whence,
            } => write!(f, " {file:?}, {offset:?}, {whence}"),
            Self::Getdents { file, buffer }
            | Self::Connect {
                file,
                address: buffer,
            } => write!(f, " {file:?}, {buffer:?}"),
            Self::Fallocate {
                file,
                offset,
                len,
                mode: how,
            }
            | Self::Fadvise {
                file,
                offset,
                len,
                advice: how,
            } => {
                write!(f, " {file:?}, {offset:?}, {len:?}, {how}")
            }
            Self::CopyRange {
                from,
                from_offset,
                to,
                to_offset,
                len,
            } => {
                write!(
                    f,
                    " {from:?}{}, {to:?}{}, {len:?}",
                    at(from_offset),
                    at(to_offset)
                )
            }
            Self::Rename { from, to, flags } => write!(f, " {from}, {to}, {flags:#x}"),
            Self::Unlink { path, directory } => write!(f, "{} {path}", flag(directory, ".dir")),
            Self::Mkdir { path, mode } | Self::Chmod { path, mode } => {
                write!(f, " {path}, {mode:?}")
            }
            Self::Socket {
                domain,
                kind,
                protocol,
                slot,
            } => write!(f, " {domain:?}, {kind:#x}, {protocol}{}", into(slot)),
            Self::Accept { file, peer, slot } => write!(f, " {file:?}, {peer:?}{}", into(slot)),
            Self::Recv {
                file,
                buffer,
                flags,
                all,
            }
            | Self::Send {
                file,
                buffer,
                flags,
                all,
                ..
            } => {
                write!(f, "{} {file:?}, {buffer:?}, {flags:#x}", flag(all, ".all"))
            }
            Self::ReadVectored {
                file,
                parts,
                count,
                offset,
            }
            | Self::WriteVectored {
                file,
                parts,
                count,
                offset,
            } => write!(f, " {file:?}, {parts:?}, {count:?}{}", at(offset)),
            Self::Bind { file, address } => write!(f, " {file:?}, {address:?}"),
            Self::Listen {
                file,
                backlog: value,
            }
            | Self::ReuseAddress { file, on: value }
            | Self::Fchmod { file, mode: value }
            | Self::Futimens { file, times: value } => write!(f, " {file:?}, {value:?}"),
            Self::RecvFrom {
                file,
                buffer,
                peer,
                flags,
            } => write!(f, " {file:?}, {buffer:?}, {flags:#x}, {peer:?}"),
            Self::SendTo {
                file,
                buffer,
                peer,
                flags,
            } => write!(f, " {file:?}, {buffer:?}, {flags:#x}, {peer:?}"),
            Self::SocketName { file, of_peer, to } => write!(f, " {file:?}, {of_peer:?}, {to:?}"),
            Self::Flock { file, operation } => write!(f, " {file:?}, {operation}"),
            Self::Link { from, to, follows } => {
                write!(f, "{} {from}, {to}", flag(follows, ".follow"))
            }
            Self::Symlink { target, path } => write!(f, " {target}, {path}"),
            Self::Readlink { path, buffer } => write!(f, " {path}, {buffer:?}"),
            Self::Poll { file, events } => write!(f, " {file:?}, {events:#x}"),
            Self::Sleep { nanoseconds } => write!(f, " {nanoseconds:?}"),
            Self::Clock { clock } => write!(f, " {clock}"),
            Self::Lock {
                address,
                waits: true,
            } => write!(f, " [{address:?}]"),
            Self::Lock { address, .. } => write!(f, " [{address:?}], try"),
            Self::Unlock {
                address,
                poison: operand,
            }
            | Self::Wait {
                address,
                value: operand,
            }
            | Self::Wake {
                address,
                count: operand,
            } => write!(f, " [{address:?}], {operand:?}"),
        }
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.dir != Operand::CWD {
            write!(f, "{:?}/", self.dir)?;
        }
        write!(f, "[{:?}{}]", self.addr, optional("; ", self.len))
    }
}

fn optional(prefix: &str, value: Option<impl fmt::Debug>) -> String {
    value.map_or(String::new(), |value| format!("{prefix}{value:?}"))
}

fn suffix(endian: Endian) -> &'static str {
    match endian {
        Endian::Little => "",
        Endian::Big => ".be",
    }
}

fn address(base: Reg, offset: Operand) -> String {
    match (base, offset.reg) {
        (Reg::ZERO, _) => format!("[{offset:?}]"),
        (reg, Reg::ZERO) => format!("[{:?}]", Operand { reg, ..offset }),
        _ => format!("[{base:?}+{offset:?}]"),
    }
}
