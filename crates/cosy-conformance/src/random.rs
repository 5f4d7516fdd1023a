//! Seeded random programs on the kernel, against the Rust verifier and interpreter.

use std::fs::File;
use std::io::Seek;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

use cosy_fuzz::{Case, End, Verdict, generate, reference};
use cosy_isa::Sqe;
use io_uring::squeue::Flags;
use libc::EINVAL;

use crate::outside::{contents, file_with};
use crate::rig::Rig;
use crate::run::Run;
use crate::window::Window;

const PAGE_BYTES: usize = 4096;

/// How a program gets to the kernel.
#[derive(Clone, Copy)]
pub enum Way {
    Inline,
    /// The load must give this `enum cosy_execution`.
    Loaded(u32),
}

/// A stream of cases, and how many of them were refused, failed and succeeded.
pub struct Trials {
    random: fastrand::Rng,
    file: File,
    counts: [u64; 3],
    /// How many of those that ran had strands, and how many shared memory.
    features: [u64; 2],
}

impl Trials {
    pub fn new(seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            file: file_with(b""),
            counts: [0; 3],
            features: [0; 2],
        }
    }

    /// Goes on until `programs` have run. Those that are refused on the way do not count.
    pub fn run(&mut self, rig: &mut Rig, programs: u64, way: Way) {
        let goal = self.counts[1] + self.counts[2] + programs;
        while self.counts[1] + self.counts[2] < goal {
            let mut bytes = [0; 768];
            self.random.fill(&mut bytes);
            // The turns are the kernel's to choose, and it has memory for every strand.
            let case = Case {
                turns: 0,
                strand_room: u32::MAX,
                ..generate(&bytes, PAGE_BYTES)
            };
            let is_strand = |sqe: &Sqe| u32::from(sqe.opcode()) == cosy_sys::COSY_OP_STRAND;
            let features = [case.sqes.iter().any(is_strand), !case.shared.is_empty()];
            if let Some(kind) = compare(rig, case, &self.file, way) {
                self.counts[kind] += 1;
                for (count, has) in self.features.iter_mut().zip(features) {
                    *count += u64::from(has && kind != 0);
                }
            }
        }
    }

    #[track_caller]
    pub fn assert_varied(&self) {
        let (counts, total) = (self.counts, self.counts.iter().sum::<u64>());
        let features = self.features;
        println!(
            "refused, failed, succeeded: {counts:?}; with strands, with shared memory: {features:?}"
        );
        assert!(
            counts
                .iter()
                .chain(&features)
                .all(|&count| count > total / 30)
        );
    }
}

/// Runs a case whose end the ABI fixes, and says whether it was refused, failed or succeeded.
fn compare(rig: &mut Rig, mut case: Case, file: &File, way: Way) -> Option<usize> {
    // The frame lies behind the case's own memory, and its content is part of what the run starts with.
    let frame = case.window.len();
    let mut run = Run {
        frame: frame as u32,
        window_bytes: frame as u32 + Run::FRAME_ROOM,
        values: case.values.clone(),
        ..Run::new(0)
    };
    if case.file.is_some() {
        run = run.file(file);
    }
    let memories = Vec::from_iter(case.shared.iter().map(|it| Window::new(it.len())));
    let share = |(memory, bytes): (_, &Vec<u8>)| rig.share(memory, bytes.len());
    let fds = Vec::from_iter(memories.iter().zip(&case.shared).map(share));
    run.shared = fds.iter().map(AsRawFd::as_raw_fd).collect();
    rig.window.write(0, &case.window);
    rig.chain(&run, &case.sqes);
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
        Verdict::Ends(end, true) => end,
        _ => return None,
    };
    let mut seen = |way| {
        let mut seen = run_case(rig, &case, &run, file, &memories, way)?;
        if let (Ok(values), Ok(expected)) = (&mut seen.outcome, &end.outcome) {
            values.truncate(expected.len());
        }
        Some(seen)
    };
    let first = seen(way)?;
    // The kernel charges for each near match of a FIND, and Rust does not. So undo blocks may run out of fuel
    // in the kernel alone, which only the host's fuzzer can see. Here the kernel must then agree with itself.
    if first != end && end.outcome.is_err() && first.outcome == end.outcome && finds(&case) {
        seen(Way::Inline)?.assert_matches(&first, "the interpreter and compiled code", &case);
        println!("undo blocks were cut short in\n{case}");
        return None;
    }
    end.assert_matches(&first, "Rust and the kernel", &case);
    Some(if end.outcome.is_err() { 1 } else { 2 })
}

fn finds(case: &Case) -> bool {
    let find = [cosy_sys::COSY_OP_INTRINSIC, cosy_sys::COSY_INTRINSIC_FIND].map(|code| code as u8);
    case.sqes.iter().any(|sqe| [sqe.0[0], sqe.0[2]] == find)
}

/// Gives `None` if the case cannot go that way.
fn run_case(
    rig: &mut Rig,
    case: &Case,
    run: &Run,
    mut file: &File,
    memories: &[Window],
    way: Way,
) -> Option<End> {
    let shared = memories.iter().zip(&case.shared);
    shared
        .clone()
        .for_each(|(memory, bytes)| memory.write(0, bytes));
    rig.window.write(0, &case.window);
    if let Some(bytes) = &case.file {
        file.write_all_at(bytes, 0).unwrap();
        file.set_len(bytes.len() as u64).unwrap();
        file.rewind().unwrap();
    }
    match way {
        // On the last member, a link flag would mean more than it does in a loaded program.
        Way::Inline if case.sqes.last()?.0[1] & Flags::IO_LINK.bits() != 0 => return None,
        Way::Inline => rig.submit(&rig.chain(run, &case.sqes)),
        Way::Loaded(expected) => {
            let (program, execution) = rig.load_for(&case.sqes, run.window_bytes);
            assert_eq!(execution, expected, "{case}");
            rig.submit(&[rig.head(run, &program)]);
        }
    }
    Some(End {
        outcome: rig.finish(run),
        window: rig.window.read(0, case.specified_bytes),
        file: case.file.is_some().then(|| contents(file)),
        shared: shared
            .map(|(memory, bytes)| memory.read(0, bytes.len()))
            .collect(),
    })
}
