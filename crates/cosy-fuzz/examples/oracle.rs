//! The fuzzer's entry point. It runs each case on the kernel's C files, interpreted and compiled, and
//! aborts if those differ or Rust disagrees.

use cosy_fuzz::{Case, End, MAX_FILE_BYTES, MAX_STEPS, Verdict, generate, reference};
use cosy_isa::{Reason, Sqe, machine::Failure};
use cosy_sys as sys;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Only the C code needs ASan's allocator, which would take most of the time.
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;

/// These two are as in `kernel/fuzz/cosy_host.h`.
const PAGE_BYTES: usize = 64;
const PID: u32 = 4242;

const MAX_SHARED: usize = sys::COSY_MAX_SHARED as usize;

/// Far below the budget that Rust found too small, however the two count.
const SMALL_BUDGET: u64 = 1000;

/// `struct cosy_trial` in `kernel/fuzz/trial.c`, which explains the fields.
#[repr(C)]
struct Trial {
    sqes: *const Sqe,
    window: *mut u8,
    file: *mut u8,
    shared: [*mut u8; MAX_SHARED],
    values: [u64; sys::COSY_MAX_VALUES as usize],
    budget: u64,
    patience: u64,
    choices: u64,
    turns: u64,
    detail: u64,
    bound: u64,
    digest: u64,
    shared_bytes: [u32; MAX_SHARED],
    strand_room: u32,
    nr_sqes: u32,
    nr_values: u32,
    window_bytes: u32,
    file_bytes: u32,
    file_room: u32,
    max_steps: u32,
    insn: u32,
    reason: u32,
    error: i32,
    file_open: bool,
    compile: bool,
    undo_cut_off: bool,
}

unsafe extern "C" {
    fn cosy_try(trial: *mut Trial);
}

/// Gives `None` if the undo blocks were cut off.
fn kernel(case: &Case, choices: u64, budget: u64, patience: u64) -> Option<End> {
    let (interpreted, trial) = try_once(case, choices, budget, patience, false);
    let (compiled, other) = try_once(case, choices, budget, patience, true);
    interpreted.assert_matches(&compiled, "the interpreter and compiled code", case);
    assert_eq!(
        trial.digest, other.digest,
        "compiled code stops with other registers or fuel in\n{case}"
    );
    (!trial.undo_cut_off).then_some(compiled)
}

fn try_once(case: &Case, choices: u64, budget: u64, patience: u64, compile: bool) -> (End, Trial) {
    let (mut window, mut file) = (case.window.clone(), case.file.clone().unwrap_or_default());
    file.reserve_exact(MAX_FILE_BYTES as usize);
    let mut shared = case.shared.clone();
    let mut trial = Trial {
        sqes: case.sqes.as_ptr(),
        window: window.as_mut_ptr(),
        file: file.as_mut_ptr(),
        shared: std::array::from_fn(|i| {
            shared
                .get_mut(i)
                .map_or(std::ptr::null_mut(), Vec::as_mut_ptr)
        }),
        shared_bytes: std::array::from_fn(|i| shared.get(i).map_or(0, |it| it.len() as u32)),
        strand_room: case.strand_room,
        turns: case.turns,
        values: std::array::from_fn(|i| case.values.get(i).copied().unwrap_or(u64::MAX)),
        budget,
        patience,
        choices,
        detail: 0,
        bound: 0,
        digest: 0,
        nr_sqes: case.sqes.len() as u32,
        nr_values: case.values.len() as u32,
        window_bytes: window.len() as u32,
        file_bytes: file.len() as u32,
        file_room: MAX_FILE_BYTES as u32,
        max_steps: MAX_STEPS,
        insn: 0,
        reason: 0,
        error: 0,
        file_open: case.file.is_some(),
        compile,
        undo_cut_off: false,
    };
    // SAFETY: the pointers are good for the lengths beside them, and the C code writes every byte that it adds to the file.
    unsafe {
        cosy_try(&mut trial);
        file.set_len(trial.file_bytes as usize);
    }
    let outcome = match Reason::from_code(trial.reason) {
        None => Ok(trial.values[..trial.nr_values as usize].to_vec()),
        Some(reason) => Err(Failure {
            index: trial.insn,
            reason,
            errno: -trial.error,
            detail: trial.detail,
            bound: trial.bound,
        }),
    };
    window.truncate(case.specified_bytes);
    let end = End {
        outcome,
        window,
        file: case.file.is_some().then_some(file),
        shared,
    };
    (end, trial)
}

