//! Measures the kernel memory of a run that is parked on a socket. Run it alone in the guest:
//! `cargo xtask vm -- target/debug/parked`.

use cosy_conformance::{Mode, R1, Rig, Run, allow_files, build, proc_number};
use cosy_isa::{Span, Step};
use std::os::unix::net::UnixStream;

const RUNS: u32 = 10_000;

fn kernel_bytes() -> u64 {
    let kinds = ["Slab", "VmallocUsed", "KernelStack", "Percpu"];
    kinds
        .iter()
        .map(|kind| 1024 * proc_number("/proc/meminfo", kind))
        .sum()
}

fn main() {
    allow_files(3 * u64::from(RUNS));
    let mut rig = Rig::new(Mode::Plain, RUNS);
    let program = rig.load(&build(|b| b.step(R1, Step::read(0, Span::new(0, 1)))));
    let sockets: Vec<_> = (0..RUNS / 2)
        .flat_map(|_| <[_; 2]>::from(UnixStream::pair().unwrap()))
        .collect();

    let before = kernel_bytes();
    for (number, socket) in (0..).zip(&sockets) {
        rig.submit(&[rig.head(&Run::new(number).file(socket), &program)]);
    }
    rig.assert_quiet();
    let bytes = kernel_bytes().saturating_sub(before) / u64::from(RUNS);
    println!("{RUNS} parked runs take {bytes} bytes of kernel memory each");
}
