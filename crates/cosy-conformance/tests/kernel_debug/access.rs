//! The sysctls that say who may run compounds.

use crate::*;
use cosy::{Engine, Ring};
use io_uring::IoUring;

/// Whether this thread may run compounds. Every way in must agree, and a refused one must run no step.
fn may_run(roots_program: &impl std::os::fd::AsRawFd, greeting: &[Sqe]) -> bool {
    let (mut rig, (ours, peer)) = (Rig::unproven(IoUring::new(8).unwrap(), 1), socket_pair());
    let allowed = rig.handshake().is_ok();
    let (run, refusal) = (Run::new(0).file(&ours), (!allowed).then_some(libc::EPERM));
    assert_eq!(rig.handshake().err(), refusal);
    assert_eq!(
        rig.try_load(greeting).err().map(|(errno, ..)| errno),
        refusal
    );
    for sqes in [
        vec![rig.head(&run, roots_program)],
        rig.chain(&run, greeting),
    ] {
        rig.submit(&sqes);
        assert_eq!(rig.wait_for(1), [(0, -refusal.unwrap_or(0))]);
    }
    assert_eq!(received(ours, peer).len(), if allowed { 2 } else { 0 });

    let ring = Ring::new().unwrap();
    assert_eq!(
        ring.engine(),
        if allowed {
            Engine::Kernel
        } else {
            Engine::Uring
        }
    );
    assert_eq!(ring.fallback_reason().is_none(), allowed);
    assert_eq!(
        ring.run_blocking(cosy::cosy!(|| -> Result<u64> { Ok(7) }))
            .unwrap(),
        7
    );
    allowed
}

#[test]
fn the_sysctls_choose_nobody_a_group_or_everyone() {
    let _alone = alone();
    let greeting = build(|b| say(b, "!"));
    let program = Rig::new(Mode::Plain, 1).load(&greeting);
    // Root, a member of the group, and another user
    let who_may = || {
        [None, Some(&[GROUP][..]), Some(&[])].map(|groups| {
            in_own_thread(|| {
                groups.map(become_user);
                may_run(&program, &greeting)
            })
        })
    };
    assert_eq!(who_may(), [true, false, false]);
    let _group = Setting::new(WHICH_GROUP, GROUP);
    for (value, expected) in [(0, [false; 3]), (1, [true, true, false]), (2, [true; 3])] {
        let _who = Setting::new(WHO, value);
        assert_eq!(who_may(), expected, "with {value}");
    }
    assert!(fs::write(WHO, "3").is_err());
}

#[test]
fn a_ring_that_was_allowed_is_asked_again_for_each_run() {
    let _alone = alone();
    let mut rig = Rig::new(Mode::Plain, 1);
    let program = rig.load(&[nop(0)]);
    let mut result = move || {
        rig.submit(&[rig.head(&Run::new(0), &program)]);
        rig.wait_for(1)[0].1
    };
    assert_eq!(result(), 0);
    let nobody = Setting::new(WHO, 0);
    assert_eq!(result(), -libc::EPERM);
    drop(nobody);
    assert_eq!(result(), 0);
    assert_eq!(
        in_own_thread(|| (become_user(&[]), result()).1),
        -libc::EPERM
    );
}
