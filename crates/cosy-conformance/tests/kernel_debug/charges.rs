//! Kernel memory is charged to the cgroup.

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
    let mut rig = Rig::new(Mode::Plain, 6000);

    // An op is 32 bytes long.
    let longest = vec![build(spin)[0]; cosy_sys::COSY_MAX_INSNS as usize];
    let (bytes, _program) = cgroup.charge(|| rig.load(&longest));
    assert!(bytes > MIB, "a program of 2 MiB is charged {bytes} bytes");

    let mut park = |numbers: std::ops::Range<u64>, program: Body| {
        let program = rig.load(&build(program));
        let heads =
            Vec::from_iter(numbers.map(|number| rig.head(&Run::new(number).file(&ours), &program)));
        let (bytes, ()) = cgroup.charge(|| heads.chunks(250).for_each(|heads| rig.submit(heads)));
        rig.assert_quiet();
        bytes / heads.len() as u64
    };
    // io_uring's own request accounts for about half of the bound.
    let bytes = park(0..5000, listen);
    assert!(bytes > 700, "a run is charged {bytes} bytes");
    let bytes = park(5000..6000, |b| {
        let (path, slot) = (Path::new(b.data(b"/")), Some(1000));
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
