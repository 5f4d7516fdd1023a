//! Kernel memory and processor time are charged to the cgroup.

use crate::*;

const ROOT: &str = "/sys/fs/cgroup";

/// A new cgroup, which this process is in until it is dropped.
struct Cgroup(tempfile::TempDir);

impl Cgroup {
    fn enter() -> Self {
        fs::write(format!("{ROOT}/cgroup.subtree_control"), "+memory").unwrap();
        let folder = tempfile::tempdir_in(ROOT).unwrap();
        fs::write(folder.path().join("cgroup.procs"), "0").unwrap();
        Self(folder)
    }

    /// How many bytes of kernel memory `body` makes it pay for. The count goes in batches of 256 KiB for each CPU.
    fn charge<T>(&self, body: impl FnOnce() -> T) -> (u64, T) {
        let kernel_bytes = || {
            let stat = fs::read_to_string(self.0.path().join("memory.stat")).unwrap();
            let bytes = stat.lines().find_map(|line| line.strip_prefix("kernel "));
            bytes.unwrap().parse::<u64>().unwrap()
        };
        let (before, result) = (kernel_bytes(), body());
        (kernel_bytes().saturating_sub(before), result)
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        fs::write(format!("{ROOT}/cgroup.procs"), "0").unwrap();
        _ = fs::remove_dir(self.0.path());
    }
}

#[test]
fn programs_runs_and_slots_are_charged_to_the_cgroup() {
    const MIB: u64 = 1 << 20;
    let _alone = alone();
    let (cgroup, (ours, _peer)) = (Cgroup::enter(), socket_pair());
    let (mut rig, local) = (Rig::new(Mode::Plain, 6000), File::open("/dev/shm").unwrap());

    // An op is 32 bytes long.
    let longest = vec![build(spin)[0]; cosy_sys::COSY_MAX_INSNS as usize];
    let (bytes, _program) = cgroup.charge(|| rig.load(&longest));
    assert!(bytes > MIB, "a program of 2 MiB is charged {bytes} bytes");

    let mut park = |numbers: std::ops::Range<u64>, program: Body| {
        let (program, parked) = (rig.load(&build(program)), numbers.end);
        let heads = Vec::from_iter(
            numbers.map(|number| rig.head(&Run::new(number).file(&ours).file(&local), &program)),
        );
        let (bytes, ()) = cgroup.charge(|| {
            heads.chunks(250).for_each(|heads| rig.submit(heads));
            rig.until("all have parked", |rig| rig.counter("CosyParks") >= parked);
        });
        rig.assert_quiet();
        bytes / heads.len() as u64
    };
    // io_uring's own request accounts for about half of the bound.
    let bytes = park(0..5000, listen);
    assert!(bytes > 700, "a run is charged {bytes} bytes");
    let bytes = park(5000..6000, |b| {
        let (path, slot) = (name_in(b, 1, "."), Some(1000));
        b.step(
            R0,
            Step::Open {
                path,
                flags: libc::O_PATH as u32,
                mode: 0.into(),
                slot,
            },
        );
        listen(b);
    });
    assert!(
        bytes > 6000,
        "a run with 8 KiB of slots is charged {bytes} bytes"
    );
}

#[test]
fn an_endless_loop_is_charged_to_the_cgroup() {
    let _alone = alone();
    let cgroup = Cgroup::enter();
    let microseconds = || {
        let stat = fs::read_to_string(cgroup.0.path().join("cpu.stat")).unwrap();
        let usage = stat
            .lines()
            .find_map(|line| line.strip_prefix("usage_usec "));
        usage.unwrap().parse::<u64>().unwrap()
    };
    let own = || {
        let mut time = libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        };
        // SAFETY: `time` outlives the call.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        (time.tv_sec * 1_000_000 + time.tv_nsec / 1000) as u64
    };
    let mut rig = Rig::new(Mode::Plain, 1);
    rig.start(&Run::new(0), &build(spin));
    let (before, own_before) = (microseconds(), own());
    rig.until("the worker has been charged", |_| {
        microseconds() - before > own() - own_before + 300_000
    });
    rig.submit(&[cancel(io_uring::types::CancelBuilder::user_data(0))]);
    assert_eq!(rig.wait_for(2)[0], (0, -libc::ECANCELED));
}
