//! `null`: the cost of crossing into the kernel, with no work behind it.

use anyhow::Result;
use cosy::cosy;

use super::peer::SYSCALLS;
use crate::suite::{Bench, COSY, Measured, Row};

const LOOPS: usize = 512;
const CALLS: usize = 256;

cosy! {
    fn sum_of_pids(calls: usize) -> u64 {
        let mut sum = 0u64;
        for _ in 0..calls {
            sum += process::id() as u64;
        }
        sum
    }
}

pub fn measure(bench: &Bench<'_>) -> Result<Measured> {
    let loops = bench.scaled(LOOPS);
    // Dividing by it makes the checksum the same in every process.
    let pid = u64::from(std::process::id());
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
        .measure(bench)
}
