//! A process that gives up its rights.

use crate::*;
use libc::{EACCES, EPERM};
use tempfile::NamedTempFile;

const NOBODY: u32 = 65534;

fn open(b: &mut Builder, secret: &NamedTempFile) {
    let path = Path::new(b.data(secret.path().as_os_str().as_encoded_bytes()));
    b.step(R1, Step::open(path, libc::O_RDONLY as u32));
    b.step(R0, Step::Close { file: R1.into() });
}

/// Runs `body` without root's rights to files, but with the capability that allows compounds.
fn without_file_rights<T>(body: impl FnOnce() -> T) -> T {
    // SAFETY: it takes no pointer, and changes only this thread.
    let set = |uid| unsafe { libc::setfsuid(uid) };
    set(NOBODY);
    (body(), set(0)).0
}

#[test]
fn a_new_run_has_the_new_rights() {
    let secret = NamedTempFile::new().unwrap();
    for mut rig in Rig::all() {
        for on_worker in [false, true] {
            let run = Run::new(0).file(&secret);
            let program = build(|b| (on_worker.then(|| fsync(b, 0)), open(b, &secret)).1);
            let program = rig.load(&program);
            let mut result = || (rig.submit(&[rig.head(&run, &program)]), rig.wait_for(1)).1;
            assert_eq!(result(), [(0, 0)]);
            assert_eq!(without_file_rights(&mut result), [(0, -EACCES)]);
            assert_eq!(result(), [(0, 0)]);
        }
    }
}

#[test]
fn a_run_in_flight_follows_its_thread() {
    let secret = NamedTempFile::new().unwrap();
    let parked = build(|b| (say(b, "!"), listen(b), open(b, &secret)).2);
    let busy = build(|b| {
        fsync(b, 1);
        say(b, "!");
        let top = b.here();
        open(b, &secret);
        b.jump(top);
    });
    for mut rig in Rig::asynchronous() {
        for program in [&parked, &busy] {
            let (ours, mut peer) = socket_pair();
            let run = patient(0).file(&ours).file(&secret);
            rig.start(&run, program);
            peer.read_exact(&mut [0]).unwrap();
            let outcome = without_file_rights(|| (peer.write_all(b"x"), rig.finish(&run)).1);
            assert_eq!(outcome.failure().2, EACCES);
        }
    }
}

#[test]
fn an_sqpoll_ring_never_gets_more_than_it_was_made_with() {
    let secret = NamedTempFile::new().unwrap();
    let program = build(|b| open(b, &secret));
    let make = || Rig::new(Mode::SqPoll(1), 1);
    // The creator takes its rights back, or ends and leaves only threads that never gave them up.
    let orphan = std::thread::spawn(move || {
        // SAFETY: it takes no pointer, and changes only this thread.
        unsafe { libc::setfsuid(NOBODY) };
        make()
    });
    for mut rig in [without_file_rights(make), orphan.join().unwrap()] {
        rig.start(&Run::new(0), &program);
        assert_eq!(rig.wait_for(1), [(0, -EPERM)]);
    }
}

#[test]
fn a_personality_keeps_its_rights() {
    let (mut rig, secret) = (Rig::new(Mode::SqPoll(1), 1), NamedTempFile::new().unwrap());
    let personality = rig.ring.submitter().register_personality().unwrap();
    let program = rig.load(&build(|b| (sleep(b, MILLISECOND), open(b, &secret)).1));
    let head = with_personality(rig.head(&Run::new(0), &program), personality);
    without_file_rights(|| (rig.submit(&[head]), rig.finish(&Run::new(0))).1).unwrap();
}

#[test]
fn after_setuid_every_head_is_refused() {
    in_own_process(|| {
        let orphan = std::thread::spawn(|| Rig::new(Mode::SqPoll(1), 1));
        let mut rigs = Vec::from_iter(Rig::all().chain([orphan.join().unwrap()]));
        let (run, program) = (Run::new(0), rigs[0].load(&[nop(0)]));
        for rig in &mut rigs {
            rig.submit(&[rig.head(&run, &program)]);
            rig.finish(&run).unwrap();
        }
        // SAFETY: it takes no pointer.
        assert_eq!(unsafe { libc::setuid(NOBODY) }, 0);
        for rig in &mut rigs {
            for sqes in [vec![rig.head(&run, &program)], rig.chain(&run, &[nop(0)])] {
                rig.submit(&sqes);
                assert_eq!(rig.wait_for(1), [(0, -EPERM)]);
                assert!(run.is_untouched(&rig.window));
            }
        }
    });
}
