//! When a program is compiled, for whom, and at whose cost.

use crate::*;
use cosy_sys as sys;

const JIT: &str = "/proc/sys/kernel/io_uring_cosy_jit";
const BPF_JIT: &str = "/proc/sys/net/core/bpf_jit_enable";
const BPF_HARDEN: &str = "/proc/sys/net/core/bpf_jit_harden";

/// Loads a program, checks that it runs, and returns how.
fn execution(rig: &mut Rig) -> u32 {
    let square = build(|b| {
        (
            b.alu(cosy_isa::AluOp::Mul, Type::U64, R1, R1, R1),
            b.exit(1),
        )
            .1
    });
    let ((program, execution), run) = (rig.load_for(&square, 0), Run::new(0).value(9));
    rig.submit(&[rig.head(&run, &program)]);
    assert_eq!(rig.finish(&run).unwrap()[0], 81);
    execution
}

#[test]
fn a_load_tells_which_sysctl_kept_it_from_compiling() {
    let _alone = alone();
    let (_on, mut rig) = (Setting::new(JIT, 1), Rig::new(Mode::Plain, 1));
    assert_eq!(execution(&mut rig), sys::COSY_COMPILED);
    for (sysctl, expected) in [
        (JIT, sys::COSY_INTERPRETED_DISABLED),
        (BPF_JIT, sys::COSY_INTERPRETED_NO_JIT),
    ] {
        let _off = Setting::new(sysctl, 0);
        assert_eq!(execution(&mut rig), expected);
    }
}

#[test]
fn a_users_code_counts_as_pinned_memory_until_it_is_closed() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    const PAGES: usize = 8;
    let _alone = alone();
    let _settings = [Setting::new(JIT, 1), Setting::new(WHO, 2)];
    let (rig, limit) = (Rig::new(Mode::Plain, 1), getrlimit(Resource::Memlock));
    let current = Some(PAGES as u64 * 4096);
    setrlimit(Resource::Memlock, Rlimit { current, ..limit }).unwrap();
    let rounds = in_own_thread(|| {
        // No other test's rings are charged to this user.
        let uid = Uid::from_raw(4245);
        set_thread_res_uid(uid, uid, uid).unwrap();
        [(); 2].map(|()| {
            let loads = [(); PAGES + 1].map(|()| rig.load_for(&[nop(0)], 0));
            loads.map(|(_, execution)| execution)
        })
    });
    setrlimit(Resource::Memlock, limit).unwrap();
    let mut expected = [sys::COSY_COMPILED; PAGES + 1];
    expected[PAGES] = sys::COSY_INTERPRETED_NO_MEMORY;
    assert_eq!(rounds, [expected; 2]);
}

/// `COSY_CASES` asks for more, and `COSY_SEED` for others.
#[test]
fn random_programs_end_as_in_rust_whoever_compiles_them() {
    let _alone = alone();
    let number = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().unwrap());
    let (cases, mut trials) = (
        number("COSY_CASES", 100),
        Trials::new(number("COSY_SEED", 2)),
    );
    let _settings = [Setting::new(JIT, 1), Setting::new(WHO, 2)];
    // Root's code, a user's with its masks, and the same with BPF's blinding, which is far slower
    for (is_user, harden, percent) in [(false, 0, 48), (true, 0, 48), (true, 1, 4)] {
        let _harden = Setting::new(BPF_HARDEN, harden);
        in_own_thread(|| {
            let mut rig = Rig::new_blocking(Mode::Plain, 1);
            is_user.then(|| become_user(&[]));
            let share = (cases * percent).div_ceil(100);
            trials.run(&mut rig, share, Way::Loaded(sys::COSY_COMPILED));
        });
    }
    trials.assert_varied();
}
