//! Seeded random programs on the kernel, against the Rust verifier and interpreter.

use crate::*;
use cosy_fuzz::{Case, End, MAX_STEPS, Verdict, generate, reference};

const PAGE_BYTES: usize = 4096;

/// Cases for each mode. `COSY_CASES` asks for more.
fn cases() -> u64 {
    std::env::var("COSY_CASES").map_or(scaled(100), |cases| cases.parse().unwrap())
}

/// Runs a case that Rust has an answer for, and says whether it was refused, failed or succeeded.
fn compare(rig: &mut Rig, mut case: Case, inline: bool) -> Option<usize> {
    // The frame lies behind the case's own memory, and its content is part of what the run starts with.
    let (file, frame) = (
        file_with(case.file.as_deref().unwrap_or_default()),
        case.window.len(),
    );
    let mut run = Run {
        frame: frame as u32,
        window_bytes: frame as u32 + Run::FRAME_ROOM,
        values: case.values.clone(),
        ..Run::new(0)
    };
    if case.file.is_some() {
        run = run.file(&file);
    }
    rig.window.write(0, &case.window);
    let chain = rig.chain(&run, &case.sqes);
    case.window = rig.window.read(0, run.window_bytes as usize);

    let end = match reference(&case, std::process::id()) {
        Verdict::Refused(index, reason) => {
            assert_eq!(
                rig.try_load(&case.sqes).err(),
                Some((EINVAL, index, Some(reason))),
                "{case}"
            );
            return Some(0);
        }
        Verdict::Ends(end, steps) if steps < MAX_STEPS => end,
        _ => return None,
    };
    // On the last member, a link flag would mean more than it does in a loaded program.
    let mut outcome = if inline && chain.last().unwrap().0[1] & Flags::IO_LINK.bits() == 0 {
        rig.submit(&chain);
        rig.finish(&run)
    } else {
        rig.run(&run, &case.sqes)
    };
    if let (Ok(values), Ok(expected)) = (&mut outcome, &end.outcome) {
        values.truncate(expected.len());
    }
    let (window, file) = (
        rig.window.read(0, case.specified_bytes),
        case.file.is_some().then(|| contents(&file)),
    );
    end.assert_matches(
        &End {
            outcome,
            window,
            file,
        },
        "Rust and the kernel",
        &case,
    );
    Some(if end.outcome.is_err() { 1 } else { 2 })
}

#[test]
fn random_programs_end_as_in_rust() {
    let (mut rng, mut counts) = (fastrand::Rng::with_seed(1), [0; 3]);
    for mut rig in Rig::all() {
        for _ in 0..cases() {
            let mut bytes = [0; 768];
            rng.fill(&mut bytes);
            if let Some(kind) = compare(&mut rig, generate(&bytes, PAGE_BYTES), rng.bool()) {
                counts[kind] += 1;
            }
        }
    }
    println!("refused, failed, succeeded: {counts:?}");
    assert!(
        counts.iter().all(|&count| count > cases() / 3),
        "{counts:?}"
    );
}
