//! The verifier. It refuses the same programs as the kernel's, at the same SQE and for the same reason.

mod insn;
mod reader;
mod step;
mod stock;

use crate::codes::{Opcode, Reason, StepCode};
use crate::instruction::{Catch, Instruction, Placed};
use crate::operand::{Operand, Reg};
use crate::sqe::{FLAGS, Sqe, data, insn as layout};
use cosy_sys as sys;
use linux_raw_sys::io_uring::io_uring_sqe_flags_bit::{IOSQE_FIXED_FILE_BIT, IOSQE_IO_LINK_BIT};
use reader::{Fault, Reader};
use std::fmt;

/// Why the verifier refused a program.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refusal {
    /// The index of the first SQE at fault.
    pub index: u32,
    /// The kind of fault.
    pub reason: Reason,
    /// The fault in words, with the name of the step or field.
    pub message: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at SQE {}: {}", self.reason, self.index, self.message)
    }
}

impl std::error::Error for Refusal {}

/// A program that has passed the verifier, in decoded form.
#[derive(Clone, Debug)]
pub struct Verified {
    pub(crate) code: Vec<Placed>,
    data: Vec<u8>,
    #[cfg(feature = "interpreter")]
    pub(crate) ops: Vec<crate::op::Op>,
}

impl Verified {
    /// The instructions, each with the index of its first SQE.
    pub fn instructions(&self) -> impl ExactSizeIterator<Item = (u32, &Instruction<u32>)> {
        self.code
            .iter()
            .map(|placed| (placed.first, &placed.instruction))
    }

    /// Whether a run may have more than one strand.
    pub fn has_strands(&self) -> bool {
        (self.code.iter()).any(|placed| matches!(placed.instruction, Instruction::Spawn { .. }))
    }

    /// The data region.
    #[inline]
    pub fn data(&self) -> &[u8] {
        &self.data
    }
}

