//! What a program's instructions say about how its runs have to be driven.

use cosy_isa::{Instruction, Step, Verified};

/// Each costs a walk over the program. One with more is no simple read.
const MAX_TRANSFERS: usize = 64;
const MAX_IDLE_UNDO: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Profile {
    /// On any path it has at most one read, receive or accept that succeeds, no write in a loop and
    /// no step on a path or at an offset. Such a run gains nothing from the kernel engine, and can
    /// be cancel-safe.
    pub(crate) takes_once: bool,
    /// It may wait for something else than a disk.
    pub(crate) idles: bool,
    /// It has an undo block that may take a step.
    pub(crate) undoes: bool,
    pub(crate) closes: bool,
    pub(crate) has_strands: bool,
    /// It has a `STOP`.
    pub(crate) stops: bool,
}

/// What a step means for [`Profile::takes_once`].
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Takes,
    Writes,
    Harmless,
    Other,
}

fn role(instruction: &Instruction<u32>) -> Role {
    let Instruction::Step { step, .. } = instruction else {
        return Role::Harmless;
    };
    match *step {
        Step::Recv { flags, .. } | Step::RecvFrom { flags, .. }
            if flags & libc::MSG_PEEK as u32 != 0 =>
        {
            Role::Harmless
        }
        Step::Read {
            offset: None,
            all: false,
            ..
        }
        | Step::Recv { all: false, .. }
        | Step::RecvFrom { .. }
        | Step::Accept { .. } => Role::Takes,
        Step::Write { offset: None, .. }
        | Step::Send { .. }
        | Step::SendTo { .. }
        | Step::WriteVectored { offset: None, .. } => Role::Writes,
        Step::Nop
        | Step::Close { .. }
        | Step::Fstat { .. }
        | Step::Seek { .. }
        | Step::Shutdown { .. }
        | Step::Nodelay { .. }
        | Step::SocketName { .. }
        | Step::SocketTimeout { .. }
        | Step::Poll { .. }
        | Step::Sleep { .. }
        | Step::Clock { .. }
        | Step::Getpid => Role::Harmless,
        _ => Role::Other,
    }
}

impl Profile {
    pub(crate) fn of(program: &Verified) -> Profile {
        let code: Vec<_> = program.instructions().collect();
        let any_step = |test: fn(&Step) -> bool| {
            let passes = |each: &_| matches!(each, Instruction::Step { step, .. } if test(step));
            code.iter().any(|(_, instruction)| passes(*instruction))
        };
        Profile {
            takes_once: !program.has_strands() && takes_once(&code),
            idles: any_step(|step| {
                matches!(
                    step,
                    Step::Read { offset: None, .. }
                        | Step::Recv { .. }
                        | Step::Send { .. }
                        | Step::ReadVectored { offset: None, .. }
                        | Step::RecvFrom { .. }
                        | Step::SendTo { .. }
                        | Step::Flock { .. }
                        | Step::Accept { .. }
                        | Step::Poll { .. }
                        | Step::Sleep { .. }
                        | Step::Lock { .. }
                        | Step::Wait { .. }
                )
            }),
            undoes: undoes(&code),
            closes: any_step(|step| matches!(step, Step::Close { .. })),
            has_strands: program.has_strands(),
            stops: (code.iter()).any(|(_, each)| matches!(each, Instruction::Stop { .. })),
        }
    }
}

type Code<'p> = [(u32, &'p Instruction<u32>)];

fn undoes(code: &Code<'_>) -> bool {
    // Only a block that gets to its end in a few instructions is known to take none.
    let is_idle = |target: u32| {
        let block = code[code.partition_point(|&(first, _)| first < target)..].iter();
        let mut block = block.take(MAX_IDLE_UNDO).map(|&(_, each)| each);
        let leads_on = |each: &&Instruction<u32>| match each {
            Instruction::Return | Instruction::Step { .. } => true,
            _ => each.target().is_some(),
        };
        matches!(block.find(leads_on), Some(Instruction::Return))
    };
    (code.iter()).any(|(_, each)| matches!(each, Instruction::Arm { target } if !is_idle(*target)))
}

fn takes_once(code: &Code<'_>) -> bool {
    let roles = |start| {
        reachable(code, start)
            .into_iter()
            .map(|at| (at, role(code[at].1)))
    };
    let transfers: Vec<_> = roles(0).filter(|step| step.1 != Role::Harmless).collect();
    let has = |role| transfers.iter().any(|step| step.1 == role);
    let repeats = |&(at, role): &(usize, Role)| {
        roles(at + 1).any(|next| next.0 == at || (role, next.1) == (Role::Takes, Role::Takes))
    };
    has(Role::Takes)
        && !has(Role::Other)
        && transfers.len() <= MAX_TRANSFERS
        && !transfers.iter().any(repeats)
}

/// The instructions that can follow from `start` on, apart from undo blocks. A function that is
/// called on the way returns to that call, and the one of `start` to any.
fn reachable(code: &Code<'_>, start: usize) -> Vec<usize> {
    let is_call = |&at: &usize| matches!(code[at].1, Instruction::Call { .. });
    let mut returns: Vec<_> = (0..code.len()).filter(is_call).map(|at| at + 1).collect();
    let (mut seen, mut found) = (vec![[false; 2]; code.len()], Vec::new());
    let mut due = vec![(start, false)];
    while let Some((at, called)) = due.pop() {
        let Some(seen) = seen.get_mut(at).filter(|seen| !seen[usize::from(called)]) else {
            continue;
        };
        if *seen == [false; 2] {
            found.push(at);
        }
        seen[usize::from(called)] = true;
        let instruction = code[at].1;
        let target = instruction.target();
        let target = target.map(|target| code.partition_point(|&(first, _)| first < target));
        match instruction {
            Instruction::Return if !called => due.extend(returns.drain(..).map(|at| (at, false))),
            Instruction::Return | Instruction::Exit { .. } | Instruction::Fail { .. } => {}
            Instruction::Jump { .. } => due.extend(target.map(|target| (target, called))),
            Instruction::Arm { .. } => due.push((at + 1, called)),
            _ => {
                due.extend(target.map(|target| (target, called || is_call(&at))));
                due.push((at + 1, called));
            }
        }
    }
    found
}