/// How far the two sides could be compared on a case.
#[derive(Clone, Copy)]
enum Agreement {
    Refusal,
    End,
    EndWithStrands,
    OutOfFuel,
    /// Both accept the program. Only the kernel's two runs are compared.
    Acceptance,
}

fn compare(bytes: &[u8]) -> Agreement {
    let choices = bytes.iter().copied().map(u64::from).sum();
    let case = generate(bytes, PAGE_BYTES);
    let run = |budget, patience| kernel(&case, choices, budget, patience);
    let failure = |end: &End| {
        end.outcome
            .as_ref()
            .err()
            .map(|failure| (failure.index, failure.reason))
    };
    let has = |opcode| {
        case.sqes
            .iter()
            .any(|sqe| u32::from(sqe.opcode()) == opcode)
    };
    // The two differ too much in what an intrinsic costs.
    let counts_alike = || !has(sys::COSY_OP_INTRINSIC);
    let verdict = reference(&case, PID);
    let end = match verdict {
        Verdict::Refused(index, reason) => {
            assert_eq!(
                run(1, 1).as_ref().and_then(failure),
                Some((index, reason)),
                "{case}"
            );
            return Agreement::Refusal;
        }
        Verdict::Ends(..) => run(0, 1 << 28),
        // Each strand has the budget, and to start one is not charged to it.
        Verdict::OutOfFuel if has(sys::COSY_OP_STRAND) => run(SMALL_BUDGET, 1 << 24),
        Verdict::OutOfFuel => run(SMALL_BUDGET, 100 * SMALL_BUDGET),
        Verdict::Unknown => run(SMALL_BUDGET, 5 * SMALL_BUDGET),
    };
    let reason = end.as_ref().and_then(failure).map(|(_, reason)| reason);
    assert!(
        reason.is_none_or(|reason| reason as u32 >= sys::COSY_REASON_STEP),
        "only the kernel refuses\n{case}"
    );
    match (verdict, end) {
        (Verdict::Ends(expected, _), Some(end)) => {
            expected.assert_matches(&end, "Rust and the kernel", &case);
            if has(sys::COSY_OP_STRAND) {
                Agreement::EndWithStrands
            } else {
                Agreement::End
            }
        }
        (Verdict::OutOfFuel, Some(_)) if counts_alike() => {
            assert_eq!(reason, Some(Reason::OutOfFuel), "{case}");
            Agreement::OutOfFuel
        }
        _ => Agreement::Acceptance,
    }
}

/// Prints the totals after every 100,000 cases.
fn count(agreement: Agreement) {
    static COUNTS: [AtomicU64; 5] = [const { AtomicU64::new(0) }; 5];
    COUNTS[agreement as usize].fetch_add(1, Relaxed);
    let counts @ [refused, ended, stranded, spent, accepted] =
        COUNTS.each_ref().map(|count| count.load(Relaxed));
    if counts.iter().sum::<u64>().is_multiple_of(100_000) {
        eprintln!(
            "alike: {refused} refusals, {ended} ends without strands and {stranded} with, {spent} spent budgets; {accepted} runs not compared with Rust"
        );
    }
}

/// # Safety
/// `data` points to `size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn LLVMFuzzerTestOneInput(data: *const u8, size: usize) -> i32 {
    // SAFETY: the caller's duty.
    count(compare(unsafe { std::slice::from_raw_parts(data, size) }));
    0
}