/// Checks a program and decodes it.
///
/// # Errors
/// The first fault, as the ABI's "Verification" defines it.
pub fn verify(sqes: &[Sqe]) -> Result<Verified, Refusal> {
    if sqes.is_empty() || sqes.len() > sys::COSY_MAX_INSNS as usize {
        let message = format!(
            "a program has 1 to {} SQEs, not {}",
            sys::COSY_MAX_INSNS,
            sqes.len()
        );
        return Err(Refusal {
            index: 0,
            reason: Reason::BadLength,
            message,
        });
    }
    let mut pass = Pass {
        timeout: None,
        forward: None,
        previous: None,
        code: Vec::new(),
        data: Vec::new(),
    };
    for (index, sqe) in (0..).zip(sqes) {
        let refuse = |(reason, message)| Refusal {
            index,
            reason,
            message,
        };
        let kind = Kind::of(sqe)
            .ok_or_else(|| refuse((Reason::BadOpcode, stock::describe(sqe.opcode()))))?;
        pass.take(index, kind, sqe)
            .map_err(|(reason, message)| refuse((reason, format!("{kind} {message}"))))?;
    }
    if let Some(Kind::Other(part @ (Opcode::Timeout | Opcode::Forward))) = pass.previous {
        let message = format!("{part} has no step behind it");
        return Err(Refusal {
            index: sqes.len() as u32 - 1,
            reason: Reason::BadOrder,
            message,
        });
    }
    check_targets(&pass.code)?;
    Ok(Verified {
        #[cfg(feature = "interpreter")]
        ops: crate::op::lower(&pass.code),
        code: pass.code,
        data: pass.data,
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Step(StepCode),
    Other(Opcode),
}

impl Kind {
    fn of(sqe: &Sqe) -> Option<Self> {
        let code = sqe.opcode().into();
        StepCode::from_code(code)
            .map(Self::Step)
            .or(Opcode::from_code(code).map(Self::Other))
    }

    fn may_follow(self, previous: Option<Self>) -> bool {
        use {Kind::*, Opcode::*};
        match previous {
            Some(Other(Timeout)) => matches!(self, Step(_) | Other(Forward)),
            Some(Other(Forward)) => matches!(self, Step(_)),
            Some(Other(Data)) => self == Other(Data),
            Some(Step(_)) => true,
            _ => self != Other(Capture),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Step(code) => f.write_str(&code.name().to_uppercase()),
            Self::Other(opcode) => opcode.fmt(f),
        }
    }
}

/// The first pass, which takes each SQE in turn.
struct Pass<'a> {
    /// The parts that wait for their step.
    timeout: Option<Operand>,
    forward: Option<&'a Sqe>,
    previous: Option<Kind>,
    code: Vec<Placed>,
    data: Vec<u8>,
}

impl<'a> Pass<'a> {
    fn take(&mut self, index: u32, kind: Kind, sqe: &'a Sqe) -> Result<(), Fault> {
        let fixed_file = u64::from(matches!(kind, Kind::Step(_))) << IOSQE_FIXED_FILE_BIT as u32;
        let extra = sqe.get(FLAGS) & !(1 << IOSQE_IO_LINK_BIT as u32 | fixed_file);
        if extra != 0 {
            return Err((
                Reason::BadFlags,
                format!("does not support the IOSQE_ flags {extra:#x}"),
            ));
        }
        let previous = self.previous.replace(kind);
        if !kind.may_follow(previous) {
            let message = previous.map_or("cannot come first".to_owned(), |previous| {
                format!("cannot follow {previous}")
            });
            return Err((Reason::BadOrder, message));
        }
        match kind {
            Kind::Step(code) => self.step(index, code, sqe),
            Kind::Other(Opcode::Forward) => step::check_forward(self.forward.insert(sqe)),
            Kind::Other(Opcode::Data) => self.data(sqe),
            Kind::Other(opcode) => {
                let mut r = Reader::new(sqe);
                match opcode {
                    Opcode::Timeout => self.timeout = Some(r.operand(layout::A)),
                    Opcode::Capture => self.capture(&mut r)?,
                    _ => self.push(index, 0, false, insn::decode(opcode, &mut r)?),
                }
                r.finish(layout::FIELDS)
            }
        }
    }

    fn push(
        &mut self,
        index: u32,
        parts_before: u32,
        is_stoppable: bool,
        instruction: Instruction<u32>,
    ) {
        self.code.push(Placed {
            instruction,
            first: index - parts_before,
            main: index,
            last: index,
            is_stoppable,
        });
    }

    fn step(&mut self, index: u32, code: StepCode, sqe: &Sqe) -> Result<(), Fault> {
        let (timeout, forward) = (self.timeout.take(), self.forward.take());
        let (step, is_stoppable) = step::decode(code, *forward.unwrap_or(&Sqe::new(0)), sqe)?;
        let parts_before = u32::from(timeout.is_some()) + u32::from(forward.is_some());
        self.push(
            index,
            parts_before,
            is_stoppable,
            Instruction::Step {
                step,
                timeout,
                dst: Reg::ZERO,
                catch: None,
            },
        );
        Ok(())
    }

    fn capture(&mut self, r: &mut Reader) -> Result<(), Fault> {
        let Some(Placed {
            instruction: Instruction::Step { dst, catch, .. },
            last,
            ..
        }) = self.code.last_mut()
        else {
            unreachable!("CAPTURE follows a step")
        };
        *last += 1;
        *dst = r.reg(layout::DST);
        if r.flags(layout::MODE, sys::COSY_MODE_CATCH)? != 0 {
            *catch = Some(Catch {
                progress: r.reg(layout::A.reg),
                target: r.get(layout::TARGET) as u32,
            });
        }
        Ok(())
    }

    fn data(&mut self, sqe: &Sqe) -> Result<(), Fault> {
        let mut r = Reader::new(sqe);
        let bytes = r.bytes(data::BYTES);
        self.data
            .extend(r.checked(data::LEN, |len| bytes.get(..len as usize))?);
        r.finish(&[])
    }
}

fn check_targets(code: &[Placed]) -> Result<(), Refusal> {
    let end = code.last().map_or(0, |placed| placed.last + 1);
    for placed in code {
        if let Some(target) = placed.instruction.target()
            && target != end
            && code
                .binary_search_by_key(&target, |placed| placed.first)
                .is_err()
        {
            let place = if target > end {
                "past the end of the code"
            } else {
                "inside a step"
            };
            let message = format!("target {target} is {place}");
            return Err(Refusal {
                index: placed.last,
                reason: Reason::BadTarget,
                message,
            });
        }
    }
    Ok(())
}
