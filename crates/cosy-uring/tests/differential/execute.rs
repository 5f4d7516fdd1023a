//! Does a sequence as plain Rust and as runs, and compares what they leave.

use std::task::Poll;
use std::thread;
use std::time::Duration;

use cosy::Compound;
use rustix::io::ioctl_fionbio;

use crate::blocks::rust::*;
use crate::blocks::{block, rust};
use crate::peers::Repeater;
use crate::sequence::*;
use crate::support::{Runner, Way, poll_once};
use crate::world::{Stage, State, World};

pub struct Outcome {
    transcript: Vec<u8>,
    state: State,
}

/// Calls the function for a [`Run::Alone`] from `$side`.
macro_rules! alone {
    ($side:ident, $world:expr, $step:expr, $bytes:expr) => {{
        let (ends, step) = (&$world.ends, $step);
        let file = || &ends.files[step.target];
        match step.operation {
            READ => $side::read_alone(file(), $bytes),
            READ_AT => $side::read_at_alone(file(), $bytes, step.offset),
            WRITE => $side::write_alone(file(), &$world.stage.data[step.start..][..step.len]),
            PASS_ON => $side::pass_on_alone(file(), &ends.files[step.other], step.len),
            RECEIVE => $side::receive_alone(&ends.sockets[step.target], $bytes),
            _ => $side::receive_datagram_alone(&ends.datagrams[step.target], $bytes),
        }
    }};
}

/// Calls `$function`, which interprets `$steps`, and gives what it returns to `$then`.
macro_rules! interpreted {
    ($function:path, $world:expr, $steps:expr, $transcript:expr, [$($more:expr)?], $then:expr) => {{
        let (ends, stage, steps): (_, _, &[Step]) = (&$world.ends, $world.stage, $steps);
        let words: Vec<u64> = steps.iter().flat_map(Step::words).collect();
        let used = steps.iter().filter(|step| step.buffer == DATA);
        let data = &stage.data[..used.map(|step| step.start + step.len).max().unwrap_or(0)];
        let paths = stage.paths();
        $then($function(
            &words, &ends.files, &ends.sockets, &ends.datagrams, &paths, data, $transcript, $($more)?
        ))
    }};
}

fn transcript_for(steps: &[Step]) -> Vec<u8> {
    vec![0; steps.iter().map(Step::transcript_len).sum()]
}

pub fn in_rust(stage: &Stage, sequence: &Sequence) -> Outcome {
    let world = World::new(stage, sequence, false);
    let transcribe = |run: &Run| {
        let mut transcript = transcript_for(run.steps());
        match run {
            Run::Interpreted(steps) => {
                interpreted!(rust::interpret, world, steps, &mut transcript, [], |()| ())
            }
            Run::Alone { step, .. } => {
                let code = alone!(rust, world, step, &mut transcript[8..]);
                transcript[..8].copy_from_slice(&code.to_le_bytes());
            }
        }
        transcript
    };
    let parts: Vec<_> = sequence.runs.iter().map(transcribe).collect();
    Outcome {
        transcript: parts.concat(),
        state: world.into_state(|| ()),
    }
}

fn is_async(runner: &Runner) -> bool {
    matches!(runner.way, Way::Async | Way::Local)
}

/// Lets the ring go on for some microseconds.
fn pause(runner: &Runner) {
    runner.block_on(tokio::task::yield_now());
    thread::sleep(Duration::from_micros(5));
}

fn as_run(runner: &Runner, world: &World<'_>, run: &Run) -> Result<Vec<u8>, cosy::Error> {
    let mut transcript = transcript_for(run.steps());
    match run {
        Run::Interpreted(steps) => {
            let run = |compound| runner.run(compound);
            interpreted!(block::interpret, world, steps, &mut transcript, [], run)?;
        }
        Run::Alone { step, is_retried } => {
            let mut first = Poll::Pending;
            if *is_retried && is_async(runner) {
                let mut run = runner.start(alone!(block, world, step, &mut transcript[8..]));
                first = poll_once(&mut run);
                if first.is_pending() && step.len % 2 == 0 {
                    pause(runner);
                }
            }
            let code = match first {
                Poll::Ready(code) => code,
                Poll::Pending => runner.run(alone!(block, world, step, &mut transcript[8..])),
            };
            transcript[..8].copy_from_slice(&code?.to_le_bytes());
        }
    }
    Ok(transcript)
}

