//! `null`: the cost of crossing into the kernel, with no work behind it.

use anyhow::Result;
use cosy::cosy;

use super::peer::{BPF_LOOP, SYSCALLS};
use crate::bpf;
use crate::measure::{Bench, COSY, Measured, Row};
use crate::os::bpf_loop::{BpfLoop, Program};

const LOOPS: usize = 512;
const CALLS: usize = 256;
/// The BPF loop with a NOP request for each call, which gets no process ID.
const BPF_NOP: &str = "shown-bpf-nop";

cosy! {
    fn sum_of_pids(calls: usize) -> u64 {
        let mut sum = 0u64;
        for _ in 0..calls {
            sum += process::id() as u64;
        }
        sum
    }
}

/// One of the two programs for the BPF loop, and the process ID as it sees it.
fn load(source: &'static str) -> Result<(BpfLoop, u64)> {
    let mut ring = BpfLoop::new(&Program {
        source,
        constants: &[("MAX_CALLS", CALLS)],
        sq_entries: CALLS,
        memory_bytes: 64,
        file_slots: 0,
    })?;
    let pid = sum_with_bpf(&mut ring, 1)?;
    Ok((ring, pid))
}

#[inline]
fn sum_with_bpf(ring: &mut BpfLoop, calls: usize) -> Result<u64> {
    // The number of calls, their sum, and the result of a NOP.
    ring.words()[..3].copy_from_slice(&[calls as u64, 0, 1]);
    ring.run()?;
    Ok(ring.words()[1])
}

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let loops = bench.scaled(LOOPS);
    // Dividing by it makes the checksum the same in every process.
    let pid = u64::from(std::process::id());
    let with_bpf = |(ring, pid): &mut (BpfLoop, u64)| {
        let sums = (0..loops).map(|_| sum_with_bpf(ring, CALLS));
        Ok(sums.sum::<Result<u64>>()? / *pid)
    };
    Row::new(loops * CALLS)
        .variant(COSY, || {
            let mut sum = 0;
            for _ in 0..loops {
                sum += bench.ring.run_blocking(sum_of_pids(CALLS))?;
            }
            Ok(sum / pid)
        })
        .variant(SYSCALLS, || {
            let getpid = |_| rustix::process::getpid().as_raw_pid() as u64;
            Ok((0..loops * CALLS).map(getpid).sum::<u64>() / pid)
        })
        .variant_with(BPF_LOOP, || load(bpf::GETPID), with_bpf)
        .variant_with(BPF_NOP, || load(bpf::NOP), with_bpf)
        .measure(bench)
}