/// Fails with the first difference from `expected`.
pub fn check(
    runner: &Runner,
    stage: &Stage,
    sequence: &Sequence,
    expected: &Outcome,
) -> Result<(), String> {
    let world = World::new(stage, sequence, true);
    if let Mode::Dropped(after) = sequence.mode
        && is_async(runner)
    {
        return check_dropped(runner, world, sequence, after);
    }
    let signals = (sequence.mode == Mode::Signalled).then(Repeater::signalling);
    let parts = sequence.runs.iter().map(|run| as_run(runner, &world, run));
    let parts: Result<Vec<_>, _> = parts.collect();
    signals.map(Repeater::stop);
    let state = world.into_state(|| pause(runner));
    let transcript = parts.map_err(|error| format!("a run failed: {error}"))?;
    compare_transcripts(sequence, &transcript.concat(), &expected.transcript)?;
    compare_states(&state, &expected.state)
}

/// The state must be that after a prefix of the steps, of which at most one ended after the drop.
fn check_dropped(
    runner: &Runner,
    world: World<'_>,
    sequence: &Sequence,
    after: usize,
) -> Result<(), String> {
    let (stage, steps) = (world.stage, sequence.runs[0].steps());
    let (ended, alive) = std::io::pipe().unwrap();
    ioctl_fionbio(&ended, true).unwrap();
    let has_ended = || rustix::io::read(&ended, &mut [0]) == Ok(0);
    let start_and_drop = |compound: Compound<'_, ()>| {
        let mut run = runner.start(compound);
        while poll_once(&mut run).is_pending() && world.marks() < after {
            pause(runner);
        }
    };
    let transcript = &mut transcript_for(steps);
    interpreted!(
        block::interpret_watched,
        world,
        steps,
        transcript,
        [alive],
        start_and_drop
    );
    let at_the_drop = world.marks();
    while !has_ended() {
        pause(runner);
    }
    let marks = world.marks();
    let state = world.into_state(|| pause(runner));

    // If a mark was in progress, the step behind it has not begun.
    let most = match marks - at_the_drop {
        0 => (marks + 1).min(steps.len() / 2),
        1 => marks,
        more => return Err(format!("{more} marks were written after the drop")),
    };
    let mut differences = format!("dropped after {at_the_drop} marks, and ended after {marks}");
    for count in (marks..=most).rev() {
        let prefix = Sequence {
            runs: vec![Run::Interpreted(steps[..2 * count].to_vec())],
            ..sequence.clone()
        };
        match compare_states(&state, &in_rust(stage, &prefix).state) {
            Ok(()) => return Ok(()),
            Err(difference) => differences += &format!("; before step {}, {difference}", 2 * count),
        }
    }
    Err(differences)
}

fn compare_bytes(what: &str, got: &[u8], expected: &[u8]) -> Result<(), String> {
    if got == expected {
        return Ok(());
    }
    let at = got.iter().zip(expected).take_while(|(a, b)| a == b).count();
    let excerpt = |bytes: &[u8]| bytes[at..].iter().copied().take(8).collect::<Vec<_>>();
    Err(format!(
        "{what}: {} bytes with {:?} at {at}, but std has {} with {:?}",
        got.len(),
        excerpt(got),
        expected.len(),
        excerpt(expected)
    ))
}

fn compare_transcripts(sequence: &Sequence, got: &[u8], expected: &[u8]) -> Result<(), String> {
    if got == expected {
        return Ok(());
    }
    let mut at = 0;
    for (number, step) in sequence.steps().enumerate() {
        let [(code, bytes), (expected_code, expected_bytes)] = [got, expected].map(|transcript| {
            let (code, bytes) = transcript[at..].split_first_chunk().unwrap();
            (i64::from_le_bytes(*code), &bytes[..step.shown])
        });
        let what = format!("step {number}, {step}");
        if code != expected_code {
            return Err(format!("{what}: {code}, but std gives {expected_code}"));
        }
        compare_bytes(&format!("{what}, gives {code}"), bytes, expected_bytes)?;
        at += step.transcript_len();
    }
    unreachable!("the steps cover the transcript")
}

fn compare_states(got: &State, expected: &State) -> Result<(), String> {
    let names = |state: &State| state.iter().map(|part| part.0.clone()).collect::<Vec<_>>();
    if names(got) != names(expected) {
        let (got, expected) = (names(got), names(expected));
        return Err(format!("there are {got:?}, but std has {expected:?}"));
    }
    let mut pairs = got.iter().zip(expected);
    pairs.try_for_each(|((what, got), (_, expected))| compare_bytes(what, got, expected))
}
